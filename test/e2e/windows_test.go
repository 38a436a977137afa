package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/hubward/hubward/internal/testkit/wait"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// freezeUntil denies changes from an hour ago, on a clock that is not UTC's.
func freezeUntil(t *testing.T, end time.Time) files {
	zone, err := time.LoadLocation("Asia/Kathmandu")
	must(t, err)
	start := time.Now().Add(-time.Hour).Truncate(time.Minute).In(zone)
	return files{"hubward.yaml": fmt.Sprintf(`apiVersion: hubward.io/v1alpha1
kind: ControlRepo
spec:
  windows:
    - {name: freeze, kind: deny, schedule: %q, duration: %s, timeZone: %s, clusters: {matchLabels: {env: prod}}}
`, start.Format("4 15 2 1 *"), end.Sub(start), zone)}
}

// windowedApps has web go through two waves, db go everywhere at once, and cards read a value on the cluster.
func windowedApps(value string) files {
	const app = "---\n{apiVersion: hubward.io/v1alpha1, kind: App, metadata: {name: %[1]s}, spec: {destination: {name: east, namespace: $NS}, source: {path: apps/%[1]s, %s}}}\n"
	return wavedApp(value, wave("canary", "approval: manual")).with(configMapApp("db", value)).with(configMapApp("old", "1")).with(files{
		"appsets/apps.yaml":           fmt.Sprintf(app, "db", "") + fmt.Sprintf(app, "cards", "helm: {valuesFrom: [{kind: ConfigMap, name: facts, valuesKey: value, targetPath: value, optional: true}]}"),
		"appsets/old.yaml":            fmt.Sprintf(app, "old", ""),
		"apps/cards/Chart.yaml":       "{apiVersion: v2, name: cards, version: 1.0.0}",
		"apps/cards/templates/a.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: cards}, data: {value: '{{ .Values.value | default `none` }}'}}",
	})
}

// waitGate waits until an app of east is in a state, behind a gate.
func (f *fleet) waitGate(app string, state v1alpha1.AppState, gate string) (found v1alpha1.AppSummary) {
	f.t.Helper()
	wait.For(f.t, fmt.Sprintf("%s to be %s behind %q", app, state, gate), func() error {
		var status v1alpha1.FleetStatus
		said := f.hubward("status", "--cluster", "east", "--app", app, "-o", "json")
		if json.Unmarshal([]byte(said.Stdout), &status) == nil && len(status.Clusters) == 1 && len(status.Clusters[0].Apps) == 1 {
			if found = status.Clusters[0].Apps[0]; found.State == state && found.Gate == gate {
				return nil
			}
		}
		return fmt.Errorf("it is %+v %s", found, said.Stderr)
	})
	return found
}

func TestChangesWaitForAWindowUnlessTheyAreForced(t *testing.T) {
	t.Parallel()
	f := newFleet(t, setup{Files: windowedApps("1").with(files{"clusters.yaml": "east: {env: prod, wave: canary}\n"})})
	f.waitRollout(v1alpha1.RolloutAwaitingApproval, "canary")
	f.hubward("rollout", "promote", "web").ok()
	f.hubward("wait").ok()

	opens := time.Now().Add(time.Hour).Truncate(time.Second)
	f.hubward("wait", f.commit(freezeUntil(t, opens))).exits(0, "is healthy")
	f.commit(windowedApps("2").with(files{"clusters.yaml": "east: {env: prd, wave: canary}\n"}))
	f.repo.Remove("appsets/old.yaml")
	if db := f.waitGate("db", v1alpha1.AppWaiting, "window"); db.Opens == nil || !db.Opens.Time.Equal(opens) || contains(db.Message, "freeze", "until") != nil {
		t.Fatalf("db is %+v, and should wait until %s", db, opens)
	}
	f.waitGate("old", v1alpha1.AppWaiting, "window")
	f.hubward("wait", "--app", "cards").ok()
	f.direct("east", "create", "configmap", "facts", "--namespace", f.ns, "--from-literal=value=new").ok()
	f.waitGate("cards", v1alpha1.AppWaiting, "window")
	f.waitMetric(f.principal().Server, "hubward_apps_awaiting_window", 3)
	f.hubward("status").exits(0, "has left window freeze")

	f.direct("east", "delete", "configmap", "db", "--namespace", f.ns).ok()
	f.hubward("sync", "db", "--cluster", "east").exits(0, "freeze", "--force")
	f.waitValue("east", "db", "1")
	f.hubward("sync", "db", "--force", "--yes").exits(2, "name the clusters")
	f.hubward("sync", "db", "--cluster", "east", "--force").exits(1, "the change of db on east", "nothing was synced")
	f.hubward("sync", "db", "web", "old", "--cluster", "east", "--force", "--yes", "--reason", "cannot wait").ok()
	f.waitValue("east", "db", "2")
	forced := f.waitValue("east", "web", "2")
	f.waitGone("east", "old")

	t.Log("a fix by hand outlasts the resume, once its commit has been forced")
	f.hubward("suspend", "db", "--cluster", "east", "--yes").ok()
	f.editByHand("east", "db", "fixed")
	f.commit(configMapApp("db", "fixed"))
	f.waitGate("db", v1alpha1.AppSuspended, "window")
	f.hubward("resume", "db", "--cluster", "east", "--dry-run").exits(0, "waits for a window", "hubward sync db --force")
	f.hubward("sync", "db", "--cluster", "east").exits(1, "add --force")
	f.hubward("sync", "db", "--cluster", "east", "--force", "--yes").exits(0, "it stays suspended")
	f.waitGate("db", v1alpha1.AppSuspended, "")
	f.hubward("resume", "db", "--cluster", "east", "--yes").ok()
	f.waitGate("db", v1alpha1.AppHealthy, "")
	f.waitValue("east", "db", "fixed")
	if past := f.hubward("history", "db", "--cluster", "east").ok(); strings.Contains(past, "data.value") {
		t.Errorf("the fix was undone on the way: %s", past)
	}

	t.Log("a forced commit that mends a pin ends it")
	f.hubward("rollback", "db", "--cluster", "east", "--yes").ok()
	f.waitValue("east", "db", "2")
	pinned := f.waitGate("db", v1alpha1.AppPinned, "window")
	f.commit(configMapApp("db", "mended"))
	wait.For(t, "the commit to wait", func() error {
		if f.waitGate("db", v1alpha1.AppPinned, "window").Awaits == pinned.Awaits {
			return errors.New("the earlier one does")
		}
		return nil
	})
	f.hubward("sync", "db", "--cluster", "east", "--force", "--yes").exits(0, "will be sent the change of db")
	f.waitValue("east", "db", "mended")
	f.waitGate("db", v1alpha1.AppHealthy, "")

	f.principal().Kill()
	f.commit(configMapApp("web", "3").with(configMapApp("db", "3")))
	f.startPrincipals()
	f.waitGate("db", v1alpha1.AppWaiting, "window")
	f.waitGate("web", v1alpha1.AppWaiting, "rollout")
	f.requireUntouched("east", forced)
	f.hubward("rollout", "abort", "web").ok()
	f.waitValue("east", "web", "1")
	f.waitValue("east", "db", "mended")
	f.waitValue("east", "cards", "none")

	opens = time.Now().Add(3 * time.Second).Truncate(time.Second)
	commit := f.commit(freezeUntil(t, opens).with(files{"clusters.yaml": "east: {env: prod, wave: canary}\n"}))
	f.waitStatus("east", "the commit", func(status v1alpha1.ClusterStatus) bool { return status.Commit == commit })
	defer f.hideRepo()()
	f.waitValue("east", "db", "3")
	if time.Now().Before(opens) {
		t.Errorf("the change came before %s", opens)
	}
	f.waitValue("east", "cards", "new")
}
