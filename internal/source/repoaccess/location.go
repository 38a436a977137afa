// Package repoaccess says where a git or chart repository is and which credentials go with it, and keeps
// those credentials from reaching any other host or any message.
package repoaccess

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/kube/mask"
)

// The schemes of a Location.
const (
	File  = "file"
	HTTP  = "http"
	HTTPS = "https"
	SSH   = "ssh"
	OCI   = "oci"
)

var (
	defaultPorts = map[string]string{HTTP: "80", HTTPS: "443", SSH: "22"}
	// scpForm is git's [user@]host:path. A host of one letter is a Windows drive.
	scpForm = regexp.MustCompile(`^(?:([^@/]+)@)?([^@:/\\]{2,}|\[[0-9a-fA-F:]+\]):(.+)$`)
	// registryForm is Argo CD's way to write an OCI registry: host[:port][/path].
	registryForm = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9.-]*(:[0-9]+)?(/.*)?$`)
	// segmentEscaper keeps a slash within a segment apart from one between two.
	segmentEscaper = strings.NewReplacer("%", "%25", "/", "%2F")
)

// Location is a parsed repository URL.
type Location struct {
	Scheme string
	// Host is in lower case, with a port only if that is not the scheme's own.
	Host string
	// Path has no trailing slash. Over SSH it is relative to the user's home unless it starts with one.
	Path string
	// escapedPath is Path as it is sent over HTTP, where %2F is not a slash. It is empty for the other schemes.
	escapedPath string
	query       string
	user        *url.Userinfo
	// project is who asks. The control repo is asked for by the principal itself.
	project string
	control bool
}

// In returns the location as a project sees it, whose own Secrets then count.
func (l Location) In(project string) Location {
	l.project, l.control = project, false
	return l
}

// Project returns what In was given.
func (l Location) Project() string { return l.project }

// AsControl marks the control repo, which is read with a project's Secret if it has no other.
func (l Location) AsControl() Location {
	l.control = true
	return l
}

// OfChart returns where a chart is looked up: a registry has a repository for each.
func (l Location) OfChart(name string) Location {
	if l.Scheme == OCI {
		l.Path += "/" + name
	}
	return l
}

// ParseGit reads the URL of a git repo, or a path, which is relative to base.
func ParseGit(text, base string) (Location, error) {
	if !strings.Contains(text, "://") {
		if parts := scpForm.FindStringSubmatch(text); parts != nil {
			user, _, _ := strings.Cut(parts[1], ":")
			return Location{Scheme: SSH, Host: strings.ToLower(parts[2]), Path: parts[3], user: url.User(user)}.checked(text)
		}
		if !filepath.IsAbs(text) {
			text = filepath.Join(base, text)
		}
		dir, err := filepath.Abs(text)
		return Location{Scheme: File, Path: filepath.ToSlash(dir)}, err
	}
	location, err := parseURL(text, HTTPS, SSH, HTTP, File)
	if location.query != "" {
		return Location{}, fmt.Errorf("%s must have no query", mask.URL(text))
	}
	return location, err
}

// ParseChart reads the URL of a Helm repository or an OCI registry, which may lack its scheme.
// That of a Helm repository may have a query.
func ParseChart(text string) (Location, error) {
	if registryForm.MatchString(text) {
		text = OCI + "://" + text
	}
	return parseURL(text, HTTPS, OCI, HTTP)
}

func parseURL(text string, schemes ...string) (Location, error) {
	parsed, err := url.Parse(text)
	if err != nil {
		// The parser's own error quotes the text, password and all.
		return Location{}, fmt.Errorf("%s is not a valid URL", mask.URL(text))
	}
	if !slices.Contains(schemes, parsed.Scheme) {
		return Location{}, fmt.Errorf("%s must start with one of %s://", mask.URL(text), strings.Join(schemes, "://, "))
	}
	user, _, found := strings.Cut(text, "@")
	if user, _, _ = strings.Cut(user, "?"); found && parsed.User == nil && parsed.Scheme != File && strings.Count(user, ":") > 1 {
		// A slash in the password has made its rest the path, which is shown.
		return Location{}, fmt.Errorf("%s is not a valid URL; write a slash in a password as %%2F, and an @ in a path or query as %%40", mask.URL(text))
	}
	if parsed.RawQuery != "" && !isWeb(parsed.Scheme) || parsed.Fragment != "" {
		return Location{}, fmt.Errorf("%s must have no query or fragment", mask.URL(text))
	}
	if parsed.Scheme == File {
		if parsed.Host != "" && parsed.Host != "localhost" || parsed.Path == "" {
			return Location{}, fmt.Errorf("%s must have an absolute path, as in file:///srv/fleet", mask.URL(text))
		}
		return Location{Scheme: File, Path: path.Clean(parsed.Path)}, nil
	}
	return locate(parsed).checked(text)
}

func locate(parsed *url.URL) Location {
	host := strings.TrimSuffix(strings.ToLower(parsed.Host), ":"+defaultPorts[parsed.Scheme])
	location := Location{Scheme: parsed.Scheme, Host: host, Path: parsed.Path, query: parsed.RawQuery, user: parsed.User}
	if isWeb(parsed.Scheme) {
		// EscapedPath alone would decode every %2F if the path also had a space.
		location.escapedPath = mapSegments(cmp.Or(parsed.RawPath, parsed.EscapedPath()), func(written, decoded string) string {
			return strings.ReplaceAll((&url.URL{Path: decoded, RawPath: written}).EscapedPath(), "/", "%2F")
		})
	}
	return location
}

func isWeb(scheme string) bool { return scheme == HTTP || scheme == HTTPS }

// mapSegments rewrites each segment of a path that url.Parse has accepted.
func mapSegments(escaped string, rewrite func(written, decoded string) string) string {
	segments := strings.Split(escaped, "/")
	for i, written := range segments {
		decoded, _ := url.PathUnescape(written)
		segments[i] = rewrite(written, decoded)
	}
	return strings.Join(segments, "/")
}

// checked refuses a path that would match one prefix here and mean another to the server.
func (l Location) checked(text string) (Location, error) {
	l.Path = strings.TrimRight(l.Path, "/")
	if l.escapedPath = strings.TrimRight(l.escapedPath, "/"); l.escapedPath != "" {
		l.Path, _ = url.PathUnescape(l.escapedPath)
	}
	switch {
	case l.Host == "":
		return Location{}, fmt.Errorf("%s has no host", mask.URL(text))
	case slices.Contains(strings.Split(l.Path, "/"), ".."), strings.HasPrefix(l.Path, "-"), strings.Contains(l.Path, `\`):
		return Location{}, errors.New(mask.URL(text) + ` must not have "..", a backslash or a leading "-" in its path`)
	}
	return l, nil
}

// Key is equal for the spellings of one repository, whatever its query.
func (l Location) Key() string {
	name := l.Path
	if l.escapedPath != "" {
		name = mapSegments(l.escapedPath, func(_, decoded string) string { return segmentEscaper.Replace(decoded) })
	}
	name = strings.Trim(name, "/")
	if l.Scheme != File {
		name = strings.TrimSuffix(name, ".git")
	}
	return strings.TrimSuffix(l.Scheme+"://"+l.Host+"/"+name, "/")
}

// URL returns the location without its user, password and query.
func (l Location) URL() *url.URL {
	return &url.URL{Scheme: l.Scheme, Host: l.Host, Path: l.Path, RawPath: l.escapedPath}
}

// Query returns the query as it was written. It may hold a secret.
func (l Location) Query() string { return l.query }

// Resolve returns what a URL in a Helm repository's index means. As in Helm, a relative one gets the repository's query.
func (l Location) Resolve(reference, query string) (*url.URL, error) {
	parsed, err := url.Parse(reference)
	if err != nil {
		return nil, errors.New("the URL is not valid")
	}
	if parsed.IsAbs() {
		return parsed, nil
	}
	base := l.URL()
	base.Path, base.RawPath = l.Path+"/", l.escapedPath+"/"
	resolved := base.ResolveReference(parsed)
	if query != "" && locate(resolved).Host == l.Host {
		resolved.RawQuery = query
	}
	return resolved, nil
}

// String is safe to show.
func (l Location) String() string {
	switch {
	case l.Scheme == File:
		return filepath.FromSlash(l.Path)
	case l.Scheme == SSH && !strings.HasPrefix(l.Path, "/"):
		return l.Host + ":" + l.Path
	}
	return l.URL().String()
}
