package inputs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/kube/mask"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/source/gitrepo"
	"github.com/hubward/hubward/internal/source/repoaccess"
)

// Checkout is a directory that an offline command reads in place of a repo.
type Checkout struct {
	URL, Dir string
	// Before has the repo read as it was without the directory's changes.
	Before bool
	// OnUse, if set, is called when the directory stands for the repo. It may be called concurrently.
	OnUse func()
}

type standIn struct {
	Checkout
	at   repoaccess.Location
	repo gitrepo.Checkout
	tree filetree.Tree

	mu sync.Mutex
	// revisions are those that the directory stands for.
	revisions []string
}

func (o *offline) openStandIn(ctx context.Context, given Checkout) (*standIn, error) {
	at, err := repoaccess.ParseGit(given.URL, o.control.String())
	if err != nil {
		return nil, err
	}
	dir, err := filepath.Abs(given.Dir)
	if err != nil {
		return nil, err
	}
	s := &standIn{Checkout: given, at: at, repo: o.repos.OpenCheckout(dir), revisions: []string{""}}
	if s.tree, err = filetree.Dir(dir); err != nil {
		return nil, fmt.Errorf("the checkout of %s: %w", mask.URL(given.URL), err)
	}
	// A directory that is no clone has neither, and a pipeline's clone often does not say which branch is the default.
	if current, _ := s.repo.Branch(ctx, "HEAD"); current != "" {
		s.revisions = append(s.revisions, current)
	}
	if main, _ := s.repo.Branch(ctx, "origin/HEAD"); main != "" {
		s.revisions = append(s.revisions, main)
	} else {
		s.revisions = append(s.revisions, "main", "master")
	}
	return s, nil
}

// standsFor also takes each revision that a Project has its documents at.
func (s *standIn) standsFor(ctx context.Context, revision string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	revision = strings.TrimPrefix(revision, "refs/heads/")
	if source.IsForDocuments(ctx) {
		s.revisions = append(s.revisions, revision)
	}
	return slices.Contains(s.revisions, revision)
}

// answerFromCheckout answers a question about a repo, from the directory that stands for it if there is one.
func (o *offline) answerFromCheckout(ctx context.Context, q question) answer {
	location, err := repoaccess.ParseGit(q.url, o.control.String())
	at := slices.IndexFunc(o.standIns, func(s *standIn) bool { return q.url != "" && err == nil && s.at.Key() == location.Key() })
	if at < 0 {
		return o.answerOfRepo(ctx, q)
	}
	s := o.standIns[at]
	if q.kind != kindRepo || !s.standsFor(ctx, q.revision) {
		found := o.answerOfRepo(ctx, q)
		if found.err != nil && !errors.Is(found.err, source.ErrNoRevision) {
			// A pipeline may have no other access to its repo than the clone.
			if refs, err := o.list(ctx, s.repo); err == nil {
				return askRepo(ctx, location, s.repo, refs, nil, q.key)
			}
		}
		return found
	}
	if s.OnUse != nil {
		s.OnUse()
	}
	if !s.Before {
		return answer{tree: s.tree}
	}
	if tree := s.partedFrom(ctx, "origin/"+cmp.Or(q.revision, "HEAD")); tree != nil {
		return answer{tree: tree}
	}
	found := o.answerOfRepo(ctx, q)
	if found.err == nil {
		return found
	}
	for _, revision := range []string{q.revision, "origin/main", "origin/master", "main", "master"} {
		if tree := s.partedFrom(ctx, revision); tree != nil {
			return answer{tree: tree}
		}
	}
	return found
}

// partedFrom returns the merge base of a revision and what is checked out, or the revision itself where the clone's
// history does not tell. It is nil if the clone lacks the revision.
func (s *standIn) partedFrom(ctx context.Context, revision string) filetree.Tree {
	commit, err := s.repo.Commit(ctx, revision)
	if err != nil || revision == "" {
		return nil
	}
	if head, err := s.repo.Commit(ctx, "HEAD"); err == nil {
		if bases, err := s.repo.MergeBases(ctx, commit, head); err == nil {
			commit = bases[0]
		}
	}
	tree, err := s.repo.Resolve(ctx, commit)
	if err != nil {
		return nil
	}
	return tree
}
