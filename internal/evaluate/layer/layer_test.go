package layer

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/data/values"
)

func TestValuesThatReferToValuesAreBounded(t *testing.T) {
	lines := func(count int, line func(i int) string) string {
		var text strings.Builder
		for i := range count {
			text.WriteString(line(i) + "\n")
		}
		return text.String()
	}
	chain := func(length int) string {
		return lines(length, func(i int) string { return fmt.Sprintf("v%d: '{{values.v%d}}'", i, i+1) }) + fmt.Sprintf("v%d: end", length)
	}
	stack, err := Compile(document.NewList("set.yaml", 1, []*document.Node{{Value: "a.tmpl.yaml"}}))
	if err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct{ layer, want string }{
		{chain(100), "end"},
		{chain(5_000), "a.tmpl.yaml:101: the chain of values that need one another is over the limit of 100"},
		{lines(100, func(i int) string { return fmt.Sprintf("v%d: '{{big}}'", i) }), "over the limit of 64 MiB"},
	} {
		reader := &Reader{Tree: filetree.Files(map[string]string{"a.tmpl.yaml": test.layer}), Documents: new(document.Cache)}
		row, _, err := reader.Apply(stack, values.Map{"big": strings.Repeat("x", 1<<20)}, nil)
		got, _ := values.Lookup(row, "values.v0")
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(values.Text(got), test.want) {
			t.Errorf("got %.200v, want %s", got, test.want)
		}
	}
}
