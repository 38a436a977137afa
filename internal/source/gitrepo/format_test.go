package gitrepo

import (
	"errors"
	"io"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/testkit/gittest"
)

func TestASHA256RepoIsRefusedByName(t *testing.T) {
	overEachProtocol(t, func(t *testing.T, repo *gittest.Repo, server *gittest.Server) {
		must(t, os.RemoveAll(filepath.Join(repo.Dir, ".git")))
		repo.Git("init", "--quiet", "--template=", "--initial-branch=main", "--object-format=sha256")
		commit := repo.Commit(files{"a": "1"})
		for _, url := range []string{server.URL, repo.Dir} {
			for _, revision := range []string{"", commit} {
				if _, err := latest(t, open(t, url, server.Secret), revision); err == nil || err.Error() != errSHA256.Error() {
					t.Errorf("%s at %q: got %v", url, revision, err)
				}
			}
		}
		if err := NewPool(t.TempDir(), nil).OpenCheckout(repo.Dir).CheckFormat(); !errors.Is(err, errSHA256) {
			t.Errorf("the working tree: got %v", err)
		}
	})
}

func TestAServersBytesAreNotQuotedRaw(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/x-git-upload-pack-advertisement")
		_, _ = io.WriteString(w, "0034"+strings.Repeat("a", 44)+"\x00\x1b\xff\n")
	}))
	defer server.Close()
	if _, err := latest(t, open(t, server.URL, nil), ""); err == nil || strings.ContainsAny(err.Error(), "\x00\x1b\ufffd") {
		t.Errorf("got %q", err)
	}
}

func TestAnEscapedSlashIsSentAsWritten(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t)
	repo.Commit(files{"a": "1"})
	git, err := exec.LookPath("git")
	must(t, err)
	backend := &cgi.Handler{
		Path: git, Args: []string{"http-backend"}, Root: "/group/fleet", Stderr: io.Discard,
		Env: []string{"GIT_HTTP_EXPORT_ALL=1", "GIT_PROJECT_ROOT=" + filepath.Join(repo.Dir, ".git")},
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasPrefix(r.RequestURI, "/group%2Ffleet/") {
			http.NotFound(w, r)
			return
		}
		backend.ServeHTTP(w, r)
	}))
	defer server.Close()
	requireFiles(t, treeAt(t, open(t, server.URL+"/group%2Ffleet", nil), ""), files{"a": "1"})
}
