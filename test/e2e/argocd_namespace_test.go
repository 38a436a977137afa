package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/testkit/wait"
)

func TestAManagedNamespaceGetsItsLabelsAndLosesNothing(t *testing.T) {
	t.Parallel()
	labelled := func(app, tier string) files {
		return argoApp(app, "default", "$NS", "managedNamespaceMetadata: {labels: {tier: "+tier+"}}")
	}
	f := newFleet(t, setup{Unstarted: true, Files: labelled("a", "gold").with(configMapApp("a", "one")).with(files{"apps/a/README": ""})})
	file := filepath.Join(t.TempDir(), "namespace.yaml")
	must(t, os.WriteFile(file, []byte("{apiVersion: v1, kind: Namespace, metadata: {name: "+f.ns+", labels: {owner: ops}}}"), 0o600))
	f.direct("east", "apply", "--filename", file).ok()
	waitLabels := func(want string) {
		t.Helper()
		wait.For(t, "the namespace's labels", func() error {
			return contains(f.direct("east", "get", "namespace", f.ns, "-o=jsonpath={.metadata.labels.owner} {.metadata.labels.tier}").ok(), want)
		})
	}
	f.start()
	f.waitApplied()
	waitLabels("ops gold")
	f.direct("east", "label", "namespace", f.ns, "tier-").ok()
	waitLabels("ops gold")

	// An app does not run in a namespace that cannot have its labels.
	f.commit(labelled("b", "silver").with(configMapApp("b", "one")))
	f.waitTrouble("east", "conflict", "Namespace")
	f.direct("east", "get", "configmap", "b").exits(1, "NotFound")
	f.commit(labelled("a", "silver"))
	f.waitValue("east", "b", "one")
	waitLabels("ops silver")

	// The namespace does not count as one of the app's objects.
	before := f.configMap("east", "a")
	f.repo.Remove("apps/a/configmap.yaml")
	f.waitOutput([]string{"approve", "--dry-run"}, "renders none")
	f.requireUntouched("east", before)
}

func TestAProjectThatIsTightenedRefusesAStoredRelease(t *testing.T) {
	t.Parallel()
	f := newFleet(t, setup{Files: teamProject("").with(argoApp("team", "team", "$NS-team", "")).with(configMapApp("team", "one"))})
	f.waitApplied()
	f.commit(teamProject(`namespaceResourceBlacklist: [{group: "", kind: ConfigMap}]`))
	f.waitTrouble("east", "ConfigMap", "not permitted")
}

func TestFailOnSharedResourceLetsAppsShareOnlyTheirNamespace(t *testing.T) {
	t.Parallel()
	exclusive := func(name string) files {
		app := argoApp(name, "default", "$NS", "managedNamespaceMetadata: {labels: {tier: gold}}")
		for file, content := range app {
			app[file] = strings.Replace(content, "CreateNamespace=true", "CreateNamespace=true, FailOnSharedResource=true", 1)
		}
		return app.with(configMapApp(name, "one"))
	}
	f := newFleet(t, setup{Files: exclusive("a").with(exclusive("b"))})
	f.waitApplied()
	before := f.configMap("east", "b")
	f.commit(configMapApp("b", "two").with(files{"apps/b/shared.yaml": configMapManifest("a", "one")}))
	f.waitTrouble("east", "FailOnSharedResource")
	f.requireUntouched("east", before)
}
