package main

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/internal/testkit/bundletest"
)

func TestMain(m *testing.M) {
	render.ServeWorker()
	os.Exit(m.Run())
}

// configMap is the file of a template, whose one object has some more metadata and a value.
func configMap(file, metadata, value string) string {
	return "-- " + file + " --\napiVersion: v1\nkind: ConfigMap\nmetadata: {" + metadata + "}\ndata:\n  value: " + value + "\n"
}

func chartWith(name, more, value string) string {
	return "-- " + name + "/Chart.yaml --\n{apiVersion: v2, version: 1.0.0, name: " + filepath.Base(name) + ", " + more + "}\n" +
		configMap(name+"/templates/cm.yaml", "name: "+filepath.Base(name), value)
}

func compareAll(t *testing.T, files string) (string, error) {
	t.Helper()
	dir := t.TempDir()
	for name, text := range bundletest.Files(files) {
		name = filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o750), os.WriteFile(name, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	var out strings.Builder
	err := run(t.Context(), &out, options{dir: dir, list: true})
	return out.String(), err
}

func wantLines(t *testing.T, output string, last string, others ...string) {
	t.Helper()
	lines := strings.Split(strings.TrimSpace(output), "\n")
	for _, line := range others {
		if !slices.Contains(lines, line) {
			t.Errorf("no line %q in:\n%s", line, output)
		}
	}
	if lines[len(lines)-1] != last {
		t.Errorf("the last line is not %q:\n%s", last, output)
	}
}

func TestEachKindOfDifferenceIsNamed(t *testing.T) {
	t.Parallel()
	output, err := compareAll(t, chartWith("deep/plain", "", `"{{ gt .Values.size 1.0 }}"`)+
		"-- deep/plain/values.yaml --\nsize: 1\n-- deep/plain/ci/big-values.yaml --\n---\nsize: 3\n"+
		configMap("deep/plain/templates/hook.yaml", "name: plain, annotations: {helm.sh/hook: pre-install}", "a")+
		configMap("deep/plain/templates/test.yaml", "name: test, annotations: {helm.sh/hook: test}", "a")+
		chartWith("random", "", `"{{ now }}"`)+configMap("random/templates/job.yaml", "name: x{{ randAlpha 9 | lower }}", "a")+
		chartWith("million", "", `"{{ .Values.size }}"`)+"-- million/ci/a-values.yaml --\nsize: 1000000\n"+
		chartWith("umbrella", "dependencies: [{name: sub, version: 1.0.0}]", "a")+"-- umbrella/.gitignore --\ncharts/\n-- umbrella/values.yaml --\nsub: {size: null}\n"+
		chartWith("umbrella/charts/sub", "", `"{{ .Values.size }}"`)+"-- umbrella/charts/sub/values.yaml --\nsize: 1\n"+
		chartWith("old", "", "a")+configMap("old/templates/crd.yaml", "name: crd, annotations: {helm.sh/hook: crd-install}", "a")+
		chartWith("twice", "", "a")+configMap("twice/templates/again.yaml", "name: twice", "b")+
		chartWith("crds", "", `"{{ .Capabilities.APIVersions.Has "toys.test/v1/Toy" }}"`)+"-- crds/crds/toy.yaml --\n"+
		"{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: toys.toys.test}, "+
		"spec: {group: toys.test, scope: Namespaced, names: {kind: Toy}, versions: [{name: v1, served: true}]}}\n"+
		chartWith("broken", "", `{{ fail "no" }}`)+
		chartWith("lacking", "dependencies: [{name: db, version: 1.0.0, repository: 'file://../db'}]", "a"))
	if err != nil {
		t.Error(err)
	}
	wantLines(t, output, "9 charts, 18 renders: 2 the same, 5 with explained differences, 1 refused by both, 1 lacking dependencies, 0 unexplained",
		"[varies] random with its defaults", "[as-written] million ci/a-values.yaml in an App's valuesObject", "as-written: 1 renders of 1 charts",
		"[helm-3] umbrella with its defaults", "[crd-install] old with its defaults", "[invalid] twice with its defaults", "[both-refuse] broken with its defaults",
		"[own-crds] crds with its defaults")
}

func TestAnyOtherDifferenceFails(t *testing.T) {
	t.Parallel()
	// Hubward refuses a hook that it does not know, where Helm drops the object.
	output, err := compareAll(t, chartWith("slip", "", "a")+configMap("slip/templates/hook.yaml", "name: a, annotations: {helm.sh/hook: pre-instal}", "a"))
	if !errors.Is(err, errUnexplained) {
		t.Errorf("got %v", err)
	}
	wantLines(t, output, "1 charts, 1 renders: 0 the same, 0 with explained differences, 0 refused by both, 0 lacking dependencies, 1 unexplained",
		"[unexplained] slip with its defaults", "    helm: renders it")
	if _, err := compareAll(t, ""); err == nil {
		t.Error("a folder with no chart passes")
	}
}

func TestARandomLineExcusesNothingElse(t *testing.T) {
	t.Parallel()
	const steady = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata: {text: \"%s\\nsteady\", token: x%s}\n"
	theirs := &helm{chart: chart{t.TempDir()}}
	if err := errors.Join(os.MkdirAll(theirs.path("templates"), 0o750),
		os.WriteFile(theirs.path("Chart.yaml"), []byte("{apiVersion: v2, name: a, version: 1.0.0}"), 0o600),
		os.WriteFile(theirs.path("templates/a.yaml"), []byte(strings.ReplaceAll(steady, "%s", "{{ uuidv4 }}")), 0o600)); err != nil {
		t.Fatal(err)
	}
	var got rendering
	if err := got.read([]byte(strings.Replace(steady, "steady", "other", 1))); err != nil {
		t.Fatal(err)
	}
	unstructured.RemoveNestedField(got.objects[0].Object, "data", "token")
	made, err := compare(t.Context(), got, theirs)
	if err != nil || !made.is(unexplained) || len(made.details) != 2 || !strings.Contains(made.details[0], ".data.text, line 2") || !strings.Contains(made.details[1], ".data.token") {
		t.Errorf("got %+v, %v", made, err)
	}
}
