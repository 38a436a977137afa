package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const argoSet = `apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: apps, namespace: argocd}
spec:
  generators:
    - matrix:
        generators:
          - clusters: {selector: {matchLabels: {env: prod}}}
          - git: {repoURL: https://git.example.test/fleet.git, revision: HEAD, directories: [{path: apps/*}]}
  template:
    metadata: {name: "{{nameNormalized}}-{{path.basename}}"}
    spec:
      project: default
      destination: {server: "{{server}}", namespace: $NS}
      source: {repoURL: https://git.example.test/fleet.git, targetRevision: HEAD, path: "{{path}}"}
      syncPolicy: {%s}
  syncPolicy: {%s}
`

const argoWorkload = `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: web, image: registry.example.test/web:1}]}
`

// argoRepo is a control repo for the cluster east, with one ApplicationSet.
func argoRepo(appPolicy, setPolicy string) files {
	return files{
		"hubward.yaml":      "{apiVersion: hubward.io/v1alpha1, kind: ControlRepo, spec: {repoURLs: [https://git.example.test/fleet.git]}}",
		"clusters.yaml":     "east: {env: prod, server: https://east.example.test}",
		"appsets/apps.yaml": fmt.Sprintf(argoSet, appPolicy, setPolicy),
	}
}

// applyAsArgoCD applies a manifest with Argo CD's field manager, and both of its tracking marks.
func (f *fleet) applyAsArgoCD(app, kind, name, manifest string, flags ...string) {
	f.t.Helper()
	marked := strings.Replace(manifest, "{name: "+name, fmt.Sprintf(
		`{labels: {app.kubernetes.io/instance: %s}, annotations: {argocd.argoproj.io/tracking-id: "%[1]s:%s:%s/%s"}, name: %[4]s`, app, kind, f.ns, name), 1)
	file := filepath.Join(f.t.TempDir(), "manifest.yaml")
	must(f.t, os.WriteFile(file, []byte(marked), 0o600))
	f.direct("east", append([]string{"apply", "--field-manager=argocd-controller", "--filename", file}, flags...)...).ok()
}

func TestAClusterMovesOverFromArgoCDWithNothingRecreated(t *testing.T) {
	t.Parallel()
	const settings = "{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {value: one, dropped: soon}}"
	f := newFleet(t, setup{Unstarted: true, Files: files{
		"appsets/apps.yaml":    fmt.Sprintf(argoSet, "automated: {prune: true, selfHeal: true}", ""),
		"apps/shop/web.yaml":   argoWorkload,
		"apps/shop/old.yaml":   fmt.Sprintf(settings, "client-side"),
		"apps/shop/newer.yaml": fmt.Sprintf(settings, "server-side"),
	}})
	f.direct("east", "create", "namespace", f.ns).ok()
	f.applyAsArgoCD("east-shop", "apps/Deployment", "web", argoWorkload)
	f.applyAsArgoCD("east-shop", "/ConfigMap", "client-side", fmt.Sprintf(settings, "client-side"))
	f.applyAsArgoCD("east-shop", "/ConfigMap", "server-side", fmt.Sprintf(settings, "server-side"), "--server-side")
	f.applyAsArgoCD("east-shop", "/ConfigMap", "not-in-git", fmt.Sprintf(settings, "not-in-git"))
	identities := func() string {
		return f.direct("east", "get", "deployment/web", "configmap/client-side", "configmap/server-side",
			"-o=jsonpath={.items[*].metadata.uid} {.items[0].spec}").ok()
	}
	before, stray := identities(), f.configMap("east", "not-in-git")
	must(t, contains(stray.Annotations["argocd.argoproj.io/tracking-id"], "east-shop"))

	_, err := f.client("east").CoreV1().Secrets(f.ns).Create(t.Context(), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: "cluster-east", Labels: map[string]string{"argocd.argoproj.io/secret-type": "cluster", "env": "prod"}},
		StringData: map[string]string{"name": "East", "server": "https://east.example.test", "config": `{"bearerToken": "marker"}`},
	}, metav1.CreateOptions{})
	must(t, err)
	run(t, exec.CommandContext(f.ctx(), f.Binary, "import", "argocd", "--force", "--repo", f.repo.Dir, "--kubeconfig", f.agent("east").Cluster.Kubeconfig, "--namespace", f.ns)).ok()
	f.commit(nil)
	f.start()
	f.waitApplied()
	if after := identities(); after != before {
		t.Errorf("the takeover changed\n%s\ninto\n%s", before, after)
	}

	if marks := f.direct("east", "get", "deployment/web", "-o=jsonpath={.metadata.labels} {.metadata.annotations}").ok(); strings.Contains(marks, "east-shop") {
		t.Errorf("Argo CD would still take the Deployment for its own: %s", marks)
	}

	// The fields are Hubward's now, so one that leaves git leaves the cluster.
	f.commit(files{"apps/shop/old.yaml": configMapManifest("client-side", "two"), "apps/shop/newer.yaml": configMapManifest("server-side", "two")})
	for _, name := range []string{"client-side", "server-side"} {
		if data := f.waitValue("east", name, "two").Data; len(data) != 1 {
			t.Errorf("%s still has %v", name, data)
		}
	}
	if after := identities(); after != before {
		t.Errorf("an update changed\n%s\ninto\n%s", before, after)
	}
	f.requireUntouched("east", stray)
}

func TestAnArgoCDAppWaitsForASyncAndPrunesNothingByDefault(t *testing.T) {
	t.Parallel()
	f := newFleet(t, setup{Files: argoRepo("syncOptions: [CreateNamespace=true]", "").
		with(configMapApp("a", "one")).with(files{"apps/a/extra.yaml": configMapManifest("extra", "one")})})
	f.waitStatus("east", "know its app", func(status v1alpha1.ClusterStatus) bool { return status.Apps.Total == 1 })
	f.direct("east", "get", "configmap", "a").exits(1, "NotFound")
	f.hubward("sync", "east-a").ok()
	extra := f.waitValue("east", "extra", "one")

	f.repo.Remove("apps/a/extra.yaml")
	f.commit(argoRepo("automated: {}", "").with(configMapApp("a", "two")))
	f.waitValue("east", "a", "two")
	f.waitApplied()
	f.requireUntouched("east", extra)
}

func TestPreservedResourcesOutliveTheirArgoCDApp(t *testing.T) {
	t.Parallel()
	const kept = "{apiVersion: v1, kind: ConfigMap, metadata: {name: kept, annotations: {argocd.argoproj.io/sync-options: Prune=false}}}"
	f := newFleet(t, setup{Files: argoRepo("automated: {prune: true}, syncOptions: [CreateNamespace=true]", "preserveResourcesOnDeletion: true").
		with(configMapApp("a", "one")).with(configMapApp("b", "one")).
		with(files{"apps/a/extra.yaml": configMapManifest("extra", "one"), "apps/a/kept.yaml": kept})})
	f.waitApplied()
	marked, ofRemovedApp := f.configMap("east", "kept"), f.configMap("east", "b")

	f.repo.Remove("apps/a/extra.yaml", "apps/a/kept.yaml", "apps/b")
	f.waitGone("east", "extra")
	f.waitStatus("east", "have one app", func(status v1alpha1.ClusterStatus) bool { return status.Apps.Total == 1 })
	f.requireUntouched("east", marked)
	f.requireUntouched("east", ofRemovedApp)
}

func TestTheArgoCDExampleReachesEveryCluster(t *testing.T) {
	t.Parallel()
	f := newFleet(t, setup{Example: "argocd", Clusters: []string{"stage-1", "prod-1"}})
	f.hubward("validate").ok()
	f.waitApplied()
	for cluster, want := range map[string]string{"stage-1": "staging test.example.test", "prod-1": "prod shop.example.test"} {
		if got := f.direct(cluster, "get", "configmap", "shop", "--namespace=storefront", "-o=jsonpath={.data.env} {.data.domain}").ok(); got != want {
			t.Errorf("%s has %q, want %q", cluster, got, want)
		}
	}
}

// argoApp is an automated Application of a directory under apps/.
func argoApp(name, project, namespace, syncPolicy string) files {
	return files{"appsets/" + name + ".yaml": fmt.Sprintf(`apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: %s}
spec:
  project: %s
  destination: {name: east, namespace: %s}
  source: {path: apps/%[1]s}
  syncPolicy: {automated: {prune: true, selfHeal: true}, syncOptions: [CreateNamespace=true], %[4]s}
`, name, project, namespace, syncPolicy)}
}

// teamProject allows the namespace $NS-team, and of the cluster-scoped kinds only Namespaces.
func teamProject(more string) files {
	return files{"appsets/project.yaml": `apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata: {name: team}
spec:
  sourceRepos: ["*"]
  destinations: [{name: east, namespace: $NS-team}]
  clusterResourceWhitelist: [{group: "", kind: Namespace, name: $NS-team}]
  ` + more}
}

func TestAnAppProjectBoundsItsAppsAndStopsNoOthers(t *testing.T) {
	t.Parallel()
	f := newFleet(t, setup{Files: teamProject("").with(argoApp("team", "team", "$NS-team", "")).with(configMapApp("team", "one")).
		with(argoApp("other", "default", "$NS", "")).with(configMapApp("other", "one")).with(files{"apps/other/extra.yaml": configMapManifest("extra", "one")})})
	f.waitApplied()
	requireUnchanged := func() {
		t.Helper()
		must(t, contains(f.direct("east", "get", "configmap/team", "--namespace", f.ns+"-team", "-o=jsonpath={.data.value}").ok(), "one"))
	}

	f.commit(configMapApp("team", "two").with(files{"apps/team/role.yaml": "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: $NS}}"}))
	f.waitTrouble("east", "ClusterRole", "not permitted")
	f.hubward("validate").exits(1)
	f.direct("east", "get", "clusterrole", f.ns).exits(1, "NotFound")
	requireUnchanged()

	f.commit(teamProject("syncWindows: [{kind: deny, schedule: '* * * * *', duration: 1h, applications: [team]}]"))
	f.waitTrouble("east", "syncWindows")
	f.repo.Remove("apps/team/role.yaml", "apps/other/extra.yaml")
	f.waitGone("east", "extra")
	requireUnchanged()
}
