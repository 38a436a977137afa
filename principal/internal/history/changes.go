package history

import (
	"cmp"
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

// changeCache has the decoded form of the watched Secret, or of a later one that this replica has written.
type changeCache struct {
	// decoding lets one caller do the work for all that wait.
	decoding sync.Mutex

	mu      sync.Mutex
	version string
	filed   *filed
	// index is of the changes up to some release's, filed or not.
	index  *changelog.Index
	expiry *time.Timer
}

func (c *changeCache) put(stored *filed, version string) {
	c.update(func() {
		if c.version = version; c.filed == nil || c.filed.Last() <= stored.Last() {
			c.filed = stored
		}
	})
}

func (c *changeCache) update(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if change(); c.expiry != nil {
		c.expiry.Reset(keepDecoded)
		return
	}
	c.expiry = time.AfterFunc(keepDecoded, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.filed, c.index = nil, nil
	})
}

func (c *changeCache) get() (*filed, string, *changelog.Index) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.filed, c.version, c.index
}

func (s *Store) decodeFiled(record secretstore.Record) (*filed, error) {
	stored := &filed{Format: format}
	return stored, decode(s.State.SecretName(changesRecord), record.Content, stored, &stored.Format)
}

// Changes returns the changes that are filed, and those that a release still carries. The release may be nil.
func (s *Store) Changes(ctx context.Context, latest *release.Release) (*changelog.Log, error) {
	stored, version, _ := s.changes.get()
	if head, found := s.Caches.Secrets.Get(s.State.SecretName(changesRecord)); found && (stored == nil || version != head.ResourceVersion) {
		record, err := s.State.Assemble(ctx, head)
		if err != nil {
			return nil, err
		}
		watched, err := s.decodeFiled(record)
		if err != nil {
			return nil, err
		}
		if s.changes.put(watched, head.ResourceVersion); stored == nil || stored.Last() <= watched.Last() {
			stored = watched
		}
	}
	if stored = cmp.Or(stored, new(filed)); latest == nil {
		return &stored.Log, nil
	}
	return stored.With(&latest.Unfiled), nil
}

// index returns one that reaches a release's last change, if the hub has that.
func (s *Store) index(ctx context.Context, latest *release.Release) (*changelog.Index, error) {
	s.changes.decoding.Lock()
	defer s.changes.decoding.Unlock()
	if _, _, index := s.changes.get(); index != nil && index.Last() >= latest.Change {
		return index, nil
	}
	log, err := s.Changes(ctx, latest)
	if err != nil {
		return nil, err
	}
	index := changelog.NewIndex(log)
	s.changes.update(func() { s.changes.index = index })
	return index, nil
}
