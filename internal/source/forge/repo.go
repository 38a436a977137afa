// Package forge speaks to the APIs of GitHub, GitLab and Gitea. A credential goes only to the server that it is
// for, and no redirect is followed.
package forge

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/hubward/hubward/internal/source/repoaccess"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// sshHosts take SSH on port 443, for those behind a firewall.
var sshHosts = map[string]string{"ssh.github.com": "github.com", "altssh.gitlab.com": "gitlab.com"}

// Repo is a repo as its forge's API knows it.
type Repo struct {
	Forge v1alpha1.Forge
	// API has no slash at its end.
	API string
	// Name is OWNER/REPO, and on GitLab may have more groups.
	Name string
}

// Web returns a repo's address over HTTP, which is how its credentials for the API are found. For one over SSH that
// is HTTPS on the same host, unless site, which may be nil, is on that host.
func Web(location repoaccess.Location, site *url.URL) (repoaccess.Location, error) {
	switch location.Scheme {
	case repoaccess.HTTP, repoaccess.HTTPS:
		return location, nil
	case repoaccess.SSH:
	default:
		return location, fmt.Errorf("%s is not on a forge", location)
	}
	host := location.URL().Hostname()
	web := url.URL{Scheme: repoaccess.HTTPS, Host: cmp.Or(sshHosts[host], host), Path: "/" + strings.TrimPrefix(location.Path, "/")}
	if site != nil && strings.EqualFold(site.Hostname(), web.Host) {
		web.Scheme, web.Host = site.Scheme, site.Host
	} else if strings.Contains(host, ":") {
		web.Host = "[" + host + "]"
	}
	found, err := repoaccess.ParseGit(web.String(), "")
	return found.In(location.Project()), err
}

// Find returns where the API has the repo at a web address. With no forge given, one that the address does not tell is
// found by asking that same server, without the credential's login.
func Find(ctx context.Context, web repoaccess.Location, credential repoaccess.Credential, given v1alpha1.Forge) (Repo, error) {
	segments := strings.Split(strings.TrimSuffix(strings.Trim(web.Path, "/"), ".git"), "/")
	if len(segments) < 2 {
		return Repo{}, fmt.Errorf("%s does not end in OWNER/REPO", web)
	}
	app := credential.Identity.GitHub
	if app.Key != "" {
		given = v1alpha1.ForgeGitHub
	}
	candidates := candidatesFor(web.Scheme+"://"+web.Host, segments, cmp.Or(given, knownForge(web.Host)))
	if app.Key != "" && app.API != "" {
		candidates[0].API = strings.TrimRight(app.API, "/")
	}
	if len(candidates) == 1 {
		return candidates[0], nil
	}
	for _, candidate := range candidates {
		switch fits, err := candidate.answers(ctx, web, credential); {
		case err != nil:
			return Repo{}, err
		case fits:
			return candidate, nil
		}
	}
	if given != "" {
		return candidates[0], nil
	}
	return Repo{}, fmt.Errorf("%s does not answer as GitHub, GitLab or Gitea does: say which it is with forge", web.Host)
}

func knownForge(host string) v1alpha1.Forge {
	switch {
	case host == "github.com", strings.HasSuffix(host, ".ghe.com"):
		return v1alpha1.ForgeGitHub
	case host == "gitlab.com":
		return v1alpha1.ForgeGitLab
	case host == "gitea.com", host == "codeberg.org":
		return v1alpha1.ForgeGitea
	}
	return ""
}

// candidatesFor lists what a repo may be, the likeliest first. Gitea and GitLab can be served below a path.
func candidatesFor(origin string, segments []string, only v1alpha1.Forge) (candidates []Repo) {
	add := func(forge v1alpha1.Forge, below int, api string) {
		if only == "" || only == forge {
			root := strings.Join(append([]string{origin}, segments[:below]...), "/")
			candidates = append(candidates, Repo{Forge: forge, API: root + api, Name: strings.Join(segments[below:], "/")})
		}
	}
	_, host, _ := strings.Cut(origin, "://")
	if knownForge(host) == v1alpha1.ForgeGitHub {
		return []Repo{{Forge: v1alpha1.ForgeGitHub, API: "https://api." + host, Name: strings.Join(segments, "/")}}
	}
	add(v1alpha1.ForgeGitea, len(segments)-2, "/api/v1")
	add(v1alpha1.ForgeGitLab, 0, "/api/v4")
	add(v1alpha1.ForgeGitHub, 0, "/api/v3")
	if len(segments) > 2 && knownForge(host) == "" {
		add(v1alpha1.ForgeGitLab, 1, "/api/v4")
	}
	return candidates
}

// answers reports whether the API is there. Each forge shows what it is even when it wants a login.
func (r Repo) answers(ctx context.Context, web repoaccess.Location, credential repoaccess.Credential) (bool, error) {
	client, err := NewClient(r, web, credential)
	if err != nil {
		return false, err
	}
	defer client.Close()
	route := "/version"
	if r.Forge == v1alpha1.ForgeGitHub {
		route = "/meta"
	}
	response, body, err := client.exchange(ctx, http.MethodGet, route, "", nil)
	if err != nil {
		return false, err
	} else if response.StatusCode >= http.StatusInternalServerError || response.StatusCode == http.StatusTooManyRequests {
		return false, client.refusal(response, nil)
	}
	var answer struct{ Version, Message string }
	isJSON := json.Unmarshal(body, &answer) == nil
	switch r.Forge {
	case v1alpha1.ForgeGitHub:
		return response.Header.Get("X-GitHub-Enterprise-Version")+response.Header.Get("X-GitHub-Request-Id") != "", nil
	case v1alpha1.ForgeGitLab:
		return answer.Version != "" || response.StatusCode == http.StatusUnauthorized && answer.Message == "401 Unauthorized", nil
	default:
		return answer.Version != "" || isJSON && response.StatusCode == http.StatusForbidden && bytes.Contains(body, []byte("signed in user")), nil
	}
}

// route returns the repo's own path in the API.
func (r Repo) route() string {
	if r.Forge == v1alpha1.ForgeGitLab {
		return "/projects/" + url.PathEscape(r.Name)
	}
	return (&url.URL{Path: "/repos/" + r.Name}).EscapedPath()
}
