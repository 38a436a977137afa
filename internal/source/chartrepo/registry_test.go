package chartrepo

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/source/repoaccess"
	"github.com/hubward/hubward/internal/testkit/charttest"
	"github.com/hubward/hubward/internal/testkit/devtool"
)

// site is a server that counts requests, and whose answers a test can take over.
type site struct {
	*httptest.Server
	mu       sync.Mutex
	requests map[string]int
	// intercept reports whether it has answered.
	intercept func(http.ResponseWriter, *http.Request) bool
	files     map[string][]byte
	tags      []string
}

// newSite serves files by their escaped path, and tags two to a page.
func newSite(t *testing.T, start func(*httptest.Server)) *site {
	s := &site{requests: map[string]int{}, files: map[string][]byte{"/v2/": nil}}
	s.Server = httptest.NewUnstartedServer(s)
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	start(s.Server)
	t.Cleanup(s.Close)
	return s
}

var plain, secure = (*httptest.Server).Start, (*httptest.Server).StartTLS

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests[r.Method+" "+path.Base(path.Dir(r.URL.Path))]++
	content, found := s.files[r.URL.EscapedPath()]
	switch {
	case s.intercept != nil && s.intercept(w, r):
	case strings.HasSuffix(r.URL.Path, "/tags/list"):
		from, _ := strconv.Atoi(r.URL.Query().Get("last"))
		to := min(from+2, len(s.tags))
		if to < len(s.tags) {
			w.Header().Set("Link", fmt.Sprintf(`<%s?last=%d>; rel="next"`, r.URL.Path, to))
		}
		_ = json.NewEncoder(w).Encode(map[string][]string{"tags": s.tags[from:to]})
	case found:
		w.Header().Set(digestHeader, digestPrefix+digest.Of(content).String())
		w.Header().Set("ETag", strconv.Quote(digest.Of(content).String()))
		if strings.Contains(r.URL.Path, "/manifests/") {
			w.Header().Set("Content-Type", "application/vnd.oci.image.manifest.v1+json")
		}
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(string(content)))
	default:
		http.NotFound(w, r)
	}
}

func (s *site) take(intercept func(http.ResponseWriter, *http.Request) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.intercept = intercept
}

// counted returns the requests since the last call, by method and directory.
func (s *site) counted() map[string]int {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer clear(s.requests)
	return maps.Clone(s.requests)
}

func (s *site) put(path string, content []byte) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.files[path] = content
	return digest.Of(content).String()
}

// push returns the digests of the archive and of its manifest.
func (s *site) push(t *testing.T, tag, value string) (archive, manifest string) {
	const root = "/v2/charts/web/"
	blob := func(mediaType string, content []byte) string {
		archive = s.put(root+"blobs/sha256:"+digest.Of(content).String(), content)
		return fmt.Sprintf(`{"mediaType": %q, "digest": "sha256:%s", "size": %d}`, mediaType, archive, len(content))
	}
	content := fmt.Appendf(nil, `{"schemaVersion": 2, "config": %s, "layers": [%s]}`,
		blob("application/vnd.cncf.helm.config.v1+json", []byte(`{"name": "web", "version": "1.0.0"}`)), blob(chartLayer, charttest.Archive(t, "web", "1.0.0", tag+value)))
	manifest = digestPrefix + s.put(root+"manifests/"+tag, content)
	s.put(root+"manifests/"+manifest, content)
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Contains(s.tags, tag) {
		s.tags = append(s.tags, tag)
	}
	return archive, manifest
}

func (s *site) registry() string { return "oci://" + s.Listener.Addr().String() + "/charts" }

func (s *site) secret(url string) map[string]string {
	secret := map[string]string{"url": url, "password": charttest.Password}
	if s.TLS != nil {
		secret["ca.crt"] = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw}))
	}
	return secret
}

// helmPull returns the digest of what the real Helm pulls, or nothing and its complaint.
func helmPull(t *testing.T, args ...string) (sum, complaint string) {
	t.Helper()
	home := t.TempDir()
	command := exec.CommandContext(t.Context(), devtool.Helm.Require(t), append([]string{"pull", "--destination", home}, args...)...)
	command.Env = []string{"HOME=" + home}
	output, err := command.CombinedOutput()
	pulled, _ := filepath.Glob(filepath.Join(home, "web*"))
	if err != nil || len(pulled) != 1 {
		return "", string(output)
	}
	archive, err := os.ReadFile(pulled[0])
	if err != nil {
		t.Fatal(err)
	}
	return digest.Of(archive).String(), ""
}

func requireChart(t *testing.T, fetcher *Fetcher, url, version, want string) {
	t.Helper()
	if chart, err := fetch(t, fetcher, url, version); err != nil {
		t.Errorf("%q: %v", version, err)
	} else if chart.Digest != want {
		t.Errorf("%q: got version %s with the digest %s, want %s", version, chart.Version, chart.Digest, want)
	}
}

func TestTheTagsThatCountAsVersionsAreHelms(t *testing.T) {
	t.Parallel()
	server := newSite(t, plain)
	archives, manifests := map[string]string{}, map[string]string{}
	for _, tag := range []string{"4815162", "v1.2", "1.2", "v3.0.0", "latest", "2024.01.15", "1.2.0", "1.2.3_build", "1.3.0-rc.1", "1.9", "0.9.0", "1.2.10", "2.0.0-0_x"} {
		archives[tag], manifests[tag] = server.push(t, tag, "")
	}
	fetcher := newFetcher(t, nil)
	for wanted, tag := range map[string]string{
		"": "1.2.10", ">=1.0.0": "1.2.10", "<1.2.10": "1.2.3_build", "^1.0.0-0": "1.3.0-rc.1", ">=0.0.0-0": "2.0.0-0_x",
		"1.2": "1.2", "v1.2": "v1.2", "4815162": "4815162", "v3.0.0": "v3.0.0", "1.2.3+build": "1.2.3_build", "3.x": "", "1.2.3": "",
	} {
		if got, complaint := helmPull(t, server.registry()+"/web", "--plain-http", "--version", wanted); got != archives[tag] {
			t.Errorf("%q: Helm does not pull %q: %s", wanted, tag, complaint)
		}
		if tag != "" {
			requireChart(t, fetcher, server.registry(), wanted, archives[tag])
		} else if chart, err := fetch(t, fetcher, server.registry(), wanted); err == nil {
			t.Errorf("%q: got %s", wanted, chart.Version)
		}
	}
	// Helm takes none of these.
	for wanted, tag := range map[string]string{"latest": "latest", "1": "1.2.10", manifests["1.9"]: "1.9"} {
		requireChart(t, fetcher, server.registry(), wanted, archives[tag])
	}
}

func TestPollingARangePullsNoManifestUntilItChanges(t *testing.T) {
	t.Parallel()
	server, fetcher := newSite(t, plain), newFetcher(t, nil)
	poll := func(want string, manifests int) {
		t.Helper()
		for range 5 {
			requireChart(t, fetcher, server.registry(), "1.x", want)
		}
		if got := server.counted(); got["GET manifests"] != manifests || got["GET blobs"] > manifests {
			t.Errorf("the requests were %v, want %d for manifests", got, manifests)
		}
	}
	first, _ := server.push(t, "1.0.0", "")
	poll(first, 1)
	poll(first, 0)
	overwritten, _ := server.push(t, "1.0.0", "again")
	poll(overwritten, 1)
	newer, _ := server.push(t, "1.1.0", "")
	poll(newer, 1)

	server.take(func(w http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodHead {
			w.WriteHeader(http.StatusMethodNotAllowed)
		}
		return r.Method == http.MethodHead
	})
	overwritten, _ = server.push(t, "1.1.0", "again")
	poll(newer, 0)
	later := time.Now().Add(limit.ChartManifestAge)
	fetcher.now = func() time.Time { return later }
	poll(overwritten, 1)
}

func TestAServerThatAsksForAPauseGetsIt(t *testing.T) {
	t.Parallel()
	server := newSite(t, plain)
	want, _ := server.push(t, "1.0.0", "")
	server.put("/index.yaml", fmt.Appendf(nil, "entries: {web: [{version: 1.0.0, urls: ['v2/charts/web/blobs/sha256:%s']}]}", want))
	for _, c := range []struct{ url, limited string }{{server.registry(), "/v2/"}, {server.registry(), "/1.0.0"}, {server.URL, "/index.yaml"}} {
		fetcher, now := newFetcher(t, nil), time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
		fetcher.now = func() time.Time { return now }
		server.take(func(w http.ResponseWriter, r *http.Request) bool {
			if strings.HasSuffix(r.URL.Path, c.limited) {
				w.Header().Set("Retry-After", "120")
				w.WriteHeader(http.StatusTooManyRequests)
			}
			return strings.HasSuffix(r.URL.Path, c.limited)
		})
		for range 2 {
			server.counted()
			_, err := fetch(t, fetcher, c.url, "1.x")
			requireFailure(t, err, "429 Too Many Requests, and is not asked again before 2030-01-01T00:02:00Z")
			server.take(nil)
			now = now.Add(time.Minute)
		}
		if got := server.counted(); len(got) > 0 {
			t.Errorf("%+v: during the pause the requests were %v", c, got)
		}
		requireChart(t, fetcher, c.url, "1.x", want)
	}
}

func TestRetryAfterIsSecondsOrADateWithinALimit(t *testing.T) {
	t.Parallel()
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for header, want := range map[string]time.Duration{
		"7": 7 * time.Second, "": defaultPause, "-1": defaultPause, "86400": limit.ChartRetryAfterTime,
		"Tue, 01 Jan 2030 00:05:00 GMT": 5 * time.Minute, "Mon, 01 Jan 2029 00:00:00 GMT": 0,
	} {
		if got, _ := pauseAskedBy(http.StatusTooManyRequests, header, now); got.until.Sub(now) != want {
			t.Errorf("%q: got %v, want %s", header, got, want)
		}
		if _, asked := pauseAskedBy(http.StatusServiceUnavailable, header, now); asked != (header != "") {
			t.Errorf("a 503 with %q asks for a pause: %t", header, asked)
		}
	}
}

func TestAListOfTagsThatCannotBeReadWholeIsAnError(t *testing.T) {
	t.Parallel()
	server := newSite(t, plain)
	for want, page := range map[string]struct{ link, body string }{
		"in a circle":        {`<list?last=1>; rel="next"`, `{"tags": ["1.0.0"]}`},
		"is not valid":       {"list?last=1", `{"tags": ["1.0.0"]}`},
		"the limit of 16":    {"", strings.Repeat(" ", limit.ChartTagsBytes)},
		"not a list of tags": {"", "<html>"},
		"and no v":           {`<list>; rel="first"`, `{"tags": ["v1.0.0"]}`},
	} {
		server.take(func(w http.ResponseWriter, _ *http.Request) bool {
			w.Header().Set("Link", page.link)
			_, _ = io.WriteString(w, page.body)
			return true
		})
		_, err := fetch(t, newFetcher(t, nil), server.registry(), "*")
		requireFailure(t, err, want)
	}
}

// byName is a server's URL with another host name than the other servers have.
func byName(s *site) string { return strings.Replace(s.URL, "127.0.0.1", "localhost", 1) }

func TestARegistryMayKeepItsBlobsAndItsTokenServiceAtOtherPrivateAddresses(t *testing.T) {
	t.Parallel()
	harbor, tokens, storage := newSite(t, plain), newSite(t, plain), newSite(t, plain)
	want, _ := harbor.push(t, "1.0.0", "")
	storage.push(t, "1.0.0", "")
	tokens.take(func(w http.ResponseWriter, r *http.Request) bool {
		if _, password, _ := r.BasicAuth(); password == charttest.Password && r.FormValue("scope") == "repository:charts/web:pull" {
			_, _ = io.WriteString(w, `{"token": "MARKER-granted"}`)
		} else {
			_, _ = io.WriteString(w, `{"other": "MARKER"}`)
		}
		return true
	})
	storage.take(func(_ http.ResponseWriter, r *http.Request) bool {
		if got := r.Header.Get("Authorization") + r.Referer(); got != "" {
			t.Errorf("the storage was sent %s", got)
		}
		return false
	})
	// The registry and its storage differ in their host, and the second token service goes by name.
	registry := strings.Replace(harbor.registry(), "127.0.0.1", "localhost", 1)
	for _, realm := range []string{tokens.URL, byName(tokens)} {
		harbor.take(func(w http.ResponseWriter, r *http.Request) bool {
			switch {
			case r.Header.Get("Authorization") != "Bearer MARKER-granted":
				w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer realm="%s/token",service="harbor"`, realm))
				w.WriteHeader(http.StatusUnauthorized)
			case strings.Contains(r.URL.Path, "/blobs/"):
				http.Redirect(w, r, storage.URL+r.URL.Path+"?X-Amz-Signature=MARKER", http.StatusTemporaryRedirect)
			default:
				return false
			}
			return true
		})
		requireChart(t, newFetcher(t, harbor.secret(registry)), registry, "1.x", want)
		requireChart(t, newFetcher(t, map[string]string{"url": registry, "bearerToken": "MARKER-granted"}), registry, "1.x", want)
		_, err := fetch(t, newFetcher(t, nil), registry, "1.x")
		requireFailure(t, err, "gave no token")
	}
}

func TestOnlyAnAnonymousRedirectToACheckedBlobLeavesTLS(t *testing.T) {
	t.Parallel()
	guard := schemeGuard{next: roundTripper(func(*http.Request) (*http.Response, error) { return nil, http.ErrNotSupported })}
	for _, c := range []struct{ checked, redirected, anonymous bool }{{true, true, true}, {false, true, true}, {true, false, true}, {true, true, false}} {
		request := httptest.NewRequest(http.MethodGet, "http://storage.example.test/blob", nil)
		if c.checked {
			request = request.WithContext(withKnownDigest(t.Context()))
		}
		if c.redirected {
			request.Response = &http.Response{}
		}
		if !c.anonymous {
			request.SetBasicAuth("ci", "MARKER")
		}
		_, err := guard.RoundTrip(request) //nolint:bodyclose // There is none.
		if refused := strings.Contains(err.Error(), "plainHTTP"); refused == (c.checked && c.redirected && c.anonymous) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestWhereAnIndexLeadsIsJudgedByTheRepositoryThatWasNamed(t *testing.T) {
	t.Parallel()
	server := newSite(t, plain)
	named, _ := repoaccess.ParseChart("https://charts.example.test")
	r := request{Fetcher: newFetcher(t, nil), named: named, location: named, name: "web"}
	target, _ := url.Parse(server.URL + "/web.tgz")
	for _, get := range []func() (*source.Chart, error){
		func() (*source.Chart, error) { return r.fromListedArchive(t.Context(), target, chartVersion{}) },
		func() (*source.Chart, error) { return r.fromListedRegistry(t.Context(), target, "1.0.0") },
	} {
		_, err := get()
		requireFailure(t, err, "which is this machine")
	}
	if got := server.counted(); len(got) > 0 {
		t.Errorf("the requests were %v", got)
	}
}
