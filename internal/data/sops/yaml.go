package sops

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/hubward/hubward/internal/limit"
)

const yamlIndent = 4

var yamlLine = regexp.MustCompile(`line (\d+): (.*)`)

func readYAML(text []byte) (documents []node, err error) {
	// The parser would see an empty line after each comment.
	decoder := yaml.NewDecoder(bytes.NewReader(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))))
	for {
		var parsed yaml.Node
		if err := decoder.Decode(&parsed); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, syntaxError(err)
		}
		root := parsed.Content[0]
		if root.ShortTag() == "!!null" {
			continue
		} else if root.Kind != yaml.MappingNode {
			return nil, errorf(root.Line, "a document of an encrypted file must be a map")
		}
		document, err := fromYAML(root, 0)
		if err != nil {
			return nil, err
		}
		document.children = appendComments(append(appendComments(nil, shapeComment, parsed.HeadComment, root.HeadComment), document.children...),
			shapeComment, root.FootComment, parsed.FootComment)
		documents = append(documents, document)
	}
}

func syntaxError(err error) error {
	line, cause := 0, strings.TrimPrefix(err.Error(), "yaml: ")
	if match := yamlLine.FindStringSubmatch(cause); match != nil {
		line, _ = strconv.Atoi(match[1])
		cause = match[2]
	}
	return errorf(line, "this encrypted file is not valid YAML: %s", cause)
}

func appendComments(to []node, as shape, comments ...string) []node {
	for _, comment := range comments {
		for line := range strings.SplitSeq(comment, "\n") {
			if text, isComment := strings.CutPrefix(line, "#"); isComment {
				to = append(to, node{shape: as, value: text})
			}
		}
	}
	return to
}

func fromYAML(from *yaml.Node, depth int) (node, error) {
	made, step := node{shape: shapeList, line: from.Line}, 1
	switch {
	case depth > limit.DocumentDepth:
		return made, tooDeep(from.Line)
	case from.Kind == yaml.AliasNode:
		return made, errorf(from.Line, "this encrypted file has a YAML alias, which sops never writes: was it edited without sops?")
	case from.Kind == yaml.ScalarNode:
		made.shape = shapeScalar
		if from.Decode(&made.value) != nil {
			return made, errorf(from.Line, "this value does not fit its YAML tag")
		}
		return made, nil
	case from.Kind == yaml.MappingNode:
		made.shape, step = shapeMap, 2
	}
	for i := 0; i < len(from.Content); i += step {
		first, value := from.Content[i], from.Content[i+step-1]
		child, err := fromYAML(value, depth+1)
		if err != nil {
			return made, err
		}
		made.children = appendComments(made.children, shapeComment, first.HeadComment)
		if made.shape == shapeMap {
			child.key = first.Value
			made.children = appendComments(made.children, shapeComment, first.LineComment)
		}
		made.children = append(appendComments(made.children, shapeInlineComment, value.LineComment), child)
		made.children = appendComments(made.children, shapeComment, first.FootComment)
	}
	return made, nil
}

func tooDeep(line int) error {
	return errorf(line, "this encrypted file nests deeper than the limit of %d levels", limit.DocumentDepth)
}

func writeYAML(documents []node) ([]byte, error) {
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(yamlIndent)
	for _, document := range documents {
		if err := encoder.Encode(toYAML(document)); err != nil {
			return nil, err
		}
	}
	err := encoder.Close()
	return text.Bytes(), err
}

func toYAML(from node) *yaml.Node {
	if from.shape == shapeScalar {
		return yamlScalar(from.value)
	}
	made := &yaml.Node{Kind: yaml.SequenceNode}
	if from.shape == shapeMap {
		made.Kind = yaml.MappingNode
	}
	comments := map[shape][]string{}
	take := func(of shape) string {
		defer delete(comments, of)
		return strings.Join(comments[of], "\n")
	}
	var last *yaml.Node
	for _, child := range from.children {
		if child.isComment() {
			comments[child.shape] = append(comments[child.shape], "#"+child.text())
			continue
		}
		if last == nil {
			made.HeadComment = take(shapeComment)
		}
		value := toYAML(child)
		if last = value; from.shape == shapeMap {
			last = yamlKey(child)
			made.Content = append(made.Content, last)
		}
		made.Content = append(made.Content, value)
		last.HeadComment = strings.Trim(take(shapeComment)+"\n"+last.HeadComment, "\n")
		value.LineComment = take(shapeInlineComment)
	}
	if last != nil {
		last.FootComment = take(shapeComment)
	}
	return made
}

// yamlKey keeps a merge one. sops has by then replaced its alias by a copy.
func yamlKey(of node) *yaml.Node {
	if of.key == "<<" && of.shape != shapeScalar {
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!merge", Style: yaml.TaggedStyle, Value: of.key}
	}
	return yamlScalar(of.key)
}

func yamlScalar(value any) *yaml.Node {
	made := new(yaml.Node)
	text, _ := value.(string)
	// The encoder loses or misplaces the start of a block scalar that begins with white space.
	if strings.Contains(text, "\n") && strings.TrimSpace(text[:1]) == "" || made.Encode(value) != nil {
		return &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: text}
	}
	return made
}
