package gitrepo

import (
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/testkit/gittest"
)

const token = "MARKER-token"

func overEachProtocol(t *testing.T, test func(*testing.T, *gittest.Repo, *gittest.Server)) {
	t.Parallel()
	for name, serve := range map[string]func(*gittest.Repo) *gittest.Server{
		"https": func(repo *gittest.Repo) *gittest.Server { return repo.ServeHTTPS(token) },
		"ssh":   (*gittest.Repo).ServeSSH,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			repo := gittest.New(t)
			test(t, repo, serve(repo))
		})
	}
}

func changed(secret map[string]string, key, value string) map[string]string {
	secret = maps.Clone(secret)
	secret[key] = value
	return secret
}

func TestARemoteIsFollowedThroughRewrittenHistory(t *testing.T) {
	overEachProtocol(t, func(t *testing.T, repo *gittest.Repo, server *gittest.Server) {
		opened := open(t, server.URL, server.Secret)
		if _, err := latest(t, opened, ""); !errors.Is(err, source.ErrNoRevision) {
			t.Fatalf("an empty repo: %v", err)
		}
		repo.Commit(files{"a": "1", "gone": "soon"})
		repo.Git("tag", "-am", "First", "v1")
		repo.Remove("gone")
		repo.Commit(files{"a": "2"})
		requireFiles(t, treeAt(t, opened, ""), files{"a": "2"})

		repo.Git("reset", "-q", "--hard", "HEAD~1")
		requireFiles(t, treeAt(t, opened, "main"), files{"a": "1"})
		requireFiles(t, treeAt(t, opened, "v1"), files{"a": "1", "gone": "soon"})

		repo.Git("branch", "x")
		requireFiles(t, treeAt(t, opened, "x"), files{"a": "1"})
		repo.Git("branch", "-D", "x")
		repo.Git("switch", "-q", "--orphan", "x/y")
		repo.Commit(files{"b": "new"})
		requireFiles(t, treeAt(t, opened, "x/y"), files{"b": "new"})
		if _, err := latest(t, opened, "x"); !errors.Is(err, source.ErrNoRevision) {
			t.Errorf("a deleted branch: %v", err)
		}
	})
}

func TestAnOldCommitIsFoundByHashUntilItIsGone(t *testing.T) {
	overEachProtocol(t, func(t *testing.T, repo *gittest.Repo, server *gittest.Server) {
		old := repo.Commit(files{"a": "old"})
		lost := repo.Commit(files{"a": "lost"})
		repo.Git("commit", "-q", "--amend", "-m", "Rewritten")
		for _, byHash := range []string{"false", "true"} {
			repo.Git("config", "uploadpack.allowReachableSHA1InWant", byHash)
			requireFiles(t, treeAt(t, open(t, server.URL, server.Secret), old), files{"a": "old"})
			requireFiles(t, treeAt(t, open(t, server.URL, server.Secret), old[:8]), files{"a": "old"})
			_, err := open(t, server.URL, server.Secret).Tree(t.Context(), nil, lost)
			requireError(t, err, "no such revision", lost)
		}
	})
}

func TestAnOutageIsNeverAMissingRevision(t *testing.T) {
	overEachProtocol(t, func(t *testing.T, repo *gittest.Repo, server *gittest.Server) {
		commit := repo.Commit(files{"a": "1"})
		opened := open(t, server.URL, server.Secret)
		server.Down.Store(true)
		_, listing := opened.Refs(t.Context())
		_, fetching := opened.Tree(t.Context(), nil, commit)
		for _, err := range []error{listing, fetching} {
			if requireError(t, err, "the server"); errors.Is(err, source.ErrNoRevision) {
				t.Errorf("got %v", err)
			}
		}
		server.Down.Store(false)
		requireFiles(t, treeAt(t, opened, ""), files{"a": "1"})
	})
}

func TestALostOrDamagedCacheIsRebuilt(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string]func(*packs) error{
		"lost":      func(p *packs) error { return os.RemoveAll(p.dir) },
		"bad pack":  func(p *packs) error { return os.Truncate(p.files[0].path+".pack", 20) },
		"bad index": func(p *packs) error { return os.Truncate(p.files[0].path+".idx", 20) },
	} {
		t.Run(name, func(t *testing.T) {
			repo := gittest.New(t)
			server := repo.ServeHTTPS(token)
			repo.Commit(files{"a": "1", "dir/b": "1"})
			opened := open(t, server.URL, server.Secret)
			treeAt(t, opened, "")
			packs := opened.(*remote).packs
			must(t, os.Chmod(packs.files[0].path+".pack", 0o600))
			must(t, os.Chmod(packs.files[0].path+".idx", 0o600))
			must(t, damage(packs))
			repo.Commit(files{"a": "2"})
			requireFiles(t, treeAt(t, opened, ""), files{"a": "2", "dir/b": "1"})
		})
	}
}

func TestOnlyWhatChangedIsFetchedAndPacksDoNotPileUp(t *testing.T) {
	t.Parallel()
	repo, all := gittest.New(t), files{}
	for i := range 2000 {
		all["large"] += rand.Text() + fmt.Sprint(i)
	}
	server := repo.ServeHTTPS(token)
	first := repo.Commit(all)
	opened := open(t, server.URL, server.Secret)
	oldest := treeAt(t, opened, "")
	whole := server.SentBytes.Swap(0)
	for i := range mostPacks + 1 {
		repo.Commit(files{"small": fmt.Sprint(i)})
		treeAt(t, opened, "")
		if sent := server.SentBytes.Swap(0); sent > whole/4 {
			t.Fatalf("a small commit took %d bytes, and the whole repo %d", sent, whole)
		}
	}
	if count := len(opened.(*remote).packs.list()); count > 2 {
		t.Errorf("there are %d packs", count)
	}
	requireFiles(t, oldest, all)
	server.Down.Store(true)
	_, err := opened.Tree(t.Context(), nil, first)
	must(t, err)
}

func TestANewCommitTakesTwoRequestsAndNoNewConnection(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t)
	server := repo.ServeHTTPS(token)
	repo.Commit(files{"a": "1"})
	opened := open(t, server.URL, server.Secret)
	treeAt(t, opened, "")
	server.Requests.Store(0)
	repo.Commit(files{"a": "2"})
	requireFiles(t, treeAt(t, opened, ""), files{"a": "2"})
	if requests, connections := server.Requests.Load(), server.Connections.Load(); requests != 2 || connections != 1 {
		t.Errorf("it took %d requests, and there were %d connections in all", requests, connections)
	}
}

func TestAListedCommitIsFetchedAfterItsBranchHasMovedOn(t *testing.T) {
	overEachProtocol(t, func(t *testing.T, repo *gittest.Repo, server *gittest.Server) {
		repo.Commit(files{"a": "1"})
		opened := open(t, server.URL, server.Secret)
		treeAt(t, opened, "")
		repo.Commit(files{"a": "2"})
		refs, err := opened.Refs(t.Context())
		must(t, err)
		repo.Commit(files{"a": "3"})
		tree, err := opened.Tree(t.Context(), refs, "main")
		must(t, err)
		requireFiles(t, tree, files{"a": "2"})
	})
}

func TestARefusalSaysWhichCredentialsAndNeverShowsThem(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t)
	repo.Commit(files{"a": "1"})
	web, shell, otherShell := repo.ServeHTTPS(token), repo.ServeSSH(), repo.ServeSSH()
	_, otherHostKey, _ := strings.Cut(otherShell.Secret["knownHosts"], " ")
	host, _, _ := strings.Cut(shell.Secret["knownHosts"], " ")
	withPassword := func(password string) string { return strings.Replace(web.URL, "://", "://ci:"+password+"@", 1) }
	caOnly := changed(web.Secret, "password", "")
	for _, test := range []struct {
		url    string
		secret map[string]string
		want   string
	}{
		{web.URL, changed(web.Secret, "password", "MARKER-wrong"), "401 Unauthorized (the credentials are from Secret creds)"},
		{withPassword("MARKER-wrong"), caOnly, "401"},
		{withPassword(token), nil, "certificate"},
		{web.URL, changed(web.Secret, "ca.crt", "MARKER"), "ca.crt in Secret creds"},
		{shell.URL, nil, "no repository Secret matches"},
		{shell.URL, changed(shell.Secret, "sshPrivateKey", "MARKER"), "sshPrivateKey in Secret creds"},
		{shell.URL, changed(shell.Secret, "sshPrivateKey", otherShell.Secret["sshPrivateKey"]), "unable to authenticate"},
		{shell.URL, changed(shell.Secret, "knownHosts", otherShell.Secret["knownHosts"]), "has no key for"},
		{shell.URL, changed(shell.Secret, "knownHosts", host+" "+otherHostKey), "host key is not the one"},
	} {
		_, err := latest(t, open(t, test.url, test.secret), "")
		if requireError(t, err, test.want); strings.Contains(err.Error(), "MARKER") || strings.Contains(err.Error(), "PRIVATE KEY") {
			t.Errorf("a secret is in %q", err)
		}
	}
	requireFiles(t, treeAt(t, open(t, withPassword(token), caOnly), ""), files{"a": "1"})
}

func TestARedirectToAnotherServerCarriesNoCredentials(t *testing.T) {
	t.Parallel()
	var seen atomic.Value
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		seen.Store(r.Header.Get("Authorization"))
		fmt.Fprint(w, "<html>Sign in</html>")
	}))
	defer other.Close()
	first := httptest.NewServer(http.RedirectHandler(other.URL+"/fleet/info/refs", http.StatusFound))
	defer first.Close()
	_, err := latest(t, open(t, first.URL+"/fleet", map[string]string{"url": first.URL, "password": token}), "")
	if requireError(t, err, "not a git server"); seen.Load() != "" {
		t.Errorf("the other server saw %q", seen.Load())
	}
}

func TestASilentServerIsGivenUpOn(t *testing.T) {
	t.Parallel()
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer silent.Close()
	keys := gittest.New(t).ServeSSH().Secret
	for _, scheme := range []string{"https", "ssh"} {
		url := scheme + "://" + silent.Addr().String() + "/fleet"
		opened := open(t, url, changed(keys, "url", url))
		opened.(*remote).idleTimeout = 100 * time.Millisecond
		_, err := opened.Refs(t.Context())
		requireError(t, err, "sent nothing for 100ms")
	}
}

// BenchmarkFetchingASmallCommit is what lies between a webhook and an evaluation.
func BenchmarkFetchingASmallCommit(b *testing.B) {
	for _, count := range []int{300, 30_000} {
		b.Run(fmt.Sprint(count, " files"), func(b *testing.B) {
			repo, all := gittest.New(b), files{}
			for i := range count {
				all[fmt.Sprintf("apps/%d/%d/%d.yaml", i/300, i/6, i)] = fmt.Sprintln("key:", i)
			}
			repo.Commit(all)
			server := repo.ServeHTTPS(token)
			opened := open(b, server.URL, server.Secret)
			treeAt(b, opened, "")
			server.Requests.Store(0)
			for i := 0; b.Loop(); i++ {
				b.StopTimer()
				repo.Commit(files{"apps/0/0/0.yaml": fmt.Sprint(i)})
				b.StartTimer()
				contents(b, treeAt(b, opened, ""), "apps/0/0", files{})
			}
			b.ReportMetric(float64(server.Requests.Load())/float64(b.N), "requests/op")
		})
	}
}
