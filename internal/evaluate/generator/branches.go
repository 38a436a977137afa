package generator

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/data/pattern"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func (r *run) branches(ctx context.Context, node *document.Node, spec v1alpha1.GitGenerator, outer *Row) ([]*Row, error) {
	written := node.Get("branches")
	var includes, excludes []*pattern.Pattern
	for i, entry := range spec.Branches {
		parsed, err := pattern.Parse(entry.Pattern)
		switch {
		case err != nil:
			return nil, entryNode(written, i).Blame(err)
		case entry.Exclude:
			excludes = append(excludes, parsed)
		default:
			includes = append(includes, parsed)
		}
	}
	heads, err := r.heads(ctx, spec)
	if err != nil {
		return nil, err
	}
	var rows []*Row
	for _, name := range slices.Sorted(maps.Keys(heads)) {
		captures, included := firstMatch(includes, name)
		if !included {
			continue
		}
		keys := captureKeys(captures)
		keys["branch"], keys["branchNormalized"] = name, values.Normalize(name)
		if spec.RepoURLs == nil {
			keys["sha"] = heads[name].commit
		}
		row := newRow("branch "+name, keys)
		if _, excluded := firstMatch(excludes, name); excluded {
			r.notef(written, r.within(outer, row), "the branch %s is excluded", name)
		} else if err := r.checkSigned(ctx, name, heads[name]); err != nil {
			rows = append(rows, failedRow(row.Label(), keys, written.Blame(err)))
		} else {
			rows = append(rows, row)
		}
	}
	r.notef(written, outer, "the patterns %q match %d of %d branches", includes, len(rows), len(heads))
	return rows, nil
}

// head is where a branch stands.
type head struct {
	commit string
	// signedIn are the repos in which it must be signed.
	signedIn []string
}

// checkSigned keeps whoever can push a branch from making a row with it, even where no app reads the branch.
func (r *run) checkSigned(ctx context.Context, branch string, at head) error {
	for _, url := range at.signedIn {
		if _, err := call(ctx, r, func() (filetree.Tree, error) { return r.Inputs.Repo(ctx, url, "refs/heads/"+branch) }); err != nil {
			return fmt.Errorf("branch %s: %w", branch, err)
		}
	}
	return nil
}

// heads returns the head of each branch in any of the repos. Every repo is asked, even after one has failed,
// so that their answers are awaited together.
func (r *run) heads(ctx context.Context, spec v1alpha1.GitGenerator) (map[string]head, error) {
	urls := spec.RepoURLs
	switch {
	case urls == nil:
		urls = []string{spec.RepoURL}
	case len(urls) == 0 || spec.RepoURL != "":
		return nil, errors.New("git takes either a repoURL or at least one in repoURLs")
	}
	heads := map[string]head{}
	var failed error
	for _, url := range urls {
		branches, err := call(ctx, r, func() ([]source.Branch, error) { return r.Inputs.Branches(ctx, url) })
		if err != nil && (failed == nil || errors.Is(failed, source.ErrPending)) {
			failed = fmt.Errorf("listing branches: %w", err)
		}
		for _, branch := range branches {
			at := heads[branch.Name]
			if at.commit = branch.Commit; branch.MustBeSigned {
				at.signedIn = append(at.signedIn, url)
			}
			heads[branch.Name] = at
		}
	}
	return heads, failed
}

func firstMatch(patterns []*pattern.Pattern, name string) (pattern.Captures, bool) {
	for _, one := range patterns {
		if captures, matched := one.Match(name); matched {
			return captures, true
		}
	}
	return nil, false
}
