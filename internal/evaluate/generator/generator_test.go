package generator

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/source"
)

type example struct {
	name, generator string
	// keys are those that are shown, and want has how each row starts.
	keys    string
	want    []string
	failing string
}

func check(t *testing.T, dialect *Dialect, examples []example) {
	t.Helper()
	for _, one := range examples {
		got := show((&world{failing: one.failing}).rows(t, dialect, one.generator), strings.Fields(one.keys)...)
		if !slices.EqualFunc(got, one.want, func(got, want string) bool {
			return got == want || strings.Contains(want, "!") && strings.HasPrefix(got, want)
		}) {
			t.Errorf("%s:\n got %q\nwant %q", one.name, got, one.want)
		}
	}
}

func rows(lines ...string) []string { return lines }

func TestWhatEachGeneratorGives(t *testing.T) {
	check(t, Native(), []example{
		{name: "elements, then elementsYaml", generator: `{list: {elements: [{k: 1}], elementsYaml: "[{k: '{{k}}'}]"}}`, want: rows(`{"k":1}`, `{"k":"{{k}}"}`)},
		{name: "an empty list", generator: list("")},
		{name: "clusters", generator: "{clusters: }", keys: "cluster env", want: rows("east prod", "west dev")},
		{
			name: "directories", generator: "{git: {directories: [{path: apps/web, exclude: true}, {path: apps/*}], pathParamPrefix: p}}",
			want: rows(`{"p":{"path":{"basename":"cart","basenameNormalized":"cart","path":"apps/cart","segments":["apps","cart"]}}}`),
		},
		{
			name: "files in the order of their patterns, each once", generator: "{git: {files: [{path: apps/web/*/a.yaml}, {path: '**/dev/*'}]}}",
			keys: "path.path path.filename size", want: rows("apps/web/dev a.yaml", "apps/cart/dev a.yaml 1"),
		},
		{name: "lists and documents in a file", generator: "{git: {files: [{path: list.yaml}]}}", keys: "k path.path", want: rows("a .", "b .", "c .")},
		{
			name: "a fallback", generator: "{git: {directories: [{path: 'apps/<app>/pr-<n>', fallback: [apps/<app>/dev]}]}}",
			keys: "app n path.path", want: rows("cart 1 apps/cart/pr-1", "web 1 apps/web/dev"),
		},
		{
			name: "branches", generator: "{git: {branches: [{pattern: pr/<topic>}, {pattern: '*/old', exclude: true}]}}",
			want: rows(`{"branch":"pr/Fix_A","branchNormalized":"pr-fix-a","sha":"2","topic":"Fix_A"}`),
		},
		{name: "a plugin", generator: plugin("[{k: a}]"), keys: "k generator.input.parameters.answer.0.k", want: rows("a a")},
		{name: "a program sees the row so far", generator: matrix(list("{k: a}, {k: b}"), "{exec: {name: e}}"), keys: "saw.k", want: rows("a", "b")},
		{
			name: "one selector comes before values, and one after", keys: "k values.v", want: rows("b b!"),
			generator: `{list: {elements: [{k: a}, {k: b}, {k: c, values: {v: x}}], values: {v: "{{k}}!"}, selector: {matchExpressions: [{key: values.v, operator: DoesNotExist}]}},
				selector: {matchExpressions: [{key: values.v, operator: NotIn, values: ["a!"]}]}}`,
		},
		{
			name: "in a matrix, maps merge and the earlier child wins", generator: matrix(list("{k: a, m: {x: 1}}"), list("{k: b, m: {x: 2, y: 2}}")),
			want: rows(`{"k":"a","m":{"x":1,"y":2}}`),
		},
		{
			name: "a later child sees the row so far, and its values both rows", keys: "values.v", want: rows("east-web", "west-web"),
			generator: matrix(clusters, matrix(list("{app: web}"), `{list: {elements: [{on: "{{cluster}}"}], values: {v: "{{on}}-{{app}}"}}}`)),
		},
		{
			name: "a merge is a left join", generator: merge("k", list("{k: 1, a: x, b: x}, {k: 2}"), list("{k: '1', a: y, b: null}, {k: 3}")),
			want: rows(`{"a":"y","k":"1"}`, `{"k":2}`),
		},
	})
}

func TestAFailureKeepsTheKeysThatAreCertain(t *testing.T) {
	check(t, Native(), []example{
		{name: "no elements", generator: "{list: {}}", keys: "k", want: rows("! set.yaml:1: list needs elements")},
		{name: "a blank elementsYaml", generator: "{list: {elementsYaml: ''}}", keys: "k", want: rows("! set.yaml:1: elementsYaml must be one list")},
		{name: "a null element", generator: list("null, {k: a}"), keys: "k", want: rows("! set.yaml:1: an element must be a map", "a")},
		{name: "a broken file", generator: "{git: {files: [{path: broken.yaml}]}}", keys: "path.filename", want: rows("broken.yaml ! broken.yaml:1: invalid YAML")},
		{name: "a bad pattern", generator: "{git: {files: [{path: '0{'}]}}", keys: "k", want: rows(`! set.yaml:1: invalid pattern "0{"`)},
		{name: "a plugin answers null", generator: plugin("'null'"), keys: "k", want: rows("! set.yaml:1: the answer of plugin p must be one list")},
		{
			name: "a child fails for one row", generator: matrix(list("{k: down}, {k: '[{}]'}, {k: slow}"), plugin("'{{k}}'")), keys: "k",
			want: rows("down ! set.yaml:1: plugin p: connection refused", "[{}]", "slow ! plugin p: "+source.ErrPending.Error()),
		},
		{
			name: "a panic, also for those who shared the question", generator: matrix(list("{k: panic}, {k: panic}"), plugin("'{{k}}'")), keys: "k",
			want: rows("panic ! set.yaml:1: ", "panic ! set.yaml:1: "),
		},
		{
			name: "a selector keeps what might match", generator: "{clusters: {selector: {matchLabels: {env: prod}}}}", failing: "west", keys: "cluster",
			want: rows("east", "west ! the cluster's entry"),
		},
		{name: "and drops what cannot", generator: "{clusters: {selector: {matchLabels: {cluster: east}}}}", failing: "west", keys: "cluster", want: rows("east")},
		{name: "a label with no value", generator: "{clusters: {selector: {matchLabels: {env: }}}}", keys: "k", want: rows("! set.yaml:1: matchLabels.env: has no value")},
		{name: "an override that is unknown", generator: merge("cluster", clusters, plugin("down")), keys: "cluster", want: rows("! set.yaml:1: plugin p")},
		{
			name: "an override that may not exist", generator: merge("k", list("{k: 1, cluster: east}"), matrix(list("{k: 1, cluster: west}"), plugin("down"))),
			keys: "k cluster", want: rows("1 ! set.yaml:1: plugin p"),
		},
		{name: "a missing merge key", generator: merge("k", list("{k: a}"), list("{j: a}")), keys: "k", want: rows(`! set.yaml:1: merge: missing merge key "k"`)},
		{name: "a repeated merge key", generator: merge("k", list("{k: 1}, {k: '1'}")), keys: "k", want: rows(`! set.yaml:1: merge: duplicate merge key k="1"`)},
	})
}

func TestAllOrNothing(t *testing.T) {
	check(t, allOrNothingDialect(), []example{
		{name: "one row fails them all", generator: `{list: {elements: [{k: a}, {}], values: {v: "{{k}}"}}}`, keys: "k", want: rows(`! set.yaml:1: missing key "k"`)},
		{
			name: "an error says more than a wait", generator: matrix(list("{k: slow}, {k: down}"), plugin("'{{k}}'")), keys: "k",
			want: rows("! set.yaml:1: plugin p: connection refused"),
		},
		{
			name: "a broken cluster is left out alone", generator: merge("cluster", clusters, list("{cluster: west, env: new}")), failing: "east", keys: "cluster env",
			want: rows("west new", "! the cluster's entry"),
		},
		{
			name: "unless it might override a row", generator: merge("cluster", list("{cluster: west}"), clusters), failing: "east", keys: "cluster",
			want: rows("! the cluster's entry"),
		},
		{name: "or belongs in a flat list", generator: "{clusters: {flatList: true}}", failing: "east", keys: "clusters", want: rows("! the cluster's entry")},
	})
}

func TestWhatDoesNotCompile(t *testing.T) {
	for text, want := range map[string]string{
		"{selector: {}}":                  "a generator needs one of",
		"{list: {}, clusters: {}}":        "one entry has the generators list and clusters",
		"{git: here}":                     "git must be a map, not a string",
		matrix():                          "matrix needs a list of generators",
		"\n{list: {values: {v: '{{if'}}}": "set.yaml:2: invalid template",
		matrix(slices.Repeat([]string{clusters}, 1001)...): "matrix is over the limit of 1000 generators",
	} {
		if _, err := compileText(t, Native(), text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.50s: got %v, want %s", text, err, want)
		}
	}
}

func TestWorkIsLimitedEvenWhereItGivesNoRows(t *testing.T) {
	var elements []string
	for i := range 1000 {
		elements = append(elements, "{k: "+strconv.Itoa(i)+"}")
	}
	thousand := list(strings.Join(elements, ", "))
	// A million rows, each time that it is run, and then none.
	wasteful := matrix(thousand, thousand, list(""))
	check(t, Native(), []example{
		{name: "rows", generator: matrix(thousand, thousand, thousand), keys: "k", want: rows("! set.yaml:1: matrix: the rows are over the limit")},
		{name: "steps", generator: merge("k", slices.Repeat([]string{wasteful}, 8)...), keys: "k", want: rows("! set.yaml:1: merge: the generators are over the limit")},
	})
}

func TestRowsThatAskAlikeShareOneCall(t *testing.T) {
	w := &world{}
	got := w.rows(t, Native(), matrix(list("{k: a}, {k: b}"), clusters, plugin("[{for: '{{k}}'}]")))
	if want := rows("a east", "a west", "b east", "b west"); !slices.Equal(show(got, "for", "cluster"), want) || w.calls.Load() != 2 {
		t.Errorf("%d calls gave %q", w.calls.Load(), show(got))
	}
	if label := got[0].Label(); label != "element 1, cluster east, row 1 of plugin p" {
		t.Errorf("the label is %q", label)
	}
}

func TestRowsThatAreDroppedAreExplained(t *testing.T) {
	w := &world{notes: []string{}}
	w.rows(t, Native(), merge("cluster", "{clusters: {selector: {matchLabels: {env: prod}}}}", list("{cluster: north}"), "{git: {files: [{path: absent}]}}"))
	if want := rows("the selector env=prod drops the row: env is \"dev\"", `matches of "absent": 0`); !slices.Equal(w.notes, want) {
		t.Errorf("notes: %q", w.notes)
	}
	want := rows(`set.yaml:1: the pattern "absent" matches nothing`, `set.yaml:1: merge: the row with cluster="north" matches no row of the first generator, and is dropped`)
	if !slices.Equal(w.warnings, want) {
		t.Errorf("warnings: %q", w.warnings)
	}
}
