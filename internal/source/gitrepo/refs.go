package gitrepo

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"

	"github.com/hubward/hubward/internal/source"
)

const (
	head         = "HEAD"
	refsPrefix   = "refs/"
	branchPrefix = "refs/heads/"
	tagPrefix    = "refs/tags/"
)

var shortHash = regexp.MustCompile(`^[0-9a-f]{7,39}$`)

// Refs are a repo's refs at one moment.
type Refs struct {
	// Default is the branch that HEAD names, if that is known.
	Default string
	hashes  map[string]plumbing.Hash
	// links has the target of each symbolic ref of a local repo.
	links map[string]string
	// A server's list comes with what the server can do and, over HTTP, the URL that it was found at.
	capabilities *capability.List
	base         *url.URL
}

// IsCommit reports whether a revision is a full hash, and so can never move.
func IsCommit(revision string) bool { return plumbing.IsHash(revision) }

// Branches returns the branches, sorted by name.
func (r *Refs) Branches() []source.Branch {
	var branches []source.Branch
	for ref, hash := range r.hashes {
		if name, isBranch := strings.CutPrefix(ref, branchPrefix); isBranch {
			branches = append(branches, source.Branch{Name: name, Commit: hash.String()})
		}
	}
	slices.SortFunc(branches, func(a, b source.Branch) int { return strings.Compare(a.Name, b.Name) })
	return branches
}

// find is findName, for a revision that may also be a range of tags.
func (r *Refs) find(revision string, further ...string) (plumbing.Hash, error) {
	name, _, err := r.Choose(revision)
	if err != nil {
		return plumbing.ZeroHash, err
	}
	return r.findName(name, further...)
}

// findName returns what a full hash or a ref's name stands for. Git would let a tag hide a branch, and whoever may push
// the one need not be trusted with the other, so a name that fits several refs is refused. Only the default branch,
// which no push can choose, wins. further are more refs that the name may mean.
func (r *Refs) findName(revision string, further ...string) (plumbing.Hash, error) {
	if IsCommit(revision) {
		return plumbing.NewHash(revision), nil
	}
	var candidates []string
	switch {
	case revision == "" || revision == head:
		if hash, found := r.hashes[head]; found {
			return hash, nil
		}
		return plumbing.ZeroHash, fmt.Errorf("%w: the default branch has no commit", source.ErrNoRevision)
	case strings.HasPrefix(revision, refsPrefix):
		candidates = []string{revision}
	case revision == r.Default:
		candidates = []string{branchPrefix + revision}
	default:
		candidates = append([]string{branchPrefix + revision, tagPrefix + revision, refsPrefix + revision}, further...)
	}
	candidates = slices.DeleteFunc(candidates, func(ref string) bool { return r.hashes[ref].IsZero() })
	if len(candidates) == 0 {
		return plumbing.ZeroHash, noRevision(revision)
	}
	for _, other := range candidates[1:] {
		if r.hashes[other] != r.hashes[candidates[0]] {
			return plumbing.ZeroHash, fmt.Errorf("the revision %q is ambiguous: write %s or %s, or delete one of them", revision, candidates[0], other)
		}
	}
	return r.hashes[candidates[0]], nil
}

// resolve is find, for a revision that may also be the start of a commit's hash. A ref may not pass for that commit.
func (r *Refs) resolve(revision string, objects *objects, expand func(string) (plumbing.Hash, error), further ...string) (plumbing.Hash, error) {
	named, err := r.find(revision, further...)
	if !shortHash.MatchString(revision) || err != nil && !errors.Is(err, source.ErrNoRevision) {
		return named, err
	}
	expanded, expandErr := expand(revision)
	switch {
	case err == nil && errors.Is(expandErr, source.ErrNoRevision):
		return named, nil
	case err != nil || expandErr != nil:
		return expanded, expandErr
	}
	if commit, err := objects.commit(named); err == nil && commit.Hash == expanded {
		return expanded, nil
	}
	return plumbing.ZeroHash, fmt.Errorf("the revision %q is ambiguous, as it is both a ref's name and the start of commit %s: write the ref or the hash in full",
		revision, expanded)
}

func noRevision(revision string) error { return fmt.Errorf("%w %q", source.ErrNoRevision, revision) }
