package chartrepo

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/source/repoaccess"
	"github.com/hubward/hubward/internal/testkit/charttest"
	"github.com/hubward/hubward/internal/testkit/gittest"
)

func onEachServer(t *testing.T, test func(*testing.T, *charttest.Server)) {
	t.Parallel()
	t.Run("repository", func(t *testing.T) { test(t, charttest.NewRepository(t)) })
	t.Run("registry", func(t *testing.T) { test(t, charttest.NewRegistry(t)) })
}

func newFetcher(t *testing.T, secret map[string]string) *Fetcher {
	return NewFetcher(t.TempDir(), gittest.Keyring(secret))
}

func fetch(t *testing.T, fetcher *Fetcher, url, version string) (*source.Chart, error) {
	return fetcher.Fetch(t.Context(), source.ChartRef{RepoURL: url, Name: "web", Version: version}, time.Now())
}

func requireFailure(t *testing.T, err error, phrase string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), phrase) || strings.Contains(err.Error(), "MARKER") {
		t.Errorf("got %v, want an error with %q and no secret", err, phrase)
	}
}

func TestVersionsAndRangesResolveAsInHelmAndEachArchiveIsFetchedOnce(t *testing.T) {
	onEachServer(t, func(t *testing.T, server *charttest.Server) {
		digests := map[string]string{}
		for _, version := range []string{"1.2.0", "1.10.0", "1.9.0+build.1", "2.0.0", "3.0.0-rc.1"} {
			digests[version] = server.Publish("web", version, version)
		}
		fetcher := newFetcher(t, server.Secret)
		for wanted, want := range map[string]string{
			"1.2.0": "1.2.0", "^1": "1.10.0", "1.x": "1.10.0", "~1.9": "1.9.0+build.1", "1.9.0+build.1": "1.9.0+build.1",
			"": "2.0.0", "*": "2.0.0", ">=2.0.0-0": "3.0.0-rc.1",
		} {
			// Argo CD writes a registry with no scheme.
			chart, err := fetch(t, fetcher, strings.TrimPrefix(server.URL, "oci://"), wanted)
			if err != nil || chart.Version != want || chart.Digest != digests[want] || digest.Of(chart.Archive).String() != chart.Digest {
				t.Fatalf("%q: got %+v, %v; want %s", wanted, chart, err, want)
			}
		}
		if got := server.Downloads.Load(); got != 5 {
			t.Errorf("5 archives took %d downloads", got)
		}
		server.Publish("web", "1.11.0", "newer")
		if chart, err := fetch(t, fetcher, server.URL, "^1"); err != nil || chart.Version != "1.11.0" {
			t.Errorf("after a release: got %+v, %v", chart, err)
		}
		_, err := fetch(t, fetcher, server.URL, "^4")
		requireFailure(t, err, "the newest is 3.0.0-rc.1")
		_, err = fetch(t, fetcher, server.URL, "4.0.0")
		requireFailure(t, err, "4.0.0")
	})
}

func TestAPinnedChartIsNeverSwappedForAnother(t *testing.T) {
	onEachServer(t, func(t *testing.T, server *charttest.Server) {
		pinned := server.Publish("web", "1.0.0", "first")
		ref := source.ChartRef{RepoURL: server.URL, Name: "web", Version: "1.0.0"}
		warm := newFetcher(t, server.Secret)
		for range 2 {
			if chart, err := warm.FetchPinned(t.Context(), ref, pinned); err != nil || chart.Digest != pinned {
				t.Fatalf("got %+v, %v", chart, err)
			}
			server.Publish("web", "1.0.0", "overwritten")
		}
		// A registry still has the old blob; a repository has not.
		chart, err := newFetcher(t, server.Secret).FetchPinned(t.Context(), ref, pinned)
		if strings.HasPrefix(server.URL, "https:") {
			requireFailure(t, err, "should have "+pinned)
		} else if err != nil || digest.Of(chart.Archive).String() != pinned {
			t.Errorf("got %+v, %v", chart, err)
		}
	})
}

func TestARefusalNamesTheSecretAndNotItsContent(t *testing.T) {
	onEachServer(t, func(t *testing.T, server *charttest.Server) {
		server.Publish("web", "1.0.0", "")
		wrong := maps.Clone(server.Secret)
		wrong["password"] = "MARKER-wrong"
		_, err := fetch(t, newFetcher(t, wrong), server.URL, "1.0.0")
		requireFailure(t, err, "401 Unauthorized (the credentials are from Secret creds)")
		_, err = newFetcher(t, server.Secret).Fetch(t.Context(), source.ChartRef{RepoURL: server.URL, Name: "../other/web"}, time.Now())
		requireFailure(t, err, "not the name of a chart")
	})
}

func TestCredentialsStayWithTheirServer(t *testing.T) {
	t.Parallel()
	archive := charttest.Archive(t, "web", "1.0.0", "")
	var anonymous atomic.Int64
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == "" {
			anonymous.Add(1)
		}
		_, _ = w.Write(archive)
	}))
	defer other.Close()
	first := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch _, password, _ := r.BasicAuth(); {
		case password != charttest.Password:
			w.Header().Set("WWW-Authenticate", "Basic")
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/index.yaml":
			fmt.Fprintf(w, "entries: {web: [{version: 1.0.0, urls: ['%s/web.tgz']}, {version: 2.0.0, urls: [moved.tgz]}]}", other.URL)
		default:
			http.Redirect(w, r, other.URL+"/web.tgz", http.StatusFound)
		}
	}))
	defer first.Close()

	registry := "oci://" + first.Listener.Addr().String()
	for _, ref := range []source.ChartRef{{RepoURL: first.URL, Version: "1.0.0"}, {RepoURL: first.URL, Version: "2.0.0"}, {RepoURL: registry}} {
		ref.Name = "web"
		fetcher := newFetcher(t, map[string]string{"url": ref.RepoURL, "password": charttest.Password})
		if _, err := fetcher.FetchPinned(t.Context(), ref, digest.Of(archive).String()); err != nil || anonymous.Swap(0) != 1 {
			t.Errorf("%+v: the other server had no anonymous request: %v", ref, err)
		}
	}
}

func TestAnArchiveIsCheckedAndAnUnchangedIndexIsNotSentAgain(t *testing.T) {
	t.Parallel()
	var indexes atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch w.Header().Set("ETag", `"1"`); {
		case r.Header.Get("If-None-Match") == `"1"`:
			w.WriteHeader(http.StatusNotModified)
		case r.URL.Path == "/index.yaml":
			indexes.Add(1)
			fmt.Fprintf(w, "entries: {web: [{version: 1.0.0, urls: [a.tgz], digest: %s}, {version: 2.0.0, urls: [a.tgz]}]}", digest.Of(nil))
		default:
			fmt.Fprint(w, "<html>Sign in</html>")
		}
	}))
	defer server.Close()
	fetcher := newFetcher(t, nil)
	_, err := fetch(t, fetcher, server.URL, "1.0.0")
	requireFailure(t, err, "should have "+digest.Of(nil).String())
	_, err = fetch(t, fetcher, server.URL, "2.0.0")
	requireFailure(t, err, "not a gzipped archive")
	if indexes.Load() != 1 {
		t.Errorf("the index was sent %d times", indexes.Load())
	}
	_, err = fetch(t, fetcher, server.URL+"/login", "1.0.0")
	requireFailure(t, err, "not a Helm repository's index")
}

func TestOnlyTheCachesOwnUnusedFilesArePruned(t *testing.T) {
	t.Parallel()
	c := newCache(t.TempDir())
	unused, used := digest.Of([]byte("unused")).String(), digest.Of([]byte("used")).String()
	c.Put(unused, []byte("unused"))
	c.Put(used, []byte("used"))
	foreign := filepath.Join(c.Dir, "web-1.0.0.tgz")
	if err := os.WriteFile(foreign, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, file := range []string{filepath.Join(c.Dir, unused+".tgz"), filepath.Join(c.Dir, used+".tgz"), foreign} {
		if err := os.Chtimes(file, time.Time{}, time.Now().Add(-limit.CacheUnusedTime-time.Minute)); err != nil {
			t.Fatal(err)
		}
	}
	c.Get(used)

	c.Put(digest.Of(nil).String(), nil)
	_, hasUnused := c.Get(unused)
	_, hasUsed := c.Get(used)
	if _, err := os.Stat(foreign); hasUnused || !hasUsed || err != nil {
		t.Errorf("the unused chart is kept: %t; the used one: %t; looking for the foreign file gives %v", hasUnused, hasUsed, err)
	}
}

func TestARotatedPasswordReplacesItsIndex(t *testing.T) {
	t.Parallel()
	server := charttest.NewRepository(t)
	server.Publish("web", "1.0.0", "")
	fetcher := newFetcher(t, server.Secret)
	if _, err := fetch(t, fetcher, server.URL, "1.0.0"); err != nil {
		t.Fatal(err)
	}
	server.Secret["password"] = "MARKER-wrong"
	_, err := fetcher.Fetch(t.Context(), source.ChartRef{RepoURL: server.URL, Name: "web"}, time.Time{})
	if requireFailure(t, err, "401"); len(fetcher.indexes) != 1 {
		t.Errorf("%d indexes are in memory", len(fetcher.indexes))
	}
}

func TestARegistryGetsPlainHTTPOnlyWhereThatIsAllowed(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	_, err := schemeGuard{next: http.DefaultTransport}.RoundTrip(httptest.NewRequest(http.MethodGet, server.URL, nil)) //nolint:bodyclose // There is none.
	requireFailure(t, err, "plainHTTP")
	var sent []string
	next := roundTripper(func(request *http.Request) (*http.Response, error) {
		sent = append(sent, request.URL.Host)
		return nil, http.ErrNotSupported
	})
	for _, guard := range []schemeGuard{{next: next, local: true}, {next: next, plain: true}} {
		for _, tokenService := range []string{"http://127.0.0.1/token", "http://auth.example.test/token"} {
			_, _ = guard.RoundTrip(httptest.NewRequest(http.MethodPost, tokenService, nil)) //nolint:bodyclose // There is none.
		}
	}
	if got := strings.Join(sent, " "); got != "127.0.0.1 127.0.0.1 auth.example.test" {
		t.Errorf("a local registry, and then one whose Secret allows plain HTTP, logged in to %s", got)
	}
	for host, want := range map[string]bool{"localhost": true, "127.0.0.1": true, "::1": true, "10.0.0.1": false, "registry.local": false} {
		if repoaccess.IsLoopback(host) != want {
			t.Errorf("%s: loopback is %t", host, !want)
		}
	}
}

type roundTripper func(*http.Request) (*http.Response, error)

func (r roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return r(request) }

func TestARegistryWithoutTLSIsToldOfPlainHTTP(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	client := http.Client{Transport: schemeGuard{next: server.Client().Transport}}
	request := httptest.NewRequest(http.MethodGet, "https://"+server.Listener.Addr().String()+"/v2/", nil)
	request.RequestURI = ""
	_, err := client.Do(request) //nolint:bodyclose // There is none.
	requireFailure(t, err, `does not answer with TLS, and plain HTTP needs plainHTTP: "true"`)
}
