package reconcile

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/testkit/wait"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func TestGeneratedValuesStayAcrossSyncsAndRestarts(t *testing.T) {
	w := newWorld(t)
	template := `{{ $old := lookup "v1" "Secret" .Release.Namespace "looked-up" }}
---
apiVersion: v1
kind: Secret
metadata: {name: looked-up}
data: {password: {{ if $old }}{{ $old.data.password }}{{ else }}{{ randAlphaNum 12 | b64enc }}{{ end }} }
---
apiVersion: v1
kind: Secret
metadata: {name: blind}
stringData: {password: x{{ randAlphaNum 12 }}, install: "{{ .Release.IsInstall }}"}
`
	w.chart("a", template)
	if warnings := appOf(w.converge(), "a").Warnings; len(warnings) > 0 {
		t.Errorf("warnings: %q", warnings)
	}
	lookedUp, blind := w.field("secret/looked-up", "data"), w.field("secret/blind", "data")
	for _, step := range []func(){func() { w.requestSync("a") }, w.restart, func() { w.delete("secret/blind"); w.requestSync("a") }} {
		step()
		w.converge()
		w.waitField("secret/blind", "data", blind)
	}

	w.chart("a", template+configMap("more", "{{ .Release.IsUpgrade }}"))
	w.converge()
	w.requireField("secret/looked-up", "data", lookedUp)
	w.requireField("cm/more", "data.value", "true")
}

func TestTheAgentsSecretsCanBeNeitherReadNorWritten(t *testing.T) {
	w := newWorld(t)
	w.setMany("first")
	w.converge()
	stateSecret := "secret/" + w.agentNS + "/hubward-agent-state-0"
	requireSame := w.pin(stateSecret)
	w.create("secret/"+w.agentNS+"/", "admin", object("v1", "Secret", "join-token", "", ""))
	w.chart("reader", `{{ $found := 0 }}{{ range (lookup "v1" "Secret" "" "").items }}{{ if eq .metadata.namespace "`+w.agentNS+`" }}{{ $found = 1 }}{{ end }}{{ end }}
{{ $named := lookup "v1" "Secret" "`+w.agentNS+`" "hubward-agent-state-0" }}
`+configMap("found", "{{ $found }} {{ len $named }}"))
	w.set("writer", object("v1", "Secret", "hubward-agent-state-0", "", ""), into(w.agentNS))
	w.commit()
	w.waitApp("writer", v1alpha1.SyncFailed, "may not write the agent's own Secrets")
	w.waitField("cm/found", "data.value", "0 0")
	requireSame()
}

func TestChartsAreRenderedAgainWhenCapabilitiesChange(t *testing.T) {
	w := newWorld(t)
	w.chart("a", configMap("version", "{{ .Capabilities.KubeVersion.Major }}")+
		`{{ if and (.Capabilities.APIVersions.Has "$ns.test/v1/Toy") (.Capabilities.APIVersions.Has "$ns.test/v1") }}`+"\n"+configMap("gated", "1")+"{{ end }}")
	w.converge()
	w.requireAbsent("cm/gated")
	w.create("crd/", "admin", toyDefinition("Namespaced", "color"))
	w.waitThere("cm/gated")
	w.delete("crd/toys.$ns.test")
	w.waitDeleted("cm/gated")
}

func TestAnAPIGroupThatStopsAnsweringPrunesNothing(t *testing.T) {
	w := newWorld(t)
	w.create("crd/", "admin", toyDefinition("Namespaced", "color"))
	gated := `{{ if .Capabilities.APIVersions.Has "$ns.test/v1/Toy" }}` + "\n" + configMap("gated", "1") + "{{ end }}\n"
	w.chart("a", gated+configMap("main", "1"))
	w.converge()
	w.waitThere("cm/gated")
	w.converge()
	requireSame := w.pin("cm/gated")
	// Pointed at a Service that does not exist, the group fails as a broken metrics API does.
	w.waitThere("api/v1.$ns.test")
	w.edit("api/v1.$ns.test", "{metadata: {labels: null}, spec: {service: {namespace: $ns, name: absent, port: 443}, insecureSkipTLSVerify: true}}")
	t.Cleanup(func() {
		_ = w.admin.Resource(resources["api"]).Delete(context.Background(), "v1."+w.ns+".test", metav1.DeleteOptions{})
	})
	wait.For(t, "discovery to fail for the group", func() error {
		catalog := w.controller.Load().watches.kinds
		if err := catalog.Refresh(t.Context()); err != nil || !catalog.View().Failing(w.ns+".test") {
			return errors.Join(errors.New("it answers"), err)
		}
		return nil
	})

	for i, restart := range []func(){func() {}, w.restart} {
		restart()
		w.chart("a", gated+configMap("main", fmt.Sprint("change ", i)))
		w.converge()
		requireSame()
	}
}

func TestAChartThatNeedsItsDependencyToRenderWaitsRatherThanFails(t *testing.T) {
	w := newWorld(t)
	w.set("base", deployment("operator", "1", "operator:1", `hubward.io/order: "-1"`)+configMap("settings", "from-base"))
	found := `(lookup "v1" "ConfigMap" "$ns" "settings")`
	w.chart("strict", "{{ if not "+found+` }}{{ fail "no settings" }}{{ end }}`+"\n"+configMap("strict", "1"), after("base"))
	w.chart("lenient", "{{ $found := "+found+" }}\n"+configMap("lenient", "{{ len $found | min 1 }}"), after("base"))
	w.commit()
	w.waitApp("strict", v1alpha1.SyncWaiting, "app base", "no settings")
	w.waitApp("lenient", v1alpha1.SyncWaiting, "app base")
	w.makeAvailable("operator")
	w.waitStatus("every app", w.isConverged)
	w.requireField("cm/lenient", "data.value", "1")
}

func hookedChart(value string) string {
	return configMap("main", value) + job("install", "task:1", "helm.sh/hook: pre-install") + job("upgrade", "task:1", "helm.sh/hook: pre-upgrade") +
		job("delete", "task:1", "helm.sh/hook: pre-delete") + job("test", "task:1", "helm.sh/hook: test") +
		configMap("early", "1", `helm.sh/hook: "pre-install,pre-upgrade"`, `helm.sh/hook-weight: "-5"`, "helm.sh/hook-delete-policy: hook-succeeded") +
		job("post", "task:1", `helm.sh/hook: "post-install,post-upgrade"`, "helm.sh/hook-delete-policy: hook-succeeded")
}

func TestEachHookRunsOnceInItsPhaseAlsoAcrossKills(t *testing.T) {
	w := newWorld(t)
	w.setMany("other")
	var created []string
	note := func() {
		for _, line := range matching(w.wire.take(), "PATCH", "/jobs/") {
			created = append(created, line[strings.LastIndex(line, "/")+1:])
		}
	}
	finish := func(name string) {
		w.waitStatus("hook "+name, func(status *event.Status) bool { return strings.Contains(appOf(status, "a").Message, w.ns+"/"+name) })
		w.kill()
		note()
		w.completeJob(name)
		w.start()
		w.commit()
	}

	w.chart("a", hookedChart("1"))
	w.commit()
	w.waitThere("job/install")
	w.get("cm/early")
	w.requireAbsent("cm/main")
	finish("install")
	finish("post")
	w.requestSync("a")
	w.converge()
	w.requireAbsent("cm/early", "job/post")

	w.chart("a", hookedChart("2"))
	w.commit()
	w.waitThere("job/upgrade")
	w.requireField("cm/main", "data.value", "1")
	finish("upgrade")
	finish("post")
	w.converge()

	w.remove("a")
	w.commit()
	w.waitThere("job/delete")
	w.get("cm/main")
	finish("delete")
	w.converge()
	note()
	if want := []string{"install", "post", "upgrade", "post", "delete"}; !slices.Equal(created, want) {
		t.Errorf("the Jobs created were %q, want %q", created, want)
	}
	w.requireAbsent("cm/main", "job/install", "job/upgrade", "job/delete")
}

func TestAFailedHookStopsItsAppUntilASync(t *testing.T) {
	w := newWorld(t)
	w.chart("a", configMap("main", "1")+job("migrate", "task:1", "helm.sh/hook: pre-install")+configMap("alert", "1", "argocd.argoproj.io/hook: SyncFail"))
	w.commit()
	w.failJob("migrate")
	w.waitApp("a", v1alpha1.SyncFailed, "pre-install hook Job", "hubward sync")
	w.waitThere("cm/alert")
	w.requireAbsent("cm/main")

	w.requestSync("a")
	w.commit()
	w.waitApp("a", v1alpha1.SyncWaiting, "waiting for pre-install hook", "Job not started")
	w.completeJob("migrate")
	w.waitThere("cm/main")
}

func TestAFailedPreDeleteHookLeavesTheDeletionToAPerson(t *testing.T) {
	w := newWorld(t)
	w.setMany("other")
	w.chart("a", configMap("main", "1")+job("backup", "task:1", "helm.sh/hook: pre-delete"))
	w.converge()
	w.remove("a")
	w.commit()
	w.failJob("backup")
	plan := w.waitPlan(2, "pre-delete hook", "failed")
	w.get("cm/main")
	w.approve(plan)
	w.converge()
	w.requireAbsent("cm/main", "job/backup")
}

func TestARenameRunsNeitherInstallNorDeleteHooks(t *testing.T) {
	w := newWorld(t)
	template := configMap("main", "1") + object("v1", "Secret", "seed", annotated([]string{"helm.sh/hook: pre-install"}), "") +
		configMap("farewell", "1", "helm.sh/hook: post-delete")
	w.chart("old", template)
	w.converge()
	requireSame := w.pin("cm/main", "secret/seed")
	w.remove("old")
	w.chart("new", template)
	w.converge()
	requireSame()
	if writes := matching(w.wire.take(), "farewell"); len(writes) > 0 {
		t.Errorf("the delete hook ran: %q", writes)
	}
}

func TestHooksWithGeneratedNamesLeaveOnlyTheLatestObject(t *testing.T) {
	w := newWorld(t)
	hook := "---\n{apiVersion: v1, kind: ConfigMap, metadata: {generateName: note-, annotations: {argocd.argoproj.io/hook: PostSync}}}\n"
	for _, value := range []string{"1", "2"} {
		w.set("a", configMap("main", value)+hook)
		w.converge()
	}
	requests := w.wire.take()
	if made, deleted := matching(requests, "PATCH", "/note-"), matching(requests, "DELETE", "/note-"); len(made) != 2 || len(deleted) != 1 {
		t.Errorf("made %q and deleted %q", made, deleted)
	}
}
