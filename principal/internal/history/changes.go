package history

import (
	"context"
	"sync"
	"time"

	"github.com/hubward/hubward/internal/kube/secretstore"
	"github.com/hubward/hubward/principal/internal/changelog"
	"github.com/hubward/hubward/principal/internal/release"
)

const (
	changesRecord = "changes"
	// keepDecoded is how long the changes stay in memory after they were read. An idle principal has only the Secret.
	keepDecoded = time.Minute
)

// filed is the stored form of the changes.
type filed struct {
	Format int `json:"format"`
	changelog.Log
	// Pages are those that have inputs, the oldest first.
	Pages []pageRef `json:"pages,omitempty"`
}

type pageRef struct {
	ID    uint64 `json:"id"`
	Bytes int    `json:"bytes"`
}

// changeCache has the decoded form of the watched Secret.
type changeCache struct {
	mu      sync.Mutex
	version string
	filed   *filed
}

func (s *Store) decodeFiled(record secretstore.Record) (*filed, error) {
	stored := &filed{Format: format}
	return stored, decode(s.State.SecretName(changesRecord), record.Content, stored, &stored.Format)
}

// watched returns the changes that this replica has seen filed.
func (s *Store) watched(ctx context.Context) (*filed, error) {
	head, found := s.Caches.Secrets.Get(s.State.SecretName(changesRecord))
	if !found {
		return new(filed), nil
	}
	cache := &s.changes
	cache.mu.Lock()
	defer cache.mu.Unlock()
	if cache.filed != nil && cache.version == head.ResourceVersion {
		return cache.filed, nil
	}
	record, err := s.State.Assemble(ctx, head)
	if err != nil {
		return nil, err
	}
	stored, err := s.decodeFiled(record)
	if err != nil {
		return nil, err
	}
	if cache.filed == nil {
		time.AfterFunc(keepDecoded, func() {
			cache.mu.Lock()
			defer cache.mu.Unlock()
			cache.filed = nil
		})
	}
	cache.filed, cache.version = stored, head.ResourceVersion
	return stored, nil
}

// Changes returns the changes that are filed, and those that a release still carries. The release may be nil.
func (s *Store) Changes(ctx context.Context, latest *release.Release) (*changelog.Log, error) {
	stored, err := s.watched(ctx)
	if err != nil {
		return nil, err
	} else if latest == nil {
		return &stored.Log, nil
	}
	return stored.With(&latest.Unfiled), nil
}
