package evaluate

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/limit"
)

func TestACostlyTemplateIsNotTriedForEveryRow(t *testing.T) {
	// The expression is refused for what it might cost, which takes no time.
	const costly = `'{{ regexMatch (repeat 200000 "x") "" }}'`
	rows := func(count int, value string, further ...string) files {
		generator := fmt.Sprintf(`list: {elementsYaml: '[{{ range until %d }} {n: {{.}} },{{ end }}]'}`, count)
		return files{
			setFile:          appSet(matrix("list: {elements: [{cluster: a}]}", generator), "x{{n}}", showing(value), further...),
			"appsets/z.yaml": standalone("z", "a", plain), "layer.tmpl.yaml": "v: " + costly,
		}
	}
	held, tooMuch := list("a/z", "hold set web"), list("web.yaml:1 … templates are over the limit of 2 GiB")
	runScenarios(t, map[string]scenario{
		"a few":      {files: rows(2, costly), want: list("a/z", "hold app x0 on a", "hold app x1 on a"), problems: list("web.yaml:8 … over the limit", "web.yaml:8")},
		"a fleet":    {files: rows(5000, costly), want: held, problems: tooMuch},
		"in a layer": {files: rows(5000, "x", "layers: [layer.tmpl.yaml]"), want: held, problems: tooMuch},
	})

	e, mended := New(), rows(50, "x", "layers: [layer.tmpl.yaml]")
	evaluateWith(t, e, repo(mended), scenario{})
	mended["layer.tmpl.yaml"] = "v: cheap"
	if result := evaluateWith(t, e, repo(mended), scenario{}); len(result.Problems) > 0 {
		t.Errorf("once the layer is mended: %v", result.Problems)
	}
}

func TestAnAppSetsAppsAreBoundedTogether(t *testing.T) {
	var b budget
	large := &job{resolved: &resolved{app: &App{Spec: make([]byte, limit.SpecBytes)}}}
	for range limit.AppSetBytes / limit.SpecBytes {
		b.spend(large, cost{})
	}
	if err := b.err(); err != nil {
		t.Fatalf("at the limit: %v", err)
	}
	if b.spend(large, cost{}); b.err() == nil || !strings.Contains(b.err().Error(), "1 GiB") {
		t.Errorf("past the limit: %v", b.err())
	}
}
