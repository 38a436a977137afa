package argo_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/render/appspec"
)

func TestAMisspeltProtectionHoldsItsApp(t *testing.T) {
	option := func(option, want string, problems ...string) scenario {
		return scenario{
			document: application("", fmt.Sprintf("%s, syncPolicy: {syncOptions: [%q]}", onA, option)),
			show:     func(spec *appspec.Spec) string { return fmt.Sprint(spec.Exclusive) }, want: list("a/web " + want), problems: problems,
		}
	}
	scenarios := map[string]scenario{
		"FailOnSharedResource": option("FailOnSharedResource=true", "true"),
		"turned off":           option("FailOnSharedResource=false", "false"),
		"a harmless value":     option("PruneLast=false", "false"),
		"a harmless slip":      option("prune=true", "false", "warning … no effect"),
		"no protection":        option("CreateNamespaces=true", "false", `warning … did you mean "CreateNamespace"`),
	}
	for _, slip := range list("Prune=False", "prune=false", "Prune = false", "Delete=flase", "Delet=false", "Validate=false,Prune=false",
		"PrunePropagationPolicy=Orphan", "FailOnSharedResources=true") {
		scenarios[slip] = option(slip, "").held("error appsets/web.yaml:4 … would protect nothing; did you mean")
	}
	run(t, scenarios)
}

func TestManagedNamespaceMetadata(t *testing.T) {
	const create, labels = "syncOptions: [CreateNamespace=true], ", "managedNamespaceMetadata: {labels: {a: b}}"
	under := func(project, syncPolicy, want string, problems ...string) scenario {
		s := ofTeam(project, inShop+", syncPolicy: {"+syncPolicy+"}", want)
		s.problems, s.show = problems, func(spec *appspec.Spec) string {
			return fmt.Sprintf("%t %s", *spec.App.Spec.SyncPolicy.CreateNamespace, values.JSON(spec.NamespaceMetadata))
		}
		return s
	}
	const noClusterKinds = anyRepo + ", " + anywhere
	run(t, map[string]scenario{
		"goes into the spec":           under(openProject, create+labels, `true {"labels":{"a":"b"}}`),
		"empty":                        under(openProject, create+"managedNamespaceMetadata: {labels: {}}", "true null"),
		"without CreateNamespace":      under(openProject, labels, "").held("error … managedNamespaceMetadata … CreateNamespace=true"),
		"without leave":                under(noClusterKinds, create+labels, "").held("error … managedNamespaceMetadata … clusterResourceWhitelist"),
		"nor is the namespace created": under(noClusterKinds, create, "false null", "warning … must exist already"),
	})
}

func TestWhatArgoCDWouldLeaveAloneWaitsForAPerson(t *testing.T) {
	with := func(setting, want string, problems ...string) scenario {
		return scenario{
			document: set(oneRow, "metadata: {name: web}, spec: {"+onA+", syncPolicy: {automated: {prune: true}}}", setting),
			show:     policy, want: list(strings.TrimSpace("a/web " + want)), problems: problems,
		}
	}
	run(t, map[string]scenario{
		"an ignored revision": with("ignoreApplicationDifferences: [{jsonPointers: [/spec/source/targetRevision]}]", "manual prune", "warning … manual"),
		"of another app":      with("ignoreApplicationDifferences: [{name: other, jqPathExpressions: [.spec.source]}]", "prune", "warning … manual"),
		"an ignored policy":   with("ignoreApplicationDifferences: [{jsonPointers: [/spec/syncPolicy], jqPathExpressions: [.metadata.labels]}]", "prune", "warning … no effect"),
		"deletion in reverse": with("strategy: {type: RollingSync, deletionOrder: Reverse, rollingSync: {steps: [{}]}}", "keep prune", "warning … the objects stay"),
	})
}

func TestADirectiveOnAnApplicationSetIsAnError(t *testing.T) {
	const set = `{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, metadata: {name: web, annotations: {hubward.io/prune: "false"}},
  spec: {generators: [], template: {metadata: {name: web}}}}`
	run(t, map[string]scenario{"prune": {document: set, want: setHeld, problems: list("error appsets/web.yaml:1 … no effect on an ApplicationSet")}})
}
