package argo

import (
	"errors"
	"reflect"
	"regexp"

	"sigs.k8s.io/yaml"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// mayDiffer matches the unquoted text that YAML 1.1 may take for a boolean or a number.
var mayDiffer = regexp.MustCompile(`^(?i:y|n|yes|no|on|off|[-+.\d][-+.\w]*)$`)

// asYAML11 reads a document again as Kubernetes and Argo CD would, for whom no is false and 1.10 is 1.1.
// A field that must be a string keeps its text. The type is nil for free-form values.
func asYAML11(node *document.Node, into reflect.Type) (*document.Node, error) {
	text, isText := node.Value.(string)
	if values.IsWholeDecimal(node.Value) {
		text, isText = node.Text(), true
	}
	switch {
	case node.IsList():
		items := make([]*document.Node, len(node.Items))
		for i, item := range node.Items {
			var err error
			if items[i], err = asYAML11(item, document.MemberType(into, "")); err != nil {
				return nil, err
			}
		}
		return document.NewList(node.File, node.Line, items), nil
	case node.Map() != nil:
		fields := make([]document.Field, len(node.Fields))
		for i, field := range node.Fields {
			if field.Unquoted && (into == nil || into.Kind() == reflect.Map) {
				field.Key = values.Text(scalar11(field.Key))
			}
			var err error
			if field.Node, err = asYAML11(field.Node, document.MemberType(into, field.Key)); err != nil {
				return nil, err
			}
			fields[i] = field
		}
		return document.NewMap(node.File, node.Line, fields)
	case isText && node.Unquoted && (into == nil || into.Kind() != reflect.String):
		return &document.Node{File: node.File, Line: node.Line, Value: scalar11(text)}, nil
	}
	return node, nil
}

func scalar11(text string) any {
	if !mayDiffer.MatchString(text) {
		return text
	}
	read, err := parseMap("value: " + text)
	if err != nil {
		return text
	}
	return read["value"]
}

// parseMap reads YAML 1.1 that must be a map or blank.
func parseMap(text string) (values.Map, error) {
	if err := document.CheckAliases(text); err != nil {
		return nil, err
	}
	encoded, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		return nil, err
	}
	var parsed v1alpha1.Values
	if parsed.UnmarshalJSON(encoded) != nil {
		return nil, errors.New("it must be a map")
	}
	return parsed, nil
}
