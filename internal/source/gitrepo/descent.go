package gitrepo

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/hubward/hubward/internal/limit"
)

var errCutShort = errors.New("a part of the history is missing")

func (l *local) Descends(ctx context.Context, commit, prefix string) (bool, error) {
	found, err := l.objects.findAncestor(ctx, plumbing.NewHash(commit), prefix)
	if errors.Is(err, errCutShort) {
		// A shallow clone has no more to give.
		return false, nil
	}
	return found, err
}

func (r *remote) Descends(ctx context.Context, commit, prefix string) (bool, error) {
	hash := plumbing.NewHash(commit)
	if found, err := r.packs.objects.findAncestor(ctx, hash, prefix); found || ctx.Err() != nil || err == nil {
		return found, err
	}
	select {
	case r.lock <- struct{}{}:
		defer func() { <-r.lock }()
	case <-ctx.Done():
		return false, context.Cause(ctx)
	}
	// Another request may have fetched it meanwhile.
	if found, err := r.packs.objects.findAncestor(ctx, hash, prefix); err == nil {
		return found, nil
	}
	// With no haves, since the server would take the cache to have the ancestors of those.
	err := r.fetch(ctx, nil, hash, nil, limit.SourceHistory)
	if errors.Is(err, errNotOffered) {
		err = r.fetchHistory(ctx)
	}
	if err != nil {
		return false, fmt.Errorf("fetching the history of %s: %w", hash, err)
	}
	return r.packs.objects.findAncestor(ctx, hash, prefix)
}

// findAncestor looks through a commit and the nearest of its ancestors, by every parent.
func (o *objects) findAncestor(ctx context.Context, tip plumbing.Hash, prefix string) (found bool, missing error) {
	generation, seen := []plumbing.Hash{tip}, map[plumbing.Hash]bool{tip: true}
	for depth := 0; len(generation) > 0 && len(seen) <= limit.SourceHistoryCommits && ctx.Err() == nil; depth++ {
		var parents []plumbing.Hash
		for _, hash := range generation {
			if strings.HasPrefix(hash.String(), prefix) {
				return true, nil
			} else if depth == limit.SourceHistory {
				continue
			}
			commit, err := o.commit(hash)
			if errors.Is(err, plumbing.ErrObjectNotFound) {
				missing = errCutShort
				continue
			} else if err != nil {
				return false, fmt.Errorf("reading commit %s: %w", hash, err)
			}
			for _, parent := range commit.ParentHashes {
				if !seen[parent] {
					parents, seen[parent] = append(parents, parent), true
				}
			}
		}
		generation = parents
	}
	return false, errors.Join(missing, ctx.Err())
}
