package inputs

import (
	"context"
	"errors"

	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/source/repoaccess"
)

const (
	// fileOrRepo is the name in the key of a file that may be a repo.
	fileOrRepo = "or repo"
	// repoPolls is how many polls a URL sits out as a file, once it has turned out not to be one.
	repoPolls = 20
)

// LinkedRepo implements source.Inputs.
func (r *Round) LinkedRepo(ctx context.Context, url, revision string) (filetree.Tree, error) {
	location, err := repoaccess.ParseGit(url, "/")
	if err == nil {
		err = repoaccess.CheckLink(location.In(source.ProjectOf(ctx)), r.controlAt)
	}
	if err != nil {
		return nil, err
	}
	return r.Repo(ctx, url, revision)
}

// Download implements source.Inputs.
func (r *Round) Download(ctx context.Context, ref source.FileRef) (*source.Download, error) {
	q := question{key: key{kind: kindFile, url: ref.URL}}
	if ref.MayBeRepo {
		q.name = fileOrRepo
	}
	found := r.ask(ctx, q)
	return found.file, found.err
}

func (q question) file() source.FileRef {
	return source.FileRef{URL: q.url, MayBeRepo: q.name == fileOrRepo}
}

// isFetch reports whether the answer is a server's content, which no commit of the control repo changes.
func (k key) isFetch() bool {
	return k.kind == kindChart || k.kind == kindFile || k.kind == kindPullRequests || k.kind == kindRepositories
}

// failed is false for a URL that is a repo's and no file's, which is an answer like any other.
func (a answer) failed() bool { return a.err != nil && !errors.Is(a.err, source.ErrNoFile) }

func (c *clients) pinnedFile(ctx context.Context, ref source.FileRef, pinned pin) (*source.Download, error) {
	file, err := c.files.FetchPinned(ctx, ref, pinned.FileDigest)
	if err != nil {
		return nil, unavailable(err)
	}
	return file, nil
}
