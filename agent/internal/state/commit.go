package state

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/hubward/hubward/internal/kube/secretstore"
	"github.com/hubward/hubward/internal/ops/wake"
)

const (
	// Changes that nobody waits for are written once none has come for quietFor, or after gatherFor. A write costs as much
	// as several applies, so a commit to many apps should share one.
	quietFor     = 75 * time.Millisecond
	gatherFor    = time.Second
	retryAfter   = time.Second
	writeTimeout = time.Minute
	// partingTimeout bounds the last write of an agent that is stopping.
	partingTimeout = 3 * time.Second
)

// Run writes changes until ctx ends, and calls written after each attempt. Its only error is ErrSuperseded.
func (s *Store) Run(ctx context.Context, written func()) error {
	// A write that is cut off leaves its outcome unknown, so the one under way may finish.
	writes, abandon := context.WithCancel(context.WithoutCancel(ctx))
	var shelving sync.WaitGroup
	shelving.Go(func() { s.Shelf.run(writes) })
	defer shelving.Wait()
	defer abandon()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(partingTimeout, abandon) })()

	for stopping := false; !stopping; {
		select {
		case <-s.dirtied:
			s.gather(ctx)
		case <-ctx.Done():
			stopping = true
		}
		err := s.commit(writes)
		if errors.Is(err, ErrSuperseded) {
			return err
		}
		written()
		if err == nil {
			err = s.notes.discard(writes, s.Durable)
		}
		if err != nil {
			s.dirtied.Raise()
			wake.Pause(ctx, retryAfter)
		}
	}
	return nil
}

func (s *Store) gather(ctx context.Context) {
	for longest := time.After(gatherFor); ; {
		select {
		case <-s.dirtied:
			continue
		case <-s.awaited:
		case <-time.After(quietFor):
		case <-longest:
		case <-ctx.Done():
		}
		return
	}
}

func (s *Store) commit(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	s.writing.Lock()
	defer s.writing.Unlock()

	s.mu.Lock()
	ticket := s.issued
	due := map[*page]document{}
	for _, candidate := range s.pages {
		if candidate.dirty {
			candidate.dirty = false
			due[candidate] = document{
				Version: version, Serial: ticket, Position: s.position,
				Items: maps.Clone(candidate.items), Orders: s.ordersOn(candidate), Former: maps.Clone(candidate.former),
			}
		}
	}
	s.mu.Unlock()

	s.Shelf.await(ctx)
	var err error
	for written, content := range due {
		if written.revision, err = s.records.Save(ctx, written.name, encode(content), written.revision); err != nil {
			break
		}
		delete(due, written)
	}
	blockers := BlockersIn(err)
	switch {
	case secretstore.IsStale(err) && s.verify(ctx) != nil:
		// The last check tells a rival from a namespace that does not exist, which is NotFound too.
		err = ErrSuperseded
	case blockers != nil && s.Blockers() == nil && errors.Is(s.verify(ctx), ErrSuperseded):
		// A mutating webhook fails a write before its conflict is seen, and the agent is about to go on without the state.
		err = ErrSuperseded
	case err != nil:
		err = fmt.Errorf("%w: %w", ErrNotStored, err)
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	for unwritten := range due {
		unwritten.dirty = true
	}
	if errors.Is(err, ErrSuperseded) {
		blockers = nil
	}
	if s.failure, s.blockers = err, blockers; err == nil {
		s.durable = ticket
		maps.DeleteFunc(s.pageOf, func(item string, home *page) bool { return home.items[item] == nil && !home.dirty })
	}
	close(s.attempt)
	s.attempt = make(chan struct{})
	return err
}

// Durable reports whether the changes up to a ticket would survive a crash.
func (s *Store) Durable(ticket Ticket) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return ticket <= s.durable
}

// Err returns why the last write failed, or nil.
func (s *Store) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.failure
}

// Await returns once the changes up to a ticket are durable, or an attempt to write them has failed.
func (s *Store) Await(ctx context.Context, ticket Ticket) error {
	for {
		s.mu.Lock()
		durable, attempt := ticket <= s.durable, s.attempt
		s.mu.Unlock()
		if durable {
			return nil
		}
		s.awaited.Raise()
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-attempt:
		}
		if err := s.Err(); err != nil {
			return err
		}
	}
}

// Verify returns ErrSuperseded if another process has written since this one last read or wrote.
func (s *Store) Verify(ctx context.Context) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	return s.verify(ctx)
}

func (s *Store) verify(ctx context.Context) error {
	current, err := s.records.Revisions(ctx)
	if err != nil {
		return err
	}
	s.mu.Lock()
	pages := slices.Clone(s.pages)
	s.mu.Unlock()
	for _, known := range pages {
		if current[known.name] != known.revision {
			return ErrSuperseded
		}
		delete(current, known.name)
	}
	if len(current) > 0 {
		return ErrSuperseded
	}
	return nil
}
