package bundle_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/render/bundle"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/testkit/bundletest"
)

func TestAKustomizationFollowsItsRemoteChart(t *testing.T) {
	in := repo(kustomization + "helmCharts: [{name: db, repo: 'https://charts.example.test', version: 1.x}]\n")
	if _, err := pack(t, in, "[{path: a}]"); !errors.Is(err, source.ErrPending) {
		t.Fatalf("before the chart has come: %v", err)
	}
	packer := bundle.NewPacker()
	var seen []*bundle.Packed
	for _, version := range []string{"1.0.0", "1.1.0"} {
		in.Charts[source.ChartRef{RepoURL: "https://charts.example.test", Name: "db", Version: "1.x"}] = bundletest.Archive(t, map[string]string{"Chart.yaml": chartYAML("db", version)})
		packed, err := packer.Begin(in).Pack(t.Context(), bundletest.Sources(t, "[{path: a}]"))
		if err != nil {
			t.Fatal(err)
		}
		seen = append(seen, packed)
	}
	if before, after := seen[0].Sources[0], seen[1].Sources[0]; before.Charts[0] == after.Charts[0] || before.Bundles[0] != after.Bundles[0] {
		t.Errorf("a new version of the chart turned %v into %v", before, after)
	}
}

func TestAnInflatedChartIsNotSentAnotherOverlaysValues(t *testing.T) {
	packed, err := pack(t, repo(kustomization+`helmCharts: [{name: c, valuesFile: charts/c/values-east.yaml}]
-- a/charts/c/Chart.yaml --
name: c
-- a/charts/c/templates/t.yaml --
{{ .Files.Get .Values.file }}
-- a/charts/c/values-east.yaml --
file: east
-- a/charts/c/values-west.yaml --
file: MARKER
`), "[{path: a}]")
	if err != nil {
		t.Fatal(err)
	}
	for _, data := range packed.Bundles {
		files, _ := bundle.Unpack(data)
		for _, file := range files {
			if strings.Contains(string(file.Data), "MARKER") {
				t.Errorf("%s was sent", file.Name)
			}
		}
	}
}

func TestMistakesInHelmCharts(t *testing.T) {
	const (
		first     = "helmCharts:\n- name: c\n"
		chart     = "\n-- a/charts/c/Chart.yaml --\nname: c\n"
		generator = "'{apiVersion: builtin, kind: HelmChartInflationGenerator, metadata: {name: g}, name: c}'"
	)
	for text, want := range map[string]string{
		first + "- name: d":                                              `a/kustomization.yaml:3: chart "d": it has no repo to be fetched from, and "a/charts/d" does not exist`,
		first + "- version: 1.0.0":                                       "a chart needs a name",
		first + "  valuesMerge: deep":                                    "valuesMerge must be override, merge or replace",
		first + "  releaseName: a\n  nameTemplate: b":                    "not both",
		first + "  repo: stable":                                         "must be an http, https or oci URL",
		first + "  valuesFile: v.yaml":                                   `a/kustomization.yaml:2: chart "c": valuesFile: "a/v.yaml" does not exist`,
		first + "  additionalValuesFiles: [../../x]":                     "leads out of the repo",
		first + "helmGlobals: {chartHome: /etc}":                         "leads out of the repo",
		"helmCharts: [{name: .}]":                                        `"a/charts/Chart.yaml" does not exist`,
		"transformers: [" + generator + "]":                              "list it under generators",
		"generators: [b]\n-- a/b/Kustomization --\n" + first:             "may not patch or generate them",
		first + strings.Repeat("- name: c\n", limit.KustomizationCharts): "more than the limit of 100 charts",
	} {
		_, err := pack(t, repo(kustomization+text+chart), "[{path: a}]")
		bundletest.WantError(t, err, want)
	}
}
