// Package gitea runs a real Gitea for a test: a forge, a registry and an OpenID Connect provider, over HTTPS on loopback.
package gitea

import (
	"context"
	"crypto/tls"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	certutil "k8s.io/client-go/util/cert"

	"github.com/hubward/hubward/internal/testkit/child"
	"github.com/hubward/hubward/internal/testkit/devtool"
	"github.com/hubward/hubward/internal/testkit/loopback"
	"github.com/hubward/hubward/internal/testkit/wait"
)

const (
	// Admin is the administrator's name.
	Admin = "gitea-admin"
	// Password is every user's.
	Password = "a-password-for-tests"

	// nobody is whom Gitea runs as under root, which it refuses to be.
	nobody        = 65534
	shownLogLines = 30
)

// Settings are lines of app.ini, by "section.KEY".
type Settings map[string]string

// Server is one Gitea. Its methods fail the test.
type Server struct {
	// URL has no slash at its end, and is also the OIDC issuer.
	URL string
	// CAFile verifies it, and Client trusts it and follows no redirect.
	CAFile string
	Client *http.Client
	// Settings take effect at the next Start.
	Settings Settings

	t       testing.TB
	dir     string
	process *child.Process
}

// New starts a Gitea with an administrator, and with any settings over those that keep it quick and offline.
func New(t testing.TB, settings Settings) *Server {
	t.Helper()
	s := &Server{t: t}
	port, err := loopback.Reserve()
	s.must(err)
	t.Cleanup(port.Release)
	// Not t.TempDir, whose parent another user cannot enter.
	s.dir, err = os.MkdirTemp("", "gitea-")
	s.must(err)
	t.Cleanup(func() { _ = os.RemoveAll(s.dir) })

	s.URL, s.CAFile = "https://"+port.Address(), s.path("tls.crt")
	s.Settings = s.defaults(port)
	maps.Copy(s.Settings, settings)
	s.process = &child.Process{
		Name: "gitea", Path: devtool.Gitea.Require(t), LogFile: s.path("gitea.log"), Dir: s.dir,
		Env: []string{"HOME=" + s.dir, "GITEA_WORK_DIR=" + s.dir},
	}
	if os.Geteuid() == 0 {
		s.dropRoot()
	}
	s.writeCertificate()
	t.Cleanup(func() {
		s.process.Kill()
		if t.Failed() {
			t.Logf("the end of Gitea's log:\n%s", s.process.Tail(shownLogLines))
		}
	})
	s.Start()
	s.command("admin", "user", "create", "--admin", "--username", Admin, "--password", Password, "--email", Admin+"@example.test", "--must-change-password=false")
	return s
}

func (s *Server) defaults(port *loopback.Port) Settings {
	return Settings{
		"server.PROTOCOL": "https", "server.HTTP_ADDR": loopback.Host, "server.HTTP_PORT": fmt.Sprint(port.Number), "server.ROOT_URL": s.URL + "/",
		"server.CERT_FILE": s.CAFile, "server.KEY_FILE": s.path("tls.key"), "server.DISABLE_SSH": "true", "server.OFFLINE_MODE": "true",
		"database.DB_TYPE": "sqlite3", "database.PATH": s.path("gitea.db"), "database.SQLITE_JOURNAL_MODE": "WAL",
		"security.INSTALL_LOCK": "true", "security.PASSWORD_HASH_ALGO": "pbkdf2_v1",
		// Left out, these would be made anew at each start, since each writes app.ini again.
		"security.SECRET_KEY": "a-key-for-tests", "security.INTERNAL_TOKEN": "a-token-for-tests", "oauth2.JWT_SECRET": strings.Repeat("A", 43),
		// An RSA key of Gitea's size takes seconds to make.
		"oauth2.JWT_SIGNING_ALGORITHM": "ES256", "oauth2.JWT_SIGNING_PRIVATE_KEY_FILE": s.path("signing.pem"),
		"cron.ENABLED": "false", "cron.update_checker.ENABLED": "false", "actions.ENABLED": "false", "indexer.ISSUE_INDEXER_TYPE": "db",
		"queue.TYPE": "channel", "webhook.ALLOWED_HOST_LIST": "loopback", "repository.DEFAULT_BRANCH": "main", "log.LEVEL": "Info",
	}
}

// dropRoot gives Gitea an ordinary user, and a copy of the program that this user can reach.
func (s *Server) dropRoot() {
	s.t.Helper()
	program := s.path("gitea")
	if os.Link(s.process.Path, program) != nil {
		content, err := os.ReadFile(s.process.Path)
		s.must(err)
		s.must(os.WriteFile(program, content, 0o755))
	}
	account, err := user.LookupId(fmt.Sprint(nobody))
	s.must(err)
	s.process.Path, s.process.User = program, nobody
	s.process.Env = append(s.process.Env, "USER="+account.Username)
	s.must(os.Chown(s.dir, nobody, nobody))
}

func (s *Server) writeCertificate() {
	s.t.Helper()
	certificate, key, err := certutil.GenerateSelfSignedCertKey(loopback.Host, nil, nil)
	s.must(err)
	s.write("tls.crt", certificate)
	s.write("tls.key", key)
	roots, err := certutil.NewPoolFromBytes(certificate)
	s.must(err)
	s.Client = &http.Client{
		Transport:     &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}, DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// Start starts Gitea, at the same address and with what it had, and waits until it answers.
func (s *Server) Start() {
	s.t.Helper()
	var ini strings.Builder
	for _, name := range slices.Sorted(maps.Keys(s.Settings)) {
		at := strings.LastIndex(name, ".")
		fmt.Fprintf(&ini, "[%s]\n%s = %s\n", name[:at], name[at+1:], s.Settings[name])
	}
	s.write("app.ini", []byte(ini.String()))
	s.process.Args = []string{"--config", s.path("app.ini"), "web"}
	s.must(s.process.Start())
	ctx, cancel := context.WithTimeout(s.t.Context(), wait.Patience)
	defer cancel()
	s.must(s.process.Await(ctx, func(ctx context.Context) error {
		_, err := s.send(ctx, "", http.MethodGet, "/api/healthz", nil)
		return err
	}))
}

// Stop ends Gitea at once, as an outage would.
func (s *Server) Stop() { s.process.Kill() }

// Log returns all that Gitea has logged, with a line for each request.
func (s *Server) Log() string { return s.process.Log() }

// command runs another of Gitea's commands to its end.
func (s *Server) command(args ...string) {
	s.t.Helper()
	web := s.process
	process := &child.Process{
		Name: "gitea " + args[0], Path: web.Path, Env: web.Env, Dir: web.Dir, User: web.User, LogFile: web.LogFile,
		Args: append([]string{"--config", s.path("app.ini")}, args...),
	}
	s.must(process.Start())
	s.must(process.Wait(s.t.Context()))
}

func (s *Server) path(name string) string { return filepath.Join(s.dir, name) }

func (s *Server) write(name string, content []byte) {
	s.t.Helper()
	s.must(os.WriteFile(s.path(name), content, 0o600))
	if id := int(s.process.User); id != 0 {
		s.must(os.Chown(s.path(name), id, id))
	}
}

func (s *Server) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatalf("Gitea: %v", err)
	}
}
