package preview

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/pmezard/go-difflib/difflib"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/hubward/hubward/internal/kube/manifest"
)

// ObjectChange is the change to one object.
type ObjectChange struct {
	manifest.Key

	Action Action `json:"action"`
	// Diff is lines of YAML after "+", "-" or a space. The values of a Secret are masked.
	Diff string `json:"diff"`
}

func compareObjects(before, after []*unstructured.Unstructured) ([]ObjectChange, error) {
	// A hook may share its name with an object or another hook; they are matched in order.
	sides := map[manifest.Key]*[2][]*unstructured.Unstructured{}
	for side, objects := range [][]*unstructured.Unstructured{before, after} {
		for _, object := range objects {
			key := manifest.KeyOf(object)
			key.Name = cmp.Or(key.Name, object.GetGenerateName())
			if sides[key] == nil {
				sides[key] = new([2][]*unstructured.Unstructured)
			}
			sides[key][side] = append(sides[key][side], object)
		}
	}
	var changes []ObjectChange
	for _, key := range slices.SortedFunc(maps.Keys(sides), manifest.Key.Compare) {
		older, newer := sides[key][0], sides[key][1]
		for i := range max(len(older), len(newer)) {
			if reflect.DeepEqual(at(older, i), at(newer, i)) {
				continue
			}
			change, err := describe(manifest.MaskedPair(at(older, i), at(newer, i)))
			if err != nil {
				return nil, err
			}
			change.Key = key
			changes = append(changes, change)
		}
	}
	return changes, nil
}

func at(objects []*unstructured.Unstructured, i int) *unstructured.Unstructured {
	if i < len(objects) {
		return objects[i]
	}
	return nil
}

func describe(before, after *unstructured.Unstructured) (ObjectChange, error) {
	older, olderErr := yamlLines(before)
	newer, newerErr := yamlLines(after)
	change := ObjectChange{Action: Changed, Diff: diffLines(older, newer)}
	if before == nil {
		change.Action = Added
	} else if after == nil {
		change.Action = Removed
	}
	return change, cmp.Or(olderErr, newerErr)
}

func yamlLines(object *unstructured.Unstructured) ([]string, error) {
	if object == nil {
		return nil, nil
	}
	text, err := yaml.Marshal(object.Object)
	return slices.Collect(strings.Lines(string(text))), err
}

// diffLines shows the changed lines under the keys that lead to them. Neighbouring lines are left out: they
// often differ between clusters, and would keep one change from being seen as the same.
func diffLines(older, newer []string) string {
	edits := difflib.NewMatcher(older, newer).GetOpCodes()
	keepOlder, keepNewer := make([]bool, len(older)), make([]bool, len(newer))
	for _, edit := range edits {
		if edit.Tag != 'e' {
			markContext(older, keepOlder, edit.I1, edit.I2)
			markContext(newer, keepNewer, edit.J1, edit.J2)
		}
	}
	var text strings.Builder
	for _, edit := range edits {
		for i, line := range older[edit.I1:edit.I2] {
			if edit.Tag != 'e' {
				text.WriteString("-" + line)
			} else if keepOlder[edit.I1+i] || keepNewer[edit.J1+i] {
				text.WriteString(" " + line)
			}
		}
		for _, line := range newer[edit.J1:edit.J2] {
			if edit.Tag != 'e' {
				text.WriteString("+" + line)
			}
		}
	}
	return text.String()
}

// markContext marks the ancestors of some lines, and the name of each list item among them.
func markContext(lines []string, keep []bool, from, to int) {
	if from == to {
		return
	}
	level := depth(lines[from])
	for i := from - 1; i >= 0 && level > 0; i-- {
		if depth(lines[i]) >= level {
			continue
		}
		keep[i], level = true, depth(lines[i])
		if level%2 == 1 {
			markName(lines, keep, i)
		}
	}
}

func markName(lines []string, keep []bool, item int) {
	level := depth(lines[item])
	for i := item + 1; i < len(lines) && depth(lines[i]) > level; i++ {
		if depth(lines[i]) == level+1 && strings.HasPrefix(strings.TrimSpace(lines[i]), "name: ") {
			keep[i] = true
		}
	}
}

// depth is a line's indentation. A list item's first line lies between its key's and its fields'.
func depth(line string) int {
	text := strings.TrimLeft(line, " ")
	switch indent := len(line) - len(text); {
	case text == "\n":
		return 1 << 20 // A blank line of a block of text is nobody's ancestor.
	case strings.HasPrefix(text, "- "):
		return indent + 1
	default:
		return indent
	}
}
