package inputs

import (
	"encoding/json"
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/testkit/charttest"
)

func TestAnOverwrittenChartIsRefusedUntilACommitAcceptsIt(t *testing.T) {
	t.Parallel()
	for name, serve := range map[string]func(testing.TB) *charttest.Server{"repository": charttest.NewRepository, "registry": charttest.NewRegistry} {
		t.Run(name, func(t *testing.T) {
			control, server := committed(t, "1"), serve(t)
			server.Publish("web", "1.0.0", "reviewed")
			const refused = "error: chart web 1.0.0 was overwritten in ..."
			first := lead(t, LiveConfig{RepoURL: control.Dir})
			first.register("charts", server.Secret)
			first.ask(versionOf(server.URL, "1.x"))
			first.reaches("1.0.0")
			firstPins := map[digest.Digest]json.RawMessage{digest.Of(first.pins): first.pins}

			overwritten := server.Publish("web", "1.0.0", "swapped")
			first.Refresh()
			first.reaches(refused + overwritten + "...")

			// Each of these has a cache of its own. One has only pins to go by, as after release 1.
			upgraded := lead(t, LiveConfig{RepoURL: control.Dir})
			upgraded.RememberCharts(nil, firstPins, digest.Of(nil))
			upgraded.register("charts", server.Secret)
			upgraded.ask(versionOf(server.URL, "1.x"))
			upgraded.reaches(refused)

			next := lead(t, LiveConfig{RepoURL: control.Dir})
			next.RememberCharts(upgraded.ChartSums(), nil, digest.Digest{})
			next.register("charts", server.Secret)
			next.ask(versionOf(server.URL+"/", "1.0.0"))
			next.reaches(refused)

			control.Commit(files{acceptedCharts: "web 1.0.0  sha256:" + overwritten + " # rebuilt\n"})
			next.reaches("1.0.0")
			server.Publish("web", "1.1.0", "new")
			first.Refresh()
			first.reaches("1.1.0")
		})
	}
}

func TestChartSumsAreBoundedAndKeepWhatIsInUse(t *testing.T) {
	t.Parallel()
	var memory chartMemory
	day := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	use := func(asked, version, content string) error {
		q := key{kind: kindChart, url: "https://charts.example.test", name: "web", revision: asked}
		return memory.check(q, answer{chart: &source.Chart{Version: version, Digest: content}}, filetree.Files(nil), day).err
	}
	for i := range 2 * limit.RememberedCharts {
		day = day.Add(time.Hour)
		must(t, use("0.1.0", "0.1.0", "a"))
		must(t, use("1.x", "1.0."+strconv.Itoa(i), "b"))
	}
	if kept := len(memory.trimmed()); kept != limit.RememberedCharts {
		t.Errorf("%d sums are kept", kept)
	}
	for _, served := range []string{"0.1.0", "v0.1.0", "0.1.0+2"} {
		requireMatch(t, fmt.Sprint(use("0.1.0", served, "other")), "chart web 0.1.0 was overwritten...")
	}
	must(t, use("0.1.0", "0.1.0", "a"))
}
