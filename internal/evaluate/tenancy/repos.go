package tenancy

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/data/digest"
)

// Repos are a project's sourceRepos. Each method takes the URLs of one repo.
type Repos []Repo

// Repo is an entry of sourceRepos, in which * does not cross a slash.
type Repo struct {
	glob Glob
	// exact is the URL of an entry that is no glob.
	exact string
}

// NewRepo compiles an entry of a Project, where a denial allows nothing.
func NewRepo(written string) (repo Repo, err error) {
	err = repo.compile(written)
	repo.glob.Only = repo.glob.Denies
	return repo, err
}

// ExactRepo returns an entry for one URL.
func ExactRepo(url string) Repo {
	glob, _ := NewExpression("^" + regexp.QuoteMeta(normalizeRepo(url)) + "$") // All of it is quoted.
	return Repo{glob, normalizeRepo(url)}
}

// UnmarshalJSON reads an entry of an AppProject.
func (r *Repo) UnmarshalJSON(encoded []byte) error {
	var written string
	if err := json.Unmarshal(encoded, &written); err != nil {
		return err
	}
	return r.compile(written)
}

func (r *Repo) compile(written string) error {
	written, r.glob.Denies = strings.CutPrefix(written, "!")
	r.glob.Text = normalizeRepo(written)
	return r.glob.compile("[^/]")
}

// misleading finds a URL that leads elsewhere than its text seems to: up a path, or to a host before what looks like a user.
var misleading = regexp.MustCompile(`(?i)(/|%2f|\\)(\.|%2e){2}(/|%2f|\\|$)|^[a-z]+://[^/]*[#?\\]`)

// Allows reports whether some entry allows the repo, and none denies it.
func (all Repos) Allows(urls []string) bool {
	if slices.ContainsFunc(urls, misleading.MatchString) {
		return slices.ContainsFunc(all, func(one Repo) bool { return one.glob.Text == "*" }) &&
			!slices.ContainsFunc(all, func(one Repo) bool { return one.glob.Denies })
	}
	normal := make([]string, len(urls))
	for i, url := range urls {
		normal[i] = normalizeRepo(url)
	}
	return slices.ContainsFunc(all, func(one Repo) bool { return one.glob.Allows(normal...) }) &&
		!slices.ContainsFunc(all, func(one Repo) bool { return one.glob.Forbids(normal...) })
}

// MayAllowBelow takes the URLs of an organization or a server, and reports whether a repo there may be allowed.
func (all Repos) MayAllowBelow(urls []string) bool {
	return slices.ContainsFunc(urls, func(url string) bool {
		owner := normalizeRepo(url)
		depth := strings.Count(owner, "/") + 1
		return all.Allows([]string{owner + "/repo"}) || slices.ContainsFunc(all, func(one Repo) bool {
			segments := strings.Split(cmp.Or(one.exact, one.glob.Text), "/")
			if one.glob.Denies || len(segments) <= depth {
				return false
			}
			start, err := NewRepo(strings.Join(segments[:depth], "/"))
			return err == nil && start.glob.Fits(owner)
		})
	})
}

// ID is equal for lists that say the same.
func (all Repos) ID() string {
	var text []byte
	for _, one := range all {
		text = fmt.Appendf(text, "%q %t ", one.glob.Text, one.glob.Denies)
	}
	return digest.Of(text).String()
}

// Lists is Allows without the entries that allow all repos, or all but some.
func (all Repos) Lists(urls []string) bool {
	return slices.DeleteFunc(slices.Clone(all), func(one Repo) bool {
		return one.glob.Denies || strings.Trim(one.glob.Text, "*") == ""
	}).Allows(urls)
}

var (
	scpLike  = regexp.MustCompile(`^([^/:@]*@[^/:@]+):`)
	httpUser = regexp.MustCompile(`^(https?://)[^/]*@`)
)

// normalizeRepo follows Argo CD. It also drops a user and a last slash, which would get a repo past a denial.
func normalizeRepo(written string) string {
	url := scpLike.ReplaceAllString(strings.ToLower(strings.TrimSpace(written)), "$1/")
	url = httpUser.ReplaceAllString(strings.TrimPrefix(url, "ssh://"), "$1")
	return strings.TrimSuffix(strings.TrimRight(url, "/"), ".git")
}
