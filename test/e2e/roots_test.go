package e2e

import (
	"fmt"
	"testing"
)

func rootApplication(automated string) string {
	return `{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: root, namespace: argocd},
  spec: {project: default, destination: {name: in-cluster, namespace: $NS}, source: {path: root}, syncPolicy: {` + automated + ` syncOptions: [CreateNamespace=true]}}}`
}

const childrenTemplate = `{{- range $name, $path := required "children are required" .Values.children }}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: {{ $name }}
  namespace: argocd
  finalizers: [resources-finalizer.argocd.argoproj.io]
  annotations: {drawn: {{ randAlpha 8 | quote }}}
spec:
  project: default
  destination: {name: in-cluster, namespace: $NS}
  source: {path: {{ $path }}}
  syncPolicy: {automated: {prune: true}, syncOptions: [CreateNamespace=true]}
{{- end }}
`

func appOfApps(automated, children string) files {
	return files{
		"hubward.yaml":                 "{apiVersion: hubward.io/v1alpha1, kind: ControlRepo, spec: {roots: [root.yaml]}}",
		"clusters.yaml":                "east: {server: 'https://kubernetes.default.svc'}\n",
		"root.yaml":                    rootApplication(automated),
		"root/Chart.yaml":              "{apiVersion: v2, name: root, version: 1.0.0}",
		"root/values.yaml":             fmt.Sprintf("children: %s\n", children),
		"root/templates/children.yaml": childrenTemplate,
		"apps/a/configmap.yaml":        configMapManifest("a", "one"),
		"apps/b/configmap.yaml":        configMapManifest("b", "one"),
		"apps/next/configmap.yaml":     configMapManifest("a", "next"),
	}
}

// The cluster has none of Argo CD's kinds, so the parent would fail if its documents were applied.
func TestAnAppOfAppsDeploysHoldsAndPrunesItsChildren(t *testing.T) {
	t.Parallel()
	f := newFleet(t, setup{Replicas: 2, Files: appOfApps("automated: {prune: true},", "{a: apps/a, b: apps/b}").with(files{
		"root/templates/own.yaml": configMapManifest("own", "one"),
	})})
	f.waitValue("east", "own", "one")
	f.waitValue("east", "a", "one")
	b := f.waitValue("east", "b", "one")
	f.waitApplied()

	f.commit(files{"root/values.yaml": "other: 1\n"})
	f.waitOutput([]string{"status", "--cluster", "east"}, "its parent, app root, has an error")
	for _, principal := range f.Principals {
		principal.Kill()
	}
	f.commit(files{"apps/a/configmap.yaml": configMapManifest("a", "two")})
	f.startPrincipals()
	f.waitOutput([]string{"status", "--cluster", "east"}, "its parent, app root, has an error")
	f.requireUntouched("east", b)

	f.commit(files{"root/values.yaml": "children: {a: apps/a}\n"})
	f.waitValue("east", "a", "two")
	f.waitGone("east", "b")
	f.waitApplied()
	f.hubward("explain", "--cluster", "east", "--app", "a").exits(0, "MADE BY", "app root", "root.yaml:1")
}

func TestAManualParentChangesNoChildUnasked(t *testing.T) {
	t.Parallel()
	f := newFleet(t, setup{Files: appOfApps("", "{a: apps/a}")})
	f.waitOutput([]string{"approve", "--dry-run"}, "has a manual parent", f.ns+"/a")
	f.hubward("sync", "a", "--cluster", "east").ok()
	f.waitValue("east", "a", "one")

	f.commit(files{"apps/a/configmap.yaml": configMapManifest("a", "two")})
	before := f.waitValue("east", "a", "two")
	f.waitApplied()

	f.commit(files{"root/values.yaml": "children: {a: apps/next}\n"})
	f.waitOutput([]string{"approve", "--dry-run"}, "has a manual parent", f.ns+"/a")
	f.requireUntouched("east", before)
	f.hubward("approve", "--yes").ok()
	f.waitValue("east", "a", "next")

	f.commit(files{"hubward.yaml": "{apiVersion: hubward.io/v1alpha1, kind: ControlRepo, spec: {appSets: [root.yaml]}}"})
	f.hubward("validate").exits(1, "an app of apps", "spec.roots")
}
