package reconcile

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func TestOnlyChangedObjectsCostARequest(t *testing.T) {
	w := newWorld(t)
	steady := configMap("steady", "1") + deployment("web", "2", "web:1")
	w.set("shop", steady+configMap("moving", "1"))
	w.converge()

	for i, restart := range []func(){func() {}, w.restart} {
		restart()
		w.converge()
		w.waitApp("shop", v1alpha1.SyncApplied, "Progressing")
		if writes := w.wire.takeWrites(); i > 0 && len(writes) > 0 {
			t.Errorf("a restart wrote %q", writes)
		}
		w.set("shop", steady+configMap("moving", fmt.Sprint("change ", i)))
		w.converge()
		requests := w.wire.take()
		if got, want := matching(requests, "/namespaces/"+w.ns+"/"), w.expand("PATCH /api/v1/namespaces/$ns/configmaps/moving"); !slices.Equal(got, []string{want}) {
			t.Errorf("requests for the app's objects: %q, want only %q", got, want)
		}
		// A restarted agent lists its keys in its own time.
		if stored := matching(requests, "/secrets/"); len(stored) != 1 {
			t.Errorf("requests for the state: %q, want one write", stored)
		}
	}
}

func TestNamespacesAreDefaultedByRealScope(t *testing.T) {
	w := newWorld(t)
	w.create("ns/", "admin", object("v1", "Namespace", "$ns-other", "", ""))
	manifests := configMap("plain", "1") + object("v1", "ConfigMap", "placed", "namespace: $ns-other", "") +
		object("rbac.authorization.k8s.io/v1", "ClusterRole", "$ns", "namespace: stray", "") + toyDefinition("Namespaced", "color")
	name := strings.Repeat("n", 60)
	w.set(name, manifests+toy("v1beta1", "color: red"), into(w.ns+"-new"))
	w.converge()
	requireSame := w.pin("cm/$ns-new/plain", "cm/$ns-other/placed", "crole/$ns", "toy/$ns-new/toy")

	w.set(name, manifests+toy("v1", "color: blue"), into(w.ns+"-new"))
	w.converge()
	requireSame()
	w.requireField("toy/$ns-new/toy", "spec.color", "blue")
}

func TestOldSequencesAreIgnoredUntilTheHubChanges(t *testing.T) {
	w := newWorld(t)
	generation := func(sequence uint64) *event.Snapshot {
		w.set("a", configMap("a", fmt.Sprint(sequence)))
		w.next.Sequence = sequence - 1
		return w.snapshot()
	}
	five, six, seven := generation(5), generation(6), generation(7)
	for _, snapshot := range []*event.Snapshot{five, seven, six, seven, six} {
		w.Deliver(snapshot)
	}
	w.waitStatus("generation 7", w.isConverged)

	w.restart()
	w.Deliver(six)
	w.edit("cm/a", "data: {value: drifted}")
	w.waitField("cm/a", "data.value", "7")
	if sequence := w.Status().Sequence; sequence != 0 {
		t.Errorf("a restarted agent took sequence %d, which is below the stored one", sequence)
	}

	requireSame := w.pin("cm/a")
	w.next.Hub = "restored"
	w.Deliver(generation(1))
	w.waitField("cm/a", "data.value", "1")
	requireSame()
}

func TestAnAcknowledgedSnapshotHasEveryAppReceived(t *testing.T) {
	w := newWorld(t)
	w.setMany("a", "b", "c")
	w.commit()
	for _, app := range w.waitStatus("the acknowledgement", func(*event.Status) bool { return true }).Apps {
		if !w.apps[app.Name].Is(app.Received) {
			t.Errorf("app %s has received %q", app.Name, app.Received)
		}
	}
}

func TestAnInvalidObjectFailsItsAppAloneAndPrunesNothing(t *testing.T) {
	w := newWorld(t)
	w.set("a", configMap("old", "1"))
	w.converge()
	good := w.apps["a"]

	w.set("a", configMap("valid", "1")+object("v1", "Service", "invalid", "", "spec: {ports: [{port: 99999}]}"))
	w.setMany("b")
	w.commit()
	if app := w.waitApp("a", v1alpha1.SyncFailed, "Service "+w.ns+"/invalid", "between 1 and 65535"); !good.Is(app.Applied) {
		t.Errorf("the applied content is %s, want the last good one", app.Applied)
	}
	w.waitApp("b", v1alpha1.SyncApplied)
	requireSame := w.pin("cm/old")
	w.get("cm/valid")

	w.restart()
	w.apps["a"] = good
	w.converge()
	w.requireAbsent("cm/valid")
	requireSame()
}

func TestAnUnknownFieldFailsItsApp(t *testing.T) {
	w := newWorld(t)
	w.set("built-in", object("v1", "ConfigMap", "a", "", "dada: {}"))
	w.set("custom", toyDefinition("Namespaced", "color")+toy("v1", "colour: red"))
	w.commit()
	w.waitApp("built-in", v1alpha1.SyncFailed, ".dada", "not declared")
	w.waitApp("custom", v1alpha1.SyncFailed, ".spec.colour", "not declared")
}

func TestBlankLabelsAndAnnotationsHideNothing(t *testing.T) {
	w := newWorld(t)
	w.set("a", object("v1", "ConfigMap", "a", "labels: null, annotations: {blank: null}", ""))
	w.set("typo", configMap("typo", "1", "blank: null", "hubward.io/prune: never"))
	w.commit()
	w.waitApp("typo", v1alpha1.SyncFailed, `must be "true" or "false"`)
	w.waitField("cm/a", "metadata.annotations", "map[blank:]")
}

func TestSecretsAreMaskedEverywhere(t *testing.T) {
	w := newWorld(t)
	const marker = "made-up-marker"
	secret := func(name, body string) string { return object("v1", "Secret", name, "", body) }
	w.set("typed", secret("typed", "stringData: {password: ["+marker+"]}"))
	w.set("encoded", secret("encoded", "data: {password: '"+marker+"!'}"))
	w.set("copied", secret("copied", "stringData: {password: '"+marker+" x'}")+object("v1", "ConfigMap", "c", "labels: {copy: '"+marker+" x'}", ""))
	w.chart("printed", `{{ (lookup "v1" "Secret" "$ns" "foreign").data.password | b64dec | fail }}`)
	w.create("secret/", "admin", secret("foreign", "stringData: {password: "+marker+"}"))
	w.commit()

	var shown strings.Builder
	for name := range w.apps {
		fmt.Fprint(&shown, w.waitApp(name, v1alpha1.SyncFailed))
	}
	for _, name := range []string{"typed", "encoded"} {
		objects, _ := w.objectsOf(name)
		fmt.Fprint(&shown, objects)
	}
	text := shown.String() + w.logText()
	if strings.Contains(text, marker) || strings.Contains(text, base64.RawStdEncoding.EncodeToString([]byte(marker))[:16]) {
		t.Errorf("the marker shows in:\n%s", text)
	}
}

func TestDefinitionsAreAppliedAndUpgradedBeforeTheirObjects(t *testing.T) {
	w := newWorld(t)
	for _, version := range []struct{ fields, spec string }{{"color", "color: red"}, {"color size", "color: red, size: big"}} {
		w.setFiles("toys", map[string]string{
			"Chart.yaml": chartFile, "crds/toy.yaml": toyDefinition("Namespaced", strings.Fields(version.fields)...), "templates/toy.yaml": toy("v1", version.spec),
		})
		w.converge()
	}
	w.requireField("toy/toy", "spec.size", "big")
}

func TestAKindThatArrivesLaterIsAppliedWithItsRealScope(t *testing.T) {
	w := newWorld(t)
	w.set("user", toy("v1", "color: red"))
	w.commit()
	w.waitApp("user", v1alpha1.SyncWaiting, "does not serve Toy")
	w.set("definer", toyDefinition("Cluster", "color"))
	w.converge()
	w.requireField("toy//toy", "spec.color", "red")
}

func TestLaterOrdersAndDependentAppsWaitForHealth(t *testing.T) {
	w := newWorld(t)
	w.set("base", deployment("database", "1", "db:1", `hubward.io/order: "-1"`)+deployment("api", "1", "api:1")+configMap("last", "1", `argocd.argoproj.io/sync-wave: "2"`))
	w.set("top", configMap("top", "1"), after("base"))
	w.commit()
	w.waitApp("base", v1alpha1.SyncWaiting, "database")
	w.requireAbsent("deploy/api")
	w.makeAvailable("database")
	w.waitApp("base", v1alpha1.SyncWaiting, "/api")
	w.waitApp("top", v1alpha1.SyncWaiting, "app base")
	w.requireAbsent("cm/last", "cm/top")
	w.makeAvailable("api")
	w.waitStatus("both apps", w.isConverged)
	w.get("cm/top")
}

func TestHealthIsAboutTheAppliedContent(t *testing.T) {
	w := newWorld(t)
	w.set("web", deployment("web", "1", "web:1"))
	w.converge()
	w.makeAvailable("web")
	w.waitApp("web", v1alpha1.SyncApplied, "Healthy")

	w.set("web", deployment("web", "1", "web:2"))
	w.commit()
	// Every status is looked at, since a wrong one would last only a moment.
	app := appOf(w.Status(), "web")
	for !w.apps["web"].Is(app.Applied) {
		<-w.Changed()
		app = appOf(w.Status(), "web")
	}
	if app.Health != v1alpha1.HealthProgressing {
		t.Fatalf("the new content is %s before its controller has seen it", app.Health)
	}
	w.edit("deploy/web", `status: {observedGeneration: 2, conditions: [{type: Progressing, status: "False", reason: ProgressDeadlineExceeded}]}`, "status")
	w.waitApp("web", v1alpha1.SyncApplied, "Degraded", "Deployment "+w.ns+"/web", "deadline")
}

func TestAdoptionKeepsTheUIDAndTakesTheFieldsOver(t *testing.T) {
	w := newWorld(t)
	manifest := func(name, metadata, data string) string {
		return object("v1", "ConfigMap", name, metadata, "data: {"+data+"}")
	}
	const before = `a: old, b: "2", c: "3"`
	w.create("cm/", "kubectl-client-side-apply", manifest("client", "annotations: {kubectl.kubernetes.io/last-applied-configuration: '{}'}", before))
	w.create("cm/", "helm", manifest("helm", "annotations: {meta.helm.sh/release-name: old}", before))
	w.applyAs("cm/server", "kubectl", manifest("server", "", before))
	w.applyAs("cm/argo", "argocd-controller", manifest("argo", "annotations: {argocd.argoproj.io/tracking-id: 'old:/ConfigMap:$ns/argo'}", before))
	paths := []string{"cm/client", "cm/helm", "cm/server", "cm/argo"}
	requireSame := w.pin(paths...)
	for _, path := range paths {
		w.edit(path, "data: {theirs: kept}")
	}

	for _, data := range []string{`a: new, b: "2"`, "a: new"} {
		var manifests strings.Builder
		for _, path := range paths {
			manifests.WriteString(manifest(strings.TrimPrefix(path, "cm/"), "", data))
		}
		w.set("adopter", manifests.String())
		w.converge()
	}
	requireSame()
	for _, path := range paths {
		w.requireField(path, "data", "map[a:new theirs:kept]")
		w.requireField(path, "metadata.annotations", "")
	}
}

func TestImmutableChangesLeaveTheObjectUnlessItOptsIn(t *testing.T) {
	w := newWorld(t)
	const optIn = `hubward.io/recreate: "true"`
	service := func(ports string) string {
		return object("v1", "Service", "web", annotated([]string{optIn}), "spec: {ports: ["+ports+"]}")
	}
	w.set("service", service("{port: 80}"))
	w.set("claim", volumeClaim("data", "2Gi", annotated([]string{optIn})))
	w.set("job", job("plain", "task:1"))
	w.set("selector", deployment("web", "1", "web:1", optIn))
	w.set("opted", job("opted", "task:1", optIn))
	w.converge()
	requireSame, old := w.pin("svc/web", "pvc/data", "job/plain", "deploy/web"), w.get("job/opted").GetUID()

	w.set("service", service(""))
	w.set("claim", volumeClaim("data", "1Gi", annotated([]string{optIn})))
	w.set("job", job("plain", "task:2"))
	w.set("selector", strings.Replace(deployment("web", "1", "web:1", optIn), "{app: web}", "{app: unmatched}", 1))
	w.set("opted", job("opted", "task:2", optIn))
	w.commit()
	w.waitApp("service", v1alpha1.SyncFailed, "spec.ports")
	w.waitApp("claim", v1alpha1.SyncFailed, "retained")
	w.waitApp("job", v1alpha1.SyncFailed, v1alpha1.AnnotationRecreate)
	w.waitApp("selector", v1alpha1.SyncFailed, "replacement would be refused")
	w.waitApp("opted", v1alpha1.SyncApplied)
	requireSame()
	if w.get("job/opted").GetUID() == old {
		t.Error("the Job that opted in was not recreated")
	}
}

func TestAManualAppWaitsForApprovalOrSync(t *testing.T) {
	w := newWorld(t)
	w.set("a", configMap("a", "1")+configMap("dropped", "1"), manual)
	w.commit()
	first := w.waitPlan(2, "manual")
	w.waitApp("a", v1alpha1.SyncManual, first.ID)
	w.requireAbsent("cm/a")
	w.approve(first)
	w.converge()

	w.set("a", configMap("a", "2"), manual)
	w.commit()
	if objects := w.waitPlan(2, "changes 1 of its objects and drops 1").Objects; objects[0].Action != "" || objects[1].Action != v1alpha1.PlanDelete {
		t.Errorf("the plan lists %+v", objects)
	}
	w.edit("cm/a", "data: {value: drifted}")
	w.waitField("cm/a", "data.value", "1")

	// The request and a later edit arrive together, as they would after an outage.
	w.requestSync("a")
	w.set("a", configMap("a", "3"), manual)
	if status := w.converge(); appOf(status, "a").SyncToken != w.next.Syncs[0].Token {
		t.Errorf("the sync is not acknowledged: %+v", status)
	}
	w.requireField("cm/a", "data.value", "3")
	w.requireAbsent("cm/dropped")

	w.restart()
	w.set("a", configMap("a", "4"), manual)
	w.commit()
	w.waitApp("a", v1alpha1.SyncManual)
	w.requireField("cm/a", "data.value", "3")
}

func TestAManualAppRecoversFromAFailedSyncByItself(t *testing.T) {
	w := newWorld(t)
	w.chart("a", `{{ if lookup "v1" "ConfigMap" "$ns" "outage" }}{{ fail "outage" }}{{ end }}`+"\n"+configMap("a", "1"), manual)
	w.requestSync("a")
	w.converge()
	w.create("cm/", "admin", configMap("outage", "1"))
	w.requestSync("a")
	w.commit()
	w.waitApp("a", v1alpha1.SyncFailed, "outage")
	w.delete("cm/outage")
	w.waitApp("a", v1alpha1.SyncApplied)
}
