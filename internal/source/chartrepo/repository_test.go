package chartrepo

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/testkit/charttest"
)

// list puts an index of one version in a directory.
func (s *site) list(dir, url, sum string) {
	s.put(dir+"/index.yaml", fmt.Appendf(nil, "apiVersion: v1\nentries: {web: [{name: web, version: 1.0.0, urls: [%q], digest: %q}]}", url, sum))
}

func (s *site) publish(t *testing.T, dir, value string) string {
	sum := s.put(dir+"/files/web.tgz", charttest.Archive(t, "web", "1.0.0", value))
	s.list(dir, "files/web.tgz", sum)
	return sum
}

func requireAsHelm(t *testing.T, fetcher *Fetcher, url, want string) {
	t.Helper()
	if got, complaint := helmPull(t, "web", "--repo", url); got != want {
		t.Errorf("Helm pulls %q from %s, not %s: %s", got, url, want, complaint)
	}
	chart, err := fetcher.Fetch(t.Context(), source.ChartRef{RepoURL: url, Name: "web"}, time.Time{})
	if err != nil || chart.Digest != want {
		t.Errorf("%s does not give %s: %v", url, want, err)
	}
}

func TestAnEscapedSlashMakesAnotherRepository(t *testing.T) {
	t.Parallel()
	server, fetcher := newSite(t, plain), newFetcher(t, nil)
	for _, dir := range []string{"/api/v4/projects/group%2Fproject/packages/helm/stable", "/api/v4/projects/group/project/packages/helm/stable"} {
		requireAsHelm(t, fetcher, server.URL+dir, server.publish(t, dir, dir))
	}
}

func TestAQueryGoesWithTheIndexAndItsChartsAndNowhereElse(t *testing.T) {
	t.Parallel()
	server, other, fetcher := newSite(t, plain), newSite(t, plain), newFetcher(t, nil)
	server.take(func(w http.ResponseWriter, r *http.Request) bool {
		switch ref := r.FormValue("ref"); {
		case r.FormValue("sig") != "MARKER+signature":
			w.WriteHeader(http.StatusForbidden)
		case ref == "moved":
			http.Redirect(w, r, other.URL+r.URL.Path, http.StatusFound)
		case ref == "broken":
			w.Header().Set("Location", "http://[?"+r.URL.RawQuery)
			w.WriteHeader(http.StatusFound)
		default:
			http.ServeContent(w, r, "", time.Time{}, strings.NewReader(string(server.files["/"+ref+r.URL.Path])))
		}
		return true
	})
	other.take(func(_ http.ResponseWriter, r *http.Request) bool {
		if sent := fmt.Sprint(r.URL, r.Header); strings.Contains(sent, "MARKER") {
			t.Errorf("the other server was sent %s", sent)
		}
		return false
	})
	signed := server.URL + "/charts?sig=MARKER%2Bsignature&ref="
	for _, ref := range []string{"main", "next"} {
		requireAsHelm(t, fetcher, signed+ref, server.publish(t, "/"+ref+"/charts", ref))
	}
	requireChart(t, fetcher, signed+"moved", "", other.publish(t, "/charts", "moved"))
	requireChart(t, newFetcher(t, map[string]string{"url": signed + "main"}), server.URL+"/charts", "", server.publish(t, "/main/charts", "secret"))

	_, err := fetch(t, fetcher, server.URL+"/charts?sig=MARKER-wrong", "")
	requireFailure(t, err, "403 Forbidden")
	_, err = fetch(t, fetcher, signed+"broken", "")
	requireFailure(t, err, "Location")
	_, err = fetch(t, fetcher, server.registry()+"?sig=MARKER", "")
	requireFailure(t, err, "no query")
}

func TestAStaleDigestIsRefusedUnlessTheSecretAllowsIt(t *testing.T) {
	t.Parallel()
	server := newSite(t, plain)
	listed := server.publish(t, "", "first")
	lenient := newFetcher(t, map[string]string{"url": server.URL, "allowStaleDigests": "true"})
	want := server.put("/files/web.tgz", charttest.Archive(t, "web", "1.0.0", "rebuilt"))

	_, err := fetch(t, newFetcher(t, nil), server.URL, "1.0.0")
	requireFailure(t, err, "should have "+listed+": the index is stale")
	requireFailure(t, err, `allowStaleDigests: "true"`)
	requireAsHelm(t, lenient, server.URL, want)

	server.take(func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Header.Get("If-None-Match") == "" {
			t.Errorf("%s is downloaded again", r.URL)
		}
		return false
	})
	requireChart(t, lenient, server.URL, "1.x", want)
	requireChart(t, lenient, server.URL, "1.x", server.put("/files/web.tgz", charttest.Archive(t, "web", "1.0.0", "overwritten")))
	server.take(nil)
	_, err = lenient.FetchPinned(t.Context(), source.ChartRef{RepoURL: server.URL, Name: "web", Version: "1.0.0"}, listed)
	requireFailure(t, err, "should have "+listed)
}

func TestOnlyAnArchiveWithADigestFollowsARedirectToPlainHTTP(t *testing.T) {
	t.Parallel()
	server, storage := newSite(t, secure), newSite(t, plain)
	want := storage.publish(t, "/stored", "")
	server.take(func(w http.ResponseWriter, r *http.Request) bool {
		if strings.HasPrefix(r.URL.Path, "/stored/") {
			http.Redirect(w, r, byName(storage)+r.URL.Path, http.StatusFound)
		}
		return strings.HasPrefix(r.URL.Path, "/stored/")
	})
	storage.take(func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Header.Get("Authorization") != "" {
			t.Error("the storage was sent credentials")
		}
		return false
	})
	for dir, sum := range map[string]string{"/right": want, "/wrong": digest.Of(nil).String(), "/none": ""} {
		server.list(dir, "/stored/files/web.tgz", sum)
	}
	fetcher := newFetcher(t, server.secret(server.URL))
	requireChart(t, fetcher, server.URL+"/right", "", want)
	for dir, phrase := range map[string]string{"/wrong": "should have", "/none": "from HTTPS to plain HTTP", "/stored": "from HTTPS to plain HTTP"} {
		_, err := fetch(t, fetcher, server.URL+dir, "")
		requireFailure(t, err, phrase)
	}
}

func TestALargeIndexWithAnchorsIsReadAsHelmReadsIt(t *testing.T) {
	t.Parallel()
	server := newSite(t, plain)
	want := server.put("/web.tgz", charttest.Archive(t, "web", "1.0.0", ""))
	index := "apiVersion: v1\nentries:\n  first:\n  - &base\n    name: web\n    version: 0.1.0\n    urls: [web.tgz]\n    digest: " + want +
		"\n    maintainers: &id001\n    - name: platform\n  filler:\n" +
		strings.Repeat("  - name: filler\n    version: 1.0.0\n    maintainers: *id001\n    description: "+strings.Repeat("x", 1000)+"\n", 1100) +
		"  web:\n  - <<: *base\n    appVersion: x\n"
	server.put("/index.yaml", []byte(index))
	requireAsHelm(t, newFetcher(t, nil), server.URL, want)
}
