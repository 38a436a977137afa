package inputs

import (
	"bytes"
	"context"
	"testing"
	"time"

	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/testkit/webtest"
)

func downloadOf(url string) evaluation {
	return func(ctx context.Context, round *Round) string {
		file, err := round.Download(ctx, source.FileRef{URL: url})
		if err != nil {
			return describe("", err)
		}
		return string(file.Data)
	}
}

func linkedFileOf(url string) evaluation {
	return func(ctx context.Context, round *Round) string {
		tree, err := round.LinkedRepo(ctx, url, "")
		if err != nil {
			return describe("", err)
		}
		content, err := tree.ReadFile("file")
		return describe(string(content), err)
	}
}

func anonymously(ask evaluation) evaluation {
	return func(ctx context.Context, round *Round) string { return ask(source.Anonymously(ctx), round) }
}

func TestARemoteFileIsPolledAndPinned(t *testing.T) {
	t.Parallel()
	site, control := webtest.New(t), committed(t, "1")
	url := site.Put("/private/x.yaml", "first")
	l := lead(t, LiveConfig{RepoURL: control.Dir, PollInterval: 50 * time.Millisecond})
	l.register("site", site.Secrets()["site-private"])
	l.ask(fileOf("", ""), downloadOf(url), anonymously(downloadOf(url)))
	l.reaches("1 | first | error: ...401...")

	// A commit does not make the answer unknown again.
	control.Commit(files{"file": "2"})
	l.reaches("2 | ...")
	requireMatch(t, l.result, "2 | first | ...")

	pins, result := l.pins, l.result
	config := l.config
	config.CacheDir = t.TempDir()
	follower, err := NewLive(config)
	must(t, err)
	replay := func() {
		t.Helper()
		round, err := follower.Replay(t.Context(), pins)
		must(t, err)
		requireMatch(t, l.evaluation(t.Context(), round), result)
		if again, err := round.Pins(); !bytes.Equal(again, pins) {
			t.Errorf("the pins were\n%s\nand are\n%s, %v", pins, again, err)
		}
	}
	replay()
	site.Put("/private/x.yaml", "second")
	l.reaches("2 | second | ...")
	site.Down.Store(true)
	l.reaches("2 | error: ...503...")
	replay()
	site.Down.Store(false)
	l.reaches("2 | second | ...")
}

func TestAnAnonymousLinkGetsNoPrivateRepo(t *testing.T) {
	t.Parallel()
	control, other := committed(t, "1"), committed(t, "inside")
	private, public, overSSH := other.ServeHTTPS("token"), other.ServeHTTPS(""), other.ServeSSH()
	l := lead(t, LiveConfig{RepoURL: control.Dir})
	l.register("private", private.Secret)
	l.register("public", public.Secret)
	l.register("ssh", overSSH.Secret)
	for url, want := range map[string]string{
		private.URL:             "inside | error: ...401...gets no credentials...",
		public.URL:              "inside | inside",
		overSSH.URL:             "inside | error: ...only public https URLs...",
		"file://" + other.Dir:   "inside | error: ...only public https URLs...",
		"file://" + control.Dir: "1 | error: this is the control repo...",
	} {
		l.ask(linkedFileOf(url), anonymously(linkedFileOf(url)))
		l.reaches(want)
	}
}

func TestALinkFromARepoOnAServerDoesNotReachTheDisk(t *testing.T) {
	t.Parallel()
	server := committed(t, "1").ServeHTTPS("token")
	l := lead(t, LiveConfig{RepoURL: server.URL})
	l.register("control", server.Secret)
	l.ask(linkedFileOf("file://" + committed(t, "on disk").Dir))
	l.reaches("error: ...a path on the principal's disk...")
}
