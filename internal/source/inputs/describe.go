package inputs

import (
	"context"

	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/source/gitrepo"
	"github.com/hubward/hubward/internal/source/repoaccess"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Describe returns a commit of the repo at url, or of the control repo if that is empty, and its parents. It asks no
// server: of a commit that this replica has not evaluated, it may know only the hash. The project is that of ctx.
func (l *Live) Describe(ctx context.Context, url, commit string) (described v1alpha1.Commit, parents []string) {
	described.SHA = commit
	location, err := l.clients.locateCached(ctx, url)
	if err != nil {
		return described, nil
	}
	if location.Key() != l.clients.control.Key() {
		described.RepoURL = location.String()
	}
	header, _ := gitrepo.ReadHeader(l.clients.repos.Open(location), commit) // The hash alone is still of use.
	described.Author, described.Subject = header.Author, header.Subject
	return described, header.Parents
}

// locateCached is locate outside a round. As in one, projects with no Secret of their own share one cache.
func (c *clients) locateCached(ctx context.Context, url string) (repoaccess.Location, error) {
	location, err := c.locate(ctx, url)
	if err == nil && source.ProjectOf(ctx) != source.Nobody && !c.keyring().HasOwn(location) {
		return c.locate(source.WithProject(ctx, ""), url)
	}
	return location, err
}
