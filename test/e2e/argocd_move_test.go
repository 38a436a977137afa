package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/testkit/wait"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const (
	applicationDefinition = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: applications.argoproj.io}
spec:
  group: argoproj.io
  scope: Namespaced
  names: {kind: Application, plural: applications}
  versions: [{name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
`
	liveApplication = `apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: east-shop, finalizers: [resources-finalizer.argocd.argoproj.io]}
spec:
  destination: {server: https://kubernetes.default.svc}
  ignoreDifferences: [{group: apps, kind: Deployment, jsonPointers: [/spec/replicas]}]
  syncPolicy: {syncOptions: [RespectIgnoreDifferences=true]}
`
	shopSettings = "{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {%s}}"
	// shopAccount has no field but its name.
	shopAccount = "{apiVersion: v1, kind: ServiceAccount, metadata: {name: shop}}"
)

var shopObjects = []string{"deployment/web", "deployment/api", "configmap/client-side", "configmap/server-side", "serviceaccount/shop"}

// webWorkload has a blank annotation, which a client-side apply drops and a server-side one makes empty.
var webWorkload = strings.Replace(argoWorkload, "metadata: {labels:", "metadata: {annotations: {a: b, note: }, labels:", 1)

func apiWorkload() string { return strings.ReplaceAll(webWorkload, "web", "api") }

func shopFiles(data string) files {
	return files{
		"apps/shop/web.yaml": webWorkload, "apps/shop/api.yaml": apiWorkload(), "apps/shop/account.yaml": shopAccount,
		"apps/shop/client-side.yaml": fmt.Sprintf(shopSettings, "client-side", data), "apps/shop/server-side.yaml": fmt.Sprintf(shopSettings, "server-side", data),
	}
}

// syncShopAsArgoCD applies shopFiles as a sync does.
func (f *fleet) syncShopAsArgoCD(data string) {
	f.t.Helper()
	serverSide := []string{"--server-side", "--force-conflicts"}
	f.applyAsArgoCD("east-shop", "/ConfigMap", "client-side", fmt.Sprintf(shopSettings, "client-side", data))
	f.applyAsArgoCD("east-shop", "/ConfigMap", "server-side", fmt.Sprintf(shopSettings, "server-side", data), serverSide...)
	f.applyAsArgoCD("east-shop", "/ServiceAccount", "shop", shopAccount)
	f.applyAsArgoCD("east-shop", "apps/Deployment", "web", webWorkload)
	f.applyAsArgoCD("east-shop", "apps/Deployment", "api", apiWorkload(), serverSide...)
}

func (f *fleet) shop(jsonPath string) string {
	f.t.Helper()
	return f.direct("east", append([]string{"get", "--show-managed-fields", "-o=jsonpath=" + jsonPath}, shopObjects...)...).ok()
}

// pinShop waits for the shop's pods, and returns a check that they, its objects and its pod templates are still the same.
func (f *fleet) pinShop() (requireSame func()) {
	f.t.Helper()
	for _, workload := range shopObjects[:2] {
		f.direct("east", "rollout", "status", workload).ok()
	}
	describe := func() string {
		// A Deployment's own generation also counts its annotations. Its revision and ReplicaSets count only templates.
		return f.shop(`{.items[*].metadata.uid} {.items[*].spec} {.items[*].metadata.annotations.deployment\.kubernetes\.io/revision}`) +
			f.direct("east", "get", "replicasets,pods", "-o=jsonpath={.items[*].metadata.uid} {.items[*].metadata.generation}").ok()
	}
	before := describe()
	return func() {
		f.t.Helper()
		if now := describe(); now != before {
			f.t.Fatalf("the shop was\n%s\nand is\n%s", before, now)
		}
	}
}

func (f *fleet) applyDirectly(manifest string) outcome {
	f.t.Helper()
	file := filepath.Join(f.t.TempDir(), "manifest.yaml")
	must(f.t, os.WriteFile(file, []byte(manifest), 0o600))
	return f.direct("east", "apply", "--filename", file)
}

func shopUnderArgoCD(t *testing.T, policy string, ownCluster bool) (f *fleet, requireSame func()) {
	const data = "value: one, dropped: soon, shared: both"
	f = newFleet(t, setup{Unstarted: true, Controllers: true, OwnClusters: ownCluster, Files: argoRepo(policy, "").with(shopFiles(data))})
	f.direct("east", "create", "namespace", f.ns).ok()
	f.syncShopAsArgoCD(data)
	return f, f.pinShop()
}

func TestTheGuideMovesAClusterFromArgoCDAndBack(t *testing.T) {
	t.Parallel()
	f, requireSame := shopUnderArgoCD(t, "automated: {prune: true, selfHeal: true}", false)
	f.start()
	f.hubward("wait", f.repo.Head()).ok()
	requireSame()

	// Argo CD had not been stopped after all.
	f.syncShopAsArgoCD("value: one, dropped: soon")
	if data := f.configMap("east", "server-side").Data; data["shared"] == "" {
		t.Errorf("the guide says that a field which Hubward shares stays, and the data is %v", data)
	}
	versions := f.shop("{.items[*].metadata.resourceVersion}")
	f.waitOutput([]string{"status"}, "1 app held", "Application east-shop has written", "hubward sync east-shop")
	f.waitMetric(f.principal().Server, `hubward_apps{state="Held"}`, 1)
	f.agent("east").Kill()
	commit := f.commit(shopFiles("value: two, dropped: soon"))
	f.startAgent("east")
	f.waitStatus("east", "hold the commit", func(status v1alpha1.ClusterStatus) bool { return status.Commit == commit && status.Apps.Held == 1 })
	f.hubward("wait", commit, "--timeout", "1s").exits(1, "Application east-shop")
	if now := f.shop("{.items[*].metadata.resourceVersion}"); now != versions {
		t.Errorf("the versions were %s, and are %s", versions, now)
	}
	f.hubward("sync", "east-shop").ok()
	f.hubward("wait", commit).ok()
	f.waitValue("east", "server-side", "two")
	if data := f.configMap("east", "server-side").Data; data["shared"] != "" {
		t.Errorf("a field that left git during the hold has stayed: %v", data)
	}
	if marks := f.shop("{.items[*].metadata}"); strings.Contains(marks, "argocd-controller") || strings.Contains(marks, "east-shop") {
		t.Errorf("Argo CD's marks have stayed: %s", marks)
	}
	requireSame()

	f.agent("east").Kill()
	handback := []string{"handback", "--kubeconfig", f.agent("east").Cluster.Kubeconfig, "--namespace", f.Namespace}
	f.hubward(handback...).exits(1, "--yes")
	f.hubward(append(handback, "--dry-run")...).exits(0, "Would hand back 5 objects")
	f.hubward(append(handback, "--yes")...).exits(0, "Handed back 5 objects", "Deployment "+f.ns+"/web")
	if marks := f.shop("{.items[*].metadata.labels} {.items[*].metadata.managedFields[*].manager}"); strings.Contains(marks, "hubward") {
		t.Errorf("Hubward's marks have stayed: %s", marks)
	}
	versions = f.shop("{.items[*].metadata.resourceVersion}")
	f.startAgent("east")
	f.waitOutput([]string{"status"}, "1 app held")
	if now := f.shop("{.items[*].metadata.resourceVersion}"); now != versions {
		t.Errorf("an agent that came back changed the versions from %s to %s", versions, now)
	}
	f.syncShopAsArgoCD("value: two, dropped: soon")
	f.syncShopAsArgoCD("value: three")
	for _, name := range []string{"client-side", "server-side"} {
		if data := f.configMap("east", name).Data; len(data) != 1 || data["value"] != "three" {
			t.Errorf("under Argo CD %s has %v", name, data)
		}
	}
	requireSame()
}

// guidesIgnoreColumns returns the output format by which the guide finds the apps whose ignored fields a sync would reset.
func guidesIgnoreColumns(t *testing.T) string {
	t.Helper()
	guide, err := os.ReadFile("../../docs/argocd.md")
	must(t, err)
	return regexp.MustCompile(`custom-columns=[^'\n]*ignoreDifferences[^'\n]*`).FindString(string(guide))
}

func TestArgoCDsOwnClusterIsUntouchedUntilItsApplicationHasGone(t *testing.T) {
	t.Parallel()
	f, requireSame := shopUnderArgoCD(t, "", true)
	f.applyDirectly(applicationDefinition).ok()
	wait.For(t, "Applications to be served", func() error { return contains(f.applyDirectly(liveApplication).Stdout, "east-shop") })
	f.direct("east", "get", "applications", "-o", guidesIgnoreColumns(t)).exits(0, "east-shop", "Deployment", "[RespectIgnoreDifferences=true]")
	versions := f.shop("{.items[*].metadata.resourceVersion}")
	f.start()
	f.waitOutput([]string{"status"}, "manual")
	f.hubward("sync", "east-shop").ok()
	f.waitOutput([]string{"status"}, "1 app held", "Application "+f.ns+"/east-shop still manages")
	if now := f.shop("{.items[*].metadata.resourceVersion}"); now != versions {
		t.Errorf("the versions were %s, and are %s", versions, now)
	}

	f.direct("east", "patch", "application", "east-shop", "--type", "merge", "--patch", `{"metadata": {"finalizers": null}}`).ok()
	f.direct("east", "delete", "applications", "--all").ok()
	f.hubward("wait", f.repo.Head()).ok()
	if marks := f.shop("{.items[*].metadata}"); strings.Contains(marks, "argocd-controller") || strings.Contains(marks, "east-shop") {
		t.Errorf("Argo CD's marks have stayed: %s", marks)
	}
	requireSame()
}
