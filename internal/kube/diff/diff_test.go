package diff_test

import (
	"reflect"
	"testing"

	"k8s.io/apimachinery/pkg/util/yaml"
	"pgregory.net/rapid"

	"github.com/hubward/hubward/internal/kube/diff"
	"github.com/hubward/hubward/internal/testkit/valuestest"
)

func TestMain(m *testing.M) { valuestest.Main(m) }

func parse(t *testing.T, text string) (object map[string]any) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(text), &object); err != nil {
		t.Fatal(err)
	}
	return object
}

func TestWhatTheAPIServerDoesIsNoDifference(t *testing.T) {
	for _, c := range []struct {
		name, live, wanted string
		contains           bool
	}{
		{"defaults", "{a: 1, l: [{b: 2, c: 3}]}", "{l: [{b: 2}]}", true},
		{"empty values", "{}", "{a: {b: ''}, c: [], d: null, e: false, f: 0}", true},
		{"quantities", "{cpu: 500m, sizeLimit: 1Gi, pods: '2'}", "{cpu: 0.5, sizeLimit: 1024Mi, pods: 2}", true},
		{"text that looks like a quantity", "{version: '1.10'}", "{version: '1.1'}", false},
		{"a value where none is wanted", "{a: true}", "{a: false}", false},
		{"a missing field", "{}", "{a: {b: 1}}", false},
		{"one item more", "{l: [a, b]}", "{l: [a]}", false},
		{"another order", "{l: [{name: b}, {name: a}]}", "{l: [{name: a}, {name: b}]}", false},
	} {
		if got := diff.Contains(parse(t, c.live), parse(t, c.wanted)); got != c.contains {
			t.Errorf("%s: Contains gives %t", c.name, got)
		}
	}
}

func objects(depth int) *rapid.Generator[map[string]any] {
	values := rapid.SampledFrom([]any{nil, "", "a", "b", "1", "500m", 0.5, int64(0), int64(1), false})
	if depth > 0 {
		inner := rapid.OneOf(values, objects(depth-1).AsAny())
		values = rapid.OneOf(inner, rapid.SliceOfN(inner, 0, 2).AsAny())
	}
	return rapid.MapOfN(rapid.SampledFrom([]string{"name", "x"}), values, 0, 2)
}

// The agent's word on drift and the page's diff must agree.
func TestNarrowingShowsADifferenceExactlyWhenThereIsOne(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		live, wanted := objects(2).Draw(t, "live"), objects(2).Draw(t, "wanted")
		if narrowed := diff.Narrow(live, wanted); reflect.DeepEqual(narrowed, wanted) != diff.Contains(live, wanted) {
			t.Fatalf("narrowed to %v, while Contains gives %t", narrowed, diff.Contains(live, wanted))
		}
	})
}

func TestTheFormatChoosesTheContext(t *testing.T) {
	before, after := parse(t, "{kind: K, l: [{a: 1, image: v1, name: web}]}"), parse(t, "{kind: K, l: [{a: 1, image: v2, name: web}]}")
	for _, c := range []struct {
		before map[string]any
		format diff.Format
		want   string
	}{
		{before, diff.Unified, "@@ -1,5 +1,5 @@\n kind: K\n l:\n - a: 1\n-  image: v1\n+  image: v2\n   name: web\n"},
		{before, diff.Outline, " l:\n - a: 1\n-  image: v1\n+  image: v2\n   name: web\n"},
		{nil, diff.Outline, "+kind: K\n+l:\n+- a: 1\n+  image: v2\n+  name: web\n"},
		{after, diff.Unified, ""},
	} {
		if got, err := diff.Text(c.before, after, c.format); got != c.want || err != nil {
			t.Errorf("got %q, %v; want %q", got, err, c.want)
		}
	}
}
