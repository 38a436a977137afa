package bundle_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/render/bundle"
	"github.com/hubward/hubward/internal/source/inputs"
	"github.com/hubward/hubward/internal/testkit/bundletest"
	"github.com/hubward/hubward/internal/testkit/gittest"
)

// treeOf returns a commit, or the working tree when revision is empty.
func treeOf(t *testing.T, checkout *gittest.Repo, revision string) filetree.Tree {
	t.Helper()
	round, err := inputs.Offline(t.Context(), inputs.OfflineConfig{RepoDir: checkout.Dir, Revision: revision})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(round.Close)
	return round.Control()
}

// watchedTree notes the top directory of each file that is read.
type watchedTree struct {
	filetree.Tree

	read []string
}

func (w *watchedTree) ReadFile(name string) ([]byte, error) {
	top, _, _ := strings.Cut(name, "/")
	w.read = append(w.read, top)
	return w.Tree.ReadFile(name)
}

func TestACommitRepacksOnlyWhatItChanged(t *testing.T) {
	checkout, packer := gittest.New(t), bundle.NewPacker()
	sources := bundletest.Sources(t, "[{path: one}, {path: two}, {path: overlay}]")
	var last map[digest.Digest][]byte
	commit := func(files map[string]string, wantRead ...string) {
		t.Helper()
		tree := &watchedTree{Tree: treeOf(t, checkout, checkout.Commit(files))}
		packed, err := packer.Begin(bundletest.Control(tree)).WithWorkers(workers).Pack(t.Context(), sources)
		if err != nil {
			t.Fatal(err)
		}
		if read := slices.Compact(tree.read); !slices.Equal(read, wantRead) {
			t.Errorf("read %v, want %v", read, wantRead)
		}
		fresh := 0
		for name := range packed.Bundles {
			if last[name] == nil {
				fresh++
			}
		}
		if last != nil && fresh != min(len(wantRead), 1) {
			t.Errorf("%d bundles are new after reading %v", fresh, wantRead)
		}
		last = packed.Bundles
	}
	commit(map[string]string{
		"one/Chart.yaml":             chartYAML("one", "1.0.0"),
		"two/Chart.yaml":             chartYAML("two", "1.0.0") + "dependencies: [{name: lib, repository: 'file://../lib'}]\n",
		"lib/Chart.yaml":             chartYAML("lib", "1.0.0"),
		"overlay/kustomization.yaml": "resources: [../base, ../loose/cm.yaml]",
		"base/kustomization.yaml":    "resources: [cm.yaml]",
		"base/cm.yaml":               "",
		"loose/cm.yaml":              "",
	}, "one", "two", "lib", "overlay", "loose", "base")
	commit(map[string]string{"README.md": "nothing that an app needs"})
	commit(map[string]string{"one/values.yaml": "a: 1"}, "one")
	commit(map[string]string{"lib/values.yaml": "a: 1"}, "two", "lib")
	commit(map[string]string{"base/cm.yaml": "# changed"}, "base")
	commit(map[string]string{"loose/cm.yaml": "# changed"}, "overlay", "loose")
}

func TestNothingLeadsOutOfTheRepo(t *testing.T) {
	outside, checkout := t.TempDir(), gittest.New(t)
	for _, name := range []string{"marker.yaml", "Chart.yaml", "kustomization.yaml"} {
		if err := os.WriteFile(filepath.Join(outside, name), []byte("name: MARKER"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	up := "../../" + filepath.Base(outside)
	checkout.Symlink("linked-file/cm.yaml", up+"/marker.yaml")
	checkout.Symlink("linked-template/templates/cm.yaml", outside+"/marker.yaml")
	checkout.Symlink("linked-parent", outside)
	checkout.Symlink("loop/cm.yaml", "cm.yaml")
	checkout.Symlink("circle/again", ".")
	commit := checkout.Commit(map[string]string{
		"chart/Chart.yaml":                "name: chart",
		"linked-template/Chart.yaml":      "name: chart",
		"dependent/Chart.yaml":            "dependencies: [{name: x, repository: 'file://" + up + "'}]",
		"absolute/Chart.yaml":             "dependencies: [{name: x, repository: 'file://" + outside + "'}]",
		"base/kustomization.yaml":         "resources: [" + up + "]",
		"generated/kustomization.yaml":    "configMapGenerator: [{name: c, files: [" + outside + "/marker.yaml]}]",
		"through-link/kustomization.yaml": "resources: [../linked-parent/marker.yaml]",
	})
	for _, revision := range []string{"", commit} {
		in := bundletest.Control(treeOf(t, checkout, revision))
		for _, one := range []string{
			"path: " + up[3:], "path: " + outside, "path: linked-file", "path: linked-template", "path: linked-parent", "path: loop",
			"path: circle, directory: {recurse: true}", "path: dependent", "path: absolute", "path: base", "path: generated", "path: through-link",
			"path: chart, helm: {ignoreMissingValueFiles: true, valueFiles: [" + up + "/marker.yaml]}",
			"path: chart, helm: {ignoreMissingValueFiles: true, valueFiles: [/linked-parent/marker.yaml]}",
			"path: chart, kustomize: {components: [" + up + "]}",
			"path: chart, kustomize: {patches: [{path: " + up + "/marker.yaml}]}",
		} {
			if _, err := pack(t, in, "[{"+one+"}]"); err == nil || strings.Contains(err.Error(), "MARKER") {
				t.Errorf("%s at revision %q: error %v", one, revision, err)
			}
		}
	}
}

func TestPointersAndSubmodulesDoNotPassForContent(t *testing.T) {
	pointer := "version https://git-lfs.github.com/spec/v1\noid sha256:" + strings.Repeat("a", 64) + "\nsize 12345\n"
	checkout := gittest.New(t)
	first := checkout.Commit(map[string]string{
		"large/Chart.yaml": "name: large", "large/values.yaml": pointer,
		"fine/Chart.yaml": "name: fine", "fine/logo.png": pointer,
	})
	for _, name := range []string{"module", "unused/module"} {
		checkout.Git("update-index", "--add", "--cacheinfo", "160000,"+first+","+name)
	}
	checkout.Git("commit", "--quiet", "--message=Add submodules")
	in := bundletest.Control(treeOf(t, checkout, "HEAD"))

	_, err := pack(t, in, "[{path: large}]")
	bundletest.WantError(t, err, "large/values.yaml", "LFS")
	_, err = pack(t, in, "[{path: module}]")
	bundletest.WantError(t, err, "module", "submodule")
	wantBundles(t, in, "[{path: fine}]", "chart/Chart.yaml")
}
