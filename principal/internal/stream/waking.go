package stream

import (
	"context"
	"time"

	"github.com/hubward/hubward/internal/ops/wake"
)

// Clusters with new content are woken at once. The others are at most told of a new commit, and get it at
// this pace, so that a thousand of them do not hold up the one that the commit is for.
const (
	othersAtOnce = 20
	othersEvery  = 50 * time.Millisecond
)

// Run wakes sessions as what they should send changes, until ctx ends.
func (s *Server) Run(ctx context.Context) {
	changes := wake.NewKeys()
	s.config.Wanted.Changes.Subscribe(ctx, changes)
	ordered := wake.NewKeys()
	if s.config.Ordered != nil {
		s.config.Ordered.Subscribe(ctx, ordered)
	}
	var (
		others []string
		paced  <-chan time.Time
	)
	changes.Raise()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ordered.Signal:
			for _, cluster := range ordered.Drain() {
				s.Wake(cluster)
			}
			s.wakeAwaiting()
			continue
		case <-changes.Signal:
			for _, cluster := range changes.Drain() {
				s.Wake(cluster)
			}
			others = s.queueAll(others)
			if paced != nil {
				continue
			}
		case <-paced:
		}
		batch := others[:min(len(others), othersAtOnce)]
		for _, cluster := range batch {
			s.Wake(cluster)
		}
		if others, paced = others[len(batch):], nil; len(others) > 0 {
			paced = time.After(othersEvery)
		}
	}
}

// queueAll adds every connected cluster to a queue. Those that are in it keep their turn.
func (s *Server) queueAll(queue []string) []string {
	queued := make(map[string]bool, len(queue))
	for _, cluster := range queue {
		queued[cluster] = true
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for cluster := range s.sessions {
		if !queued[cluster] {
			queue = append(queue, cluster)
		}
	}
	return queue
}

// Wake has a cluster's session, if there is one, see whether its snapshot is still current.
func (s *Server) Wake(cluster string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if session := s.sessions[cluster]; session != nil {
		session.stale.Raise()
	}
}
