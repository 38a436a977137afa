package event

import (
	"bytes"
	"crypto/rand"
	"fmt"

	protobuf "github.com/cloudevents/sdk-go/binding/format/protobuf/v2"
	"github.com/cloudevents/sdk-go/binding/format/protobuf/v2/pb"
	cloudevents "github.com/cloudevents/sdk-go/v2/event"
	"github.com/cloudevents/sdk-go/v2/types"
	"github.com/go-json-experiment/json"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Wire is a CloudEvent as gRPC carries it.
type Wire = pb.CloudEvent

// Message is the content of an event: a pointer to Hello, Snapshot, Orders, Want, Chunk, Status or Heartbeat.
type Message interface{ eventType() string }

// The CloudEvent sources.
const (
	FromPrincipal = "/hubward/principal"
	FromAgent     = "/hubward/agent"
)

const (
	typeHello     = "io.hubward.v1.hello"
	typeSnapshot  = "io.hubward.v1.snapshot"
	typeOrders    = "io.hubward.v1.orders"
	typeWant      = "io.hubward.v1.want"
	typeChunk     = "io.hubward.v1.chunk"
	typeStatus    = "io.hubward.v1.status"
	typeHeartbeat = "io.hubward.v1.heartbeat"

	extensionOffset  = "offset"
	extensionSize    = "size"
	extensionRefusal = "refusal"
)

func (*Hello) eventType() string     { return typeHello }
func (*Snapshot) eventType() string  { return typeSnapshot }
func (*Orders) eventType() string    { return typeOrders }
func (*Want) eventType() string      { return typeWant }
func (*Chunk) eventType() string     { return typeChunk }
func (*Status) eventType() string    { return typeStatus }
func (*Heartbeat) eventType() string { return typeHeartbeat }

// Encode wraps a message as a CloudEvent. A chunk's data is its bytes; any other's is JSON.
func Encode(source string, message Message) (*Wire, error) {
	envelope := cloudevents.New()
	envelope.SetID(rand.Text())
	envelope.SetSource(source)
	envelope.SetType(message.eventType())
	if chunk, ok := message.(*Chunk); ok {
		envelope.SetDataContentType("application/octet-stream")
		envelope.SetSubject(chunk.Digest.String())
		envelope.SetExtension(extensionOffset, chunk.Offset)
		envelope.SetExtension(extensionSize, chunk.Size)
		if chunk.Refusal != "" {
			envelope.SetExtension(extensionRefusal, chunk.Refusal)
		}
		envelope.DataEncoded = chunk.Data
	} else if err := envelope.SetData(cloudevents.ApplicationJSON, message); err != nil {
		return nil, fmt.Errorf("encoding %s: %w", message.eventType(), err)
	}
	return protobuf.ToProto(&envelope)
}

// Decode unwraps a CloudEvent. For a type that this build does not know it returns nil, to be skipped.
func Decode(wire *Wire) (Message, error) {
	envelope, err := protobuf.FromProto(wire)
	if err != nil {
		return nil, fmt.Errorf("decoding %s: %w", wire.GetType(), err)
	}
	var message Message
	switch envelope.Type() {
	case typeHello:
		message = new(Hello)
	case typeSnapshot:
		message = new(Snapshot)
	case typeOrders:
		message = new(Orders)
	case typeWant:
		message = new(Want)
	case typeStatus:
		// Growing the list step by step would make three times the garbage.
		message = &Status{Apps: make([]v1alpha1.AppStatus, 0, min(bytes.Count(envelope.Data(), []byte(`"sync":`)), limit.AppsPerCluster))}
	case typeHeartbeat:
		message = new(Heartbeat)
	case typeChunk:
		return decodeChunk(envelope)
	default:
		return nil, nil
	}
	// Reading statuses is most of a principal's work, and this decoder takes under half the time of encoding/json.
	if err := json.Unmarshal(envelope.Data(), message); err != nil {
		return nil, fmt.Errorf("decoding %s: %w", envelope.Type(), err)
	}
	if snapshot, ok := message.(*Snapshot); ok && (snapshot.Hub == "" || snapshot.Apps == nil) {
		// Taken as it stands, such a snapshot would mean "remove every app".
		return nil, fmt.Errorf("decoding %s: it lacks its hub or its list of apps", typeSnapshot)
	}
	return message, nil
}

func decodeChunk(envelope *cloudevents.Event) (Message, error) {
	name, err := digest.Parse(envelope.Subject())
	if err != nil {
		return nil, fmt.Errorf("decoding a chunk's subject: %w", err)
	}
	extensions := envelope.Extensions()
	offset, err := types.ToInteger(extensions[extensionOffset])
	if err != nil {
		return nil, fmt.Errorf("decoding a chunk's offset: %w", err)
	}
	size, err := types.ToInteger(extensions[extensionSize])
	if err != nil {
		return nil, fmt.Errorf("decoding a chunk's size: %w", err)
	}
	refusal, _ := extensions[extensionRefusal].(string)
	return &Chunk{Digest: name, Offset: int(offset), Size: int(size), Data: envelope.Data(), Refusal: refusal}, nil
}

// DataDigest returns the digest of an event's data, by which a heartbeat names a snapshot.
func DataDigest(wire *Wire) digest.Digest { return digest.Of(wire.GetBinaryData()) }
