// Package gitrepo reads commits of local and remote git repos, without a git executable.
//
// A local repo is read in place. Of a remote one the cache holds only pack files: with no refs, locks or
// shallow list there is nothing for a force-push or a crash to leave stuck, and a cache that is lost or
// damaged is fetched again.
package gitrepo

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"time"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/source/repoaccess"
)

const (
	blobCacheBytes    = 32 << 20
	listingCacheBytes = 16 << 20
	// keepUnused is how long a repo stays open, and a commit survives compaction, after it was last asked for.
	keepUnused = 24 * time.Hour
	// useResolution is how often the use of a repo is noted.
	useResolution = time.Hour
	stagingInfix  = "-incoming-"
)

// cacheName matches what the cache writes, and so may prune.
var cacheName = regexp.MustCompile(`^[0-9a-f]{32}(` + stagingInfix + `\d+)?$`)

// ErrNotFetched says that an answer needs the network.
var ErrNotFetched = errors.New("not fetched yet")

// Repo is a git repo. It is safe for concurrent use, and its errors hold no credential.
type Repo interface {
	// Refs lists the repo's refs as they are now.
	Refs(ctx context.Context) (*Refs, error)
	// Tree returns a revision, fetching it if need be. Refs may be nil for a commit's full hash. The result is
	// the same value as last time, unless a read has failed since and is worth trying again.
	Tree(ctx context.Context, refs *Refs, revision string) (filetree.Tree, error)
	// Cached is Tree without the network; where that will not do, it fails with ErrNotFetched.
	Cached(refs *Refs, revision string) (filetree.Tree, error)
	// CommitObject returns the bytes of a commit that is at hand, as they were signed.
	CommitObject(commit string) ([]byte, error)
	// Descends reports whether a commit is, or is within limit.SourceHistory of, the one whose hash starts with prefix.
	// It fetches that much history if need be.
	Descends(ctx context.Context, commit, prefix string) (bool, error)

	// closeFiles frees the open files until the next read.
	closeFiles()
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
		blobs:    newObjectCache[[]byte](blobCacheBytes),
		listings: newObjectCache[*listing](listingCacheBytes),
	}}
}

// Open returns the repo at a location, without reading it.
func (p *Pool) Open(location repoaccess.Location) Repo {
	// A URL can carry its own password, and then is not the same repo as the URL without.
	own := repoaccess.Keyring{}.For(location)
	identity := location.String() + "\x00" + own.Username + "\x00" + own.Password
	if project := location.Project(); project != "" {
		// What one project's Secret has fetched is not in the cache for another.
		identity += "\x00" + project
	}
	name := digest.Of([]byte(identity)).String()[:32]
	dir := filepath.Join(p.cacheDir, name)

	p.mu.Lock()
	defer p.mu.Unlock()
	repo := p.repos[name]
	if repo == nil {
		repo = &pooled{}
		if location.Scheme == repoaccess.File {
			repo.Repo = newLocal(location.String(), ".", p.memory)
		} else {
			repo.Repo = newRemote(location, p.keyring, dir, p.memory)
		}
		p.repos[name] = repo
	}
	if time.Since(repo.used) > useResolution {
		repo.used = time.Now()
		_ = os.Chtimes(dir, time.Time{}, repo.used) // There is none before the first fetch.
		p.prune()
	}
	return repo.Repo
}

// prune drops the repos that nobody asks for. On disk it goes by the directories' times, which outlast a
// restart and count the uses of other processes.
func (p *Pool) prune() {
	for name, repo := range p.repos {
		if time.Since(repo.used) > keepUnused {
			repo.closeFiles()
			delete(p.repos, name)
		}
	}
	for _, dir := range source.UnusedCaches(p.cacheDir, cacheName) {
		_ = os.RemoveAll(dir) // It is tried again later.
	}
}
