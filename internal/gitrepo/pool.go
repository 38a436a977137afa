// Package gitrepo reads commits of local and remote git repos, without a git executable.
//
// A local repo is read in place. Of a remote one the cache holds only pack files: with no refs, locks or
// shallow list there is nothing for a force-push or a crash to leave stuck, and a cache that is lost or
// damaged is fetched again.
package gitrepo

import (
	"context"
	"errors"
	"path/filepath"
	"sync"
	"time"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/hubward/hubward/internal/digest"
	"github.com/hubward/hubward/internal/repoaccess"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/source/lru"
)

const (
	blobCacheBytes    = 32 << 20
	listingCacheBytes = 16 << 20
	// keepUnused is how long a repo or commit stays in the cache after it was last asked for.
	keepUnused = 24 * time.Hour
)

// ErrNotFetched says that an answer needs the network.
var ErrNotFetched = errors.New("not fetched yet")

// Repo is a git repo. It is safe for concurrent use, and its errors hold no credential.
type Repo interface {
	// Refs lists the repo's refs as they are now.
	Refs(ctx context.Context) (*Refs, error)
	// Tree returns a revision, fetching it if need be. Refs may be nil for a commit's full hash. The result is
	// the same value as last time, unless a read has failed since and is worth trying again.
	Tree(ctx context.Context, refs *Refs, revision string) (source.Tree, error)
	// Cached is Tree without the network; where that will not do, it fails with ErrNotFetched.
	Cached(refs *Refs, revision string) (source.Tree, error)

	discard()
}

// Pool hands out repos, which share a bounded cache of objects in memory.
type Pool struct {
	cacheDir string
	keyring  func() repoaccess.Keyring
	memory   *memory

	mu    sync.Mutex
	repos map[string]*pooled
}

type pooled struct {
	Repo
	used time.Time
}

// NewPool returns a pool that keeps what it fetches below cacheDir, and consults keyring at each connection.
func NewPool(cacheDir string, keyring func() repoaccess.Keyring) *Pool {
	return &Pool{cacheDir: cacheDir, keyring: keyring, repos: map[string]*pooled{}, memory: &memory{
		blobs:    lru.New[plumbing.Hash, []byte](blobCacheBytes),
		listings: lru.New[plumbing.Hash, *listing](listingCacheBytes),
	}}
}

// Open returns the repo at a location, without touching it.
func (p *Pool) Open(location repoaccess.Location) Repo {
	p.mu.Lock()
	defer p.mu.Unlock()
	// A URL can carry its own password, and then is not the same repo as the URL without.
	own := repoaccess.Keyring{}.For(location)
	key := digest.Of([]byte(location.String() + "\x00" + own.Username + "\x00" + own.Password)).String()
	if p.repos[key] == nil {
		p.discardUnused()
		if location.Scheme == repoaccess.File {
			p.repos[key] = &pooled{Repo: newLocal(location.String(), ".", p.memory)}
		} else {
			p.repos[key] = &pooled{Repo: newRemote(location, p.keyring, filepath.Join(p.cacheDir, key[:32]), p.memory)}
		}
	}
	p.repos[key].used = time.Now()
	return p.repos[key].Repo
}

func (p *Pool) discardUnused() {
	for key, repo := range p.repos {
		if time.Since(repo.used) > keepUnused {
			repo.discard()
			delete(p.repos, key)
		}
	}
}
