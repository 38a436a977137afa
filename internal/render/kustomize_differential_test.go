package render_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/internal/testkit/devtool"
)

const workloads = `-- app/all.yaml --
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  selector: {matchLabels: {app: db}}
  template:
    spec: {containers: [{name: a, image: "db:1"}, {name: b, image: "cache:1"}, {name: c, image: "tool@sha512:abc"}]}
  volumeClaimTemplates: [{metadata: {name: data}}]
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: nightly}
spec: {jobTemplate: {spec: {template: {spec: {volumes: [{name: v, image: {reference: "db:1"}}]}}}}}
`

// storeChart prints all that a chart is told.
func storeChart(dir string) string {
	return strings.ReplaceAll(`-- DIR/Chart.yaml --
{apiVersion: v2, name: store, version: 1.0.0}
-- DIR/values.yaml --
size: 1
zone: a
none: null
tls: {mode: strict, ports: [1, 2]}
-- DIR/crds/toy.yaml --
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: toys.toys.test},
 spec: {group: toys.test, scope: Namespaced, names: {kind: Toy}, versions: [{name: v1, served: true}]}}
-- DIR/motd.txt --
hello
-- DIR/templates/NOTES.txt --
Enjoy.
-- DIR/templates/all.yaml --
apiVersion: v1
kind: ConfigMap
metadata: {name: "{{ .Release.Name }}", namespace: "{{ .Release.Namespace }}"}
data:
  values: {{ toJson .Values | quote }}
  size: "{{ .Values.size }}"
  text: {{ tpl (.Values.text | default "") . | quote }}
  release: {{ toJson .Release | quote }}
  toys: "{{ .Capabilities.APIVersions.Has "toys.test/v1" }}"
  told: "{{ eq .Capabilities.KubeVersion.Minor "24" }} {{ eq .Capabilities.KubeVersion.Minor "22" }}"
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: "{{ .Release.Name }}-{{ .Release.Namespace }}"}
`, "DIR", dir)
}

const storeHooks = `-- app/charts/store/templates/hooks.yaml --
{{- range $name, $hook := dict "migrate" "pre-install, pre-upgrade" "probe" "post-install,test" "old" "crd-install" }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: "{{ $.Release.Name }}-{{ $name }}"
  annotations: {helm.sh/hook: "{{ $hook }}", helm.sh/hook-weight: 5}
{{- end }}
`

// kustomizeCase is a repo with a kustomization in app. Edits are the commands that Argo CD runs for the options.
type kustomizeCase struct {
	kustomization, files, options string
	edits                         []string
	flags                         string
}

func libraryCases() map[string]kustomizeCase {
	const all = "resources: [all.yaml]\n"
	return map[string]kustomizeCase{
		"labels on templates": {kustomization: all + "labels: [{includeTemplates: true, pairs: {team: data}}]", files: workloads},
		"the version's label": {kustomization: all + "buildMetadata: [managedByLabel, originAnnotations, transformerAnnotations]\nnamePrefix: x-", files: workloads},
		"images":              {kustomization: all + "images: [{name: db, newTag: '2'}, {name: tool, newName: other}]", files: workloads},
		"dots in a directory": {kustomization: "resources: [v1..2]", files: "-- app/v1..2/kustomization.yaml --\nconfigMapGenerator: [{name: a}]\n"},
		"a merged Secret": {
			kustomization: all + "secretGenerator: [{name: s, behavior: merge, literals: [b=2]}]",
			files:         "-- app/all.yaml --\n{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {a: one}}\n",
		},
		"a replacement within a text": {
			kustomization: all + "replacements: [{sourceValue: new, targets: [{select: {name: c}, fieldPaths: [data.conf.url], options: {delimiter: /, index: 1}}]}]",
			files:         "-- app/all.yaml --\n{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {conf: '{\"url\": \"a/b\"}'}}\n",
		},
		"an admission policy": {
			kustomization: all + "namespace: pay\nnamePrefix: x-",
			files: "-- app/all.yaml --\n" + object("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy", "name: p") +
				"---\n{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: b}, spec: {policyName: p}}\n",
		},
		"edited images": {
			kustomization: all + "images: [{name: db, newName: cache}, {name: cache, newTag: '5', digest: 'sha256:1'}]", files: workloads,
			options: "images: ['cache=mirror:*@*', 'none:1']", edits: []string{"set image cache=mirror:*@* none:1"},
		},
		"edited labels beside a selector": {
			kustomization: all + "commonLabels: {team: a}\nlabels: [{pairs: {x: z}, fields: [{path: spec/tags, create: true}]}]", files: workloads,
			options: "commonLabels: {team: b, tier: c}, labelWithoutSelector: true", edits: []string{"add label --without-selector team:b tier:c"},
		},
		"other edits": {
			kustomization: all + "namePrefix: a-\nreplicas: [{name: db, count: 2}]\ncommonLabels: {team: a}", files: workloads,
			options: `namePrefix: b-, replicas: [{name: db, count: 3}], commonLabels: {team: b}, commonAnnotations: {note: '"x"'}`,
			edits:   []string{"set nameprefix b-", "set replicas db=3", "add label --force team:b", `add annotation note:"x"`},
		},
	}
}

func chartCases() map[string]kustomizeCase {
	store := storeChart("app/charts/store")
	const values = "-- app/v.yaml --\nsize: 2000000\nzone: b\ntls: {ports: [3], on: yes}\n-- app/more.yaml --\ntls: null\nsize: 7\n"
	const inline = "valuesInline: {size: 3000000, zone: null, tls: {ports: [4], key: k}}"
	const generator = "{apiVersion: builtin, kind: HelmChartInflationGenerator, metadata: {name: NAME}, name: store, releaseName: NAME, valuesFile: v.yaml}\n"
	named := func(name string) string { return strings.ReplaceAll(generator, "NAME", name) }
	return map[string]kustomizeCase{
		"defaults": {kustomization: "helmCharts: [{name: store}]", files: store},
		"values": {files: store + values, kustomization: `helmCharts:
  - {name: store, releaseName: a, ` + inline + `}
  - {name: store, releaseName: b, valuesFile: v.yaml}
  - {name: store, releaseName: c, valuesFile: v.yaml, ` + inline + `}
  - {name: store, releaseName: d, valuesFile: v.yaml, valuesMerge: merge, ` + inline + `}
  - {name: store, releaseName: e, valuesFile: absent.yaml, valuesMerge: replace, ` + inline + `}
  - {name: store, releaseName: f, valuesMerge: merge, additionalValuesFiles: [v.yaml, more.yaml], ` + inline + `}
  - {name: store, nameTemplate: '{{ lower "G" }}', valuesInline: {text: '{{ .Files.Get "motd.txt" }}'}}`},
		"switches": {files: store + storeHooks, kustomization: `namePrefix: x-
helmCharts:
  - {name: store, releaseName: a, includeCRDs: true}
  - {name: store, releaseName: b, skipHooks: true}
  - {name: store, releaseName: c, skipTests: true, devel: true, debug: true}`},
		"the source's capabilities": {
			kustomization: "helmCharts: [{name: store}]", files: store,
			options: "kubeVersion: 1.24.0, apiVersions: [toys.test/v1]", flags: "--helm-kube-version 1.24.0 --helm-api-versions toys.test/v1",
		},
		"the chart's capabilities": {
			kustomization: "helmCharts: [{name: store, kubeVersion: '1.22', apiVersions: ['x.test/v1,toys.test/v1']}]", files: store,
			options: "kubeVersion: 1.24.0, apiVersions: [y.test/v1]", flags: "--helm-kube-version 1.24.0 --helm-api-versions y.test/v1",
		},
		"namespaces": {
			kustomization: "namespace: top\nresources: [one, two, base]\ncomponents: [part]\nbuildMetadata: [originAnnotations]",
			files: storeChart("app/base/charts/store") + storeChart("app/part/charts/store") + `-- app/one/kustomization.yaml --
{namespace: one, resources: [../base]}
-- app/two/kustomization.yaml --
{namespace: two, resources: [../base]}
-- app/base/kustomization.yaml --
helmCharts: [{name: store}]
-- app/part/kustomization.yaml --
{kind: Component, helmCharts: [{name: store, releaseName: a}, {name: store, releaseName: b, namespace: own}]}
`},
		"an edited namespace": {kustomization: "helmCharts: [{name: store}]", files: store, options: "namespace: pay", edits: []string{"set namespace pay"}},
		"a home and a version": {
			kustomization: "helmGlobals: {chartHome: ../vendor}\nhelmCharts: [{name: store, repo: 'https://charts.example.test', version: 9.9.9, valuesFile: v.yaml}]",
			files:         storeChart("vendor/store-9.9.9/store") + values,
		},
		"the old field": {
			kustomization: "helmChartInflationGenerator: [{chartName: store, chartHome: old, releaseName: a, releaseNamespace: unread, values: v.yaml, valuesLocal: {size: 9}}]",
			files:         storeChart("app/old/store") + values,
		},
		"generators": {
			kustomization: "namespace: top\nbuildMetadata: [originAnnotations]\ngenerators:\n- gen.yaml\n- listed\n- |\n  " + named("inline"),
			files: store + values + "-- app/listed/kustomization.yaml --\nresources: [gen.yaml]\n-- app/listed/gen.yaml --\n" + named("listed") +
				"-- app/gen.yaml --\n" + named("filed") +
				"---\n{apiVersion: builtin, kind: ConfigMapGenerator, metadata: {name: filed, namespace: default}, behavior: merge, literals: [a=b]}\n",
		},
		"patches and scalars": {
			kustomization: `helmCharts: [{name: store}]
secretGenerator: [{name: key}]
patches: [{target: {kind: Pod}, patch: '- {op: add, path: /spec/hostname, value: h}'}]`,
			files: store + `-- app/charts/store/templates/pod.yaml --
apiVersion: v1
kind: List
items: [{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {volumes: [{secret: {secretName: key}}]}}]
---
# Only a comment.
---
apiVersion: toys.test/v1
kind: Toy
metadata:
  name: t
  annotations: {version: 1.10}
spec:
  words: [yes, "no", 0644, 2020-01-01, 1e3, ~]
  blank: {a: , b: &b {c: d}, e: *b}
  folded: >
    one
      two

    three
  last: |

      indented
`},
	}
}

func TestKustomizeGivesWhatItsCLIDoes(t *testing.T) {
	kustomize, helm := devtool.Kustomize.Require(t), devtool.Helm.Require(t)
	for _, cases := range []map[string]kustomizeCase{libraryCases(), chartCases()} {
		for name, c := range cases {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				dir := writeRepo(t, "-- app/kustomization.yaml --\n"+c.kustomization+"\n"+c.files)
				ours := mustRender(t, requestFrom(t, dir, "[{path: app, kustomize: {edit: true, "+c.options+"}}]"))
				for _, edit := range c.edits {
					runIn(t, dir, kustomize, append([]string{"edit"}, strings.Fields(edit)...))
				}
				built := runIn(t, dir, kustomize, append([]string{"build", "--enable-helm", "--helm-command", helm}, strings.Fields(c.flags)...))
				want := byKey(mustRender(t, request(t, "-- built/all.yaml --\n"+built, "[{path: built}]")))
				if difference := cmp.Diff(want, byKey(ours)); difference != "" || len(want) == 0 {
					t.Errorf("of %d objects (-kustomize +ours):\n%s", len(want), difference)
				}
			})
		}
	}
}

func runIn(t *testing.T, repo, tool string, args []string) string {
	t.Helper()
	var complaint strings.Builder
	command := exec.CommandContext(t.Context(), tool, args...)
	command.Dir, command.Stderr = filepath.Join(repo, "app"), &complaint
	// Helm would take its default namespace from these.
	command.Env = append(os.Environ(), "KUBECONFIG="+filepath.Join(repo, "none"), "HELM_NAMESPACE=", "KUBERNETES_SERVICE_HOST=")
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%v: %v: %s", args, err, &complaint)
	}
	return string(output)
}

func byKey(result *render.Result) map[string]any {
	all := map[string]any{}
	for _, object := range result.Objects {
		all[manifest.KeyOf(object).String()] = object.Object
	}
	for _, hook := range result.Hooks {
		all["hook "+manifest.KeyOf(hook.Object).String()] = hook
	}
	return all
}
