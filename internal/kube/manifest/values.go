package manifest

import (
	"go.yaml.in/yaml/v3"

	"github.com/hubward/hubward/internal/data/document"
)

// CheckValues refuses a Helm value file of which Helm would misread a part in silence: one with a merge conflict,
// or with a key that is written twice, differently. Any other fault is left for Helm to report.
func CheckValues(file string, data []byte) error {
	data = UTF8(data)
	if err := document.CheckConflicts(file, data); err != nil {
		return err
	}
	for _, part := range split(data) {
		var root yaml.Node
		if yaml.Unmarshal(data[part.start:part.end], &root) != nil {
			continue
		}
		if first, again := repeatedKey(&root); again != nil {
			return Problemf(file, part.line+again.Line-1, "duplicate key %q, first written on line %d", again.Value, part.line+first.Line-1)
		}
	}
	return nil
}

func repeatedKey(node *yaml.Node) (first, again *yaml.Node) {
	if node.Kind == yaml.MappingNode {
		seen := make(map[string]int, len(node.Content)/2)
		for i := 0; i+1 < len(node.Content); i += 2 {
			key := node.Content[i]
			if at, repeated := seen[key.Value]; repeated && key.Tag != "!!merge" && !document.SameYAML(node.Content[at+1], node.Content[i+1]) {
				return node.Content[at], key
			}
			seen[key.Value] = i
		}
	}
	for _, child := range node.Content {
		if first, again = repeatedKey(child); again != nil {
			break
		}
	}
	return first, again
}
