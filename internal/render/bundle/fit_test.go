package bundle_test

import (
	"testing"

	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/internal/render/bundle"
	"github.com/hubward/hubward/internal/testkit/bundletest"
)

func TestAnExtensionCountsInAnyCase(t *testing.T) {
	in := repo("-- a/B.YAML --\n-- a/c.Yml --\n-- a/d.JSON --\n")
	wantBundles(t, in, `[{path: a}]`, "manifests/a/B.YAML manifests/a/c.Yml manifests/a/d.JSON")
	wantBundles(t, in, `[{path: a, directory: {include: "*.{yaml,json}", exclude: "*.json"}}]`, "manifests/a/B.YAML")
}

func TestASlipInANameOrASettingIsRefusedWithTheRightName(t *testing.T) {
	const chart, metadata = "-- a/Chart.yaml --\nname: a\n", " --\napiVersion: v2\nname: a\nversion: 1.0.0\n"
	for _, c := range []struct{ files, source, want string }{
		{"-- a/Chart.yml" + metadata, "path: a", "a/Chart.yml: this looks like a Chart.yaml"},
		{"-- a/chart.yaml --\n{name: a, version: 1.0.0}\n", "path: a", "Chart.yaml"},
		{"-- a/Chrat.yam" + metadata, "path: a", "Chart.yaml"},
		{"-- a/Kustomization.YAML --\nresources: [x.yaml]\n", "path: a", "kustomization.yaml"},
		{"-- a/kustomisation.yaml --\nkind: Kustomization\npatches: []\n", "path: a", "kustomization.yaml"},
		{"-- a/kustomization --\nresources: []\n", "path: a", "kustomization.yaml"},
		{"-- a/x.yaml.txt --\napiVersion: v1\n", "path: a", "a/x.yaml.txt: this looks like a manifest"},
		{"-- a/b/x.yalm --\napiVersion: v1\n", "path: a, directory: {recurse: true}", "a/b/x.yalm: this looks like a manifest"},
		{"-- a/x.yml. --\napiVersion: v1\n", "path: a", "end its name in .yml"},
		{chart + "-- a/values.yml --\n", "path: a", "a/values.yml: Helm does not read this file under this name: rename it to values.yaml"},
		{chart + "-- a/Templates/cm.yaml --\n", "path: a", "rename it to templates/cm.yaml"},
		{chart + "-- a/east.YML --\n", "path: a, helm: {valueFiles: [east.yaml], ignoreMissingValueFiles: true}", `"a/east.YML" does`},

		{"-- a/Chart.yml --\n", "path: a, helm: {valuesObject: {x: 1}}", `source.helm.valuesObject does not fit "a", which has no Chart.yaml; the nearest is "Chart.yml"`},
		{chart + "-- a/templates/x.yaml --\n", "path: a/templates, helm: {skipCrds: true}", `the nearest chart is "a"`},
		{chart, "path: ., helm: {releaseName: x}", `the nearest chart is "a"`},
		{kustomization, "path: a, helm: {valueFiles: [x.yaml]}", "did you mean source.kustomize?"},
		{kustomization, "path: a, directory: {exclude: x.yaml}", "source.directory.exclude does not fit"},
		{chart, "path: a, directory: {recurse: true}", "did you mean source.helm?"},
		{chart, "ref: values, helm: {valueFiles: [x.yaml]}", "only a ref"},
	} {
		_, err := pack(t, repo(c.files), "[{"+c.source+"}]")
		bundletest.WantError(t, err, c.want)
	}
}

func TestEmptySettingsAndLookalikesAreNoSlip(t *testing.T) {
	const empty = `helm: {valueFiles: [], valuesObject: {}, ignoreMissingValueFiles: true}, directory: {recurse: false}`
	in := repo(`
-- plain/chart.yaml --
{apiVersion: helm.cattle.io/v1, kind: HelmChart, metadata: {name: a}, spec: {version: 1.0.0}}
-- plain/Kustomization.yaml --
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
spec:
  patches: []
-- plain/old.yaml.bak --
apiVersion: v1
-- plain/x.tpl --
apiVersion: v1
-- built/kustomization.yaml --
-- chart/Chart.yaml --
name: chart
-- chart/values.yml --
-- chart/CRDs/x.yaml --
-- chart/templates/t.yaml --
{{ .Files.Glob "CRDs/*" }}
`)
	wantBundles(t, in, `[{path: plain, `+empty+`}]`, "manifests/plain/Kustomization.yaml manifests/plain/chart.yaml")
	wantBundles(t, in, `[{path: built, `+empty+`}]`, "kustomize/built/kustomization.yaml")
	wantBundles(t, in, `[{path: chart, directory: {}, helm: {valueFiles: [values.yaml, values.yml], ignoreMissingValueFiles: true}}]`,
		"chart/CRDs/x.yaml chart/Chart.yaml chart/templates/t.yaml", "values/chart/values.yml")
}

func TestInArgoCDsDocumentsDirectorySettingsMakeASourcePlain(t *testing.T) {
	round := bundle.NewPacker().Begin(repo(kustomization + "-- a/crd.yaml --\n"))
	pack := func(source string) (*bundle.Packed, error) {
		return round.PackUnder(t.Context(), bundletest.Sources(t, "[{path: a, "+source+"}]"), bundle.Rules{Argo: true})
	}
	for source, want := range map[string]appspec.Kind{
		"directory: {exclude: kustomization.yaml}": appspec.KindDirectory,
		"directory: {include: crd.yaml}":           appspec.KindDirectory,
		"directory: {recurse: false}, helm: {}":    appspec.KindKustomize,
	} {
		if packed, err := pack(source); err != nil || packed.Sources[0].Kind != want {
			t.Errorf("%s: got %+v, %v", source, packed, err)
		}
	}
	_, err := pack("directory: {recurse: true}")
	bundletest.WantError(t, err, "a/kustomization.yaml", "as in Argo CD")
	_, err = pack("helm: {releaseName: a}")
	bundletest.WantError(t, err, "does not fit")
}
