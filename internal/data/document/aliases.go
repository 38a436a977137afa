package document

import (
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/hubward/hubward/internal/limit"
)

var errAliases = fmt.Errorf("alias expansion is over the limit of %d values or %d MiB", limit.AliasedValues, limit.AliasedBytes>>20)

// extent is how large a value is with its aliases written out.
type extent struct{ values, bytes int }

func (e *extent) add(other extent) { e.values, e.bytes = e.values+other.values, e.bytes+other.bytes }

func (e *extent) overLimit() bool {
	return e.values > limit.AliasedValues || e.bytes > limit.AliasedBytes
}

// CheckAliases applies the limit on aliases to the first document of YAML that another parser is to read.
// Any other mistake is left to that parser.
func CheckAliases(text string) error {
	var root yaml.Node
	if !strings.Contains(text, "*") || yaml.Unmarshal([]byte(text), &root) != nil {
		return nil
	}
	var aliased extent
	anchors := map[*yaml.Node]extent{}
	var measure func(*yaml.Node) extent
	measure = func(node *yaml.Node) extent {
		if node.Kind == yaml.AliasNode {
			aliased.add(anchors[node.Alias])
			return anchors[node.Alias]
		}
		size := extent{1, len(node.Value)}
		for i := 0; i < len(node.Content) && !aliased.overLimit(); i++ {
			size.add(measure(node.Content[i]))
		}
		if node.Anchor != "" {
			anchors[node] = size
		}
		return size
	}
	if measure(&root); aliased.overLimit() {
		return errAliases
	}
	return nil
}
