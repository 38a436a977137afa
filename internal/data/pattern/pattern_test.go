package pattern

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/data/filetree"
)

var tree = filetree.Files(map[string]string{
	"a/x/v.yaml": "", "a/x/sub/y/v.yaml": "", "a/z/v.yaml": "", "a/z/.env": "", "a/.old/v.yaml": "", "x/app-x.json": "",
})

func find(t *testing.T, in filetree.Tree, text string, kind Kind) string {
	t.Helper()
	parsed, err := Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	matches, err := parsed.Find(in, kind)
	if err != nil {
		t.Fatal(err)
	}
	var found []string
	for _, match := range matches {
		switch {
		case match.Err != nil:
			match.Path += "!"
		case match.Captures != nil:
			match.Path += fmt.Sprint(match.Captures)
		}
		found = append(found, match.Path)
	}
	return strings.Join(found, " ")
}

func TestOneMatcherServesFilesAndDirectories(t *testing.T) {
	for text, want := range map[string]string{
		"a/*/v.yaml": "a/x/v.yaml a/z/v.yaml", "a/{x,q}/v.yaml": "a/x/v.yaml", "a/{z,x/{sub,none}/y}/v.yaml": "a/x/sub/y/v.yaml a/z/v.yaml",
		"a/x/**/v.yaml": "a/x/sub/y/v.yaml a/x/v.yaml", "a/z/**": "a/z/.env a/z/v.yaml", "./a/.old/*": "a/.old/v.yaml", "a/[!x]/?.yaml": "a/z/v.yaml",
		"<n>/app-<n>.json": "x/app-x.jsonmap[n:x]", "a/*": "", "a/x/v.yaml{}": "a/x/v.yaml", "**/*/**/v.yaml": "a/x/sub/y/v.yaml a/x/v.yaml a/z/v.yaml", "a/x/v.yaml/more": "",
	} {
		if got := find(t, tree, text, Files); got != want {
			t.Errorf("files %s: %s", text, got)
		}
	}
	for text, want := range map[string]string{"**/x": "a/x x", "**/x/": "a/x x", "a/*": "a/x a/z", "a/x/**": "a/x a/x/sub a/x/sub/y", "a/<n>/sub": "a/x/submap[n:x]", ".": "."} {
		if got := find(t, tree, text, Directories); got != want {
			t.Errorf("directories %s: %s", text, got)
		}
	}
}

func TestBadSyntaxIsAnError(t *testing.T) {
	for _, text := range []string{"", "a/[", "a/{x", "a/x}", "a//b", "../a", "a/<>", "a/<x", "a/[z-a]", `[\]<a>[x]`, "{<a>,b}", strings.Repeat("{a,b}", 40),
		"0{", strings.Repeat("{a}", 500_000), "**/<a>/**/<b>/**/<a>"} {
		if _, err := Parse(text); err == nil {
			t.Errorf("%.40q was accepted", text)
		}
	}
}

func TestALinkLoopEndsAndALinkOutIsReported(t *testing.T) {
	dir := t.TempDir()
	for name, target := range map[string]string{"loop": ".", "out": ".."} {
		if err := os.Symlink(target, filepath.Join(dir, name)); err != nil {
			t.Fatal(err)
		}
	}
	linked, err := filetree.Dir(dir)
	if err != nil {
		t.Fatal(err)
	}
	if got := find(t, linked, "**", Directories); got != "loop out!" {
		t.Errorf("found %s", got)
	}
}

func FuzzWhatIsFoundAlsoMatches(f *testing.F) {
	f.Add("a/{x,z}/**/<n>.y?ml")
	f.Add(`**/[a-x]*\.json`)
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := Parse(text)
		if err != nil {
			return
		}
		matches, _ := parsed.Find(tree, Files)
		for _, match := range matches {
			if _, matched := parsed.Match(match.Path); !matched && match.Err == nil {
				t.Errorf("%s was found and does not match", match.Path)
			}
		}
	})
}
