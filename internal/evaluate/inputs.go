package evaluate

import (
	"context"
	"net/url"
	"strings"

	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/evaluate/tenancy"
	"github.com/hubward/hubward/internal/source"
)

// controlInputs makes every way of naming the control repo lead to the tree under evaluation.
type controlInputs struct {
	source.Inputs
	control filetree.Tree
	urls    map[string]bool
	// fence, if set, is around control, which without it is unfenced.
	fence    *tenancy.Fence
	unfenced filetree.Tree
}

func newControlInputs(in source.Inputs, control filetree.Tree, urls []string) *controlInputs {
	inputs := &controlInputs{Inputs: in, control: control, urls: map[string]bool{}}
	for _, one := range urls {
		inputs.urls[repoIdentity(one)] = true
	}
	return inputs
}

// repoIdentity drops from a URL what does not tell repos apart: case, the user, and a trailing slash or .git.
func repoIdentity(written string) string {
	if parsed, err := url.Parse(written); err == nil && parsed.User != nil {
		parsed.User = nil
		written = parsed.String()
	}
	return strings.TrimSuffix(strings.TrimRight(strings.ToLower(written), "/"), ".git")
}

// canonical returns an empty URL for the control repo, and with it an empty revision for the tree under evaluation.
func (c *controlInputs) canonical(url, revision string) (canonicalURL, canonicalRevision string) {
	if url != "" && (len(c.urls) == 0 || !c.urls[repoIdentity(url)]) {
		return url, revision
	}
	if revision == "HEAD" {
		revision = ""
	}
	return "", revision
}

func (c *controlInputs) canonicalFile(file source.File) source.File {
	file.RepoURL, file.Revision = c.canonical(file.RepoURL, file.Revision)
	return file
}

func (c *controlInputs) Repo(ctx context.Context, url, revision string) (filetree.Tree, error) {
	if url, revision = c.canonical(url, revision); url == "" && revision == "" {
		return c.control, nil
	}
	tree, err := c.Inputs.Repo(ctx, url, revision)
	return c.guard(url, tree, err)
}

func (c *controlInputs) Branches(ctx context.Context, url string) ([]source.Branch, error) {
	url, _ = c.canonical(url, "")
	return c.Inputs.Branches(ctx, url)
}
