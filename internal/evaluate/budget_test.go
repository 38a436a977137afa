package evaluate

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/limit"
)

func TestARunawayTemplateIsNotTriedForEveryRow(t *testing.T) {
	rows := func(count int) files {
		generator := fmt.Sprintf(`list: {elementsYaml: '[{{ range until %d }} {n: {{.}} },{{ end }}]'}`, count)
		return files{setFile: appSet(matrix("list: {elements: [{cluster: a}]}", generator), "x{{n}}", showing(`'{{ repeat 99000000 "x" }}'`)), "appsets/z.yaml": standalone("z", "a", plain)}
	}
	runScenarios(t, map[string]scenario{
		"a few":   {files: rows(2), want: list("a/z", "hold app x0 on a", "hold app x1 on a"), problems: list("web.yaml:8 … over the limit", "web.yaml:8")},
		"a fleet": {files: rows(5000), want: list("a/z", "hold set web"), problems: list("web.yaml:8 … over the limit … more than 10 such rows")},
	})
}

func TestAnAppSetsAppsAreBoundedTogether(t *testing.T) {
	var b budget
	large := &job{resolved: &resolved{app: &App{Spec: make([]byte, limit.SpecBytes)}}}
	for range limit.AppSetBytes / limit.SpecBytes {
		b.spend(large)
	}
	if err := b.err(); err != nil {
		t.Fatalf("at the limit: %v", err)
	}
	if b.spend(large); b.err() == nil || !strings.Contains(b.err().Error(), "1 GiB") {
		t.Errorf("past the limit: %v", b.err())
	}
}
