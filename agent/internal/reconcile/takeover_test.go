package reconcile

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/internal/testkit/wait"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const lookedUpPassword = `{{ $old := (lookup "v1" "Secret" .Release.Namespace "db").data | default dict }}
{{ if and .Release.IsUpgrade (not $old) }}{{ fail "an upgrade needs the password" }}{{ end }}
apiVersion: v1
kind: Secret
metadata: {name: db}
data:
  password: {{ $old.password | default (randAlphaNum 16 | b64enc) | quote }}
`

func TestTakingOverAHelmReleaseChangesNothing(t *testing.T) {
	repeating := shopChart("web:1")
	repeating["templates/web.yaml"] = strings.Replace(repeating["templates/web.yaml"], "envFrom:", "env: [{name: A, value: a}, {name: B, value: b}, {name: A, value: c}], envFrom:", 1)
	for name, c := range map[string]struct {
		chart     chartFiles
		args      []string
		revisions int
	}{
		"server-side":          {shopChart("web:1"), nil, 1},
		"client-side upgraded": {shopChart("web:1"), []string{"--server-side=false"}, 2},
		"Helm 3":               {shopChart("web:1"), []string{helm3}, 2},
		"lookup":               {shopChart("web:1").with("templates/secret.yaml", lookedUpPassword), nil, 1},
		"repeated variable":    {repeating, []string{helm3}, 1},
		"ConfigMap driver":     {shopChart("web:1"), []string{"HELM_DRIVER=configmap"}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			for range c.revisions {
				w.helmDeploy("shop", c.chart, c.args...)
			}
			requireSame, password := w.freezeShop(), w.field("secret/db", "data.password")
			w.setFiles("app", c.chart, releaseName("shop"))
			w.converge()
			requireSame()
			w.requireWarnings("app")
			w.requireField("cm/revision", "data.value", fmt.Sprint(c.revisions, " true"))
			if managers := w.field("deploy/web", "metadata.managedFields"); strings.Contains(managers, "manager:helm") {
				t.Errorf("Helm still has fields: %s", managers)
			}

			setting := "HELM_DRIVER=secret"
			if len(c.args) > 0 && strings.HasPrefix(c.args[0], "HELM_") {
				setting = c.args[0]
			}
			w.requireHelmRefuses("not found", setting, "uninstall", "shop")
			w.requireHelmRefuses("not found", setting, "rollback", "shop", "1")
			w.requireHelmRefuses("no deployed releases", setting, "upgrade", "shop", w.onDisk(c.chart))
			w.requireHelmRefuses("cannot be imported", setting, "upgrade", "--install", "shop", w.onDisk(c.chart))
			w.restart()
			w.requestSync("app")
			w.converge()
			w.setFiles("app", c.chart.with("values.yaml", "{image: web:1, user: app, unread: 1}"), releaseName("shop"))
			w.converge()
			requireSame()

			w.setFiles("app", c.chart.with("values.yaml", "{image: web:2, user: app}"), releaseName("shop"))
			w.converge()
			w.requireImage("deploy/web", "web:2")
			w.requireField("cm/pre-upgrade", "data.value", fmt.Sprint(c.revisions+1))
			w.requireField("cm/pre-install", "data.value", "1")
			w.requireField("secret/db", "data.password", password)
		})
	}
}

func TestATakeoverThatWouldChangePodsOrSecretsWaitsForApproval(t *testing.T) {
	w := helmWorld(t, shopChart("web:1"))
	requireSame, password := w.freezeShop(), w.field("secret/db", "data.password")
	w.setFiles("shop", shopChart("web:1").with("values.yaml", "{image: web:2, user: hunter2}"))
	w.commit()
	plan := w.waitPlan(4, "revision 1, chart chart 1.0.0", "Secret "+w.ns+"/db would change at data.user", "containers[web].image")
	if shown := fmt.Sprint(w.Status(), w.logText()); strings.Contains(shown, "hunter2") || strings.Contains(shown, password) {
		t.Errorf("a secret shows in %s", shown)
	}
	w.restart()
	w.requestSync("shop")
	w.commit()
	w.waitApp("shop", v1alpha1.SyncManual, plan.ID)
	w.requireNoWrites("a takeover that waits")
	requireSame()

	// An approval is of the release as it was read.
	w.helmDeploy("shop", shopChart("web:1"))
	requireSame, password = w.freezeShop(), w.field("secret/db", "data.password")
	w.approve(plan)
	w.commit()
	plan = w.waitPlan(4, "revision 2")
	requireSame()

	w.approve(plan)
	w.converge()
	w.requireImage("deploy/web", "web:2")
	w.requireField("secret/db", "data.password", password)
	w.requireField("cm/post-upgrade", "data.value", "3")
	w.requireField("cm/post-install", "data.value", "1")
	w.requireHelmRefuses("not found", "uninstall", "shop")
}

func TestACommitThatMatchesHelmGoesAheadAndPrunesWhatItDrops(t *testing.T) {
	more := configMap("dropped", "1") + configMap("kept", "1", "helm.sh/resource-policy: keep") + configMap("moved", "1") + volumeClaim("data", "1Gi", "")
	w := helmWorld(t, shopChart("web:1").with("templates/more.yaml", more))
	w.edit("cm/moved", "metadata: {annotations: {meta.helm.sh/release-name: other}}")
	w.edit("secret/db", "stringData: {password: xRotatedByHand123}")
	requireSame, requireKept := w.freezeShop(), w.freeze("cm/kept", "cm/moved", "pvc/data")
	w.setFiles("shop", shopChart("web:1").with("templates/web.yaml", ""))
	w.commit()
	w.waitPlan(5, "Deployment "+w.ns+"/web is not in the app")

	w.setFiles("shop", shopChart("web:1"))
	w.converge()
	w.requireAbsent("cm/dropped")
	requireSame()
	requireKept()
}

func TestAManualAppsTakeoverRunsNoHookOnceApproved(t *testing.T) {
	// As an upgrade, this would restart its pods.
	chart := shopChart("web:1").with("templates/member.yaml", deployment("member", "1", "db:{{ .Release.IsInstall }}"))
	w := helmWorld(t, chart)
	requireSame, requireMember := w.freezeShop(), w.freeze("deploy/member")
	w.setFiles("shop", chart, manual)
	w.commit()
	w.approve(w.waitPlan(5, "is manual: taking over Helm release"))
	if w.records("shop", "helm") != 1 {
		t.Error("the record was retired before the approval")
	}
	w.converge()
	requireSame()
	requireMember()
}

func TestAReleaseThatIsBusyOrUnreadableIsLeftAlone(t *testing.T) {
	const record = "secret/sh.helm.release.v1.shop.v1"
	w := helmWorld(t, shopChart("web:1"))
	requireSame, content := w.freezeShop(), w.field(record, "data.release")
	w.setFiles("shop", shopChart("web:1"))
	for _, step := range [][2]string{
		{"metadata: {labels: {status: pending-install}}", "revision 1 is pending-install"},
		{"metadata: {labels: {status: uninstalling}}", "revision 1 is uninstalling"},
		{"{metadata: {labels: {status: deployed}}, stringData: {release: rubbish}}", "shop.v1: it is damaged"},
	} {
		w.edit(record, step[0])
		w.requestSync("shop")
		w.commit()
		w.waitApp("shop", v1alpha1.SyncFailed, step[1])
	}
	w.edit(record, "{metadata: {labels: {status: failed}}, data: {release: "+content+"}}")
	w.waitPlan(4, "has no deployed revision")
	w.requireNoWrites("a release that cannot be taken over")

	w.wire.refuse("PATCH /api/v1/namespaces/" + w.ns + "/secrets/sh.helm")
	w.edit(record, "metadata: {labels: {status: deployed}}")
	w.requestSync("shop")
	w.commit()
	w.waitApp("shop", v1alpha1.SyncFailed, "retiring the record")
	w.wire.refuse()
	w.converge()
	requireSame()
}

func TestAFailedUpgradeIsPassedOverAndWhatItLeftIsPruned(t *testing.T) {
	chart := plainChart(generatedSecret("db", "user: app") + configMap("revision", "{{ .Release.Revision }}"))
	w := helmWorld(t, chart)
	invalid := object("v1", "Service", "invalid", "", "spec: {ports: [{port: 0}]}")
	w.requireHelmRefuses("UPGRADE FAILED", "upgrade", "shop", w.onDisk(chart.with("templates/more.yaml", configMap("left", "1")+invalid)))
	w.get("cm/left")
	w.setFiles("shop", chart)
	w.converge()
	w.requireAbsent("cm/left")
	w.requireField("cm/revision", "data.value", "1")
	if w.records("shop", "helm") != 0 {
		t.Error("Helm still has records")
	}
}

func TestTheHistoryOfAnUninstalledReleaseIsNoReleaseAndCannotBeRolledBack(t *testing.T) {
	chart := plainChart(configMap("a", "{{ .Release.IsInstall }}") + configMap("hook", "1", "helm.sh/hook: pre-install"))
	w := helmWorld(t, chart, "--no-hooks")
	_, err := w.helm("uninstall", "shop", "--keep-history")
	must(t, err)
	w.setFiles("shop", chart)
	w.converge()
	w.get("cm/hook")
	w.requireField("cm/a", "data.value", "true")
	w.requireHelmRefuses("not found", "rollback", "shop", "1")
}

func TestAnAgentThatMayNotReadRecordsTakesNoReleaseOver(t *testing.T) {
	t.Parallel()
	w := emptyWorld(t)
	for namespace, kinds := range map[string]string{w.ns: "configmaps", w.agentNS: "secrets"} {
		w.create("role/"+namespace+"/", "admin", object("rbac.authorization.k8s.io/v1", "Role", "some", "", `rules: [{apiGroups: [""], resources: [`+kinds+`], verbs: ["*"]}]`))
		w.create("binding/"+namespace+"/", "admin", object("rbac.authorization.k8s.io/v1", "RoleBinding", "some", "",
			"roleRef: {kind: Role, name: some}, subjects: [{kind: User, name: $ns}]"))
	}
	w.helmDeploy("shop", plainChart(configMap("shop", "1")))
	w.cluster.Impersonate.UserName = w.ns
	w.start()
	w.chart("shop", configMap("shop", "2"))
	w.chart("new", configMap("new", "1"))
	w.commit()
	w.waitApp("shop", v1alpha1.SyncFailed, "is not taken over", "forbidden")
	w.waitApp("new", v1alpha1.SyncApplied)
	w.requireField("cm/shop", "data.value", "1")
}

func TestATakeoverSurvivesAKillAtAnyStep(t *testing.T) {
	w := newWorld(t)
	for step, survived := 1, false; !survived; step += 3 {
		name := fmt.Sprint("shop-", step)
		chart := plainChart(generatedSecret(name, randomPassword) + configMap(name+"-hook", "1", everyRelease))
		w.helmDeploy(name, chart.with("templates/more.yaml", configMap(name+"-dropped", "1")), "--no-hooks")
		requireSame := w.freeze("secret/"+name, "cm/"+name+"-hook")
		w.wire.dieAfter(step)
		w.setFiles(name, chart)
		w.commit()
		w.waitStatus("the kill", func(status *event.Status) bool {
			survived = w.isConverged(status)
			return survived || w.wire.isCut()
		})
		w.restart()
		w.converge()
		requireSame()
		w.requireAbsent("cm/" + name + "-dropped")
		if w.records(name, "helm") != 0 {
			t.Fatalf("after a kill at step %d, Helm still has its record", step)
		}
	}
}

func TestEachChartOfAnAppGoesOnFromItsOwnRelease(t *testing.T) {
	w := newWorld(t)
	const name = "'{{ .Release.Name }}'"
	chart := plainChart(deployment(name, "1", "web:{{ .Release.Revision }}") + configMap(name, "{{ .Release.Revision }}", "helm.sh/hook: pre-install"))
	charts := func(names ...string) option {
		return func(s *appspec.Spec) {
			s.App.Spec.Source = nil
			for _, name := range names {
				s.App.Spec.Sources = append(s.App.Spec.Sources, v1alpha1.Source{Path: "app", Helm: &v1alpha1.Helm{ReleaseName: name}})
			}
		}
	}
	for _, release := range []string{"one", "two", "two"} {
		w.helmDeploy(release, chart)
	}
	requireSame := w.freeze("deploy/one", "deploy/two", "cm/one", "cm/two")
	w.setFiles("both", chart, charts("one", "two", "new"))
	w.commit()
	w.waitPlan(3, "hook ConfigMap "+w.ns+"/new is to run")

	w.setFiles("both", chart, charts("one", "two"))
	w.converge()
	requireSame()
	w.setFiles("both", chart.with("templates/more.yaml", configMap("more", "1")), charts("one", "two"))
	w.converge()
	w.requireImage("deploy/one", "web:2")
	w.requireImage("deploy/two", "web:3")
	if w.records("one", "helm")+w.records("two", "helm") != 0 {
		t.Error("Helm still has records")
	}
}

func TestAReleaseOfAnotherNameIsRetiredOnceTheAppHasAllOfIt(t *testing.T) {
	w := helmWorld(t, plainChart(configMap("a", "1")+configMap("b", "1")))
	w.set("plain", configMap("a", "2"))
	w.converge()
	w.requireWarnings("plain", "do not run helm uninstall on Helm release "+w.ns+"/shop", "also has ConfigMap "+w.ns+"/b")
	w.set("plain", configMap("a", "2")+configMap("b", "2"))
	w.converge()
	w.requireWarnings("plain")
	w.requireHelmRefuses("not found", "uninstall", "shop")
}

func TestAReleaseThatFluxStoresElsewhereIsTakenOverOnceSuspended(t *testing.T) {
	w := newWorld(t)
	w.converge()
	const group, record = "helm.toolkit.fluxcd.io", "sh.helm.release.v1.shop.v1"
	w.create("crd/", "admin", object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "helmreleases."+group, "", "spec: {group: "+group+
		", scope: Namespaced, names: {kind: HelmRelease, plural: helmreleases}, versions: [{name: v2, served: true, storage: true, "+
		"schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}"))
	wait.For(t, "the kind to be served", func() error {
		catalog := w.controller.Load().watches.kinds
		if err := catalog.Refresh(t.Context()); err != nil || !strings.Contains(fmt.Sprint(catalog.View().APIVersions), group) {
			return fmt.Errorf("it is not yet: %w", err)
		}
		return nil
	})
	w.create("hr/", "admin", object(group+"/v2", "HelmRelease", "shop", "", "spec: {storageNamespace: "+w.agentNS+"}"))
	web := func(image string) string { return deployment("web", "1", image) }
	w.helmDeploy("shop", plainChart(strings.Replace(web("web:1"), "annotations: {}", "labels: {"+group+"/name: shop, "+group+"/namespace: $ns}", 1)))
	w.create("secret/"+w.agentNS+"/", "helm-controller", object("v1", "Secret", record, `labels: {owner: helm, name: shop, status: deployed, version: "1"}`,
		"data: {release: "+w.field("secret/"+record, "data.release")+"}"))
	w.delete("secret/" + record)
	requireSame := w.freeze("deploy/web")

	w.chart("shop", web("web:2"))
	w.commit()
	w.waitApp("shop", v1alpha1.SyncFailed, "set spec.suspend")
	w.edit("hr/shop", "spec: {suspend: true}")
	w.waitPlan(1, "containers[web].image")
	w.chart("shop", web("web:1"))
	w.converge()
	requireSame()
	w.requireField("secret/"+w.agentNS+"/"+record, "metadata.labels.owner", "hubward")
}

func TestTheRecordThatRelease1LeftIsRetired(t *testing.T) {
	const record = "secret/sh.helm.release.v1.shop.v1"
	chart := plainChart(configMap("a", "1"))
	w := helmWorld(t, chart)
	w.helmDeploy("unrelated", plainChart(configMap("b", "1")))
	w.setFiles("shop", chart)
	w.converge()
	w.edit(record, "metadata: {labels: {owner: helm}}")
	w.upgrade(render.App)
	w.waitField(record, "metadata.labels.owner", "hubward")
	if w.records("unrelated", "helm") != 1 {
		t.Error("an unrelated release was retired")
	}
}

func TestThereIsAWayBackToHelm(t *testing.T) {
	w := helmWorld(t, shopChart("web:1"))
	w.setMany("other")
	w.setFiles("shop", shopChart("web:1"), noPrune)
	w.converge()
	requireSame := w.freezeShop()
	w.remove("shop")
	w.converge()
	w.edit("secret/sh.helm.release.v1.shop.v1", "metadata: {labels: {owner: helm}}")
	requireSame()
	w.helmDeploy("shop", shopChart("web:2"), "--force-conflicts")
	w.requireImage("deploy/web", "web:2")
}

func TestAnAppWithoutARecordCostsOneRequestOnce(t *testing.T) {
	w := newWorld(t)
	for value, want := range []int{1, 0} {
		w.chart("a", configMap("a", fmt.Sprint(value)))
		w.converge()
		if reads := matching(w.wire.take(), "GET", "/namespaces/"+w.ns+"/"); len(reads) != want {
			t.Errorf("release %d read %q", value+1, reads)
		}
	}
}
