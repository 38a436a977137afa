package render_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/testkit/bundletest"
)

func twinFiles() string {
	job := func(metadata, hook string) string {
		return fmt.Sprintf("---\n{apiVersion: batch/v1, kind: Job, metadata: {%s, annotations: {helm.sh/hook: %s}}, "+
			"spec: {template: {spec: {serviceAccountName: db, containers: [{name: c, image: 'tool:1'}]}}}}\n", metadata, hook)
	}
	return "-- a/Chart.yaml --\n{apiVersion: v2, name: a, version: 1.0.0}\n-- a/templates/all.yaml --\n" +
		object("v1", "ServiceAccount", "name: db, annotations: {helm.sh/hook: pre-install}") +
		object("v1", "ServiceAccount", "name: db") +
		object("v1", "ServiceAccount", "name: db, annotations: {helm.sh/hook: test}") +
		object("apps/v1", "Deployment", "name: web") +
		job("name: migrate", "pre-install") + job("name: migrate", "pre-upgrade") + job("name: migrate", "post-delete") +
		job("generateName: tell-", "post-install")
}

// summaries gives a sorted line for each object and hook, with all that the tests' options change.
func summaries(t *testing.T, files, options string) (lines []string) {
	t.Helper()
	result := mustRender(t, request(t, files, "[{path: a, kustomize: {"+options+"}}]"))
	objects := result.Objects
	for _, hook := range result.Hooks {
		objects = append(objects, hook.Object)
	}
	for _, object := range objects {
		line := fmt.Sprint(object.GetKind(), " ", object.GetNamespace(), "/", object.GetName(), object.GetGenerateName(), " ", manifest.DirectivesOf(object).Hooks)
		if pod, isJob, _ := unstructured.NestedMap(object.Object, "spec", "template", "spec"); isJob {
			line += fmt.Sprint(" ", pod["serviceAccountName"], " ", pod["containers"].([]any)[0].(map[string]any)["image"])
		}
		notes := object.GetAnnotations()
		if delete(notes, "helm.sh/hook"); len(notes) > 0 {
			line += fmt.Sprint(" ", notes)
		}
		lines = append(lines, line)
	}
	slices.Sort(lines)
	return lines
}

func TestKustomizeOptionsReachHooksThatShareAName(t *testing.T) {
	for options, want := range map[string][]string{
		`namePrefix: x-, namespace: other, images: ["tool:2"], replicas: [{name: web, count: 2}]`: {
			"Deployment other/x-web ",
			"Job other/x-migrate post-delete x-db tool:2",
			"Job other/x-migrate pre-install x-db tool:2",
			"Job other/x-migrate pre-upgrade x-db tool:2",
			"Job other/x-tell- post-install x-db tool:2",
			"ServiceAccount other/x-db ",
			"ServiceAccount other/x-db pre-install",
		},
		`patches: [
			{patch: '{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, annotations: {alone: a}}}'},
			{patch: '{apiVersion: v1, kind: ServiceAccount, metadata: {name: db, annotations: {both: b}}}'},
			{patch: '[{"op": "add", "path": "/metadata/annotations/plain", "value": "p"}]', target: {name: db, annotationSelector: "!helm.sh/hook"}},
			{patch: '[{"op": "add", "path": "/metadata/annotations", "value": {"helm.sh/hook": "post-upgrade"}}]', target: {annotationSelector: helm.sh/hook=pre-upgrade}},
			{patch: '{kind: Job, metadata: {name: any}, $patch: delete}', target: {kind: Job, annotationSelector: helm.sh/hook=pre-install}},
			{patch: '[{"op": "replace", "path": "/metadata/generateName", "value": "say-"}]', target: {name: "tell-.*"}}]`: {
			"Deployment shop/web  map[alone:a]",
			"Job shop/migrate post-delete db tool:1",
			"Job shop/migrate post-upgrade db tool:1",
			"Job shop/say- post-install db tool:1",
			"ServiceAccount shop/db  map[both:b plain:p]",
			"ServiceAccount shop/db pre-install map[both:b]",
		},
	} {
		if difference := cmp.Diff(want, summaries(t, twinFiles(), options)); difference != "" {
			t.Errorf("with %s:\n%s", options, difference)
		}
	}
}

func TestANamespaceOptionMakesTwinsOfHooksAlone(t *testing.T) {
	files := "-- a/all.yaml --\n" + object("v1", "Secret", "name: db") + object("v1", "Secret", "name: db, namespace: shop, annotations: {helm.sh/hook: pre-install}")
	const options = `namespace: other, patches: [{patch: '{apiVersion: v1, kind: Secret, metadata: {name: db, annotations: {a: b}}}'}]`
	want := []string{"Secret other/db  map[a:b]", "Secret other/db pre-install map[a:b]"}
	if difference := cmp.Diff(want, summaries(t, files, options)); difference != "" {
		t.Error(difference)
	}
	_, err := isolated.App(t.Context(), request(t, files+object("v1", "Secret", "name: db, namespace: third"), "[{path: a, kustomize: {namespace: other}}]"))
	bundletest.WantError(t, err, "ID conflict")
}
