package stream

import (
	"context"
	"slices"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/principal/internal/orders"
)

// Pins is what a session needs to know of its cluster's pins.
type Pins interface {
	Has(cluster string) bool
	// Ends is by app.
	Ends(cluster string) map[string]orders.End
	// Blobs may be slow. With an error it may still return some.
	Blobs(ctx context.Context, cluster string, names []digest.Digest) (map[digest.Digest][]byte, error)
}

// pinning is a sender's share of that.
type pinning struct {
	// ends are those that the last snapshot was made with.
	ends map[string]orders.End
	// sought waits until the answer that is due has come on made, which is nil while none is.
	sought []digest.Digest
	made   chan madeBlobs
}

type madeBlobs struct {
	names    []digest.Digest
	contents map[digest.Digest][]byte
	failure  error
}

func (s *sender) currentEnds() map[string]orders.End {
	if s.server.config.Pins == nil {
		return nil
	}
	return s.server.config.Pins.Ends(s.cluster)
}

// markEnds has a pin's end travel with the content that mends it.
func (s *sender) markEnds(snapshot *event.Snapshot) {
	for i := range snapshot.Apps {
		if end, has := s.ends[snapshot.Apps[i].Name]; has && end.Spec == snapshot.Apps[i].Digest {
			snapshot.Apps[i].Ends = []string{end.Order}
		}
	}
}

// seek reports whether a blob that the snapshot does not name will be looked for among the pinned contents.
func (s *sender) seek(name digest.Digest) bool {
	if pins := s.server.config.Pins; pins == nil || len(s.sought) == mostWants || !pins.Has(s.cluster) {
		return false
	}
	s.sought = append(s.sought, name)
	return true
}

// makeSought does so beside the session, whose heartbeats and other apps must not wait for a repo.
func (s *sender) makeSought(ctx context.Context) {
	if s.made != nil || len(s.sought) == 0 {
		return
	}
	answer, made := madeBlobs{names: slices.Clip(s.sought)}, make(chan madeBlobs, 1)
	s.sought, s.made = nil, made
	go func() {
		answer.contents, answer.failure = s.server.config.Pins.Blobs(ctx, s.cluster, answer.names)
		made <- answer
	}()
}

func (s *sender) enqueueMade(made madeBlobs) {
	s.made = nil
	refusal := "neither this cluster's snapshot nor its pins name it"
	if made.failure != nil {
		refusal = "the hub cannot make the pinned content again; its log has the cause"
		s.log.WithError(made.failure).Warn("Cannot serve pinned content")
	}
	for _, name := range made.names {
		content, allowed := made.contents[name]
		s.enqueueOne(name, content, allowed, refusal)
	}
}
