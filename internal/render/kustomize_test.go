package render_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/internal/testkit/bundletest"
)

const patchedLists = `
-- base/kustomization.yaml --
resources: ["two lists.yaml"]
patches:
  - patch: '{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: b}]}}'
  - patch: '{apiVersion: toys.test/v1, kind: Toy, metadata: {name: t}, spec: {containers: [{name: b}]}}'
-- base/two lists.yaml --
{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: a}]}}
---
{apiVersion: toys.test/v1, kind: Toy, metadata: {name: t}, spec: {containers: [{name: a}]}}
-- custom/kustomization.yaml --
resources: [../base]
openapi: {path: schema.json}
-- custom/schema.json --
{"definitions": {"Toy": {
  "x-kubernetes-group-version-kind": [{"group": "toys.test", "version": "v1", "kind": "Toy"}],
  "properties": {"spec": {"properties": {"containers": {"type": "array", "items": {"type": "object"},
    "x-kubernetes-patch-merge-key": "name", "x-kubernetes-patch-strategy": "merge"}}}}}}}
`

func TestOneAppsSchemaDoesNotReachAnother(t *testing.T) {
	var renders sync.WaitGroup
	for dir, wantToys := range map[string]int{"base": 1, "custom": 2} {
		app := request(t, patchedLists, "[{path: "+dir+"}]")
		for range 2 {
			renders.Go(func() {
				result, err := isolated.App(t.Context(), app)
				if err != nil {
					t.Error(err)
					return
				}
				for _, object := range result.Objects {
					containers, _, _ := unstructured.NestedSlice(object.Object, "spec", "containers")
					if object.GetKind() == "Toy" && len(containers) != wantToys || object.GetKind() == "Pod" && dir == "base" && len(containers) != 2 {
						t.Errorf("%s: the %s has %v", dir, object.GetKind(), containers)
					}
				}
			})
		}
	}
	renders.Wait()
}

func TestBareCarriageReturnsLoseNoObject(t *testing.T) {
	saved := strings.ReplaceAll("{apiVersion: v1, kind: Service, metadata: {name: a}}\n---\n{apiVersion: v1, kind: Service, metadata: {name: b}}\n", "\n", "\r")
	for _, further := range []string{"", "-- web/kustomization.yaml --\nresources: [templates/two.yaml]\n", "-- web/Chart.yaml --\n{apiVersion: v2, name: web, version: 1.0.0}\n"} {
		app := request(t, further+"-- web/templates/two.yaml --\n"+saved, fmt.Sprintf("[{path: web, directory: {recurse: %t}}]", further == ""))
		wantKeys(t, mustRender(t, app).Objects, "Service shop/a", "Service shop/b")
	}
}

func TestKustomizeOptionsReachAHookWithoutAName(t *testing.T) {
	result := mustRender(t, request(t, `
-- a/job.yaml --
apiVersion: batch/v1
kind: Job
metadata: {generateName: migrate-, annotations: {helm.sh/hook: pre-install}}
spec: {template: {spec: {containers: [{name: c, image: "registry.example.test:5000/tool:1"}]}}}
`, `[{path: a, kustomize: {namePrefix: x-, images: ["registry.example.test:5000/tool:2"]}}]`))
	job := result.Hooks[0].Object
	text, _ := job.MarshalJSON()
	if job.GetName() != "" || job.GetGenerateName() != "x-migrate-" || !strings.Contains(string(text), "5000/tool:2") {
		t.Errorf("got %s", text)
	}
}

func TestKustomizeErrorsHaveAPlaceAndNoSecret(t *testing.T) {
	const top, secret = "-- a/kustomization.yaml --\n", "apiVersion: v1\nkind: Secret\nstringData: {a: MARKER}\n"
	for files, want := range map[string]string{
		top + "resources: [s.yaml]\n-- a/s.yaml --\n" + secret + "metadata:\n\tname: s\n":    "a/s.yaml:5: invalid YAML",
		top + "resources: [s.yaml]\n-- a/s.yaml --\n" + secret:                               "a/s.yaml:1: the Secret has no metadata.name",
		top + "secretGenerator: [{name: s, literals: [MARKER]}]\n":                           "a/kustomization.yaml: kustomize: ",
		top + "patches: [{patch: 'stringData: {a: MARKER}'}]\n":                              "a/kustomization.yaml: kustomize: ",
		top + "patches: [{path: s.yaml}]\n-- a/s.yaml --\n" + secret + "metadata: {name: s}": "no resource matches",
	} {
		_, err := isolated.App(t.Context(), request(t, files, "[{path: a}]"))
		bundletest.WantError(t, err, want)
		if strings.Contains(err.Error(), "MARKER") {
			t.Errorf("the error has a value: %v", err)
		}
	}
}

func BenchmarkPatchedKustomization(b *testing.B) {
	app := request(b, patchedLists, "[{path: base}]")
	b.ReportAllocs()
	for b.Loop() {
		mustRender(b, app)
	}
}
