package gitrepo

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/source/repoaccess"
)

const (
	// catchUpDepth is how far back a fetch looks for a commit that the cache has. Without a common commit in
	// reach a server sends every file again.
	catchUpDepth = 16
	mostHaves    = 16
)

// remote is a repo on a server, and what has been fetched of it.
type remote struct {
	location repoaccess.Location
	keyring  func() repoaccess.Keyring
	// idleTimeout is how long the server may be silent.
	idleTimeout time.Duration
	connections connections
	opened      opened
	store       store

	// lock is held while the fields below are used. Unlike a mutex it can be waited for with a context.
	lock  chan struct{}
	packs *packs
	// history holds the branches and tags whose whole history is in the cache.
	history map[plumbing.Hash]bool
	// onlyRefs has the names of refs that look like a short hash, and were found to be none.
	onlyRefs map[string]bool
}

func newRemote(location repoaccess.Location, keyring func() repoaccess.Keyring, dir string, memory *memory) *remote {
	packs := newPacks(dir)
	return &remote{
		location: location, keyring: keyring, idleTimeout: limit.RepoSilenceTime,
		packs: packs, store: store{packs.objects, memory}, lock: make(chan struct{}, 1), onlyRefs: map[string]bool{},
	}
}

func (r *remote) closeFiles() { r.packs.objects.close() }

func (r *remote) Refs(ctx context.Context) (refs *Refs, err error) {
	err = r.withUploadPack(ctx, nil, func(uploadPack *uploadPack) error {
		refs = uploadPack.refs
		return nil
	})
	return refs, err
}

func (r *remote) Cached(refs *Refs, revision string) (filetree.Tree, error) {
	hash, err := refs.resolve(revision, r.packs.objects, func(string) (plumbing.Hash, error) { return plumbing.ZeroHash, ErrNotFetched })
	if err != nil {
		return nil, err
	}
	if tree, found := r.opened.get(hash); found {
		return tree, nil
	}
	return nil, ErrNotFetched
}

func (r *remote) Tree(ctx context.Context, refs *Refs, revision string) (filetree.Tree, error) {
	select {
	case r.lock <- struct{}{}:
		defer func() { <-r.lock }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if r.packs.damaged() {
		if err := r.reset(); err != nil {
			return nil, err
		}
	}
	hash, err := refs.resolve(revision, r.packs.objects, func(prefix string) (plumbing.Hash, error) { return r.expand(ctx, refs, prefix) })
	if err != nil {
		return nil, err
	}
	if tree, found := r.opened.get(hash); found {
		return tree, nil
	}
	if err := r.obtain(ctx, refs, hash); errors.Is(err, plumbing.ErrObjectNotFound) && IsCommit(revision) {
		return nil, noRevision(revision)
	} else if err != nil {
		return nil, fmt.Errorf("fetching %s: %w", hash, err)
	}
	commit, err := r.packs.objects.commit(hash)
	if err != nil {
		return nil, err
	}
	tree := filetree.NewTree(r.store, commit.TreeHash.String(), commit.Hash.String())
	r.opened.put(hash, tree)
	if r.packs.needsRepack() {
		r.history = nil
		// A failure leaves the old packs in place, which still serve.
		_ = r.packs.compact(slices.Collect(maps.Keys(r.opened.hashes())))
	}
	return tree, nil
}

// expand finds a commit by the start of its hash. A ref that only looks like one, as a date does, costs the history once.
func (r *remote) expand(ctx context.Context, refs *Refs, prefix string) (plumbing.Hash, error) {
	_, err := refs.find(prefix)
	isRef := err == nil
	hash, err := r.packs.objects.expand(prefix)
	switch {
	case err == nil:
		return hash, nil
	case isRef && r.onlyRefs[prefix]:
		return hash, noRevision(prefix)
	}
	if err := r.fetchHistory(ctx); err != nil {
		return hash, err
	}
	hash, err = r.packs.objects.expand(prefix)
	if isRef && errors.Is(err, source.ErrNoRevision) {
		r.onlyRefs[prefix] = true
	}
	return hash, err
}

func (r *remote) reset() error {
	r.opened.clear()
	r.history = nil
	return r.packs.wipe()
}

// obtain makes sure that the cache has a commit and all its files, trying the cheapest way first. It fails
// with plumbing.ErrObjectNotFound if the commit is in the history of no branch or tag.
func (r *remote) obtain(ctx context.Context, listed *Refs, hash plumbing.Hash) error {
	err := r.packs.verify(hash)
	// This may not do: the listed refs may have moved, and the server leaves out the ancestors of what we have.
	if haves := r.recent(); errors.Is(err, plumbing.ErrObjectNotFound) && len(haves) > 0 && r.fetch(ctx, listed, hash, haves, catchUpDepth) == nil {
		err = r.packs.verify(hash)
	}
	if err == nil {
		return nil
	}
	if !errors.Is(err, plumbing.ErrObjectNotFound) {
		if err := r.reset(); err != nil {
			return err
		}
	}
	err = r.fetch(ctx, nil, hash, nil, 1)
	if errors.Is(err, errNotOffered) {
		err = r.fetchHistory(ctx)
	}
	if err != nil {
		return err
	}
	return r.packs.verify(hash)
}

func (r *remote) recent() []plumbing.Hash {
	used := r.opened.hashes()
	hashes := slices.SortedFunc(maps.Keys(used), func(a, b plumbing.Hash) int { return used[b].Compare(used[a]) })
	return hashes[:min(len(hashes), mostHaves)]
}

func (r *remote) fetch(ctx context.Context, listed *Refs, want plumbing.Hash, haves []plumbing.Hash, depth int) error {
	return r.withUploadPack(ctx, listed, func(uploadPack *uploadPack) error {
		advertised, allowed := uploadPack.offers(want)
		if !allowed {
			return errNotOffered
		}
		err := uploadPack.fetch([]plumbing.Hash{want}, haves, depth, r.packs.add)
		if err != nil && !advertised {
			// Servers word the refusal of a commit in many ways; the history will settle it.
			return errNotOffered
		}
		return err
	})
}

// fetchHistory is the way to a commit that the server does not hand out by its hash.
func (r *remote) fetchHistory(ctx context.Context) error {
	return r.withUploadPack(ctx, nil, func(uploadPack *uploadPack) error {
		tips := map[plumbing.Hash]bool{}
		var wants []plumbing.Hash
		for name, hash := range uploadPack.refs.hashes {
			if strings.HasPrefix(name, branchPrefix) || strings.HasPrefix(name, tagPrefix) {
				if tips[hash] = true; !r.history[hash] {
					wants = append(wants, hash)
				}
			}
		}
		if len(wants) == 0 {
			return nil
		}
		haves := slices.Collect(maps.Keys(r.history))
		if err := uploadPack.fetch(wants, haves[:min(len(haves), mostHaves)], 0, r.packs.add); err != nil {
			return err
		}
		r.history = tips
		return nil
	})
}

// withUploadPack connects with the credentials of the moment, and keeps them out of any error.
func (r *remote) withUploadPack(ctx context.Context, listed *Refs, use func(*uploadPack) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, limit.RepoFetchTime, fmt.Errorf("the server did not finish within %s", limit.RepoFetchTime))
	defer cancel()
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	silence := time.AfterFunc(r.idleTimeout, func() { giveUp(fmt.Errorf("the server sent nothing for %s", r.idleTimeout)) })
	defer silence.Stop()
	credential := r.keyring().For(r.location)
	uploadPack, err := r.connect(ctx, credential, listed, func() { silence.Reset(r.idleTimeout) })
	if err == nil {
		defer uploadPack.close()
		err = use(uploadPack)
	}
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, errNotOffered):
		return err
	}
	return errors.New(limit.Clip(credential.Mask(err.Error()), limit.MessageBytes))
}
