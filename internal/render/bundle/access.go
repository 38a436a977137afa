package bundle

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/source"
)

// Repos are those that an app's project allows. Each function takes the URLs of one repo.
type Repos struct {
	// ID is equal for lists that give the same answers.
	ID string
	// Check returns why the repo is not allowed, if it is not.
	Check func(urls []string) error
	// UnlistedBy names a project that allows it only by an entry for every repo. It is empty if each lists it by name.
	UnlistedBy func(urls []string) string
	// Closed says that not even a public chart may come from elsewhere.
	Closed bool
}

func (r *Repos) id() string {
	if r == nil {
		return ""
	}
	return r.ID
}

// RepoNamer is implemented by inputs that know the spellings of a repo.
type RepoNamer interface {
	// RepoName is equal for the URLs of one repo, and empty for those of the control repo.
	RepoName(url string) string
}

// access decides where one source's links may lead, and whether the principal's credentials go with them.
type access struct {
	nameOf func(url string) string
	// own is the name of the source's repo.
	own                  string
	confined, overridden bool
	repos                *Repos
}

func newAccess(in source.Inputs, ownURL string, rules Rules) access {
	nameOf := func(url string) string { return url }
	if namer, knows := in.(RepoNamer); knows {
		nameOf = namer.RepoName
	}
	return access{nameOf: nameOf, own: nameOf(ownURL), confined: rules.Confined, overridden: rules.Confined && rules.Overridden, repos: rules.Repos}
}

// key tells apart the rules under which one repo's links may get different answers.
func (a access) key() string { return fmt.Sprint(a.confined, a.overridden, a.repos.id()) }

func (a access) isControl(url string) bool { return a.nameOf(url) == "" }

func (a access) check(urls ...string) error {
	if a.repos == nil {
		return nil
	}
	return a.repos.Check(urls)
}

func (a access) lists(url string) bool {
	return a.repos != nil && a.repos.UnlistedBy([]string{url}) == ""
}

// advise adds to the failure of an anonymous request what would earn it the credentials.
func (a access) advise(err error, url, what string) error {
	if err == nil || errors.Is(err, source.ErrPending) || a.repos == nil || a.lists(url) {
		return err
	}
	return fmt.Errorf(`%w; if it is private, list %s in the sourceRepos of the %s, as "*" gives no credentials to a project that restricts its apps`,
		err, what, a.repos.UnlistedBy([]string{url}))
}

// trusts reports whether whoever wrote a link may read all that the principal can.
func (a access) trusts(to remoteLink) bool { return !a.confined || to.Named && !a.overridden }

var errControlRepo = errors.New("this is the control repo, and an app with a permit reads only its own files")

// repo returns the tree that a link names, given that of the source.
func (a access) repo(ctx context.Context, in source.Inputs, own filetree.Tree, to remoteLink, at address) (filetree.Tree, error) {
	isOwn, isControl := a.nameOf(at.url) == a.own, a.isControl(at.url)
	if err := a.check(at.url); err != nil && !isOwn {
		return nil, err
	}
	switch {
	case a.trusts(to), a.lists(at.url), isOwn && !isControl:
		return in.LinkedRepo(ctx, at.url, at.ref)
	case !isControl:
		tree, err := in.LinkedRepo(source.Anonymously(ctx), at.url, at.ref)
		return tree, a.advise(err, at.url, "the repo")
	case !isOwn:
		return nil, errControlRepo
	}
	tree, err := in.LinkedRepo(ctx, at.url, at.ref)
	if err == nil && tree != own && (tree.Commit() == "" || tree.Commit() != own.Commit()) {
		return nil, errors.New("this is another revision of the control repo, and an app with a permit reads only its own files")
	}
	return tree, err
}

// file downloads what a link names. A forge serves every file of a repo by URL, so that being
// allowed a repo's kustomizations does not earn a confined app the credentials for such a URL.
func (a access) file(ctx context.Context, in source.Inputs, to remoteLink, mayBeRepo bool) (*source.Download, error) {
	holders := holdersOf(to.Text)
	if len(holders) == 0 {
		return nil, errors.New("this is not a valid URL")
	}
	if err := a.check(holders...); err != nil {
		return nil, err
	}
	ref := source.FileRef{URL: to.Text, MayBeRepo: mayBeRepo}
	switch {
	case a.trusts(to):
		return in.Download(ctx, ref)
	case slices.ContainsFunc(holders, a.isControl):
		return nil, errControlRepo
	case slices.ContainsFunc(holders, func(url string) bool { return a.nameOf(url) == a.own }):
		return in.Download(source.Anonymously(ctx), ref)
	case a.lists(holders[0]):
		return in.Download(ctx, ref)
	}
	file, err := in.Download(source.Anonymously(ctx), ref)
	return file, a.advise(err, holders[0], "the file's URL")
}

// holdersOf returns a file's URL, and then each that may be the URL of a repo which has the file.
func holdersOf(text string) (urls []string) {
	parsed, err := url.Parse(text)
	if err != nil || parsed.Host == "" {
		return nil
	}
	host := strings.ToLower(parsed.Host)
	host = strings.TrimSuffix(host, map[string]string{"https": ":443", "http": ":80"}[parsed.Scheme])
	name := path.Join("/", parsed.Path)
	for dir := name; dir != "/"; dir = path.Dir(dir) {
		urls = append(urls, parsed.Scheme+"://"+host+dir)
		if len(urls) > limit.RepoDepth {
			return nil
		}
	}
	urls = append(urls, parsed.Scheme+"://"+host)
	if segments := strings.SplitN(name, "/", 4); host == "raw.githubusercontent.com" && len(segments) == 4 {
		urls = append(urls, "https://github.com"+strings.Join(segments[:3], "/"))
	}
	return urls
}
