package gitrepo

import (
	"errors"
	"testing"

	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/testkit/gittest"
)

func TestNoRefPassesForAnother(t *testing.T) {
	overEachProtocol(t, func(t *testing.T, repo *gittest.Repo, server *gittest.Server) {
		pinned := repo.Commit(files{"a": "pinned"})
		reviewed := repo.Commit(files{"a": "reviewed"})
		repo.Git("branch", "stable")
		repo.Git("branch", "qa")
		repo.Git("tag", "-am", "First", "v1")
		repo.Git("tag", "-am", "Named for itself", reviewed[:8])
		repo.Git("tag", "20300101")
		repo.Git("switch", "-qc", "draft")
		draft := repo.Commit(files{"a": "draft"})
		repo.Git("switch", "-q", "main")
		for _, ref := range []string{
			"tags/main", "tags/stable", "qa", "heads/v1", "heads/" + pinned[:7], "heads/" + pinned, "tags/HEAD", "heads/refs/tags/gone", "tags/draft",
		} {
			repo.Git("update-ref", "refs/"+ref, draft)
		}
		for _, opened := range []Repo{open(t, server.URL, server.Secret), NewPool("", nil).OpenCheckout(repo.Dir)} {
			for revision, want := range map[string]string{
				"": "reviewed", "main": "reviewed", "refs/heads/stable": "reviewed", "refs/tags/v1": "reviewed", "20300101": "reviewed",
				reviewed[:8]: "reviewed", pinned: "pinned", "draft": "draft",
			} {
				requireFiles(t, treeAt(t, opened, revision), files{"a": want})
			}
			refs, err := opened.Refs(t.Context())
			must(t, err)
			for _, revision := range []string{"stable", "qa", "v1", pinned[:7]} {
				_, err := opened.Tree(t.Context(), refs, revision)
				// A missing revision would be fallen back from.
				if requireError(t, err, "is ambiguous"); errors.Is(err, source.ErrNoRevision) {
					t.Errorf("%s: got %v", revision, err)
				}
				if _, err := opened.Cached(refs, revision); err == nil {
					t.Errorf("%s is served from the cache", revision)
				}
			}
			if _, err := opened.Tree(t.Context(), refs, "refs/tags/gone"); !errors.Is(err, source.ErrNoRevision) {
				t.Errorf("a branch passed for a tag's full name: %v", err)
			}
		}
	})
}

func TestATagDoesNotPassForABranchOfOrigin(t *testing.T) {
	t.Parallel()
	origin, clone := gittest.New(t), t.TempDir()
	origin.Commit(files{"a": "1"})
	origin.Git("tag", "origin/main")
	origin.Commit(files{"a": "2"})
	origin.Git("clone", "-q", ".", clone)
	_, err := NewPool("", nil).OpenCheckout(clone).Resolve(t.Context(), "origin/main")
	requireError(t, err, "is ambiguous")
}
