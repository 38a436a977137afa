package evaluate

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestAHoldConcernsOnlyWhatItsAppsArePermitted(t *testing.T) {
	const permit, onlyA = "permit: {namespaces: [pay-*]}", "list: {elements: [{cluster: a}]}"
	other := func(set string) string { return strings.Replace(set, "{name: web}", "{name: other}", 1) }
	for name, c := range map[string]struct{ set, want string }{
		"an app's file":      {appSet(onlyA, "x", "project: pay, source: {path: absent}", permit), "error pay [pay-*]"},
		"a row":              {appSet(onlyA, "{{absent}}", plain, permit), "error default [pay-*]"},
		"a generator":        {appSet("git: {repoURL: down, files: [{path: x}]}", "x", plain, permit), "error default [pay-*]"},
		"a misspelt field":   {appSet(onlyA, "x", "sorce: {}", permit), "error default [pay-*]"},
		"a dependency":       {appSet(onlyA, "x", plain+", dependsOn: [absent]", permit), "error default [pay-*]"},
		"a source awaited":   {appSet(onlyA, "x", "source: {repoURL: slow, path: x}", permit), "pending default [pay-*]"},
		"an ephemeral app":   {appSet(onlyA, "x", "source: {path: absent}", "ephemeral: true"), "error default [*]"},
		"no permit":          {appSet(onlyA, "x", "source: {path: absent}"), "error default anything"},
		"a misspelt permit":  {appSet(onlyA, "x", plain, "permit: {namespace: [pay-*]}"), "error default anything"},
		"a templated permit": {appSet(onlyA, "x", plain, `permit: {namespaces: ["{{team}}"]}`), "error default anything"},
		"a denial":           {appSet(onlyA, "x", "sorce: {}", "permit: {namespaces: [pay-*], deniedNamespaces: [pay-db], clusterKinds: {deny: [{kind: Node}]}}"), "error default [pay-*]"},
		"a bad denial":       {appSet(onlyA, "x", plain, `permit: {deniedNamespaces: ["{a"]}`), "error default anything"},
		"a bad kind":         {appSet(onlyA, "x", plain, `permit: {namespacedKinds: {deny: [{group: apps}]}}`), "error default anything"},
		"no allowed kind":    {appSet(onlyA, "x", plain, `permit: {namespacedKinds: {allow: []}}`), "error default anything"},
		"a file":             {appSet(onlyA, "x", plain, permit) + "[", "error  anything"},
		"two sets, one app": {
			appSet(onlyA, "x", plain) + "---\n" + other(appSet(onlyA, "x", plain, permit)), "error default [pay-*], error default anything",
		},
		"two sets, one name": {appSet(onlyA, "x", plain, permit) + "---\n" + appSet(onlyA, "y", plain), "error default [pay-*], error default anything"},
	} {
		result := evaluateWith(t, New(), repo(files{setFile: c.set}), scenario{})
		var got []string
		for _, hold := range slices.Concat(result.Clusters["a"].Holds, result.Holds) {
			scope := "anything"
			if hold.Permit != nil {
				scope = fmt.Sprint(hold.Permit.Namespaces)
			}
			got = append(got, fmt.Sprintf("%s %s %s", hold.Kind, hold.Project, scope))
		}
		if slices.Sort(got); strings.Join(got, ", ") != c.want {
			t.Errorf("%s: the holds are %q, want %q", name, got, c.want)
		}
	}
}

func TestAResultsIDFollowsWhatClustersAreAskedAndNotTheWording(t *testing.T) {
	const waves = "rollout: {waves: [{name: first, selector: {matchLabels: {env: %s}}}]}"
	id := func(own files) string { return evaluateWith(t, New(), repo(own), scenario{}).ID().String() }
	set := appSet("clusters: {}", "x", plain)
	seen := map[string]string{}
	for name, own := range map[string]files{
		"an app":          {setFile: set},
		"other content":   {setFile: set, "web/templates/more.yaml": strings.Replace(configMap, "web", "more", 1)},
		"no app":          {},
		"a hold":          {setFile: "["},
		"another guard":   {"hubward.yaml": config("deletionGuard: {minApps: 9}")},
		"another cluster": {"clusters.yaml": "a: {}\nc: {}\n"},
		"waves":           {setFile: appSet("clusters: {}", "x", plain, fmt.Sprintf(waves, "test"))},
		"other waves":     {setFile: appSet("clusters: {}", "x", plain, fmt.Sprintf(waves, "prod"))},
	} {
		if twin, found := seen[id(own)]; found {
			t.Errorf("%s has the ID of %s", name, twin)
		}
		seen[id(own)] = name
	}
	if seen[id(files{setFile: "# A comment.\n" + set})] != "an app" || seen[id(files{setFile: "\n{"})] != "a hold" {
		t.Error("a line's number or an error's text changes the ID")
	}
}
