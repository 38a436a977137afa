package bundle_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/render/bundle"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/testkit/bundletest"
	"github.com/hubward/hubward/internal/testkit/gittest"
)

const (
	otherRepo  = "https://git.example.test/org/other"
	remoteFile = "https://files.example.test/x.yaml"
	anObject   = "{apiVersion: v1, kind: ConfigMap, metadata: {name: x}}\n"
)

// linking returns a repo whose kustomization, in a, can link to otherRepo and remoteFile.
func linking(own, other string) *bundletest.Inputs {
	in := repo("-- a/kustomization.yaml --\n" + own)
	in.Trees[otherRepo] = filetree.Files(bundletest.Files(other))
	in.Downloads = map[string]string{remoteFile: anObject}
	return in
}

func contentOf(t *testing.T, packed *bundle.Packed, area bundle.Area) (text string) {
	t.Helper()
	for _, name := range packed.Sources[0].Bundles {
		files, err := bundle.Unpack(packed.Bundles[name])
		if err != nil {
			t.Fatal(err)
		}
		for _, file := range files.In(area) {
			text += file.Name + "\n" + string(file.Data) + "\n"
		}
	}
	return text
}

func TestNoURLReachesKustomizeOnAnAgent(t *testing.T) {
	const withPassword = "https://me:MARKER@files.example.test/x.yaml?token=MARKER"
	in := linking(strings.NewReplacer("$F", remoteFile, "$R", otherRepo, "$P", withPassword).Replace(`
resources: ["$P", "$R//base", me@home/org/repo]
bases: ["$R/base?ref=v1"]
components: ["$R//base"]
crds: ["$F"]
configurations: ["$F"]
openapi: {path: "$F"}
patches: [{path: "$F"}]
patchesJson6902: [{path: "$F"}]
patchesStrategicMerge: ["$F"]
replacements: [{path: "$F"}]
configMapGenerator: [{name: a, files: ["$F", "k=$F"], envs: ["$F"], env: "$F"}]
secretGenerator: [{name: a, files: ["$F"]}]
transformers: [plugin.yaml, '{apiVersion: builtin, kind: PatchTransformer, metadata: {name: p}, Path: "$F"}']
-- a/plugin.yaml --
{apiVersion: builtin, kind: ConfigMapGenerator, metadata: {name: g}, files: ["k=$F"], envs: ["$F"]}
---
{apiVersion: builtin, kind: ReplacementTransformer, metadata: {name: r}, replacements: [{path: "$F"}]}
-- a/me@home/org/repo --
`), "-- base/kustomization.yaml --\nresources: ['"+remoteFile+"']\n")
	in.Downloads[withPassword] = anObject
	packed, err := pack(t, in, "[{path: a}]")
	if err != nil {
		t.Fatal(err)
	}
	if text := contentOf(t, packed, bundle.AreaKustomize); strings.Contains(text, "://") || strings.Contains(text, `"me@home`) {
		t.Errorf("a link is left in:\n%s", text)
	}
	if text := contentOf(t, packed, ""); strings.Contains(text, "MARKER") {
		t.Errorf("a password is left in:\n%s", text)
	}
	if packed.Sources[0].MapsRemotes {
		t.Error("an older agent could render this, and would be held")
	}
}

func TestAnAgentThatCannotMapRemotesIsHeld(t *testing.T) {
	for own, options := range map[string]string{
		"buildMetadata: [originAnnotations]\nresources: ['" + remoteFile + "']\n": "{}",
		"namePrefix: a-\n": "{patches: [{path: '" + remoteFile + "'}]}",
	} {
		if packed, err := pack(t, linking(own, ""), "[{path: a, kustomize: "+options+"}]"); err != nil || !packed.Sources[0].MapsRemotes {
			t.Errorf("%s: %v, %v", own, packed, err)
		}
	}
}

func TestMistakesBehindALinkAreToldAtTheLink(t *testing.T) {
	const base, linked = "-- base/kustomization.yaml --\n", "namePrefix: a-\nresources: ['" + otherRepo + "//base']\n"
	var many []string
	for i := range limit.SourceRemotes + 1 {
		many = append(many, fmt.Sprintf("'%s//base?ref=%d'", otherRepo, i))
	}
	for name, c := range map[string]struct {
		own, other string
		want       []string
	}{
		"no such directory":    {linked, "-- bases/kustomization.yaml --\n", []string{"a/kustomization.yaml:2", otherRepo + "//base", `"base" does not exist; the nearest is "bases"`}},
		"a file":               {linked, "-- base --\n", []string{"a/kustomization.yaml:2", `"base" is a file`}},
		"a missing file there": {linked, base + "\n\nresources: [gone.yaml]\n", []string{"a/kustomization.yaml:2", "base/kustomization.yaml:3", `"base/gone.yaml" does not exist`}},
		"out of its repo":      {linked + "-- secret.yaml --\n" + anObject, base + "resources: [../../../secret.yaml]\n", []string{"a/kustomization.yaml:2", "leads out of the repo"}},
		"a cycle":              {linked, base + linked, []string{"a/kustomization.yaml:2", "cycle"}},
		"a password":           {"resources: ['https://me:MARKER@git.example.test/o/r//x?ref=1']\n", "", []string{"a/kustomization.yaml:1", "https://git.example.test/o/r//x"}},
		"a path above a repo":  {"components: ['" + otherRepo + "//../x']\n", "", []string{"leads out of the repo"}},
		"another scheme":       {"resources: ['s3://me:MARKER@example.test/a/b']\n", "", []string{"a URL that Kustomize takes"}},
		"a patch over ssh":     {"patches: [{path: 'ssh://me:MARKER@example.test/a/b'}]\n", "", []string{"needs an https URL"}},
		"an empty answer":      {"resources: ['https://files.example.test/empty.yaml']\n", "", []string{"no Kubernetes objects"}},
		"also a plain file":    {linked + "configMapGenerator: [{name: a, files: [kustomization.yaml]}]\n", base + "namePrefix: b-\n", []string{"cannot also be read as a plain file"}},
		"too many":             {"resources: [" + strings.Join(many, ",") + "]\n", base + "namePrefix: b-\n", []string{"limit of 200 remote"}},
	} {
		t.Run(name, func(t *testing.T) {
			in := linking(c.own, c.other)
			in.Downloads["https://files.example.test/empty.yaml"] = "\n"
			_, err := pack(t, withoutURLs{in}, "[{path: a}]")
			bundletest.WantError(t, err, c.want...)
			if strings.Contains(err.Error(), "MARKER") || strings.Contains(err.Error(), ".hubward-remote") {
				t.Errorf("the error has a password or a vendored path: %v", err)
			}
		})
	}
}

// withoutURLs keeps URLs out of its errors, as the real inputs do their passwords.
type withoutURLs struct{ *bundletest.Inputs }

func (in withoutURLs) LinkedRepo(ctx context.Context, url, revision string) (filetree.Tree, error) {
	if in.Trees[url] == nil {
		return nil, errors.New("no such repo")
	}
	return in.Inputs.LinkedRepo(ctx, url, revision)
}

func TestTheCacheNoticesARemoteThatHasMoved(t *testing.T) {
	const base = "-- base/kustomization.yaml --\nresources: [../x.yaml]\n-- x.yaml --\n"
	in, packer := linking("resources: ['"+otherRepo+"//base', '"+remoteFile+"']\n", base+"first: base\n"), bundle.NewPacker()
	for _, step := range []struct {
		change func()
		want   string
	}{
		{func() {}, "first: base"},
		{func() { in.Trees[otherRepo] = filetree.Files(bundletest.Files(base + "second: base\n")) }, "second: base"},
		{func() { in.Downloads[remoteFile] = "kind: Second\n" }, "kind: Second"},
		{func() { in.Downloads[remoteFile], in.Private = "kind: Third\n", []string{otherRepo} }, "kind: Third"},
	} {
		step.change()
		packed, err := packer.Begin(in).Pack(t.Context(), bundletest.Sources(t, "[{path: a}]"))
		if err != nil || !strings.Contains(contentOf(t, packed, bundle.AreaKustomize), step.want) {
			t.Fatalf("the bundles lack %q: %v", step.want, err)
		}
	}
	// What one app was allowed is not another's, in the same round or from the cache.
	round := packer.Begin(in)
	_, err := round.Pack(t.Context(), bundletest.Sources(t, "[{path: a}]"))
	_, confinedErr := round.PackUnder(t.Context(), bundletest.Sources(t, "[{path: a}]"), bundle.Rules{Confined: true})
	none := &bundle.Repos{ID: "none", Check: func([]string) error { return errors.New("not allowed") }}
	_, boundErr := round.PackUnder(t.Context(), bundletest.Sources(t, "[{path: a}]"), bundle.Rules{Repos: none})
	bundletest.WantError(t, errors.Join(err, confinedErr, boundErr), "401", "not allowed")
}

// slowRemotes has no answer yet.
type slowRemotes struct {
	source.Inputs
	asked []string
}

func (in *slowRemotes) Download(_ context.Context, ref source.FileRef) (*source.Download, error) {
	in.asked = append(in.asked, ref.URL)
	return nil, source.ErrPending
}

func TestRemotesAreAskedForTogether(t *testing.T) {
	in := &slowRemotes{Inputs: linking("resources: [../b, ../c]\n-- b/kustomization.yaml --\nresources: [https://a.example.test/1.yaml, https://a.example.test/2.yaml]\n"+
		"-- c/kustomization.yaml --\nresources: [https://a.example.test/3.yaml]\n", "")}
	_, err := bundle.NewPacker().Begin(in).WithWorkers(workers).Pack(t.Context(), bundletest.Sources(t, "[{path: a}]"))
	if !errors.Is(err, source.ErrPending) || len(in.asked) != 3 {
		t.Errorf("%v, after asking for %q", err, in.asked)
	}
}

func TestABlankFileOfARemoteBaseIsNamedByItsRepo(t *testing.T) {
	packed, err := pack(t, linking("resources: ['"+otherRepo+"//base?ref=v1']\n", "-- base/kustomization.yaml --\nresources: [x.yaml]\n-- base/x.yaml --\n"), "[{path: a}]")
	if err != nil || !slices.Equal(packed.Blank, []source.File{{RepoURL: otherRepo, Revision: "v1", Path: "base/x.yaml"}}) {
		t.Errorf("%v, %v", packed, err)
	}
}

func TestAConfinedAppsLinksAreFollowedInARemoteBaseToo(t *testing.T) {
	other := gittest.New(t)
	other.Write(map[string]string{"base/kustomization.yaml": "resources: [x.yaml]\n", "secret.yaml": anObject})
	other.Symlink("base/x.yaml", "../secret.yaml")
	in := linking("resources: ['"+otherRepo+"//base']\n", "")
	var err error
	if in.Trees[otherRepo], err = filetree.Dir(other.Dir); err != nil {
		t.Fatal(err)
	}
	_, err = bundle.NewPacker().Begin(in).WithWorkers(workers).PackUnder(t.Context(), bundletest.Sources(t, "[{path: a}]"), bundle.Rules{Confined: true})
	bundletest.WantError(t, err, "by a symbolic link")
}
