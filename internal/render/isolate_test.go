package render_test

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/internal/render/worker"
	"github.com/hubward/hubward/internal/testkit/bundletest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// isolated renders as the product does.
var isolated = render.Isolate(worker.NewPool(worker.Config{}))

func TestMain(m *testing.M) {
	render.ServeWorker()
	os.Exit(m.Run())
}

func isolate(t *testing.T, config worker.Config) *render.Isolated {
	t.Helper()
	workers := worker.NewPool(config)
	t.Cleanup(workers.StopIdle)
	return render.Isolate(workers)
}

func TestAResultCrossesThePipeUnchanged(t *testing.T) {
	app := request(t, chart("{{ .Capabilities.KubeVersion }} <é>")+`-- charts/web/templates/more.yaml --
{apiVersion: toys.test/v1, kind: Toy, metadata: {name: a}, spec: {big: 9007199254740993, half: 0.5, none: null, list: [], map: {}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: a, annotations: {helm.sh/hook: pre-install, helm.sh/hook-weight: "-2", helm.sh/hook-delete-policy: "hook-failed,odd"}}}
`, "[{path: charts/web}]")
	want, err := render.App(t.Context(), app)
	if err != nil {
		t.Fatal(err)
	}
	if difference := cmp.Diff(want, mustRender(t, app)); difference != "" {
		t.Error(difference)
	}
}

func TestNoTemplateStopsTheProcess(t *testing.T) {
	doubling := func(step string) string {
		return `{{ define "twice" }}{{.}}{{.}}{{ end }}{{ $s := "x" }}{{ $l := list 1 }}{{ range 99 }}{{ ` + step + ` -}} {{ end }}`
	}
	// The other templates run before and after the one at fault, which includes one of them.
	const others = "-- charts/web/templates/a.yaml --\n# a\n-- charts/web/templates/z.yaml --\n# z\n" +
		"-- charts/web/values.yaml --\nhost: '{{ tpl .Values.host . }}'\n"
	renderer := isolate(t, worker.Config{Memory: 128 << 20, Time: time.Second})
	for _, text := range []string{
		`{{ tpl .Values.host . }}`, `{{ $m := dict }}{{ $_ := set $m "m" $m }}{{ print $m }}`,
		`{{ include "web/templates/z.yaml" . }}{{ range 99999999999 }}{{ end }}`, `{{ range until 200000 }}{{ until 200000 | len }}{{ end }}`,
		`{{ repeat 299999999 "x" }}`, `{{ indent 299999999 "x" }}`, `{{ nindent 99999 (repeat 2999 "\n") }}`,
		`{{ randAlphaNum 99999999 }}`, `{{ randBytes 299999999 }}`,
		`{{ range 999999 }}{{ $unused := repeat 9999999 "x" }}{{ end }}`, `{{ replace "x" (repeat 99999 "x") (repeat 2999 "x") }}`,
		doubling(`$s = printf "%s%s" $s $s`), doubling(`$s = include "twice" $s`), doubling(`$l = concat $l $l`),
	} {
		_, err := renderer.App(t.Context(), request(t, chart(text)+others, "[{path: charts/web}]"))
		bundletest.WantError(t, err, "charts/web/templates/cm.yaml: rendering ", "than the limit of")
	}
}

func TestARenderThatKilledItsWorkerIsNotTriedAgain(t *testing.T) {
	renderer, tries := isolate(t, worker.Config{Time: 300 * time.Millisecond}), 0
	const text = `{{ lookup "v1" "Secret" "shop" "a" }}{{ range (.Values.turns | int) }}{{ end }}`
	app := request(t, chart(text), "[{path: charts/web, helm: {valuesObject: {turns: 99999999999}}}]")
	app.Cluster.Lookup = func(context.Context, schema.GroupVersionKind, string, string) (*unstructured.Unstructured, error) {
		tries++
		return nil, nil
	}
	for range 3 {
		_, err := renderer.App(t.Context(), app)
		bundletest.WantError(t, err, "processor time")
	}
	if tries != 1 {
		t.Errorf("it was tried %d times", tries)
	}
	if _, err := renderer.App(t.Context(), request(t, chart(text), "[{path: charts/web, helm: {valuesObject: {turns: 1}}}]")); err != nil {
		t.Errorf("the mended app fails: %v", err)
	}
}

func TestAnAppThatUsesKustomizeGetsMoreTime(t *testing.T) {
	app := request(t, chart("{{ range 99999999999 }}{{ end }}"), "[{path: charts/web, kustomize: {namePrefix: a-}}]")
	_, err := isolate(t, worker.Config{Time: 100 * time.Millisecond}).App(t.Context(), app)
	bundletest.WantError(t, err, "limit of 400ms")
}

func TestLookupsAreAskedOnceAndBounded(t *testing.T) {
	asked := 0
	withLookup := func(text string) render.Request {
		app := request(t, chart(text), "[{path: charts/web}]")
		app.Cluster.Lookup = func(_ context.Context, _ schema.GroupVersionKind, _, name string) (*unstructured.Unstructured, error) {
			if asked++; name == "down" {
				return nil, errors.New("the server is down")
			}
			return &unstructured.Unstructured{Object: map[string]any{"n": int64(1000000)}}, nil
		}
		return app
	}
	wantText(t, withLookup(`{{ range 3 }}{{ with lookup "v1" "Secret" "shop" "a" }}{{ .n }},{{ $_ := set . "n" 0 }}{{ end }}{{ end }}`), strings.Repeat("1000000,", 3))
	if asked != 1 {
		t.Errorf("the cluster was asked %d times", asked)
	}
	_, err := isolated.App(t.Context(), withLookup(`{{ lookup "v1" "Secret" "shop" "down" }}`))
	bundletest.WantError(t, err, "charts/web/templates/cm.yaml:6", "the server is down")
	_, err = isolated.App(t.Context(), withLookup(`{{ range $i := 99999999999 }}{{ $_ := lookup "v1" "Secret" "shop" (print $i) }}{{ end }}`))
	bundletest.WantError(t, err, "charts/web/templates/cm.yaml:6", "limit of 2000")
}

func TestWorkersShareOneChance(t *testing.T) {
	app := request(t, chart(`{{ now }} {{ now | date "15:04:05.000" }} {{ randInt 0 99999999 }} {{ randBytes 9 }} `+
		`{{ (genCAWithKey "ca" 1 (genPrivateKey "ecdsa")).Cert | sha256sum }}`), "[{path: charts/web}]")
	app.Chance = new(render.Chance)
	other, err := isolate(t, worker.Config{}).App(t.Context(), app)
	if err != nil {
		t.Fatal(err)
	}
	wantText(t, app, textOf(other))
}

func TestAPermitsGlobTakesBoundedTime(t *testing.T) {
	name := strings.Repeat("a", 60)
	for glob, want := range map[string]bool{
		"a*": true, "{b,a}[a-c]?*": true, "b*": false, "<any>": false, "/a*": false,
		strings.Repeat("{a,a}", 50) + "b": false, strings.Repeat("*{a}", 30) + "b": false,
	} {
		if err := render.Permits(&v1alpha1.Permit{Namespaces: []string{glob}}, name); (err == nil) != want {
			t.Errorf("%s gave %v", glob, err)
		}
	}
}
