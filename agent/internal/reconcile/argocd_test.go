package reconcile

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const (
	syncHook    = "argocd.argoproj.io/hook: Sync"
	releaseSeen = "{{ .Release.Revision }} {{ .Release.IsInstall }} {{ .Release.IsUpgrade }}"
)

func ofArgoCD(s *appspec.Spec) { s.ArgoCD = true }

func inWave(wave int) string { return fmt.Sprintf(`argocd.argoproj.io/sync-wave: "%d"`, wave) }

func onInstall(manifests string) string {
	return "\n{{ if .Release.IsInstall }}\n" + manifests + "\n{{ end }}\n"
}

// syncAsArgo writes an object with Argo CD's tracking and field manager, as its apply on the server's side or the client's does.
func (w *world) syncAsArgo(path, manifest string, serverSide bool) {
	w.t.Helper()
	object := &unstructured.Unstructured{}
	must(w.t, object.UnmarshalJSON(w.toJSON(manifest)))
	annotate := func(key, value string) string {
		must(w.t, unstructured.SetNestedField(object.Object, value, "metadata", "annotations", key))
		encoded, err := object.MarshalJSON()
		must(w.t, err)
		return string(encoded)
	}
	kind := object.GroupVersionKind()
	tracked := annotate("argocd.argoproj.io/tracking-id", fmt.Sprintf("a:%s/%s:%s/%s", kind.Group, kind.Kind, w.ns, object.GetName()))
	if serverSide {
		w.applyAs(path, "argocd-controller", tracked)
	} else {
		w.create(path, "argocd-controller", annotate("kubectl.kubernetes.io/last-applied-configuration", tracked))
	}
}

func TestAChartOfArgoCDIsAlwaysInstalledAndKeepsItsValues(t *testing.T) {
	w := newWorld(t)
	template := configMap("seen", releaseSeen) + configMap("value", "{{ .Values.read }}") + onInstall(generatedSecret("db", randomPassword)) +
		configMap("hook", "1", preInstall) + configMap("twin", "install", preInstall) + configMap("twin", "upgrade", "helm.sh/hook: pre-upgrade")
	w.chartWithValues(template, "{read: one}", ofArgoCD)
	w.converge()
	w.requireField("cm/twin", "data.value", "upgrade")
	requireSame, first := w.freeze("secret/db", "cm/seen"), w.get("cm/hook").GetUID()

	w.restart()
	w.chartWithValues(template, "{read: two}", ofArgoCD)
	w.converge()
	requireSame()
	w.requireField("cm/seen", "data.value", "1 true false")
	if w.get("cm/hook").GetUID() == first {
		t.Error("the pre-install hook did not run with the second commit")
	}

	w.wire.take()
	w.chartWithValues(template, "{read: two, unread: 1}", ofArgoCD)
	w.converge()
	w.requireNoWrites("a value that the chart does not read")
}

func TestAChartThatRelease1HasUpgradedComesOverWithItsNextCommit(t *testing.T) {
	const readBack = `
{{ $password := randAlphaNum 16 | b64enc }}
{{ if .Release.IsUpgrade }}{{ $password = (lookup "v1" "Secret" .Release.Namespace "read-back").data.password }}{{ end }}
`
	template := configMap("seen", releaseSeen) + configMap("value", "{{ .Values.read }}") + configMap("hook", "1", preInstall) +
		onInstall(generatedSecret("kept", randomPassword, "helm.sh/resource-policy: keep")) +
		readBack + object("v1", "Secret", "read-back", "", "data: {password: {{ $password | quote }}}")
	for name, options := range map[string][]option{"with the same spec": {ofArgoCD}, "with another": {ofArgoCD, inProject}} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			for revision := range 5 {
				w.chartWithValues(template, fmt.Sprintf("{read: v%d}", revision+1))
				w.converge()
			}
			requireSecrets, requireRest := w.freeze("secret/kept", "secret/read-back"), w.freeze("cm/seen", "cm/hook")
			w.chartWithValues(template, "{read: v5}", options...)
			w.upgrade(render.App)
			w.requireNoWrites("the upgrade")
			requireRest()
			w.requireField("cm/seen", "data.value", "5 false true")

			w.chartWithValues(template, "{read: v6}", options...)
			w.converge()
			w.requireField("cm/seen", "data.value", "1 true false")
			requireSecrets()
		})
	}
}

func TestASyncHookRunsBetweenItsWavesThroughAFailureAndARestart(t *testing.T) {
	w := newWorld(t)
	app := func(image string) string {
		return deployment("db", "1", "db:1") + deployment("web", "1", image, inWave(2)) + job("migrate", image, syncHook, inWave(1)) +
			object("v1", "ServiceAccount", "migrator", annotated([]string{preSync, "argocd.argoproj.io/hook-delete-policy: HookSucceeded"}), "") +
			configMap("alert", "1", "argocd.argoproj.io/hook: SyncFail")
	}
	w.set("a", app("web:1"))
	w.commit()
	w.waitApp("a", v1alpha1.SyncWaiting, "/db to be healthy")
	w.requireAbsent("job/migrate", "deploy/web")
	w.makeAvailable("db")
	w.waitApp("a", v1alpha1.SyncWaiting, "sync hook Job")
	requireSame := w.pin("job/migrate", "sa/migrator")
	w.restart()
	w.commit()
	w.waitApp("a", v1alpha1.SyncWaiting, "sync hook Job")
	requireSame()
	w.requireAbsent("deploy/web")
	w.completeJob("migrate")
	w.converge()
	w.requireAbsent("sa/migrator", "cm/alert")

	w.set("a", app("web:2"))
	w.commit()
	w.waitApp("a", v1alpha1.SyncWaiting, "sync hook Job")
	w.failJob("migrate")
	w.waitApp("a", v1alpha1.SyncFailed, "/migrate failed")
	w.waitThere("cm/alert")
	requireSame = w.pin("job/migrate", "sa/migrator")
	w.delete("deploy/web")
	w.waitThere("deploy/web")
	w.requireImage("deploy/web", "web:1")
	requireSame()

	w.requestSync("a")
	w.commit()
	w.waitApp("a", v1alpha1.SyncWaiting, "sync hook Job")
	w.completeJob("migrate")
	w.converge()
	w.requireImage("deploy/web", "web:2")
}

func TestHelmsHooksInPlainManifestsRunAsUnderArgoCD(t *testing.T) {
	w := newWorld(t)
	const once = "helm.sh/hook-delete-policy: hook-failed"
	app := func(value, image string) string {
		return deployment("web", "1", "web:1") + configMap("late", value, `helm.sh/hook-weight: "1"`) + configMap("post", "1", "helm.sh/hook: post-install") +
			job("one", image, preInstall, once) + job("two", "task:1", "helm.sh/hook: pre-upgrade", once)
	}
	w.set("a", app("1", "task:1"), ofArgoCD)
	w.commit()
	w.waitApp("a", v1alpha1.SyncWaiting, "1 more of its weight")
	w.completeJob("two")
	w.completeJob("one")
	w.waitApp("a", v1alpha1.SyncWaiting, "/web to be healthy")
	w.requireAbsent("cm/late", "cm/post")
	w.makeAvailable("web")
	w.converge()

	// Without before-hook-creation a Job runs again only if it has changed.
	requireSame := w.pin("job/two")
	w.set("a", app("2", "task:2"), ofArgoCD)
	w.commit()
	w.waitApp("a", v1alpha1.SyncWaiting, "/one", "started")
	w.requireImage("job/one", "task:2")
	w.completeJob("one")
	w.converge()
	requireSame()
}

func TestAnObjectThatComesToBeSkippedIsNotPruned(t *testing.T) {
	w := newWorld(t)
	w.set("a", configMap("a", "1")+configMap("skipped", "1")+configMap("dropped", "1"))
	w.converge()
	w.set("a", configMap("a", "1")+configMap("skipped", "2", "argocd.argoproj.io/hook: Skip"))
	w.converge()
	w.requireAbsent("cm/dropped")
	w.requireField("cm/skipped", "data.value", "1")
}

func TestANamespaceOfALaterWaveComesBeforeTheHookThatNeedsIt(t *testing.T) {
	w := newWorld(t)
	w.set("a", object("v1", "Namespace", "$ns-own", annotated([]string{inWave(3)}), "")+configMap("a", "1")+configMap("hook", "1", preSync), into(w.ns+"-own"),
		func(s *appspec.Spec) { s.App.Spec.SyncPolicy.CreateNamespace = new(false) })
	w.converge()
	w.get("cm/$ns-own/hook")
}

func TestNoHookRunsForWhatArgoCDHasSynced(t *testing.T) {
	web := deployment("web", "1", "web:1")
	service := object("v1", "Service", "web", "", "spec: {ports: [{port: 80}]}")
	for name, c := range map[string]struct {
		synced string
		runs   bool
	}{
		"as wanted":            {web, false},
		"with another value":   {deployment("web", "1", "web:0"), true},
		"with one field more":  {strings.Replace(web, "image:", "workingDir: /old, image:", 1), true},
		"with one object less": {"", true},
	} {
		for _, serverSide := range []bool{false, true} {
			t.Run(name+", server-side "+strconv.FormatBool(serverSide), func(t *testing.T) {
				w := newWorld(t)
				if w.syncAsArgo("svc/web", service, serverSide); c.synced != "" {
					w.syncAsArgo("deploy/web", c.synced, serverSide)
				}
				w.syncAsArgo("secret/db", secret("db", "password: xhunter2hunter2ab"), serverSide)
				app := func(value string) string {
					return web + service + generatedSecret("db", randomPassword) + configMap("hook", value, preInstall)
				}
				requireSame := w.freeze("secret/db")
				w.chart("a", app("1"), ofArgoCD)
				w.converge()
				requireSame()
				if ran := w.find("cm/hook") != nil; ran != c.runs {
					t.Fatalf("that the hook ran is %t", ran)
				}
				w.chart("a", app("2"), ofArgoCD)
				w.converge()
				w.requireField("cm/hook", "data.value", "2")
			})
		}
	}
}

func TestAChartOfArgoCDGoesOnFromHelmAsAnInstall(t *testing.T) {
	chart := plainChart(deployment("web", "1", "web:1") + configMap("seen", releaseSeen) + configMap("hook", "1", preInstall) +
		"{{ if .Release.IsUpgrade }}\n" + configMap("upgraded", "1") + "\n{{ end }}")
	w := helmWorld(t, chart)
	w.helmDeploy("shop", chart)
	requireSame := w.freeze("deploy/web", "cm/hook", "cm/upgraded")
	w.setFiles("shop", chart, ofArgoCD)
	w.converge()
	requireSame()
	w.requireField("cm/seen", "data.value", "1 true false")
	w.requireHelmRefuses("not found", "uninstall", "shop")
}

func TestARecordOfHelmsThatArgoCDHasOutdatedIsOnlyRetired(t *testing.T) {
	w := helmWorld(t, plainChart(configMap("a", "1")+deployment("old", "1", "old:1")))
	w.edit("cm/a", `{metadata: {annotations: {argocd.argoproj.io/tracking-id: "shop:/ConfigMap:$ns/a"}}, data: {value: "2"}}`)
	requireSame := w.freeze("deploy/old", "cm/hook")
	w.chart("shop", configMap("a", "2")+configMap("hook", "1", preSync))
	w.converge()
	requireSame()
	w.requireHelmRefuses("not found", "uninstall", "shop")
}
