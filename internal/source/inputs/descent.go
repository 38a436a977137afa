package inputs

import (
	"context"

	"github.com/hubward/hubward/internal/source/gitrepo"
)

// Descends reports whether a revision of a repo is, or descends from, the commit whose hash starts with prefix. The
// server is asked where a branch or tag stands now. It needs no Run.
func (l *Live) Descends(ctx context.Context, url, revision, prefix string) (bool, error) {
	location, err := l.clients.locateCached(ctx, url)
	if err != nil {
		return false, err
	}
	repo := l.clients.repos.Open(location)
	if !gitrepo.IsCommit(revision) {
		refs, err := repo.Refs(ctx)
		found := askRepo(ctx, location, repo, refs, err, key{kind: kindRepo, revision: revision})
		if found.err != nil {
			return false, found.err
		}
		revision = found.tree.Commit()
	}
	descends, err := repo.Descends(ctx, revision, prefix)
	if err != nil {
		return false, repoError(location, err)
	}
	return descends, nil
}
