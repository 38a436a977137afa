package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/internal/testkit/wait"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func TestRestoringAnOldBackupTakesNoClusterBack(t *testing.T) {
	t.Parallel()
	f := gatedFleet(t, setup{})
	const kinds = "secrets,configmaps,clusters.hubward.io,appsetstates"
	f.kubeconfig()
	var backup unstructured.UnstructuredList
	must(t, backup.UnmarshalJSON([]byte(f.onHub("get", kinds, "-o", "json").ok())))
	for i := range backup.Items {
		backup.Items[i].SetResourceVersion("")
		backup.Items[i].SetUID("")
	}
	content, err := backup.MarshalJSON()
	must(t, err)
	path := filepath.Join(f.Dir, "backup.json")
	must(t, os.WriteFile(path, content, 0o600))

	f.commit(gatedApp("2"))
	f.waitRollout(v1alpha1.RolloutAwaitingApproval, "prod")
	f.hubward("rollout", "promote", "web").ok()
	east, west := f.waitValue("east", "web", "2"), f.waitValue("west", "web", "2")

	f.principal().Kill()
	f.onHub("delete", kinds+",leases", "--all").ok()
	f.removeCache()
	f.onHub("create", "-f", path).ok()
	f.startPrincipals()

	// The agents and the operator get in with the credentials that they had.
	f.waitRollout(v1alpha1.RolloutAwaitingApproval, "prod")
	f.hubward("rollout", "promote", "web").ok()
	f.hubward("wait", f.commit(files{"README.md": "after the restore"})).ok()
	f.requireUntouched("east", east)
	f.requireUntouched("west", west)
}

// snapshotRelease returns what stops the principal and puts the release back as a snapshot of etcd would: under its
// own UID, so that only the agents can tell that it is old.
func (f *fleet) snapshotRelease() (restore func()) {
	t, secrets := f.t, f.HubClient.Kube.CoreV1().Secrets(f.HubClient.Namespace)
	t.Helper()
	old, err := secrets.Get(t.Context(), "hubward-principal-release", metav1.GetOptions{})
	must(t, err)
	return func() {
		t.Helper()
		must(t, f.principal().Stop())
		old.ResourceVersion = ""
		_, err := secrets.Update(t.Context(), old, metav1.UpdateOptions{})
		must(t, err)
		f.onHub("delete", "appsetstates", "--all").ok()
	}
}

func TestRestoringASnapshotOfEtcdTakesNoClusterBack(t *testing.T) {
	t.Parallel()
	f := gatedFleet(t, setup{})
	putBack := f.snapshotRelease()

	f.commit(gatedApp("2"))
	f.waitRollout(v1alpha1.RolloutAwaitingApproval, "prod")
	f.hubward("rollout", "promote", "web").ok()
	east, west := f.waitValue("east", "web", "2"), f.waitValue("west", "web", "2")
	f.waitRollout(v1alpha1.RolloutComplete, "")

	putBack()
	must(t, f.agent("west").Stop())

	// With the repo away, the old release is all that the principal has.
	restore := f.hideRepo()
	f.startPrincipals()
	f.startAgent("west")
	f.waitLog(f.principal().Server, "restored from a backup")
	restore()
	f.waitRollout(v1alpha1.RolloutAwaitingApproval, "prod")
	f.waitOutput([]string{"status", "--cluster", "west"}, "has not reached this cluster")
	f.hubward("rollout", "promote", "web").ok()
	f.hubward("wait", f.commit(files{"README.md": "after the restore"})).ok()
	f.requireUntouched("east", east)
	f.requireUntouched("west", west)
}

func TestARestoreDoesNotUndoAnAbort(t *testing.T) {
	t.Parallel()
	waves := func(value string) files { return wavedApp(value, wave("canary", "soak: 1h"), wave("prod", "")) }
	f := newFleet(t, setup{Clusters: []string{"east", "west"}, Files: waves("good").with(files{"clusters.yaml": "east: {wave: canary}\nwest: {wave: prod}\n"})})
	f.waitRollout(v1alpha1.RolloutSoaking, "canary")
	f.hubward("rollout", "promote", "web").ok()
	f.waitRollout(v1alpha1.RolloutComplete, "")
	restore := f.snapshotRelease()

	f.commit(waves("bad"))
	f.waitRollout(v1alpha1.RolloutSoaking, "canary")
	f.hubward("rollout", "abort", "web").ok()
	east, west := f.waitValue("east", "web", "good"), f.configMap("west", "web")

	restore()
	f.startPrincipals()
	f.waitRollout(v1alpha1.RolloutHalted, "canary")
	f.hubward("rollout", "status").exits(0, "the hub was restored")
	f.waitOutput([]string{"status", "--cluster", "east"}, "has not reached this cluster")
	f.requireUntouched("east", east)
	f.requireUntouched("west", west)
	f.hubward("rollout", "resume", "web").ok()
	f.waitValue("east", "web", "bad")
}

func TestAfterTheHubIsLostRemovalsWaitUntilEveryClusterHasReported(t *testing.T) {
	t.Parallel()
	for name, removed := range map[string][]string{"one app": {"apps/a"}, "too many": {"apps/a", "apps/b", "apps/c"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFleet(t, setup{Clusters: []string{"east", "west"}, Files: configMapApps("one", "a", "b", "c", "stays")})
			f.waitApplied()
			a := f.configMap("east", "a")

			f.principal().Kill()
			f.agent("east").Kill()
			f.agent("west").Kill()
			f.onHub("delete", "secrets,leases,clusters,appsetstates", "--all").ok()
			f.repo.Remove(removed...)
			f.startPrincipals()
			f.join("east")
			f.waitPlans("east", 1)
			f.waitOutput([]string{"status"}, "lost its count", "1 to go, such as west")
			f.requireUntouched("east", a)

			if f.join("west"); len(removed) == 1 {
				f.waitGone("east", "a")
				f.waitGone("west", "a")
				return
			}
			f.waitOutput([]string{"approve", "east", "--dry-run"}, "across the fleet")
			f.waitOutput([]string{"approve", "west", "--dry-run"}, "across the fleet")
			f.requireUntouched("east", a)
		})
	}
}

func TestAFileThatBecameBlankWhileTheHubWasLostDeletesNothingUnasked(t *testing.T) {
	t.Parallel()
	f := newFleet(t, setup{Files: configMapApps("one", "a").with(files{"apps/a/extra.yaml": configMapManifest("extra", "one")})})
	extra := f.waitValue("east", "extra", "one")
	f.waitApplied()

	must(t, f.principal().Stop())
	f.onHub("delete", "secrets", "hubward-principal-release", "hubward-principal-applied").ok()
	f.commit(files{"apps/a/extra.yaml": ""})
	f.startPrincipals()
	f.waitOutput([]string{"approve", "--dry-run"}, "apps/a/extra.yaml is now blank")
	f.requireUntouched("east", extra)
}

func TestTheFleetWideGuardOutlastsRestartsAndHolds(t *testing.T) {
	t.Parallel()
	// Each cluster loses three apps of four, too few to trip its own guard, or the fleet's if it is counted alone.
	f := newFleet(t, setup{Clusters: []string{"east", "west"}, Files: configMapApps("one", "a", "b", "c", "stays")})
	f.waitApplied()
	f.hubward("wait").ok()
	west := f.configMap("west", "a")

	must(t, f.principal().Stop())
	f.agent("west").Kill()
	f.repo.Remove("apps/a", "apps/b", "apps/c")
	f.startPrincipals()
	f.waitPlans("east", 1)
	f.waitOutput([]string{"approve", "east", "--dry-run"}, "across the fleet", f.ns+"/c")
	f.hubward("approve", "east", "--yes").ok()
	f.waitGone("east", "a")

	f.commit(files{"appsets/everything.yaml": "{"})
	f.waitTrouble("east", "appsets/everything.yaml")
	f.commit(configMapApps("two", "stays"))
	f.waitValue("east", "stays", "two")
	f.startAgent("west")
	f.waitValue("west", "stays", "two")
	f.waitOutput([]string{"approve", "west", "--dry-run"}, "across the fleet")
	f.requireUntouched("west", west)
}

var hubWrite = regexp.MustCompile(`(?m)^apiserver_request_total\{.*resource="(clusters|appsetstates|secrets|events)".*verb="(POST|PUT|PATCH|APPLY|DELETE)".*$`)

func TestAnIdleFleetWritesNothingAndAConnectEvaluatesNothing(t *testing.T) {
	t.Parallel()
	f := gatedFleet(t, setup{OwnHub: true})
	f.commit(gatedApp("2"))
	f.waitRollout(v1alpha1.RolloutAwaitingApproval, "prod")
	f.waitApplied()

	// The API server's own counters also have the writes that change nothing.
	writes := func() string {
		return strings.Join(hubWrite.FindAllString(f.onHub("get", "--raw", "/metrics").ok(), -1), "\n")
	}
	// The quiet spans several polls of the repo, and the longest timer that the writer of hub status has.
	const quiet = 6 * time.Second
	last, since := writes(), time.Now()
	must(t, contains(last, `resource="clusters"`, `resource="secrets"`))
	wait.For(t, "the principal to stop writing", func() error {
		time.Sleep(time.Second)
		if now := writes(); now != last {
			last, since = now, time.Now()
		}
		if time.Since(since) < quiet {
			return fmt.Errorf("the hub has counted\n%s", last)
		}
		return nil
	})

	const evaluations = "hubward_evaluation_seconds_count"
	before, err := f.metric(f.principal().Server, evaluations)
	must(t, err)
	f.agent("east").Link.Cut()
	f.waitConnection("east", v1alpha1.ConnectionDisconnected)
	f.agent("east").Link.Restore()
	f.waitConnected("east")
	f.waitApplied()
	if after, err := f.metric(f.principal().Server, evaluations); err != nil || after != before {
		t.Errorf("there were %v evaluations before the agent connected, and %v after (%v)", before, after, err)
	}
}
