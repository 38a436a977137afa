package gittest

import (
	"crypto/ed25519"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"

	gliderssh "github.com/gliderlabs/ssh"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// Server is a repo served on loopback by the real git, until the test ends.
type Server struct {
	URL string
	// Secret is the data of a repository Secret that gives access.
	Secret map[string]string
	// Down makes the server fail every request while it is true.
	Down atomic.Bool
	// These count what is served over HTTPS.
	Connections, Requests, SentBytes atomic.Int64
}

type countingWriter struct {
	http.ResponseWriter
	count *atomic.Int64
}

func (w countingWriter) Write(chunk []byte) (int, error) {
	w.count.Add(int64(len(chunk)))
	return w.ResponseWriter.Write(chunk)
}

// ServeHTTPS serves the repo, with a certificate from an unknown CA, to those whose password or bearer token is token.
// Like some real servers, it echoes a wrong password.
func (r *Repo) ServeHTTPS(token string) *Server {
	r.t.Helper()
	git, err := exec.LookPath("git")
	r.must(err, "finding git")
	backend := &cgi.Handler{
		Path: git, Args: []string{"http-backend"}, Root: "/org/fleet.git", Stderr: io.Discard, Logger: log.New(io.Discard, "", 0),
		Env: append(environment(), "GIT_HTTP_EXPORT_ALL=1", "GIT_PROJECT_ROOT="+filepath.Join(r.Dir, ".git")),
	}
	server := &Server{}
	web := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		server.Requests.Add(1)
		switch _, password, _ := request.BasicAuth(); {
		case server.Down.Load():
			http.Error(w, "down", http.StatusServiceUnavailable)
		case password != token && request.Header.Get("Authorization") != "Bearer "+token:
			http.Error(w, "wrong password "+password, http.StatusUnauthorized)
		default:
			backend.ServeHTTP(countingWriter{w, &server.SentBytes}, request)
		}
	}))
	web.Config.ErrorLog = backend.Logger
	web.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			server.Connections.Add(1)
		}
	}
	web.StartTLS()
	r.t.Cleanup(web.Close)
	server.URL = web.URL + backend.Root
	server.Secret = map[string]string{
		"url": web.URL + "/org", "password": token,
		"ca.crt": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: web.Certificate().Raw})),
	}
	return server
}

// ServeSSH serves the repo to the holder of a new key.
func (r *Repo) ServeSSH() *Server {
	r.t.Helper()
	const path = "/org/fleet.git"
	hostKey, _ := r.newKey()
	userKey, userPEM := r.newKey()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	r.must(err, "listening")
	address := listener.Addr().String()
	server := &Server{URL: "ssh://git@" + address + path, Secret: map[string]string{
		"url": "ssh://git@" + address + "/org", "sshPrivateKey": userPEM,
		"knownHosts": knownhosts.Line([]string{address}, hostKey.PublicKey()),
	}}
	daemon := &gliderssh.Server{
		HostSigners: []gliderssh.Signer{hostKey},
		PublicKeyHandler: func(_ gliderssh.Context, key gliderssh.PublicKey) bool {
			return gliderssh.KeysEqual(key, userKey.PublicKey())
		},
		Handler: func(session gliderssh.Session) {
			if server.Down.Load() || strings.Join(session.Command(), " ") != "git-upload-pack "+path {
				_, _ = io.WriteString(session.Stderr(), "no such repository\n")
				_ = session.Exit(1)
				return
			}
			command := exec.CommandContext(session.Context(), "git", "upload-pack", r.Dir)
			command.Env, command.Stdin, command.Stdout = environment(), session, session
			if command.Run() != nil {
				_ = session.Exit(1)
			}
		},
	}
	go func() { _ = daemon.Serve(listener) }()
	r.t.Cleanup(func() { _ = daemon.Close() })
	return server
}

func (r *Repo) newKey() (signer ssh.Signer, encoded string) {
	r.t.Helper()
	_, private, err := ed25519.GenerateKey(nil)
	r.must(err, "making a key")
	signer, err = ssh.NewSignerFromKey(private)
	r.must(err, "making a key")
	block, err := ssh.MarshalPrivateKey(private, "")
	r.must(err, "encoding a key")
	return signer, string(pem.EncodeToMemory(block))
}
