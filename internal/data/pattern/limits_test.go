package pattern

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/testkit/valuestest"
)

func TestMain(m *testing.M) { valuestest.Main(m) }

func TestManyDoubleStarsTakeNoExponentialTime(t *testing.T) {
	deep, stars := strings.Repeat("a/", 60)+"x", strings.Repeat("**/a/", 25)
	for last, want := range map[string]string{"x": deep, "y": ""} {
		parsed, err := Parse(stars + last)
		if err != nil {
			t.Fatal(err)
		}
		if _, matched := parsed.Match(deep); matched != (want != "") {
			t.Errorf("ending in %s, it matches: %v", last, matched)
		}
		if got := find(t, filetree.Files(map[string]string{deep: ""}), stars+last, Files); got != want {
			t.Errorf("ending in %s, it finds %q", last, got)
		}
	}
}

// endlessTree has the same entries in every directory, as a few git objects or links can.
type endlessTree struct {
	filetree.Tree
	entries []filetree.Entry
}

func (e endlessTree) ReadDir(string) ([]filetree.Entry, error) { return e.entries, nil }

func TestASearchOfAVastTreeIsRefused(t *testing.T) {
	entries := append(slices.Repeat([]filetree.Entry{{Name: ".hidden", Dir: true}}, 1000), filetree.Entry{Name: "a", Dir: true}, filetree.Entry{Name: "b", Dir: true})
	parsed, err := Parse(strings.Repeat("*/", 60) + "*")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := parsed.Find(endlessTree{entries: entries}, Files); !errors.Is(err, ErrTooManySteps) {
		t.Errorf("got %v", err)
	}
}

func TestTheShortcutsLoseNoMatch(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		parts := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b"}), 1, 7).Draw(t, "name")
		segments := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "*", "**", "**", "<x>", "<y>"}), 0, 6).Draw(t, "pattern")
		name := strings.Join(parts, "/") + "/file"
		parsed, err := Parse(strings.Join(append(segments, "file"), "/"))
		if err != nil {
			if !strings.Contains(err.Error(), "repeats a capture") {
				t.Fatal(err)
			}
			return
		}
		// A matcher for repeated captures tries every way.
		_, want := (&matcher{repeats: true}).match(parsed.alternatives[0].segments, strings.Split(name, "/"), nil)
		_, matched := parsed.Match(name)
		found, err := parsed.Find(filetree.Files(map[string]string{name: ""}), Files)
		if err != nil || matched != want || (len(found) == 1) != want {
			t.Fatalf("want %v; it matches: %v, and finds %v, %v", want, matched, found, err)
		}
	})
}
