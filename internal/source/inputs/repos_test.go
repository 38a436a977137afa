package inputs

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/testkit/charttest"
)

func TestALocalCommitIsNoticedWithoutPolling(t *testing.T) {
	t.Parallel()
	control, other := committed(t, "1"), committed(t, "a")
	l := lead(t, LiveConfig{RepoURL: control.Dir})
	l.ask(fileOf("", ""), fileOf("", "feature"), branchesOf(""), fileOf("file://"+other.Dir, "main"))
	l.reaches("1 | absent | [main] | a")
	control.Git("branch", "feature")
	l.reaches("1 | 1 | [feature main] | a")
	control.Commit(files{"file": "2"})
	l.reaches("2 | 1 | [feature main] | a")
	other.Commit(files{"file": "b"})
	l.reaches("2 | 1 | [feature main] | b")
}

func TestAnOutageKeepsTheControlRepoAndIsAnErrorForOthers(t *testing.T) {
	t.Parallel()
	control, other := committed(t, "1"), committed(t, "a")
	controlServer, otherServer := control.ServeHTTPS("token"), other.ServeSSH()
	l := lead(t, LiveConfig{RepoURL: controlServer.URL})
	l.register("control", controlServer.Secret)
	l.register("other", otherServer.Secret)
	l.ask(fileOf("", ""), fileOf(otherServer.URL, "feature"), branchesOf(otherServer.URL), fileOf(otherServer.URL, other.Head()))
	l.reaches("1 | absent | [main] | a")

	controlServer.Down.Store(true)
	otherServer.Down.Store(true)
	control.Commit(files{"file": "2"})
	l.Refresh()
	l.reaches("1 | error: repo ssh://... | error: repo ssh://... | a | stale: repo https://...503...")

	// Failures are retried unprompted.
	controlServer.Down.Store(false)
	otherServer.Down.Store(false)
	l.reaches("2 | absent | [main] | a")
}

func TestCredentialsAreReadAgainAndAURLsPasswordIsShownNowhere(t *testing.T) {
	t.Parallel()
	server := committed(t, "1").ServeHTTPS("right")
	url := strings.Replace(server.URL, "://", "://ci:MARKER@", 1)
	l := lead(t, LiveConfig{RepoURL: url})
	caOnly := maps.Clone(server.Secret)
	delete(caOnly, "password")
	l.register("control", caOnly)
	l.ask(fileOf("", ""), fileOf(url+"/missing", ""))
	l.reaches("unread: error: ...401...")
	shown := []byte(l.result)
	l.register("control", server.Secret)
	l.reaches("1 | error: ...404...")
	shown = fmt.Append(shown, l.result, string(l.pins))
	for _, entry := range l.logs.AllEntries() {
		shown = fmt.Append(shown, entry.Message, entry.Data)
	}
	if bytes.Contains(shown, []byte("MARKER")) {
		t.Errorf("the password is in %s", shown)
	}
}

func TestARemoteControlRepoCannotNameThePrincipalsDisk(t *testing.T) {
	t.Parallel()
	server, onDisk := committed(t, "1").ServeHTTPS("token"), committed(t, "private")
	l := lead(t, LiveConfig{RepoURL: server.URL})
	l.register("control", server.Secret)
	l.ask(fileOf(onDisk.Dir, ""), branchesOf("file://"+onDisk.Dir), fileOf(strings.TrimPrefix(onDisk.Dir, "/"), ""))
	l.reaches("error: ...principal's disk... | error: ...principal's disk... | error: ...principal's disk...")
	l.register("disk", map[string]string{"url": onDisk.Dir})
	l.reaches("private | [main] | private")
}

func TestReposAndRangesArePolledOnlyWhileInUse(t *testing.T) {
	t.Parallel()
	other, charts := committed(t, "a"), charttest.NewRepository(t)
	server := other.ServeHTTPS("token")
	charts.Publish("web", "1.0.0", "")
	l := lead(t, LiveConfig{RepoURL: committed(t, "1").Dir, PollInterval: 50 * time.Millisecond})
	l.register("other", server.Secret)
	l.register("charts", charts.Secret)
	l.ask(fileOf(server.URL, ""), versionOf(charts.URL, "^1"), versionOf(charts.URL, "1.0.0"))
	l.reaches("a | 1.0.0 | 1.0.0")
	other.Commit(files{"file": "b"})
	charts.Publish("web", "1.1.0", "")
	l.reaches("b | 1.1.0 | 1.0.0")

	l.ask(fileOf("", ""))
	requireMatch(t, l.ask(fileOf(server.URL, ""), versionOf(charts.URL, "^1")), "pending | pending")
	l.reaches("b | 1.1.0")
}

func TestLeadingAgainNeverStartsFromOldAnswers(t *testing.T) {
	t.Parallel()
	control := committed(t, "1")
	l := lead(t, LiveConfig{RepoURL: control.Dir})
	l.ask(fileOf("", ""))
	l.reaches("1")
	l.stop()
	control.Commit(files{"file": "2"})
	requireMatch(t, l.evaluate(), "unread: pending")
	l.start()
	if l.evaluate() == "1" {
		t.Fatal("the old commit came back")
	}
	l.reaches("2")
}

func TestAnotherReplicaReplaysTheSameAnswers(t *testing.T) {
	t.Parallel()
	control, other, charts := committed(t, "1"), committed(t, "a"), charttest.NewRegistry(t)
	server, quick, slow := other.ServeHTTPS("token"), newMockPlugin(t, `[{"a": 1.10}]`), newMockPlugin(t, "[]")
	slow.gate.Lock()
	defer slow.gate.Unlock()
	charts.Publish("web", "1.0.0", "")
	l := lead(t, LiveConfig{RepoURL: control.Dir})
	l.register("other", server.Secret)
	l.register("charts", charts.Secret)
	l.putConfigMap("quick", files{"baseUrl": quick.url})
	l.putConfigMap("slow", files{"baseUrl": slow.url})
	plugin := func(name string) evaluation { return rowsOf(source.PluginCall{AppSet: name, ConfigMap: name}) }
	l.ask(fileOf("", ""), fileOf(server.URL, "main"), fileOf(server.URL, "feature"), branchesOf(server.URL),
		versionOf(charts.URL, "^1"), plugin("quick"), plugin("unregistered"))
	l.reaches(`1 | a | absent | [main] | 1.0.0 | [{"a": 1.10}] | error: ...`)
	l.ask(l.evaluation, plugin("slow"))
	l.stop()

	control.Commit(files{"file": "2"})
	other.Commit(files{"file": "b"})
	other.Git("branch", "feature")
	charts.Publish("web", "1.1.0", "")
	quick.rows.Store("[]")
	config := l.config
	config.CacheDir = t.TempDir()
	follower, err := NewLive(config)
	must(t, err)

	server.Down.Store(true)
	round, err := follower.Replay(t.Context(), l.pins)
	must(t, err)
	requireMatch(t, l.evaluation(t.Context(), round), "1 | error: pinned content cannot be fetched...503... | absent | [main] | 1.0.0 | ...")
	if !errors.Is(round.Unavailable(), errUnavailable) {
		t.Error("the round does not say that it lacks a commit")
	}

	server.Down.Store(false)
	round, err = follower.Replay(t.Context(), l.pins)
	must(t, err)
	requireMatch(t, l.evaluation(t.Context(), round), l.result)
	must(t, round.Unavailable())
	if pins, err := round.Pins(); !bytes.Equal(pins, l.pins) {
		t.Errorf("the pins were\n%s\nand are\n%s, %v", l.pins, pins, err)
	}
	requireMatch(t, plugin("never-asked")(t.Context(), round), "error: ...not asked...")
}

func TestPinsThatCannotBeHonouredAreRefused(t *testing.T) {
	t.Parallel()
	l := lead(t, LiveConfig{RepoURL: committed(t, "1").Dir})
	gone := strings.Repeat("a", 40)
	for pins, want := range map[string]string{
		`{"version": 1, "commit": "` + gone + `"}`: "error: ..." + gone + "...",
		`{"version": 1, "commit": "main"}`:         "error: ...not a commit",
		`{"version": 2}`:                           "error: ...version 2...",
		`{"version"`:                               "error: reading...",
	} {
		_, err := l.Replay(t.Context(), []byte(pins))
		requireMatch(t, describe("", err), want)
	}
}
