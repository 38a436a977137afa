package argo_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/render/appspec"
)

func helmValues(spec *appspec.Spec) string {
	return values.JSON(spec.App.Spec.Source.Helm.ValuesObject)
}

func sources(spec *appspec.Spec) string { return values.JSON(spec.App.Spec.AllSources()) }

// policy names the switches that are on.
func policy(spec *appspec.Spec) string {
	p := spec.App.Spec.SyncPolicy
	on := map[string]bool{
		"manual": *p.Manual, "prune": *p.Prune, "selfHeal": *p.SelfHeal, "allowEmpty": *p.AllowEmpty, "createNamespace": *p.CreateNamespace, "keep": spec.KeepOnRemoval,
	}
	return strings.Join(slices.DeleteFunc(slices.Sorted(maps.Keys(on)), func(name string) bool { return !on[name] }), " ")
}

func TestNothingMoreIsDeletedThanUnderArgoCD(t *testing.T) {
	const (
		pruning   = "automated: {prune: true}"
		finalizer = "finalizers: [resources-finalizer.argocd.argoproj.io/background]"
	)
	generated := func(metadata, syncPolicy, setPolicy, want string, problems ...string) scenario {
		template := fmt.Sprintf("metadata: {name: web, %s}, spec: {%s, syncPolicy: {%s}}", metadata, onA, syncPolicy)
		return scenario{document: set(oneRow, template, "syncPolicy: {"+setPolicy+"}"), show: policy, want: list(strings.TrimSpace("a/web " + want)), problems: problems}
	}
	alone := func(metadata, want string) scenario {
		return scenario{document: application(metadata, onA+", syncPolicy: {"+pruning+"}"), show: policy, want: list("a/web " + want)}
	}
	run(t, map[string]scenario{
		"the defaults":      generated("", "", "", "manual"),
		"automated":         generated("", "automated: {}", "", ""),
		"everything":        generated("", "automated: {prune: yes, selfHeal: true, allowEmpty: true}, syncOptions: [CreateNamespace=true, ServerSideApply=true]", "", "allowEmpty createNamespace prune selfHeal"),
		"disabled":          generated("", "automated: {enabled: false, prune: true}", "", "manual"),
		"preserved":         generated("", pruning, "preserveResourcesOnDeletion: true", "keep prune"),
		"another finalizer": generated("finalizers: [example.test/other]", pruning, "", "keep prune"),
		"create-update":     generated("", pruning, "applicationsSync: create-update", "keep prune"),
		"create-only":       generated("", pruning, "applicationsSync: create-only", "keep manual", "warning … create-only"),
		"create-delete":     generated("", pruning, "applicationsSync: create-delete", "manual", "warning … create-delete"),
		"not reconciled":    generated("annotations: {argocd.argoproj.io/skip-reconcile: 'True'}", "automated: {selfHeal: true}", "", "manual"),
		"Delete=false":      generated("", pruning+", syncOptions: [Delete=false]", "", "keep prune"),
		"Prune=confirm":     generated("", pruning+", syncOptions: [Prune=confirm]", "", "", "warning appsets/web.yaml:6 … Prune=confirm"),
		"orphans":           generated("", pruning+", syncOptions: [PrunePropagationPolicy=orphan]", "", "", "warning … orphan"),
		"Replace":           generated("", pruning+", syncOptions: [Replace=true]", "", "prune", "warning … Replace=true … hubward.io/recreate"),
		"an Application":    alone("", "keep prune"),
		"with a finalizer":  alone(finalizer, "prune"),
		"never pruned":      alone(finalizer+", annotations: {argocd.argoproj.io/sync-options: Prune=false}", "keep prune"),
	})
}

func TestTemplatesCombine(t *testing.T) {
	const base = `metadata: {name: web, labels: {base: b, both: b}}, spec: {project: p, destination: {name: a, namespace: base},` +
		` source: {path: web, helm: {valueFiles: [base], valuesObject: {base: 1, gone: 1}}}}`
	describe := func(spec *appspec.Spec) string {
		app := spec.App
		return fmt.Sprintf("%v %s %s %v %s", app.Metadata.Labels, app.Spec.Project, app.Spec.Destination.Namespace, app.Spec.Source.Helm.ValueFiles, helmValues(spec))
	}
	run(t, map[string]scenario{
		"a generator's template wins where it is not empty": {
			document: set(`{list: {elements: [{k: v}], template: {metadata: {name: "", labels: {both: "{{k}}"}},`+
				` spec: {project: "", destination: {name: b}, source: {helm: {valueFiles: [own], valuesObject: {own: 1}}}}}}}, `+oneRow, base),
			files: files{projectFile: appProject("p", openProject)},
			show:  describe, want: list(`a/web map[base:b both:b] p base [base] {"base":1,"gone":1}`, `b/web map[base:b both:v] p base [own] {"own":1}`),
		},
		"a patch changes all but the project": {
			document: set(oneRow, base, goTemplate,
				`templatePatch: '{metadata: {labels: {$patch: replace, k: {{.k}} }}, spec: {project: q, source: {helm: {valueFiles: [own], valuesObject: {gone: null, live: no}}}}}'`),
			files: files{projectFile: appProject("p", openProject)},
			show:  describe, want: list(`a/web map[k:v] p base [own] {"base":1,"live":false}`),
		},
		"a patch is checked": {
			document: set(oneRow, base, "templatePatch: 'spec: {sorce: {}}'"),
			want:     setHeld, problems: list(`error appsets/web.yaml:7 … templatePatch … did you mean "source"`),
		},
	})
}

func TestDestinations(t *testing.T) {
	const local = "hub: {server: https://kubernetes.default.svc}\nold: {argocd: {name: Old_One}}\nx: {server: https://x.test}\nz: {server: https://x.test}"
	goes := func(destination, want string) scenario {
		return scenario{document: application("", "source: {path: web}, destination: {"+destination+"}"), files: files{"clusters.yaml": local}, want: list(want)}
	}
	fails := func(destination, problem string) scenario {
		s := goes(destination, "")
		s.want, s.problems = list("hold hub/web", "hold old/web", "hold x/web", "hold z/web"), list("error appsets/web.yaml:4 … "+problem)
		return s
	}
	run(t, map[string]scenario{
		"in-cluster":       goes("name: in-cluster", "hub/web"),
		"a trailing slash": goes("server: https://kubernetes.default.svc/", "hub/web"),
		"an old name":      goes("name: Old_One", "old/web"),
		"unknown server":   fails("server: https://gone.test", "no cluster in the cluster map has the server"),
		"shared server":    fails("server: https://x.test", "x and z both have"),
		"two clusters":     fails("name: hub, server: https://x.test", "not of one cluster"),
	})
}

func TestSources(t *testing.T) {
	becomes := func(spec, want string, problems ...string) scenario {
		return scenario{document: application("", "destination: {name: a, namespace: shop}, "+spec), localOnly: true, show: sources, want: list("a/web " + want), problems: problems}
	}
	run(t, map[string]scenario{
		"values are Helm's YAML": becomes(`source: {path: web, helm: {values: "{live: no, tag: 1.10}"}}`,
			`[{"path":"web","helm":{"releaseName":"web","valuesObject":{"live":false,"tag":1.1}}}]`),
		"valuesObject replaces values": becomes(`source: {path: web, helm: {values: "a: 1", valuesObject: {b: 2}}}`,
			`[{"path":"web","helm":{"releaseName":"web","valuesObject":{"b":2}}}]`, "warning … beside valuesObject"),
		"a remote chart is not fetched": becomes(`sources: [{repoURL: "https://charts.test", chart: c, targetRevision: 1.10, helm: {valueFiles: [$own/v.yaml]}}, {ref: own, name: n}]`,
			`[{"repoURL":"https://charts.test","targetRevision":"1.10","chart":"c","helm":{"releaseName":"web","valueFiles":["$own/v.yaml"]}},{"ref":"own"}]`),
		"build variables": becomes(`source: {path: web, kustomize: {commonLabels: {at: "$ARGOCD_APP_NAME.${ARGOCD_APP_NAMESPACE}"}, replicas: [{name: web, count: "2"}]}}`,
			`[{"path":"web","kustomize":{"replicas":[{"name":"web","count":2}],"commonLabels":{"at":"web.shop"},"edit":true}}]`),
		"a missing path is still listed": becomes("source: {path: absent, directory: {recurse: true, jsonnet: {}}}",
			`[{"path":"absent","directory":{"recurse":true}}]`, `warning … "absent" does not exist`),
		"but never deployed": {
			document: application("", "destination: {name: a}, source: {path: absent}"),
			want:     list("hold a/web"), problems: list(`error … "absent" does not exist`),
		},
		"plain jq paths are pointers": {
			document: application("", onA+`, ignoreDifferences: [{group: batch, kind: Job, jsonPointers: [/a], jqPathExpressions: ['.metadata.labels["x/y"]', '.spec.ports[0]."p"']}]`),
			show:     func(spec *appspec.Spec) string { return fmt.Sprint(spec.App.Spec.IgnoreDifferences[0].JSONPointers) },
			want:     list("a/web [/a /metadata/labels/x~1y /spec/ports/0/p]"),
		},
	})
}

func TestWhatIsLackingIsRefusedByName(t *testing.T) {
	scenarios := map[string]scenario{}
	for _, name := range list("clusterDecisionResource") {
		scenarios[name] = scenario{
			document: set("{matrix: {generators: ["+oneRow+", {"+name+": {}}]}}", showing("web", "")),
			want:     setHeld, problems: list("error appsets/web.yaml:5 … " + name + " generator is not supported: use"),
		}
	}
	for name, spec := range map[string]string{
		"config management plugin": "source: {path: web, plugin: {}}",
		"sourceHydrator":           "sourceHydrator: {}",
	} {
		scenarios[name] = scenario{
			document: application("", "destination: {name: a}, "+spec),
			want:     list("hold a/web"), problems: list("error appsets/web.yaml:4 … " + name + " … not supported"),
		}
	}
	run(t, scenarios)
}

func TestOtherDocuments(t *testing.T) {
	app := application("", onA)
	run(t, map[string]scenario{
		"are skipped": {
			document: app + "---\n" + manifest + "---\n{apiVersion: argoproj.io/v1alpha1, kind: Rollout}\n---\n{apiVersion: app.k8s.io/v1beta1, kind: Application}",
			want:     list("a/web"), problems: list("warning … ConfigMap is skipped", "warning … Rollout is skipped", "warning … Application is skipped"),
		},
		"an export from a cluster": {
			document: "{apiVersion: v1, kind: List, items: [{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: web, uid: u}, spec: {" + onA + "}, status: {}}]}",
			want:     list("a/web"),
		},
		"a misspelt kind holds everything": {
			document: strings.Replace(app, "Application", "application", 1),
			want:     list("hold set"), problems: list(`error appsets/web.yaml:2 … did you mean "Application"`),
		},
		"so does another group": {
			document: strings.Replace(app, "argoproj.io", "argocd.argoproj.io", 1),
			want:     list("hold set"), problems: list("error appsets/web.yaml:1 … must be argoproj.io/v1alpha1"),
		},
		"a misspelt field holds its Application": {
			document: application("", onA+", syncPolcy: {}"),
			want:     list("hold a/web", "hold b/web"), problems: list(`error appsets/web.yaml:4 … did you mean "syncPolicy"`),
		},
		"a misspelt field holds its set": {
			document: set(oneRow, showing("web", ""), "syncPolicy: {preserveResourceOnDeletion: true}"),
			want:     setHeld, problems: list(`error appsets/web.yaml:7 … did you mean "preserveResourcesOnDeletion"`),
		},
	})
}

func TestRollingSyncGoesByTheLabelsOfApps(t *testing.T) {
	s := scenario{
		document: set("{list: {elements: [{to: a, ring: late}, {to: b, ring: early}, {to: b, ring: none}, {to: c, ring: early}, {to: c, ring: late}]}}",
			`metadata: {name: "{{ring}}", labels: {ring: "{{ring}}"}}, spec: {destination: {name: "{{to}}"}, source: {path: web}}`,
			"strategy: {type: RollingSync, rollingSync: {steps: [{matchExpressions: [{key: ring, operator: In, values: [early]}], maxUpdate: 2},"+
				" {matchExpressions: [{key: ring, operator: In, values: [late]}], maxUpdate: 0}]}}"),
		files: files{"clusters.yaml": "{a: {ring: early}, b: {}, c: {}, d: {}}"},
		show:  policy, want: list("a/late", "b/early", "b/none manual", "c/early", "c/late"),
		problems: list("warning … cluster c has apps in step-1 and in step-2"),
	}
	s.check(t, evaluate.New())
	web := s.evaluate(t, evaluate.New()).AppSets["web"]
	if difference := cmp.Diff(map[string]int{"a": 1, "b": 0, "c": 1, "d": 2}, web.Wave); difference != "" {
		t.Error(difference)
	}
	if waves := web.Rollout.Waves; waves[0].MaxInFlight.IntValue() != 2 || waves[1].Approval != "manual" {
		t.Errorf("the waves are %+v", waves)
	}
}

func TestRollingSyncKeepsItsStepsWithinACluster(t *testing.T) {
	step := func(tier, more string) string {
		return "{matchExpressions: [{key: tier, operator: In, values: [" + tier + "]}], " + more + "}, "
	}
	run(t, map[string]scenario{"order and approval": {
		document: set("{list: {elements: [{to: a, app: web}, {to: a, app: db}, {to: a, app: queue}, {to: b, app: web}]}}",
			`metadata: {name: "{{app}}", labels: {tier: "{{app}}"}}, spec: {destination: {name: "{{to}}"}, source: {path: web}}`,
			"strategy: {type: RollingSync, rollingSync: {steps: ["+step("db, queue", "maxUpdate: 0")+step("api", "")+step("web", "")+"]}}"),
		show: func(spec *appspec.Spec) string { return fmt.Sprint(policy(spec), spec.App.Spec.DependsOn) },
		want: list("a/db manual[]", "a/queue manual[]", "a/web [db queue]", "b/web []"), problems: list("warning … cluster a has apps in step-1 and in step-3"),
	}})
}

func BenchmarkAThousandClusters(b *testing.B) {
	s := scenario{files: files{}, document: set("{matrix: {generators: [{clusters: {}}, {git: {directories: [{path: 'apps/*'}]}}]}}",
		`metadata: {name: "{{.name}}-{{.path.basename}}"}, spec: {destination: {server: "{{.server}}"}, source: {path: "{{.path.path}}"}}`, goTemplate)}
	for i := range 1000 {
		s.files["clusters.yaml"] += fmt.Sprintf("c%d: {env: prod}\n", i)
		s.files[fmt.Sprintf("apps/a%d/web.yaml", i%20)] = manifest
	}
	for b.Loop() {
		if result := s.evaluate(b, evaluate.New()); len(result.Clusters["c1"].Apps) != 20 {
			b.Fatal(result.Problems)
		}
	}
}
