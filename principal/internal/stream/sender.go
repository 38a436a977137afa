package stream

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/fleet"
	"github.com/hubward/hubward/principal/internal/release"
	"github.com/hubward/hubward/principal/internal/wanted"
)

// sender is the sending half of a session.
type sender struct {
	*session
	agent *event.Hello

	// What the last snapshot was made of. The agent may have exactly the blobs that targets name.
	state     *wanted.State
	targets   *wanted.Targets
	approvals []string
	syncs     []v1alpha1.SyncRequest
	sequence  uint64
	// orders are the last that were sent.
	orders *event.Orders
	pinning

	// queue is the blobs to send, and offset how much of the first has gone.
	queue  []blob
	offset int
}

type blob struct {
	name    digest.Digest
	content []byte
	refusal string
}

var always = func() chan struct{} {
	closed := make(chan struct{})
	close(closed)
	return closed
}()

func (s *sender) run(ctx context.Context) error {
	heartbeats := time.NewTicker(s.heartbeat)
	defer heartbeats.Stop()
	s.stale.Raise()

	// The first heartbeat tells the agent that it is admitted, even if there is no snapshot yet.
	_, err := s.send(new(event.Heartbeat))
	for err == nil {
		s.makeSought(ctx)
		var hasChunk <-chan struct{}
		if len(s.queue) > 0 {
			hasChunk = always
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-s.stale:
			err = s.sendSnapshot()
		case <-heartbeats.C:
			_, err = s.send(new(event.Heartbeat))
		case <-s.wantedIfIdle():
			s.enqueue(s.takeWants())
		case made := <-s.made:
			s.enqueueMade(made)
		case <-hasChunk:
			err = s.sendChunk()
		}
	}
	return err
}

// wantedIfIdle leaves wants where their number is bounded until the queue has room.
func (s *sender) wantedIfIdle() <-chan struct{} {
	if len(s.queue) > 0 {
		return nil
	}
	return s.wanted
}

func (s *sender) sendSnapshot() error {
	state := s.server.config.Wanted.Current()
	if current, err := s.sendOrders(state); !current {
		return err
	}
	if !state.Evaluated() || !s.mayServe(state.Release) {
		return nil
	}
	// This comes first, so that no report is missed between the look and the note.
	s.followsReports.Store(true)
	requests := s.server.config.Requests(s.cluster)
	on := &wanted.Standing{Report: &fleet.Report{Hello: *s.agent, Status: s.reported.Load()}, Forces: requests.Forces}
	targets := state.TargetsOn(s.cluster, on)
	s.followsReports.Store(targets.FollowReports())
	var approvals []string
	for _, approval := range requests.Approvals {
		if !approval.Unsent {
			approvals = append(approvals, approval.Plan)
		}
	}
	// The agent gets a request and its content in one snapshot, so this binds them for an agent of any level.
	requests.Syncs = slices.DeleteFunc(slices.Clone(requests.Syncs), func(request v1alpha1.SyncRequest) bool {
		return targets.Outdates(request) || state.Defers(s.cluster, on, targets, request)
	})

	ends := s.currentEnds()
	unchanged := s.state != nil && s.state.SameHeader(state) && s.targets.Equal(targets) && maps.Equal(s.ends, ends) &&
		slices.Equal(s.approvals, approvals) && slices.Equal(s.syncs, requests.Syncs)
	sent := s.targets
	s.state, s.targets, s.approvals, s.syncs, s.ends = state, targets, approvals, requests.Syncs, ends
	if unchanged && !s.owesSequence(state) && !s.snapshotWasLost() && (s.sequence == state.Release.Sequence || !s.mayHaveBeenIgnored()) {
		return nil
	}

	snapshot := state.Snapshot(targets)
	snapshot.Approvals, snapshot.Syncs, snapshot.Origins = approvals, requests.Syncs, s.origins(state, targets, sent)
	s.markEnds(snapshot)
	wire, err := s.send(snapshot)
	if err != nil {
		return err
	}
	s.sequence = snapshot.Sequence
	s.noteSent(event.DataDigest(wire))
	s.server.snapshots.Inc()
	return nil
}

// mayServe reports whether the hub knows of all that the agent has seen. If not, a snapshot could take the cluster
// back, or remove apps that nobody has counted; the leader learns that from the agent's report, and writes another release.
func (s *sender) mayServe(latest *release.Release) bool {
	status := s.reported.Load()
	if seen := status.Position(); seen != nil {
		return !latest.Forgot(*seen) && !latest.IsStranger(*seen)
	}
	return status != nil && s.agent.Protocol < event.DoubtProtocol
}

// mayHaveBeenIgnored reports whether the agent has yet to acknowledge the last snapshot. It never will if it
// came here from a replica that was ahead, and then needs the same content under a later sequence.
func (s *sender) mayHaveBeenIgnored() bool {
	report := s.server.config.Fleet.From(fleet.Local, s.cluster)
	return report == nil || report.Status == nil || report.Status.Sequence != s.sequence
}

func (s *sender) enqueue(names []digest.Digest) {
	var contents map[digest.Digest][]byte
	if s.state != nil {
		contents = s.state.Blobs(s.targets, names)
	}
	for _, name := range names {
		if content, allowed := contents[name]; allowed || !s.seek(name) {
			s.enqueueOne(name, content, allowed, "this cluster's snapshot does not name it")
		}
	}
}

func (s *sender) enqueueOne(name digest.Digest, content []byte, allowed bool, refusal string) {
	switch {
	case !allowed:
		s.queue = append(s.queue, blob{name: name, refusal: refusal})
		s.server.refusals.Inc()
	case len(content) > limit.BlobBytes:
		s.queue = append(s.queue, blob{name: name, refusal: fmt.Sprintf("its %d bytes are over the limit of %d", len(content), limit.BlobBytes)})
	default:
		s.queue = append(s.queue, blob{name: name, content: content})
		s.server.blobs.Inc()
		s.server.bytes.Add(float64(len(content)))
	}
}

func (s *sender) sendChunk() error {
	first := s.queue[0]
	end := min(s.offset+event.ChunkBytes, len(first.content))
	chunk := &event.Chunk{Digest: first.name, Offset: s.offset, Size: len(first.content), Data: first.content[s.offset:end], Refusal: first.refusal}
	if s.offset = end; end == len(first.content) {
		if s.queue, s.offset = s.queue[1:], 0; len(s.queue) == 0 {
			s.queue = nil
		}
	}
	_, err := s.send(chunk)
	return err
}

func (s *sender) send(message event.Message) (*event.Wire, error) {
	wire, err := event.Encode(event.FromPrincipal, message)
	if err != nil {
		return nil, err
	}
	return wire, s.stream.Send(wire)
}
