package forge

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hubward/hubward/internal/source/repoaccess"
	"github.com/hubward/hubward/internal/source/repotoken"
	"github.com/hubward/hubward/internal/testkit/gitea"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const token = "a-token-for-tests"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func mark(t *testing.T, address string, credential repoaccess.Credential, given v1alpha1.Forge, commit string, status Status) error {
	t.Helper()
	web := must(repoaccess.ParseGit(address, ""))
	repo, err := Find(t.Context(), web, credential, given)
	if err != nil {
		return err
	}
	client := must(NewClient(repo, web, credential))
	defer client.Close()
	return client.SetStatus(t.Context(), commit, status)
}

func TestARepoURLLeadsToItsAPI(t *testing.T) {
	for _, c := range []struct {
		url   string
		given v1alpha1.Forge
		want  string
	}{
		{"https://github.com/shop/fleet.git", "", "https://api.github.com/repos/shop/fleet"},
		{"git@github.com:shop/fleet.git", "", "https://api.github.com/repos/shop/fleet"},
		{"ssh://git@ssh.github.com:443/shop/fleet", "", "https://api.github.com/repos/shop/fleet"},
		{"https://shop.ghe.com/shop/fleet", "", "https://api.shop.ghe.com/repos/shop/fleet"},
		{"https://gitlab.com/shop/infra/fleet.git", "", "https://gitlab.com/api/v4/projects/shop%2Finfra%2Ffleet"},
		{"https://git.example.test/shop/fleet", "github", "https://git.example.test/api/v3/repos/shop/fleet"},
		{"ssh://git@git.example.test:2222/shop/fleet.git", "gitlab", "https://git.example.test/api/v4/projects/shop%2Ffleet"},
		{"https://example.test:3000/git/shop/fleet.git", "gitea", "https://example.test:3000/git/api/v1/repos/shop/fleet"},
	} {
		repo, err := Find(t.Context(), must(Web(must(repoaccess.ParseGit(c.url, "")), nil)), repoaccess.Credential{}, c.given)
		if got := repo.API + repo.route(); err != nil || got != c.want {
			t.Errorf("%s: got %s, %v; want %s", c.url, got, err, c.want)
		}
	}
	ssh := must(repoaccess.ParseGit("git@git.example.test:shop/fleet.git", ""))
	for site, want := range map[string]string{"http://git.example.test:3000": "git.example.test:3000", "https://other.example.test": "git.example.test"} {
		if web := must(Web(ssh, must(url.Parse(site)))); web.Host != want {
			t.Errorf("with the site %s the host is %s", site, web.Host)
		}
	}
	if _, err := Web(must(repoaccess.ParseGit("/srv/fleet", "")), nil); err == nil {
		t.Error("a directory is on a forge")
	}
}

// mock answers as GitHub Enterprise does under /api/v3, or as GitLab does under another root, and notes the statuses.
func mock(t *testing.T, root string, posts *[]string) string {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		route, found := strings.CutPrefix(r.URL.EscapedPath(), root)
		switch {
		case r.Method == http.MethodGet && r.Header.Get("Authorization") != "":
			t.Errorf("%s was asked with a login", r.URL)
		case !found:
			http.NotFound(w, r)
		case route == "/meta":
			w.Header().Set("X-GitHub-Enterprise-Version", "3.17.0")
		case route == "/version":
			http.Error(w, `{"message":"401 Unauthorized"}`, http.StatusUnauthorized)
		case route == "/app/installations/2/access_tokens":
			fmt.Fprintf(w, `{"token":"issued","expires_at":%q}`, time.Now().Add(time.Hour).Format(time.RFC3339))
		default:
			var status Status
			_ = json.NewDecoder(r.Body).Decode(&status)
			if *posts = append(*posts, fmt.Sprint(route, " ", r.Header.Get("Authorization"), " ", status)); status.State == Pending {
				http.Error(w, `{"message":"Cannot transition status via :enqueue from :pending"}`, http.StatusBadRequest)
			}
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestGitHubAndGitLabAreToldInTheirOwnWords(t *testing.T) {
	var posts []string
	github, gitlab, below := mock(t, "/api/v3", &posts), mock(t, "/api/v4", &posts), mock(t, "/lab/api/v4", &posts)
	key := pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(must(rsa.GenerateKey(rand.Reader, 2048)))})
	app := repoaccess.Credential{Identity: repotoken.Identity{GitHub: repotoken.GitHubApp{ID: 1, Installation: 2, Key: string(key), API: github + "/api/v3"}}}
	login := repoaccess.Credential{Username: "bot", Password: token}
	for _, c := range []struct {
		url        string
		credential repoaccess.Credential
		state      State
		want       string
	}{
		{github + "/shop/fleet.git", login, Failure, "/repos/shop/fleet/statuses/abc Bearer " + token + " {failure"},
		{github + "/shop/fleet.git", repoaccess.Credential{Username: token}, Superseded, "Bearer " + token + " {error"},
		{github + "/shop/fleet.git", app, Success, "/repos/shop/fleet/statuses/abc Bearer issued {success"},
		{gitlab + "/shop/infra/fleet.git", login, Failure, "/projects/shop%2Finfra%2Ffleet/statuses/abc Bearer " + token + " {failed"},
		{gitlab + "/shop/fleet.git", login, Pending, "{pending"},
		{below + "/lab/shop/fleet.git", login, Superseded, "/projects/shop%2Ffleet/statuses/abc Bearer " + token + " {canceled"},
	} {
		posts = nil
		err := mark(t, c.url, c.credential, "", "abc", Status{State: c.state, Context: "hubward/checks", Description: "🔥" + strings.Repeat("x", 200)})
		if want := c.want + " hubward/checks " + strings.Repeat("x", 137) + "… }"; err != nil || len(posts) != 1 || !strings.HasSuffix(posts[0], want) {
			t.Errorf("%s: got %q, %v; want %s", c.url, posts, err, want)
		}
	}
	if err := mark(t, mock(t, "/nothing", &posts)+"/shop/fleet", login, "", "abc", Status{}); err == nil || !strings.Contains(err.Error(), "say which") {
		t.Errorf("a plain server gives %v", err)
	}
}

func TestARefusalHasItsPauseAndNoTokenAndNoRedirectIsFollowed(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") }))
	defer elsewhere.Close()
	later := strconv.FormatInt(time.Now().Add(48*time.Hour).Unix(), 10)
	for _, c := range []struct {
		status int
		header http.Header
		want   time.Duration
	}{
		{http.StatusTemporaryRedirect, http.Header{"Location": {elsewhere.URL}}, 0},
		{http.StatusForbidden, nil, 0},
		{http.StatusForbidden, http.Header{"Retry-After": {"7"}}, 7 * time.Second},
		{http.StatusForbidden, http.Header{"X-Ratelimit-Remaining": {"0"}, "X-Ratelimit-Reset": {later}}, time.Hour},
		{http.StatusTooManyRequests, nil, time.Minute},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			for name := range c.header {
				w.Header().Set(name, c.header.Get(name))
			}
			http.Error(w, `{"message":"no use: `+r.Header.Get("Authorization")+`"}`, c.status)
		}))
		err := mark(t, server.URL+"/shop/fleet", repoaccess.Credential{Password: token}, "github", "abc", Status{State: Success})
		server.Close()
		if refusal, refused := errors.AsType[*Error](err); !refused || refusal.Status != c.status || refusal.RetryAfter != c.want || strings.Contains(err.Error(), token) {
			t.Errorf("%d %v: got %#v", c.status, c.header, err)
		}
	}
}

func TestARealGiteaIsFoundBehindItsSignInAndTakesEveryState(t *testing.T) {
	server := gitea.New(t, gitea.Settings{"service.REQUIRE_SIGNIN_VIEW": "true"})
	const repo = "/repos/" + gitea.Admin + "/fleet"
	server.Do(http.MethodPost, "/user/repos", gitea.Fields{"name": "fleet", "private": true, "auto_init": true})
	commit := gitea.Call[[]struct{ SHA string }](server, gitea.Admin, http.MethodGet, repo+"/commits", nil)[0].SHA
	issued := gitea.Call[struct{ SHA1 string }](server, gitea.Admin, http.MethodPost, "/users/"+gitea.Admin+"/tokens",
		gitea.Fields{"name": "hubward", "scopes": []string{"write:repository"}}).SHA1
	for _, c := range []struct {
		credential repoaccess.Credential
		state      State
		want       string
	}{
		{repoaccess.Credential{Username: gitea.Admin, Password: gitea.Password}, Pending, "pending"},
		{repoaccess.Credential{Username: "git", Password: issued}, Failure, "failure"},
		{repoaccess.Credential{Password: issued}, Superseded, "warning"},
		{repoaccess.Credential{BearerToken: issued}, Success, "success"},
	} {
		c.credential.CA = string(must(os.ReadFile(server.CAFile)))
		sent := Status{State: c.state, Context: "hubward/checks", Description: "It is " + c.want, Link: "https://hub.example.test/ui/"}
		if err := mark(t, server.URL+"/"+gitea.Admin+"/fleet.git", c.credential, "", commit, sent); err != nil {
			t.Fatal(err)
		}
		got := gitea.Call[struct {
			Statuses []struct {
				Status
				Word string `json:"status"`
			}
		}](server, gitea.Admin, http.MethodGet, repo+"/commits/"+commit+"/status", nil).Statuses
		if sent.State = ""; len(got) != 1 || got[0].Word != c.want || got[0].Status != sent {
			t.Errorf("after %s Gitea has %+v", c.state, got)
		}
	}
}
