package webfile_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/source/repoaccess"
	"github.com/hubward/hubward/internal/source/webfile"
	"github.com/hubward/hubward/internal/testkit/gittest"
	"github.com/hubward/hubward/internal/testkit/webtest"
)

var onDisk = repoaccess.Location{Scheme: repoaccess.File, Path: "/srv/fleet"}

func fetcher(dir string, control repoaccess.Location, sites ...*webtest.Site) *webfile.Fetcher {
	var secrets []*corev1.Secret
	for i, site := range sites {
		for name, data := range site.Secrets() {
			secrets = append(secrets, gittest.RepositorySecret(fmt.Sprint(name, i), data))
		}
	}
	return webfile.NewFetcher(dir, func() repoaccess.Keyring { return repoaccess.NewKeyring(secrets) }, control)
}

// want checks a file's content, or else for phrases in the error.
func want(ctx context.Context, t *testing.T, from *webfile.Fetcher, url string, phrases ...string) {
	t.Helper()
	file, err := from.Fetch(ctx, source.FileRef{URL: url})
	got := fmt.Sprint("error: ", err)
	if err == nil {
		got = string(file.Data)
	}
	for _, phrase := range phrases {
		if !strings.Contains(got, phrase) || strings.Contains(got, "MARKER") {
			t.Errorf("%s gave %.200q, want %q and no secret", url, got, phrase)
		}
	}
}

func TestAFileIsSentAgainOnlyOnceItHasChanged(t *testing.T) {
	site := webtest.New(t)
	files := fetcher(t.TempDir(), onDisk, site)
	latest := site.Redirect("/latest", site.Put("/v1@a/x.yaml", "first"))
	want(t.Context(), t, files, latest, "first")
	want(t.Context(), t, files, latest, "first")
	if sent := site.Sent.Load(); sent != 1 {
		t.Errorf("it was sent %d times", sent)
	}
	site.Put("/v1@a/x.yaml", "second")
	want(t.Context(), t, files, latest, "second")
}

func TestWhatWasSaidOfOneFileIsNotSentForAnother(t *testing.T) {
	site := webtest.New(t)
	files := fetcher(t.TempDir(), onDisk, site)
	for _, version := range []string{"/v1", "/v2"} {
		latest := site.Redirect("/latest", site.Handle(version, func(w http.ResponseWriter, request *http.Request) {
			w.Header().Set("ETag", `"same size and time"`)
			http.ServeContent(w, request, "", time.Unix(1e9, 0), strings.NewReader("content of "+version))
		}))
		want(t.Context(), t, files, latest, "content of "+version)
	}
}

func TestCredentialsGoOnlyWhereTheyAreRegistered(t *testing.T) {
	site, storage := webtest.New(t), webtest.New(t)
	files, ctx := fetcher(t.TempDir(), onDisk, site, storage), t.Context()
	private := site.Put("/private/x.yaml", "inside")
	want(ctx, t, files, private, "inside")
	want(ctx, t, files, site.Redirect("/private/moved", private), "inside")
	want(source.Anonymously(ctx), t, files, private, "401", "gets no credentials")
	want(source.Anonymously(ctx), t, files, strings.Replace(private, "://", "://me:"+webtest.Token+"@", 1), "inside")

	want(ctx, t, files, site.Redirect("/private/asset", storage.Put("/signed", "asset")+"?signature=MARKER"), "asset")
	want(ctx, t, files, site.Redirect("/private/out", site.Put("/public", "outside")), "outside")
	if storage.SawCredentials("/signed") || site.SawCredentials("/public") {
		t.Error("the credentials followed a redirect out of their URL")
	}
	// A redirect earns none either.
	want(ctx, t, files, site.Redirect("/lure", private), "401")
	want(ctx, t, files, site.Redirect("/private/lure", storage.Put("/private/y.yaml", "other")), "401")
}

func TestRefusals(t *testing.T) {
	site := webtest.New(t)
	files, ctx := fetcher(t.TempDir(), onDisk, site), t.Context()
	want(ctx, t, files, site.URL+"/absent?token=MARKER", "404")
	want(ctx, t, files, "ftp://me:MARKER@example.test/x", "not a valid https URL")
	want(ctx, t, files, site.Redirect("/plain", strings.Replace(site.URL, "https", "http", 1)), "plain HTTP")
	want(ctx, t, files, site.Redirect("/loop", site.URL+"/loop"), "loop")
	want(ctx, t, files, site.Handle("/huge", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, limit.RemoteFileBytes+1)) }), "limit of 32 MiB")
	want(ctx, t, files, site.Handle("/cut", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "100")
		_, _ = w.Write([]byte("kind: Half"))
	}), "unexpected EOF")

	before, elsewhere := site.Requests.Load(), repoaccess.Location{Scheme: repoaccess.HTTPS, Host: "git.example.test", Path: "/fleet"}
	want(ctx, t, fetcher(t.TempDir(), elsewhere, site), site.Put("/here", "content"), "is this machine")
	if site.Requests.Load() != before {
		t.Error("a control repo on a server led to this machine")
	}
}

func TestAReposURLIsNoFile(t *testing.T) {
	site := webtest.New(t)
	files := fetcher(t.TempDir(), onDisk, site)
	page := site.Put("/org/repo", "\n<!DOCTYPE html>")
	for _, url := range []string{page, site.URL + "/org/other", site.URL + "/private/repo"} {
		if _, err := files.Fetch(source.Anonymously(t.Context()), source.FileRef{URL: url, MayBeRepo: true}); !errors.Is(err, source.ErrNoFile) {
			t.Errorf("%s: %v", url, err)
		}
	}
	want(t.Context(), t, files, page, "DOCTYPE")
}

func TestAPinnedFileIsThatContentOrAnError(t *testing.T) {
	site, dir := webtest.New(t), t.TempDir()
	ref := source.FileRef{URL: site.Put("/x.yaml", "first")}
	first, err := fetcher(dir, onDisk, site).Fetch(t.Context(), ref)
	if err != nil {
		t.Fatal(err)
	}
	site.Put("/x.yaml", "second")
	if again, err := fetcher(dir, onDisk, site).FetchPinned(t.Context(), ref, first.Digest); err != nil || string(again.Data) != "first" {
		t.Errorf("after a restart: %v, %v", again, err)
	}
	if again, err := fetcher(t.TempDir(), onDisk, site).FetchPinned(t.Context(), ref, first.Digest); err == nil {
		t.Errorf("with no cache: %s", again.Data)
	}
}
