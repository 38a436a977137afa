// Package charttest serves charts to tests, from a Helm repository or an OCI registry on loopback.
package charttest

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/testkit/bundletest"
)

// Password is what a Server asks for, of the user "ci".
const Password = "MARKER-password"

// Server has charts behind HTTPS with an unknown CA and a password, until the test ends.
type Server struct {
	// URL is the repoURL.
	URL string
	// Secret is the data of a repository Secret that gives access.
	Secret map[string]string
	// Downloads counts the archives that were sent.
	Downloads atomic.Int64

	t     testing.TB
	store func(chart, version string, archive []byte) error
}

// Archive packages a chart of one ConfigMap, named for the release, whose key "value" holds value.
func Archive(t testing.TB, chart, version, value string) []byte {
	t.Helper()
	return bundletest.Archive(t, map[string]string{
		"Chart.yaml":               fmt.Sprintf("apiVersion: v2\nname: %s\nversion: %s\n", chart, version),
		"templates/configmap.yaml": fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Release.Name }}\ndata: {value: %q}\n", value),
	})
}

// Publish adds or replaces a version, as Archive makes it, and returns its digest.
func (s *Server) Publish(chart, version, value string) string {
	s.t.Helper()
	archive := Archive(s.t, chart, version, value)
	if err := s.store(chart, version, archive); err != nil {
		s.t.Fatal(err)
	}
	return digest.Of(archive).String()
}

// NewRepository returns a Helm repository whose index has relative URLs.
func NewRepository(t testing.TB) *Server {
	var (
		mu       sync.Mutex
		archives = map[string][]byte{}
		entries  = map[string]map[string]string{}
	)
	s := &Server{t: t, store: func(chart, version string, archive []byte) error {
		mu.Lock()
		defer mu.Unlock()
		file := chart + "-" + version + ".tgz"
		if archives[file] = archive; entries[chart] == nil {
			entries[chart] = map[string]string{}
		}
		entries[chart][version] = fmt.Sprintf("  - {version: %s, digest: %q, urls: [files/%s]}\n", version, digest.Of(archive), file)
		return nil
	}}
	s.serve("https://", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		if r.URL.Path == "/charts/index.yaml" {
			fmt.Fprintln(w, "apiVersion: v1\nentries:")
			for chart, versions := range entries {
				fmt.Fprintf(w, "  %s:\n", chart)
				for _, entry := range versions {
					fmt.Fprint(w, entry)
				}
			}
		} else if archive := archives[path.Base(r.URL.Path)]; archive != nil && path.Dir(r.URL.Path) == "/charts/files" {
			_, _ = w.Write(archive)
		} else {
			http.NotFound(w, r)
		}
	}))
	return s
}

// NewRegistry returns an OCI registry.
func NewRegistry(t testing.TB) *Server {
	handler := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	backDoor := httptest.NewServer(handler)
	t.Cleanup(backDoor.Close)
	s := &Server{t: t, store: func(chart, version string, archive []byte) error {
		tag, err := name.NewTag(backDoor.Listener.Addr().String() + "/charts/" + chart + ":" + strings.ReplaceAll(version, "+", "_"))
		if err != nil {
			return err
		}
		base := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), "application/vnd.cncf.helm.config.v1+json")
		artifact, err := mutate.AppendLayers(base, static.NewLayer(archive, "application/vnd.cncf.helm.chart.content.v1.tar+gzip"))
		if err != nil {
			return err
		}
		return remote.Write(tag, artifact)
	}}
	s.serve("oci://", handler)
	return s
}

func (s *Server) serve(scheme string, handler http.Handler) {
	web := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != "ci" || password != Password {
			w.Header().Set("WWW-Authenticate", `Basic realm="charts"`)
			http.Error(w, "wrong password "+password, http.StatusUnauthorized)
			return
		}
		if strings.HasSuffix(r.URL.Path, ".tgz") || strings.Contains(r.URL.Path, "/blobs/") {
			s.Downloads.Add(1)
		}
		handler.ServeHTTP(w, r)
	}))
	web.Config.ErrorLog = log.New(io.Discard, "", 0)
	web.StartTLS()
	s.t.Cleanup(web.Close)
	s.URL = scheme + web.Listener.Addr().String() + "/charts"
	s.Secret = map[string]string{
		"url": s.URL, "username": "ci", "password": Password,
		"ca.crt": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: web.Certificate().Raw})),
	}
}
