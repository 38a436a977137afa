package gitrepo

import (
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
	branchPrefix = "refs/heads/"
	tagPrefix    = "refs/tags/"
)

var shortHash = regexp.MustCompile(`^[0-9a-f]{7,39}$`)

// Refs are a repo's refs at one moment.
type Refs struct {
	// Default is the branch that HEAD names, if that is known.
	Default string
	hashes  map[string]plumbing.Hash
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

// find follows git's own order, in which a tag hides a branch of the same name.
func (r *Refs) find(revision string) (plumbing.Hash, error) {
	if IsCommit(revision) {
		return plumbing.NewHash(revision), nil
	}
	if revision == "" {
		revision = head
	}
	for _, prefix := range []string{"", "refs/", tagPrefix, branchPrefix} {
		if hash, found := r.hashes[prefix+revision]; found {
			return hash, nil
		}
	}
	if revision == head {
		return plumbing.ZeroHash, fmt.Errorf("%w: the default branch has no commit", source.ErrNoRevision)
	}
	return plumbing.ZeroHash, noRevision(revision)
}

func noRevision(revision string) error { return fmt.Errorf("%w %q", source.ErrNoRevision, revision) }
