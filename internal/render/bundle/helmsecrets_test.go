package bundle_test

import (
	"testing"

	"github.com/hubward/hubward/internal/render/bundle"
	"github.com/hubward/hubward/internal/testkit/bundletest"
)

func TestValueFilesOfHelmSecrets(t *testing.T) {
	in := repo("-- a/Chart.yaml --\nname: a\n-- plain.yaml --\na: 1\n-- a/vals.yaml --\na: 1\nb: ref+vault://shop#/key\n")
	with := func(name string) string { return `[{path: a, helm: {valueFiles: ["` + name + `"]}}]` }
	for _, start := range []string{"secrets://", "secrets://?", "secrets://sops!", "secrets+age-import:///keys/age.txt?", "secrets+age-import-kubernetes://argocd/keys#age.txt?"} {
		wantBundles(t, in, with(start+"../plain.yaml"), "chart/Chart.yaml", "values/plain.yaml")
	}
	wantBundles(t, in, with("secrets://?absent.yaml"), "chart/Chart.yaml")
	for name, want := range map[string]string{
		"secrets://vals.yaml":                 "a/vals.yaml:2",
		"secrets://vals!../plain.yaml":        "only secrets://PATH",
		"secrets:///plain.yaml":               "only secrets://PATH",
		"secrets+gpg-import:///key?vals.yaml": "only secrets://PATH",
		"secrets://absent.yaml":               "a/absent.yaml",
	} {
		_, err := pack(t, in, with(name))
		bundletest.WantError(t, err, want)
	}
}

func TestAValueFileForHelmSecretsIsShownWithItsPath(t *testing.T) {
	for name, want := range map[string]string{
		"secrets://?nope.yaml":                           "secrets://?nope.yaml",
		"secrets+age-import://key.txt?a.yaml":            "secrets+age-import://key.txt?a.yaml",
		"secrets://https://me:pw@example.test/a?token=t": "secrets://example.test/a",
	} {
		if got := bundle.ShownURL(name); got != want {
			t.Errorf("%s is shown as %s, want %s", name, got, want)
		}
	}
}
