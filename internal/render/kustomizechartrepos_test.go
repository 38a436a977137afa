package render_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/internal/render/bundle"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/source/inputs"
	"github.com/hubward/hubward/internal/testkit/bundletest"
	"github.com/hubward/hubward/internal/testkit/charttest"
	"github.com/hubward/hubward/internal/testkit/gittest"
)

// packedUnder packs the kustomization in a.
func packedUnder(t *testing.T, round *bundle.Round, rules bundle.Rules) (render.Request, error) {
	t.Helper()
	spec := &appspec.Spec{}
	spec.App.Spec.Sources = bundletest.Sources(t, "[{path: a}]")
	packed, err := round.PackUnder(t.Context(), spec.App.Spec.Sources, rules)
	if err != nil {
		return render.Request{}, err
	}
	spec.Sources = packed.Sources
	return render.Request{Spec: spec, Bundles: packed.Bundles}, nil
}

func projectThatSays(refusal error) bundle.Rules {
	return bundle.Rules{Repos: &bundle.Repos{ID: fmt.Sprint(refusal), Check: func([]string) error { return refusal }, UnlistedBy: func([]string) string { return "" }}}
}

func TestAPrivateChartIsInflatedOnlyWhereTheProjectAllowsItsRepo(t *testing.T) {
	for _, server := range []*charttest.Server{charttest.NewRepository(t), charttest.NewRegistry(t)} {
		server.Publish("web", "1.0.0", "private")
		secret := gittest.RepositorySecret("charts", server.Secret)
		secret.Kind = "Secret"
		encoded, err := yaml.Marshal(secret)
		if err != nil {
			t.Fatal(err)
		}
		dir := writeRepo(t, fmt.Sprintf("-- a/kustomization.yaml --\nhelmCharts: [{name: web, version: 1.0.0, repo: %q}]\n-- secrets.yaml --\n%s", server.URL, encoded))
		in, err := inputs.Offline(t.Context(), inputs.OfflineConfig{RepoDir: dir, PluginsFile: filepath.Join(dir, "secrets.yaml")})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(in.Close)
		round := bundle.NewPacker().Begin(in)
		app, err := packedUnder(t, round, projectThatSays(nil))
		if err != nil {
			t.Fatal(err)
		}
		wantKeys(t, mustRender(t, app).Objects, "ConfigMap default/release-name")
		// What the first project fetched is in every cache by now.
		_, err = packedUnder(t, round, projectThatSays(errors.New("it is not listed")))
		bundletest.WantError(t, err, "a/kustomization.yaml:1", "with no credentials, as it is not listed")
	}
}

func TestAPublicChartIsInflatedThoughTheProjectLacksItsRepo(t *testing.T) {
	in := bundletest.Control(filetree.Files(map[string]string{"a/kustomization.yaml": "helmCharts: [{name: web, repo: 'https://charts.example.test'}]"}))
	in.Charts[source.ChartRef{RepoURL: "https://charts.example.test", Name: "web"}] = charttest.Archive(t, "web", "1.0.0", "public")
	app, err := packedUnder(t, bundle.NewPacker().Begin(in), projectThatSays(errors.New("it is not listed")))
	if err != nil {
		t.Fatal(err)
	}
	wantKeys(t, mustRender(t, app).Objects, "ConfigMap default/release-name")
}

func TestARemoteBaseInflatesItsChartWithValuesFromAURL(t *testing.T) {
	const upstream, values = "https://git.example.test/org/upstream.git", "https://files.example.test/values.yaml"
	in := bundletest.Control(filetree.Files(map[string]string{"a/kustomization.yaml": "{namespace: pay, resources: ['" + upstream + "//a?ref=v1']}"}))
	in.Trees[upstream] = filetree.Files(bundletest.Files(inflating("helmCharts: [{name: c, valuesFile: '"+values+"', valuesInline: {size: 2}}]",
		"{{ .Release.Namespace }} {{ .Values.zone }} {{ .Values.size }}")))
	in.Downloads = map[string]string{values: "{zone: east, size: 1}"}
	app, err := packedUnder(t, bundle.NewPacker().Begin(in), bundle.Rules{})
	if err != nil {
		t.Fatal(err)
	}
	if got := textsByName(mustRender(t, app))["release-name"]; got != "pay east 2" {
		t.Errorf("the chart printed %q", got)
	}
}
