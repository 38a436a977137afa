// Package layout checks the shape of the source tree.
package layout

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/testkit/devtool"
)

const module = "github.com/hubward/hubward/"

// order has the folders from the bottom up. One may import those of an earlier line, and its own packages.
var order = [][]string{
	{"pkg/api"},
	{"internal/limit", "install"},
	{"internal/ops"},
	{"internal/data"},
	{"internal/kube", "internal/event"},
	{"internal/source", "internal/identity"},
	{"internal/render", "internal/transport"},
	{"internal/evaluate", "internal/resourceproxy"},
	{"principal", "agent"},
	{"cmd"},
	scaffolding,
}

// scaffolding is for tests, the demo and make. Being last, it is never part of the product.
var scaffolding = []string{"internal/testkit", "hack", "test"}

// A rule forbids the packages at or under from to import those at or under banned.
type rule struct {
	why    string
	from   []string
	banned []string
}

var rules = []rule{
	{
		why:  "events do no I/O",
		from: []string{"internal/event"}, banned: []string{"os", "net", "google.golang.org/grpc", "k8s.io/client-go", "internal/kube/hub"},
	},
	{
		why:  "the proxy is handed a dial function",
		from: []string{"internal/resourceproxy"}, banned: []string{"google.golang.org/grpc"},
	},
	{
		why:  "an agent holds no credentials for git or registries, and does not evaluate",
		from: []string{"agent"}, banned: []string{"internal/source/gitrepo", "internal/source/chartrepo", "internal/source/inputs", "internal/evaluate"},
	},
	{
		why:  "evaluation and rendering are handed their inputs",
		from: []string{"internal/evaluate", "internal/render"}, banned: []string{"internal/source/gitrepo", "internal/source/chartrepo", "internal/source/inputs", "internal/kube/hub"},
	},
	{
		why:  "only cmd reads flags",
		from: []string{"internal", "principal", "agent", "pkg"}, banned: []string{"github.com/spf13/cobra", "github.com/spf13/pflag"},
	},
}

// sourceFile is a Go file that is not a test.
type sourceFile struct {
	path string
	// imports are relative to the module, for our own packages.
	imports []string
	text    string
}

func sourceFiles(t *testing.T) []sourceFile {
	t.Helper()
	var files []sourceFile
	root := os.DirFS(devtool.Root)
	err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "testdata"):
			return fs.SkipDir
		case path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		files = append(files, readSource(t, name))
		return nil
	})
	if err != nil || len(files) == 0 {
		t.Fatalf("found %d files: %v", len(files), err)
	}
	return files
}

func readSource(t *testing.T, name string) sourceFile {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(devtool.Root, name))
	if err != nil {
		t.Fatal(err)
	}
	parsed, err := parser.ParseFile(token.NewFileSet(), name, text, parser.ImportsOnly)
	if err != nil {
		t.Fatal(err)
	}
	file := sourceFile{path: name, text: string(text)}
	for _, spec := range parsed.Imports {
		imported, _ := strconv.Unquote(spec.Path.Value)
		file.imports = append(file.imports, strings.TrimPrefix(imported, module))
	}
	return file
}

func under(name string, roots []string) bool {
	return slices.ContainsFunc(roots, func(root string) bool { return name == root || strings.HasPrefix(name, root+"/") })
}

func isScaffolding(pkg string) bool { return under(pkg, scaffolding) }

// place returns the line of order that has a file or package, and its folder there.
func place(name string) (line int, folder string, found bool) {
	for line, folders := range order {
		for _, folder := range folders {
			if under(name, []string{folder}) {
				return line, folder, true
			}
		}
	}
	return 0, "", false
}

func TestImportsFollowTheOrderOfTheFolders(t *testing.T) {
	for _, file := range sourceFiles(t) {
		line, folder, found := place(file.path)
		if !found {
			t.Errorf("%s is in none of the folders", file.path)
		}
		for _, imported := range file.imports {
			if theirLine, theirs, ours := place(imported); ours && theirLine >= line && theirs != folder && !isScaffolding(folder) {
				t.Errorf("%s imports %s, but %s does not come before %s", file.path, imported, theirs, folder)
			}
		}
	}
}

func TestPackagesKeepToTheirJob(t *testing.T) {
	for _, file := range sourceFiles(t) {
		for _, rule := range rules {
			for _, imported := range file.imports {
				if under(file.path, rule.from) && under(imported, rule.banned) {
					t.Errorf("%s imports %s, but %s", file.path, imported, rule.why)
				}
			}
		}
	}
}

func TestTheProductDoesNotImportTesting(t *testing.T) {
	for _, file := range sourceFiles(t) {
		for _, imported := range file.imports {
			if !isScaffolding(path.Dir(file.path)) && imported == "testing" {
				t.Errorf("%s imports %s, which is for tests", file.path, imported)
			}
		}
	}
}

func TestOnlyCommandsReadTheEnvironment(t *testing.T) {
	reads := regexp.MustCompile(`\bos\.(Getenv|LookupEnv|Environ|ExpandEnv)\(`)
	for _, file := range sourceFiles(t) {
		// PATH is no setting of ours: os/exec reads it anyway.
		text := strings.ReplaceAll(file.text, `os.Getenv("PATH")`, "")
		if call := reads.FindString(text); call != "" && !under(file.path, []string{"cmd"}) && !isScaffolding(path.Dir(file.path)) {
			t.Errorf("%s calls %s): take the setting from a config struct instead", file.path, call)
		}
	}
}
