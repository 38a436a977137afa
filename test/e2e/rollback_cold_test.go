package e2e

import (
	"os"
	"testing"

	"github.com/hubward/hubward/internal/testkit/wait"
)

func TestAHubThatHasEvaluatedNothingPinsOfflineClustersAndLaterWaves(t *testing.T) {
	t.Parallel()
	waved := func(value string) files { return files{"waved/configmap.yaml": configMapManifest("waved", value)} }
	f := newFleet(t, setup{Clusters: []string{"east", "west"}, Files: configMapApps("old", "db").with(waved("old")).with(files{"appsets/waved.yaml": inWaves})})
	says := func(args []string, phrases ...string) {
		t.Helper()
		wait.For(t, "hubward "+args[0], func() error { return contains(f.hubward(args...).Stdout, phrases...) })
	}
	promote := []string{"rollout", "promote", "waved", "--yes"}
	f.waitValue("east", "waved", "old")
	says(promote, "prod")
	f.hubward("wait").ok()
	good := f.commit(configMapApp("db", "good").with(waved("good")))
	f.waitValue("east", "waved", "good")
	says(promote, "prod")
	f.hubward("wait", good).ok()
	f.hubward("wait", f.commit(configMapApp("db", "bad"))).ok()
	f.commit(waved("bad"))
	f.waitValue("east", "waved", "bad")
	says([]string{"rollback", "waved", "--all", "--dry-run"}, "has not reached")
	f.hubward("rollout", "abort", "waved").ok()
	f.waitValue("east", "waved", "good")
	says([]string{"rollback", "waved", "--all", "--dry-run"}, "was taken back", "has not reached")

	restore := f.hideRepo()
	must(t, os.Mkdir(f.repo.Dir, 0o700)) // Commands run there.
	must(t, f.principal().Stop())
	must(t, f.agent("west").Stop())
	f.removeCache()
	must(t, f.principal().Start())
	says([]string{"rollback", "waved", "--all", "--dry-run"}, "was taken back")
	f.hubward("rollback", "waved", "--all", "--yes").exits(0, "Back and healthy on east", "Waiting for the agent of west")
	f.hubward("rollback", "db", "--all", "--yes").exits(0, "Back and healthy on east", "Waiting for the agent of west")
	f.startAgent("west")
	f.waitValue("west", "db", "good")

	// Git's return ends neither pin, and the commit that mends an app ends its own.
	must(t, os.Remove(f.repo.Dir))
	restore()
	says([]string{"status"}, "Pinned: db on east, west", "Pinned: waved on east, west")
	f.commit(configMapApp("db", "mended"))
	for _, cluster := range []string{"east", "west"} {
		f.waitValue(cluster, "db", "mended")
		f.waitValue(cluster, "waved", "good")
	}
	says([]string{"status"}, "Pinned: waved on east, west")
}
