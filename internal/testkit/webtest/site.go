// Package webtest serves files over HTTPS on loopback, as a forge serves raw files and the assets of releases.
package webtest

import (
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hubward/hubward/internal/data/digest"
)

// Token is the password that every path below /private/ needs.
const Token = "MARKER-site"

// Site runs until the test ends. Its certificate is from an unknown CA.
type Site struct {
	URL, CA string
	// Down makes it fail every request while it is true.
	Down atomic.Bool
	// Requests counts all requests, and Sent those that were answered with a file's content.
	Requests, Sent atomic.Int64

	handlers sync.Map // From a path to its http.HandlerFunc.
	logins   sync.Map // From a path to the last Authorization that came for it.
}

// New starts a site with no files.
func New(t testing.TB) *Site {
	site := &Site{}
	web := httptest.NewUnstartedServer(http.HandlerFunc(site.serve))
	web.Config.ErrorLog = log.New(io.Discard, "", 0)
	web.StartTLS()
	t.Cleanup(web.Close)
	site.URL, site.CA = web.URL, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: web.Certificate().Raw}))
	return site
}

func (s *Site) serve(w http.ResponseWriter, request *http.Request) {
	s.Requests.Add(1)
	s.logins.Store(request.URL.Path, request.Header.Get("Authorization"))
	stored, _ := s.handlers.Load(request.URL.Path)
	handler, found := stored.(http.HandlerFunc)
	switch _, password, _ := request.BasicAuth(); {
	case s.Down.Load():
		http.Error(w, "down", http.StatusServiceUnavailable)
	case strings.HasPrefix(request.URL.Path, "/private/") && password != Token:
		http.Error(w, "who are you?", http.StatusUnauthorized)
	case !found:
		http.NotFound(w, request)
	default:
		handler(w, request)
	}
}

// Put serves a file, with an ETag, and returns its URL.
func (s *Site) Put(path, content string) string {
	etag := strconv.Quote(digest.Of([]byte(content)).String())
	return s.Handle(path, func(w http.ResponseWriter, request *http.Request) {
		if w.Header().Set("ETag", etag); request.Header.Get("If-None-Match") != etag {
			s.Sent.Add(1)
		}
		http.ServeContent(w, request, "", time.Time{}, strings.NewReader(content))
	})
}

// Redirect has a path lead to a URL, and returns its own.
func (s *Site) Redirect(path, to string) string {
	return s.Handle(path, http.RedirectHandler(to, http.StatusFound).ServeHTTP)
}

// Handle has a function answer for a path, and returns its URL.
func (s *Site) Handle(path string, handler http.HandlerFunc) string {
	s.handlers.Store(path, handler)
	return s.URL + path
}

// SawCredentials reports whether the last request for a path had any.
func (s *Site) SawCredentials(path string) bool {
	login, asked := s.logins.Load(path)
	return asked && login != ""
}

// Secrets returns, by name, the data of repository Secrets that trust the site and give access to /private/.
func (s *Site) Secrets() map[string]map[string]string {
	return map[string]map[string]string{
		"site":         {"url": s.URL, "ca.crt": s.CA},
		"site-private": {"url": s.URL + "/private", "ca.crt": s.CA, "password": Token},
	}
}
