package document

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/limit"
)

// YAML 1.2 allows these, and the parser does not: tabs before a comment or on a blank line, and its own version number.
var (
	idleTabs         = regexp.MustCompile(`(?m)^ *\t[ \t]*(#.*)?$`)
	versionDirective = regexp.MustCompile(`(?m)^%YAML 1\.2\b`)
)

func parseYAML(file string, text []byte) ([]*Node, error) {
	roots, err := lenientRoots(file, text)
	if err != nil {
		return nil, err
	}
	c := &yamlConverter{file: file, anchored: map[*yaml.Node]*anchored{}}
	var documents []*Node
	for _, root := range roots {
		node, err := c.convert(root, 0)
		if err != nil {
			return nil, err
		}
		if !node.Blank {
			documents = append(documents, node)
		}
	}
	return documents, nil
}

func lenientRoots(file string, text []byte) ([]*yaml.Node, error) {
	roots, err := yamlRoots(text)
	if err == nil {
		return roots, nil
	}
	text = versionDirective.ReplaceAll(text, []byte("%YAML 1.1"))
	if roots, unambiguous := tabbedRoots(text); unambiguous {
		return roots, nil
	}
	text = idleTabs.ReplaceAll(text, nil)
	if roots, err = yamlRoots(text); err != nil {
		return nil, syntaxProblem(file, text, err)
	}
	return roots, nil
}

func yamlRoots(text []byte) ([]*yaml.Node, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	var roots []*yaml.Node
	for {
		var parsed yaml.Node
		if err := decoder.Decode(&parsed); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			return nil, err
		}
		roots = append(roots, parsed.Content...)
	}
}

type anchored struct {
	node   *Node
	size   extent
	height int
}

// yamlConverter shares an anchored node among its aliases, and so can count what they add without building it.
type yamlConverter struct {
	file           string
	anchored       map[*yaml.Node]*anchored
	total, aliased extent
	deepest        int
}

func (c *yamlConverter) convert(parsed *yaml.Node, depth int) (*Node, error) {
	if depth > limit.DocumentDepth {
		return nil, tooDeep(c.file, parsed.Line)
	}
	if parsed.Kind == yaml.AliasNode {
		return c.alias(parsed, depth)
	}
	before, deepestBefore := c.total, c.deepest
	c.deepest = depth
	c.total.add(extent{1, len(parsed.Value)})
	node, err := c.content(parsed, depth)
	if parsed.Anchor != "" {
		size := extent{c.total.values - before.values, c.total.bytes - before.bytes}
		c.anchored[parsed] = &anchored{node: node, size: size, height: c.deepest - depth}
	}
	c.deepest = max(c.deepest, deepestBefore)
	return node, err
}

func (c *yamlConverter) alias(parsed *yaml.Node, depth int) (*Node, error) {
	target := c.anchored[parsed.Alias]
	if target == nil {
		return nil, Errorf(c.file, parsed.Line, "alias *%s is inside its own anchor", parsed.Value)
	}
	c.total.add(target.size)
	c.aliased.add(target.size)
	if c.aliased.overLimit() {
		return nil, Errorf(c.file, parsed.Line, "%v", errAliases)
	}
	if c.deepest = max(c.deepest, depth+target.height); c.deepest > limit.DocumentDepth {
		return nil, tooDeep(c.file, parsed.Line)
	}
	return target.node, nil
}

func (c *yamlConverter) content(parsed *yaml.Node, depth int) (*Node, error) {
	tagged := parsed.Style&yaml.TaggedStyle != 0
	if tagged && !coreTags[parsed.Tag] {
		return nil, Errorf(c.file, parsed.Line, "the tag %s is not supported; quote the value if it is text", parsed.Tag)
	}
	switch parsed.Kind {
	case yaml.MappingNode:
		return c.mapping(parsed, depth)
	case yaml.SequenceNode:
		items := make([]*Node, len(parsed.Content))
		for i, item := range parsed.Content {
			var err error
			if items[i], err = c.convert(item, depth+1); err != nil {
				return nil, err
			}
		}
		return NewList(c.file, parsed.Line, items), nil
	default:
		node := &Node{File: c.file, Line: parsed.Line, Value: parsed.Value, Unquoted: parsed.Style == 0}
		if parsed.Style == 0 || tagged && parsed.Tag != "!!str" {
			node.Value, node.Blank = values.Plain(parsed.Value), !tagged && parsed.Value == ""
		}
		return node, nil
	}
}

var coreTags = map[string]bool{
	"!!str": true, "!!int": true, "!!float": true, "!!bool": true, "!!null": true,
	"!!map": true, "!!seq": true, "!!merge": true, "!!timestamp": true,
}

func (c *yamlConverter) mapping(parsed *yaml.Node, depth int) (*Node, error) {
	fields := make([]Field, 0, len(parsed.Content)/2)
	var merged []*Node
	for i := 0; i+1 < len(parsed.Content); i += 2 {
		key, line := parsed.Content[i], parsed.Content[i].Line
		if _, err := c.convert(key, depth); err != nil {
			return nil, err
		}
		if key.Kind == yaml.AliasNode {
			key = key.Alias
		}
		if key.Kind != yaml.ScalarNode {
			return nil, Errorf(c.file, line, `a key must be a scalar; a value that starts with {{ needs quotes, as in "{{key}}"`)
		}
		if key.Style == 0 && strings.HasPrefix(key.Value, noBreakSpace) {
			return nil, Errorf(c.file, line, "the line is indented with a no-break space; retype it with ordinary spaces")
		}
		member, err := c.convert(parsed.Content[i+1], depth+1)
		switch {
		case err != nil:
			return nil, err
		case key.Tag != "!!merge":
			fields = append(fields, Field{Key: key.Value, Line: line, Node: member, Unquoted: key.Style == 0})
		case member.IsList():
			merged = append(merged, member.Items...)
		default:
			merged = append(merged, member)
		}
	}
	node, err := NewMap(c.file, parsed.Line, fields)
	if err != nil {
		return nil, err
	}
	return node, inherit(node, merged)
}

// inherit gives a map the keys that it lacks from those named by <<, the earlier first.
func inherit(node *Node, merged []*Node) error {
	members := node.Map()
	for _, from := range merged {
		if from.Map() == nil {
			return node.Errorf("<< takes a map or a list of maps, not %s", values.Describe(from.Value))
		}
		for _, field := range from.Fields {
			if _, exists := members[field.Key]; !exists {
				members[field.Key] = field.Node.Value
				node.Fields = append(node.Fields, field)
			}
		}
	}
	return nil
}
