package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func appOnEast(name, path, syncPolicy string) files {
	return files{"appsets/" + name + ".yaml": fmt.Sprintf(`{apiVersion: hubward.io/v1alpha1, kind: App, metadata: {name: %s},
  spec: {destination: {name: east, namespace: $NS}, source: {path: %s}, syncPolicy: {%s}}}`, name, path, syncPolicy)}
}

// cutOff takes a cluster offline, until the function that it returns is called.
func (f *fleet) cutOff(cluster string) (restore func()) {
	f.t.Helper()
	f.agent(cluster).Link.Cut()
	f.waitConnection(cluster, v1alpha1.ConnectionDisconnected)
	return func() {
		f.t.Helper()
		f.agent(cluster).Link.Restore()
		f.waitConnected(cluster)
	}
}

func TestWhatIsAskedOfAnOfflineClusterCoversOnlyWhatWasSeen(t *testing.T) {
	t.Parallel()
	f := newFleet(t, setup{Files: configMapApp("ledger", "1").with(appOnEast("ledger", "apps/ledger", "manual: true"))})
	f.waitPlans("east", 1)
	restore := f.cutOff("east")
	f.hubward("approve", "east", "--yes").exits(0, "Approved 1 plan", "not connected")
	f.hubward("status").exits(0, "Approved, and waiting for the agent")
	f.waitStatus("east", "an approved plan", func(status v1alpha1.ClusterStatus) bool { return status.Plans == 0 && status.ApprovedPlans == 1 })
	f.hubward("approve", "east", "--withdraw").exits(0, "Withdrew 1 approval")
	f.hubward("approve", "east", "--withdraw").exits(1, "nothing was withdrawn")
	f.waitPlans("east", 1)
	f.waitLog(f.principal().Server, "withdraw")
	f.hubward("approve", "east", "--yes").ok()
	restore()
	first := f.waitValue("east", "ledger", "1")

	f.commit(configMapApp("ledger", "2"))
	f.waitPlans("east", 1)
	restore = f.cutOff("east")
	f.hubward("sync", "ledger").exits(0, "once its agent is back")
	commit := f.commit(configMapApp("ledger", "3"))
	f.waitOutput([]string{"status", "-o", "json"}, commit)
	restore()
	f.waitLog(f.principal().Server, "Dropping a sync request")
	f.waitStatus("east", "a plan for the last commit", func(status v1alpha1.ClusterStatus) bool { return status.Commit == commit && status.Plans == 1 })
	f.requireUntouched("east", first)
	f.hubward("sync", "ledger").ok()
	f.waitValue("east", "ledger", "3")
}

func TestTheViewOfASecretNamesTheKeyThatWasChangedByHand(t *testing.T) {
	t.Parallel()
	f := newFleet(t, setup{Files: appOnEast("db", "db", "selfHeal: false").with(files{
		"db/secret.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {user: MARKER-1, word: MARKER-2}}",
	})})
	f.waitApplied()
	v := f.visitor()
	v.signedIn(f.kubeconfig())
	object := "/clusters/east/object?" + url.Values{"app": {"db"}, "version": {"v1"}, "resource": {"secrets"}, "namespace": {f.ns}, "name": {"db"}}.Encode()
	if same := v.get(object); strings.Contains(same.body, `"diff"`) || strings.Contains(same.body, "uncompared") {
		t.Errorf("an untouched Secret gave %s", same.body)
	}
	f.direct("east", "patch", "secret", "db", "-p", `{"stringData": {"word": "MARKER-3"}}`).ok()
	changed := v.get(object)
	changed.is(http.StatusOK, `   user: '***'\n-  word: '*** (before)'\n+  word: '*** (after)'`)
	if strings.Contains(changed.body, "MARKER") || strings.Contains(changed.body, "TUFSS0VS") {
		t.Errorf("a value shows: %s", changed.body)
	}
}

func TestOfflineCommandsShowAnAppsOwnErrorAmongManyOnItsLine(t *testing.T) {
	t.Parallel()
	var rows []string
	for i := range 30 {
		rows = append(rows, fmt.Sprintf("{app: app-%d}", i))
	}
	f := newFleet(t, setup{Files: files{"appsets/many.yaml": `{apiVersion: hubward.io/v1alpha1, kind: AppSet, metadata: {name: many}, spec: {
  generators: [{list: {elements: [` + strings.Join(rows, ", ") + `]}}],
  template: {metadata: {name: "{{app}}"}, spec: {destination: {name: east}, source: {path: "no-{{app}}"}}}}}`}})
	for _, call := range []string{
		"apps --app app-29", "apps --cluster east", "validate --app app-29", "render --cluster east --app app-29", "explain --cluster east --app app-29",
	} {
		f.hubward(strings.Fields(call)...).exits(1, "no-app-29")
	}
	f.waitOutput([]string{"status", "--app", "app-29"}, "error: appsets/many.yaml", "no-app-29")
}
