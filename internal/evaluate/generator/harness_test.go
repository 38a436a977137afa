package generator

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/testkit/valuestest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func TestMain(m *testing.M) { valuestest.Main(m) }

// world is what generators read. Its plugin answers with its parameter named answer, unless that is down, slow or panic.
type world struct {
	source.Inputs
	// failing names a cluster, a repo or a plugin that is broken.
	failing string
	calls   atomic.Int64

	mu              sync.Mutex
	warnings, notes []string
}

var repo = filetree.Files(map[string]string{
	"apps/cart/dev/a.yaml": "size: 1", "apps/cart/pr-1/a.yaml": "size: 2", "apps/web/dev/a.yaml": "",
	"list.yaml": "- {k: a}\n- {k: b, path: own}\n---\nk: c", "broken.yaml": "a: [",
})

func (w *world) Repo(_ context.Context, url, _ string) (filetree.Tree, error) {
	if url != "" && url == w.failing {
		return nil, errors.New("connection refused")
	}
	return repo, nil
}

func (w *world) Branches(context.Context, string) ([]source.Branch, error) {
	return []source.Branch{{Name: "main", Commit: "1"}, {Name: "pr/Fix_A", Commit: "2"}, {Name: "pr/old", Commit: "3"}}, nil
}

func (w *world) Plugin(_ context.Context, call source.PluginCall) ([]byte, error) {
	w.calls.Add(1)
	switch answer := call.Parameters["answer"]; {
	case answer == "down", call.ConfigMap == w.failing:
		return nil, errors.New("connection refused")
	case answer == "slow":
		return nil, source.ErrPending
	case answer == "panic":
		panic("a bug")
	default:
		return []byte(values.Text(answer)), nil
	}
}

func (w *world) Exec(_ context.Context, _ filetree.Tree, call source.ExecCall) ([]byte, error) {
	return []byte(values.JSON([]any{values.Map{"saw": call.Row}})), nil
}

func compileText(t rapid.TB, dialect *Dialect, text string) (*Generator, error) {
	t.Helper()
	documents, err := document.Parse("set.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return Compile(documents[0], dialect)
}

func (w *world) rows(t rapid.TB, dialect *Dialect, text string) []*Row {
	t.Helper()
	g, err := compileText(t, dialect, text)
	if err != nil {
		t.Fatal(err)
	}
	env := &Env{Inputs: w, Documents: new(document.Cache), Clusters: map[string]*Cluster{
		"east": {Keys: values.Map{ClusterKey: "east", "env": "prod"}}, "west": {Keys: values.Map{ClusterKey: "west", "env": "dev"}},
	}}
	if env.Clusters[w.failing] != nil {
		env.Clusters[w.failing] = &Cluster{Keys: values.Map{ClusterKey: w.failing}, Err: ErrBrokenCluster}
	}
	hear := func(list *[]string, message string) {
		w.mu.Lock()
		defer w.mu.Unlock()
		*list = append(*list, message)
	}
	observer := Observer{Warn: func(warning v1alpha1.Problem) { hear(&w.warnings, warning.Error()) }, Blank: func(source.File) {}}
	observer.NearMiss = func(_ string, warning v1alpha1.Problem) { observer.Warn(warning) }
	if w.notes != nil {
		observer.Note = func(note Note) { hear(&w.notes, note.Message) }
	}
	return env.Rows(context.Background(), "set", []*Generator{g}, observer)[0]
}

// show gives each row's values for some keys, or all of the row, followed by its error.
func show(rows []*Row, dotted ...string) (lines []string) {
	for _, row := range rows {
		keys, err := row.Keys()
		var words []string
		for _, key := range dotted {
			if value, exists := values.Lookup(keys, key); exists {
				words = append(words, values.Text(value))
			}
		}
		if len(dotted) == 0 {
			words = append(words, values.JSON(keys))
		}
		if err != nil {
			words = append(words, "! "+err.Error())
		}
		lines = append(lines, strings.Join(words, " "))
	}
	return lines
}

func list(elements string) string { return "{list: {elements: [" + elements + "]}}" }

func matrix(children ...string) string {
	return "{matrix: {generators: [" + strings.Join(children, ", ") + "]}}"
}

func merge(key string, children ...string) string {
	return "{merge: {mergeKeys: [" + key + "], generators: [" + strings.Join(children, ", ") + "]}}"
}

func plugin(answer string) string {
	return "{plugin: {configMapRef: {name: p}, input: {parameters: {answer: " + answer + "}}}}"
}

const clusters = "{clusters: {}}"

func allOrNothingDialect() *Dialect {
	dialect := Native()
	dialect.AllOrNothing = true
	return dialect
}
