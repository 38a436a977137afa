package bundle_test

import (
	"strings"
	"testing"
	"time"

	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/render/bundle"
	"github.com/hubward/hubward/internal/render/worker"
	"github.com/hubward/hubward/internal/testkit/bundletest"
)

// packedText returns the content of all files of an app.
func packedText(t *testing.T, packed *bundle.Packed) string {
	t.Helper()
	var texts []string
	for _, name := range packed.Sources[0].Bundles {
		files, err := bundle.Unpack(packed.Bundles[name])
		if err != nil {
			t.Fatal(err)
		}
		for _, file := range files {
			texts = append(texts, strings.TrimSpace(string(file.Data)))
		}
	}
	return strings.Join(texts, " ")
}

func TestJsonnetIsPackedAsWhatItGives(t *testing.T) {
	const libs = "-- one/n.libsonnet --\n1\n-- two/n.libsonnet --\n2\n-- a/n.libsonnet --\n0\n"
	for title, c := range map[string]struct{ files, options, want string }{
		"an object":          {"-- a/x.jsonnet --\n{kind: 'A'}\n-- a/y.libsonnet --\nerror 'unused'\n", "", `[{"kind":"A"}]`},
		"a list, less nulls": {"-- a/x.jsonnet --\n[{kind: 'A'}, if false then {kind: 'B'}]\n", "", `[{"kind":"A"}]`},
		"variables": {
			"-- a/x.jsonnet --\nfunction(n, m=0) {a: [n, m, std.extVar('x'), std.extVar('y')]}\n",
			"jsonnet: {tlas: [{name: 'n', value: '1+1'}, {name: m, value: '1+1', code: true}], extVars: [{name: x, value: '[3]'}, {name: 'y', value: '[3]', code: true}]}",
			`[{"a":["1+1",2,"[3]",[3]]}]`,
		},
		"a file beside it wins": {libs + "-- a/x.jsonnet --\n{n: import 'n.libsonnet'}\n", "jsonnet: {libs: [one, two]}", `[{"n":0}]`},
		"then the last lib":     {libs + "-- a/b/x.jsonnet --\n{n: import 'n.libsonnet'}\n", "recurse: true, jsonnet: {libs: [one, /two]}", `[{"n":2}]`},
		"then the path":         {libs + "-- a/b/x.jsonnet --\n{n: import 'n.libsonnet'}\n", "recurse: true", `[{"n":0}]`},
		"anywhere in the repo":  {libs + "-- a/x.jsonnet --\n{n: importstr '../one/n.libsonnet'}\n", "", `[{"n":"1\n"}]`},
		"one imports another":   {"-- a/x.jsonnet --\n(import 'y.jsonnet') + {x: 1}\n-- a/y.jsonnet --\n{y: 1}\n", "", `[{"x":1,"y":1}] [{"y":1}]`},
		"left out": {
			"-- a/x.jsonnet --\n// +argocd:skip-file-rendering\n{\n-- a/y.jsonnet --\n{\n-- a/z.jsonnet --\n[]\n", "exclude: y.*", `[]`,
		},
	} {
		t.Run(title, func(t *testing.T) {
			packed, err := pack(t, repo(c.files), "[{path: a, directory: {"+c.options+"}}]")
			if err != nil {
				t.Fatal(err)
			}
			if got := packedText(t, packed); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}

func TestJsonnetErrorsHaveTheirPlace(t *testing.T) {
	for program, want := range map[string][]string{
		"{\n  a: ,\n}":                        {"a/x.jsonnet:2", "Unexpected"},
		"{\n  a: std.extVar('none'),\n}":      {"a/x.jsonnet:2", "none"},
		"{a: (import '../lib/fails.txt').a}":  {"lib/fails.txt:2", "no luck", "a/x.jsonnet"},
		"{a: import '../lib/broken.txt'}":     {"lib/broken.txt:3", "a/x.jsonnet"},
		"\n{a: import 'none.libsonnet'}":      {"a/x.jsonnet:2", `"none.libsonnet"`},
		"{a: importstr '../../outside.txt'}":  {"a/x.jsonnet:1", "out of the repo"},
		"{a: importstr '/lib/fails.txt'}":     {"a/x.jsonnet:1", "out of the repo"},
		"local f(n) = 1 + f(n); {a: f(1)}":    {"a/x.jsonnet:1", "stack"},
		"{[if false then 'a']: {kind: 'A'}}":  {"a/x.jsonnet", "empty object"},
		"{a: std.parseJson('{')} // built in": {"a/x.jsonnet:1"},
	} {
		_, err := pack(t, repo("-- lib/fails.txt --\n{\n  a: error 'no luck',\n}\n-- lib/broken.txt --\n{\n\n  a b\n}\n-- a/x.jsonnet --\n"+program+"\n"), "[{path: a}]")
		bundletest.WantError(t, err, want...)
	}
}

func TestJsonnetUnderAPermitImportsOnlyItsOwn(t *testing.T) {
	in := repo("-- a/x.jsonnet --\n{a: importstr '../lib/x'}\n-- lib/x --\n")
	under := func(options string) error {
		_, err := bundle.NewPacker().Begin(in).WithWorkers(workers).PackUnder(t.Context(), bundletest.Sources(t, "[{path: a, directory: {"+options+"}}]"), bundle.Rules{Confined: true})
		return err
	}
	bundletest.WantError(t, under(""), "a/x.jsonnet:1", `"lib/x"`, "permit")
	if err := under("jsonnet: {libs: [lib]}"); err != nil {
		t.Error(err)
	}
}

// counting counts the files that are read.
type counting struct {
	filetree.Tree
	reads *int
}

func (c counting) ReadFile(name string) ([]byte, error) {
	*c.reads++
	return c.Tree.ReadFile(name)
}

func TestJsonnetIsEvaluatedAgainOnlyWhenAnImportChanges(t *testing.T) {
	const program = "-- a/x.jsonnet --\n{n: import 'n.libsonnet'}\n"
	packer := bundle.NewPacker()
	for _, step := range []struct {
		files, want string
		evaluated   bool
	}{
		{"-- one/n.libsonnet --\n1\n", `[{"n":1}]`, true},
		{"-- one/n.libsonnet --\n1\n-- two/other --\n", `[{"n":1}]`, false},
		{"-- one/n.libsonnet --\n3\n", `[{"n":3}]`, true},
		{"-- one/n.libsonnet --\n3\n-- two/n.libsonnet --\n2\n", `[{"n":2}]`, true},
	} {
		tree := counting{filetree.Files(bundletest.Files(program + step.files)), new(int)}
		packed, err := packer.Begin(bundletest.Control(tree)).Pack(t.Context(), bundletest.Sources(t, "[{path: a, directory: {jsonnet: {libs: [one, two]}}}]"))
		if err != nil {
			t.Fatal(err)
		}
		if got := packedText(t, packed); got != step.want || *tree.reads > 0 != step.evaluated {
			t.Errorf("with %q: got %s after %d reads", step.files, got, *tree.reads)
		}
	}
}

func TestNoJsonnetStopsTheProcess(t *testing.T) {
	own := worker.NewPool(worker.Config{Memory: 128 << 20, Time: 500 * time.Millisecond})
	t.Cleanup(own.StopIdle)
	for _, program := range []string{
		"local f(n) = if n == 0 then 0 else f(n - 1) + f(n - 1); {a: f(100)}",
		"{a: std.foldl(function(s, _) s + s, std.range(1, 60), 'x')}",
	} {
		_, err := bundle.NewPacker().Begin(repo("-- a/x.jsonnet --\n"+program+"\n")).WithWorkers(own).Pack(t.Context(), bundletest.Sources(t, "[{path: a}]"))
		bundletest.WantError(t, err, `"a": packing `, "than the limit of")
	}
}
