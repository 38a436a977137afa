package e2e

import (
	"os/exec"
	"strings"
	"testing"
)

func chartApp(name, value string) files {
	return files{
		"apps/" + name + "/Chart.yaml":               "apiVersion: v2\nname: " + name + "\nversion: 1.0.0\n",
		"apps/" + name + "/templates/configmap.yaml": configMapManifest(name, value),
	}
}

func TestABrokenFileIsNamedEverywhereAndChangesNothing(t *testing.T) {
	t.Parallel()
	good := configMapApps("one", "plain").with(chartApp("chart", "one")).with(files{"clusters.yaml": "east: {}\n"})
	for name, broken := range map[string]struct {
		file, content string
		phrases       []string
		// byAgent says that the agent finds the fault, as it renders.
		byAgent bool
	}{
		"map": {
			file: "clusters.yaml", content: "east: {}\nwest: {}\neast: {}\n",
			phrases: []string{"clusters.yaml:3", "east"},
		},
		"AppSet": {
			file: "appsets/everything.yaml", content: strings.Replace(everyDirectory, "template:", "tmeplate:", 1),
			phrases: []string{"appsets/everything.yaml:10", "tmeplate"},
		},
		"chart": {
			file: "apps/chart/templates/configmap.yaml", content: configMapManifest("chart", "{{ nosuchfunction }}"),
			phrases: []string{"apps/chart/templates/configmap.yaml:4", "nosuchfunction"}, byAgent: true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFleet(t, setup{Files: good})
			f.waitApplied()
			plain, chart := f.configMap("east", "plain"), f.configMap("east", "chart")

			f.commit(files{broken.file: broken.content})
			f.waitTrouble("east", broken.phrases...)
			f.hubward("validate").exits(1, broken.phrases...)
			must(t, contains(f.hubward("status").Stdout, broken.phrases...))
			if broken.byAgent {
				f.waitLog(f.agent("east").Server, broken.phrases...)
			} else {
				f.waitLog(f.principal().Server, broken.phrases...)
			}
			f.requireUntouched("east", plain)

			f.commit(good.with(configMapApp("plain", "mended")))
			f.waitValue("east", "plain", "mended")
			f.waitApplied()
			f.requireUntouched("east", chart)
		})
	}
}

func TestAnUnreachableRepoIsReportedAndChangesNothing(t *testing.T) {
	t.Parallel()
	f := newFleet(t, setup{Files: configMapApps("one", "a", "b", "c")})
	f.waitApplied()
	a, b := f.configMap("east", "a"), f.configMap("east", "b")
	status := []string{"status", "--kubeconfig", f.kubeconfig()}

	restore := f.hideRepo()
	f.waitLog(f.principal().Server, "control repo")
	f.waitTrouble("east", "control repo")
	must(t, contains(run(t, exec.CommandContext(f.ctx(), f.Binary, status...)).Stdout, "control repo"))

	restore()
	f.commit(configMapApp("c", "two"))
	f.waitValue("east", "c", "two")
	f.requireUntouched("east", a)
	f.requireUntouched("east", b)
}

func TestAMisspeltGuardHoldsItsAppOrKeepsItsObject(t *testing.T) {
	t.Parallel()
	f := newFleet(t, setup{Files: configMapApps("one", "a", "b", "c")})
	f.waitApplied()
	a := f.configMap("east", "a")

	const misspelt = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: more, annotations: {hubward.io/prun: 'false'}}\n"
	f.commit(files{"apps/a/more.yaml": misspelt})
	phrases := []string{"apps/a/more.yaml:", "hubward.io/prun", "hubward.io/prune"}
	f.waitTrouble("east", phrases...)
	f.hubward("validate").exits(1, phrases...)
	f.requireUntouched("east", a)

	f.direct("east", "annotate", "configmap", "b", "helm.sh/resource-polcy=keep").ok()
	b := f.configMap("east", "b")
	f.repo.Remove("apps/a/more.yaml")
	f.repo.Remove("apps/b")
	f.hubward("wait", f.commit(configMapApp("c", "two"))).ok()
	if now := f.configMap("east", "b"); now.UID != b.UID {
		t.Errorf("b was replaced")
	}
}
