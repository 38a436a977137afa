package event

import (
	"slices"
	"strings"
	"testing"

	"github.com/cloudevents/sdk-go/binding/format/protobuf/v2/pb"
	"github.com/google/go-cmp/cmp"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func wire(eventType, data string) *Wire {
	return &Wire{Id: "1", Source: FromPrincipal, SpecVersion: "1.0", Type: eventType, Data: &pb.CloudEvent_BinaryData{BinaryData: []byte(data)}}
}

// These are the bytes of protocol 1. Agents that speak it are in the field, so they never change.
func TestProtocolOneIsReadAndWrittenAsItWasReleased(t *testing.T) {
	name := digest.Of([]byte("spec"))
	for _, test := range []struct {
		eventType, data string
		message         Message
	}{
		{
			"io.hubward.v1.hello", `{"protocol":1,"agentVersion":"v1","clusterUID":"u","heartbeatMillis":10000}`,
			&Hello{Protocol: 1, AgentVersion: "v1", ClusterUID: "u", HeartbeatMillis: 10000},
		},
		{
			"io.hubward.v1.snapshot",
			`{"hub":"h","sequence":9007199254740993,"commit":"c","apps":[{"name":"a","digest":"` + name.String() + `"}],"holds":[{"appSet":"s","reason":"r"}],` +
				`"guard":{"minApps":5,"percent":50},"guardedSets":["s"],"approvals":["p"],"syncs":[{"app":"a","token":7}]}`,
			&Snapshot{
				Hub: "h", Sequence: 9007199254740993, Commit: "c", Apps: []AppRef{{Name: "a", Digest: name}}, Holds: []Hold{{AppSet: "s", Reason: "r"}},
				Guard: v1alpha1.DeletionGuard{MinApps: 5, Percent: 50}, GuardedSets: []string{"s"}, Approvals: []string{"p"},
				Syncs: []v1alpha1.SyncRequest{{App: "a", Token: 7}},
			},
		},
		{"io.hubward.v1.want", `{"digests":["` + name.String() + `"]}`, &Want{Digests: []digest.Digest{name}}},
		{
			"io.hubward.v1.status", `{"hub":"h","sequence":3,"apps":[{"name":"a","sync":"Applied","received":"d","applied":"d","health":"Healthy"}]}`,
			&Status{Hub: "h", Sequence: 3, Apps: []v1alpha1.AppStatus{{Name: "a", Sync: "Applied", Received: "d", Applied: "d", Health: "Healthy"}}},
		},
		{"io.hubward.v1.heartbeat", `{}`, &Heartbeat{}},
	} {
		decoded, err := Decode(wire(test.eventType, test.data))
		if diff := cmp.Diff(test.message, decoded); err != nil || diff != "" {
			t.Errorf("reading %s: %v\n%s", test.eventType, err, diff)
		}
		encoded, err := Encode(FromAgent, test.message)
		if err != nil || encoded.GetType() != test.eventType || string(encoded.GetBinaryData()) != test.data {
			t.Errorf("writing %s gave %s (%v)", test.eventType, encoded.GetBinaryData(), err)
		}
	}
}

func TestAChunkCarriesItsBytesAsTheyAre(t *testing.T) {
	chunk := &Chunk{Digest: digest.Of([]byte("x")), Offset: 2, Size: 5, Data: []byte{0, 0xff, '"'}, Refusal: "no"}
	encoded, err := Encode(FromPrincipal, chunk)
	if err != nil {
		t.Fatal(err)
	}
	decoded, err := Decode(encoded)
	if diff := cmp.Diff(chunk, decoded); err != nil || diff != "" || len(encoded.GetBinaryData()) != 3 {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestWhatALaterVersionAddsIsSkipped(t *testing.T) {
	if message, err := Decode(wire("io.hubward.v1.novelty", "?")); message != nil || err != nil {
		t.Errorf("an unknown type gave %v, %v", message, err)
	}
	if _, err := Decode(wire(typeHello, `{"protocol":1,"novelty":true}`)); err != nil {
		t.Errorf("an unknown field gave %v", err)
	}
}

func TestASnapshotWithoutAListOfAppsIsNotAnEmptyOne(t *testing.T) {
	for _, data := range []string{``, `{}`, `null`, `{"hub":"h"}`, `{"hub":"h","apps":null}`, `{"hub":"h","apps":[{"name":"a","dig`} {
		if message, err := Decode(wire(typeSnapshot, data)); err == nil {
			t.Errorf("%q was read as %+v", data, message)
		}
	}
}

func TestOnlyANewerAgentIsTurnedAway(t *testing.T) {
	if err := CheckProtocol(Protocol + 1); err == nil || !strings.Contains(err.Error(), "upgrade the principal") {
		t.Errorf("a newer agent gave %v", err)
	}
	if err := CheckProtocol(PreviousProtocol - 1); err != nil {
		t.Errorf("an older agent gave %v", err)
	}
}

func BenchmarkDecodingAStatusOfAHundredApps(b *testing.B) {
	content := digest.Of(nil).String()
	app := v1alpha1.AppStatus{Name: "app-000", AppSet: "set", Project: "default", Sync: "Applied", Received: content, Applied: content, Health: "Healthy"}
	encoded, err := Encode(FromAgent, &Status{Apps: slices.Repeat([]v1alpha1.AppStatus{app}, 100)})
	for err == nil && b.Loop() {
		_, err = Decode(encoded)
	}
	if err != nil {
		b.Fatal(err)
	}
}
