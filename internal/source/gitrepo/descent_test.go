package gitrepo

import (
	"testing"

	"github.com/hubward/hubward/internal/testkit/gittest"
)

func TestAncestorsAreFoundThoughTheCacheHasOnlyTheHead(t *testing.T) {
	overEachProtocol(t, func(t *testing.T, repo *gittest.Repo, server *gittest.Server) {
		root := repo.Commit(files{"a": "1"})
		repo.Git("checkout", "-qb", "merged")
		merged := repo.Commit(files{"b": "1"})
		unmerged := repo.Commit(files{"b": "2"})
		repo.Git("checkout", "-q", "main")
		repo.Commit(files{"a": "2"})
		repo.Git("merge", "-qm", "Merge", merged)
		head := repo.Commit(files{"a": "3"})

		for _, opened := range []Repo{open(t, server.URL, server.Secret), open(t, repo.Dir, nil)} {
			treeAt(t, opened, "main")
			for prefix, want := range map[string]bool{head[:7]: true, root[:7]: true, merged: true, unmerged: false} {
				if got, err := opened.Descends(t.Context(), head, prefix); got != want || err != nil {
					t.Errorf("%s: got %t and %v", prefix, got, err)
				}
			}
			requireFiles(t, treeAt(t, opened, root), files{"a": "1"})
		}
	})
}
