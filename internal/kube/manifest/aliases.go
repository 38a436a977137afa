package manifest

import (
	"bytes"

	"go.yaml.in/yaml/v3"

	"github.com/hubward/hubward/internal/limit"
)

// CheckAliases refuses YAML whose aliases expand beyond the limit, also in strings that hold YAML, as inline
// patches do. Kustomize has no such limit of its own. Any other fault is left for the real reader to report.
func CheckAliases(file string, data []byte) error {
	counter := aliasCounter{sizes: map[*yaml.Node]int{}}
	if line := counter.addText(data); line > 0 {
		return Problemf(file, line, "YAML aliases expand to more than the limit of %d nodes", limit.ManifestAliasNodes)
	}
	return nil
}

type aliasCounter struct {
	// sizes has the expanded size of each anchored node that has been read to its end.
	sizes  map[*yaml.Node]int
	copied int
}

// addText returns the line of the document at which the limit was passed, or 0.
func (c *aliasCounter) addText(text []byte) int {
	if !bytes.ContainsRune(text, '&') || !bytes.ContainsRune(text, '*') {
		return 0
	}
	for _, part := range split(text) {
		var document yaml.Node
		if yaml.Unmarshal(text[part.start:part.end], &document) == nil {
			if c.add(&document); c.copied > limit.ManifestAliasNodes {
				return part.contentLine
			}
		}
	}
	return 0
}

// add returns a node's expanded size.
func (c *aliasCounter) add(node *yaml.Node) int {
	size := 1
	switch {
	case c.copied > limit.ManifestAliasNodes:
	case node.Kind == yaml.AliasNode:
		var finished bool
		if size, finished = c.sizes[node.Alias]; !finished {
			size = limit.ManifestAliasNodes + 1 // It is inside its own anchor.
		}
		c.copied += size
	case node.Kind == yaml.ScalarNode && node.Style != 0:
		c.addText([]byte(node.Value))
	default:
		for _, child := range node.Content {
			size += c.add(child)
		}
	}
	if node.Anchor != "" {
		c.sizes[node] = size
	}
	return size
}
