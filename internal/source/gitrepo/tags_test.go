package gitrepo

import (
	"errors"
	"testing"

	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/testkit/gittest"
)

func TestARangeMeansItsHighestTag(t *testing.T) {
	overEachProtocol(t, func(t *testing.T, repo *gittest.Repo, server *gittest.Server) {
		for _, tag := range []string{"v1.2.0", "v1.10.0", "v1.11.0-rc.1", "2.0.0", "shop/v1.3.0"} {
			repo.Commit(files{"a": tag})
			repo.Git("tag", "-am", "A release", tag)
		}
		repo.Commit(files{"a": "a branch"})
		for _, name := range []string{"1.x", "3.x", "v1.10.0", "v1.99.0"} {
			repo.Git("branch", name)
		}
		for _, opened := range []Repo{open(t, server.URL, server.Secret), NewPool("", nil).OpenCheckout(repo.Dir)} {
			for revision, want := range map[string]string{
				"v1.*": "v1.10.0", ">=1.2 <2": "v1.10.0", "*": "2.0.0", "^1.0.0-0": "v1.11.0-rc.1", source.TagsFirst("shop/", "*"): "shop/v1.3.0",
				"1.x": "a branch", source.TagsFirst("", "1.x"): "v1.10.0", source.TagsFirst("", "3.x"): "a branch",
			} {
				requireFiles(t, treeAt(t, opened, revision), files{"a": want})
			}
			_, err := latest(t, opened, "v4.*")
			if requireError(t, err, `no such revision "v4.*": no tag is in that range`); !errors.Is(err, source.ErrNoRevision) {
				t.Errorf("%v would not be fallen back from", err)
			}
		}
	})
}
