package bundle

import (
	"cmp"
	"errors"
	"net/url"
	"path"
	"regexp"
	"strings"

	"github.com/hubward/hubward/internal/kube/mask"
)

var (
	// remote matches every form of name that Kustomize would download or clone, and some that it would not.
	remote = regexp.MustCompile(`(?is)^(git::|https?:|[a-z][a-z0-9+.-]*://|github\.com[/:]|[a-z][a-z0-9-]*@.*[/:])`)
	// webURL matches those that it would download.
	webURL = regexp.MustCompile(`(?i)^https?:`)
	// addressStart has a scheme and a user, either of which may be absent. A user with a password is read as part of the host.
	addressStart = regexp.MustCompile(`^(?i:git::)?((?i:ssh|https?|file)://)?([a-zA-Z][a-zA-Z0-9-]*@)?`)
	gitHubHost   = regexp.MustCompile(`(?i)^github\.com[/:]`)
	plainHost    = regexp.MustCompile(`^https?://[^/:@?]+/`)
	urlUser      = regexp.MustCompile(`^([^/]*://)[^/?#]*@`)
)

// address is a directory of a git repo, as a kustomization names it.
type address struct {
	url, ref string
	// dir is clean, and "." for the root.
	dir string
	// marked says that the text shows where the repo's name ends, which is otherwise after two segments.
	marked bool
}

var errNoAddress = errors.New("this is neither a path that exists nor a URL that Kustomize takes, such as https://HOST/ORG/REPO//DIR?ref=TAG")

// parseAddress splits a text where Kustomize would. The parameters timeout and submodules have no effect here.
func parseAddress(text string) (address, error) {
	text, query, _ := strings.Cut(text, "?")
	var found address
	if parameters, err := url.ParseQuery(query); err == nil {
		found.ref = cmp.Or(parameters.Get("ref"), parameters.Get("version"))
	}
	server, rest := cutServer(text)
	var repo string
	repo, found.dir, found.marked = cutAtMarker(rest)
	if segments := strings.SplitN(rest, "/", 3); !found.marked && server == "file://" {
		repo = rest
	} else if !found.marked && len(segments) > 1 {
		repo, found.dir = segments[0]+"/"+segments[1], strings.Join(segments[2:], "")
	}
	found.url, found.dir = server+repo, path.Clean(strings.TrimLeft(found.dir, "/"))
	switch {
	case server == "" || repo == "":
		return address{}, errNoAddress
	case within("..", found.dir):
		return address{}, errors.New("the path leads out of the repo")
	}
	return found, nil
}

// cutServer returns all that comes before the repo's name, or nothing if the text names no server.
func cutServer(text string) (server, rest string) {
	start := addressStart.FindStringSubmatch(text)
	scheme, user, rest := strings.ToLower(start[1]), start[2], text[len(start[0]):]
	if scheme == "file://" {
		return scheme, user + rest
	}
	separators := "/"
	if scheme == "" {
		separators = "/:"
	}
	end := strings.IndexAny(rest, separators) + 1
	switch onGitHub := gitHubHost.MatchString(rest); {
	case end == 0, scheme == "" && user == "" && !onGitHub:
		return "", ""
	case !onGitHub:
		return scheme + user + rest[:end], rest[end:]
	case scheme == "ssh://" || user != "":
		return user + "github.com:", rest[end:]
	}
	return "https://github.com/", rest[end:]
}

func cutAtMarker(text string) (repo, dir string, found bool) {
	if before, after, found := strings.Cut(text, "_git/"); found {
		name, dir, _ := strings.Cut(after, "/")
		return before + "_git/" + name, dir, true
	}
	if repo, dir, found = strings.Cut(text, "//"); found {
		return repo, dir, true
	}
	if repo, dir, found = strings.Cut(text, ".git"); found {
		return repo + ".git", dir, true
	}
	return "", "", false
}

// hasProtocol is false for user@host/org/repo, which Kustomize hands to git and git takes for a directory.
func (a address) hasProtocol() bool {
	server, _, _ := strings.Cut(a.url, "/")
	return strings.Contains(server, ":")
}

// originURL has no user but git, since any other may be a token.
func (a address) originURL() string {
	if strings.HasPrefix(strings.TrimPrefix(a.url, "ssh://"), "git@") {
		return a.url
	}
	return mask.URL(a.url)
}

// WithoutUser drops the user and password from the URL of a remote base or file, and keeps its query.
func WithoutUser(name string) string {
	if strings.HasPrefix(name, "ssh://git@") {
		return name
	}
	return urlUser.ReplaceAllString(name, "$1")
}

// ShownURL returns a link without what may be secret.
func ShownURL(text string) string {
	// In the forms of helm-secrets a ? starts the file's path, and no query.
	if file, hasScheme, err := cutSecretsScheme(text); hasScheme && err == nil && !strings.Contains(strings.TrimSuffix(text, file), "@") {
		return text
	}
	// Only after a colon can an @ in the path be the end of a password that has a slash.
	if plainHost.MatchString(text) {
		return withoutQuery(text)
	}
	return mask.URL(text)
}

// withoutQuery returns a URL up to the end of its path.
func withoutQuery(text string) string {
	if end := strings.IndexAny(text, "?#"); end >= 0 {
		return text[:end]
	}
	return text
}

func looksLikeManifest(text string) bool { return isValuesFormat(withoutQuery(text)) }
