package argo

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func ignoreDifferences(written []ignoreDifference) ([]v1alpha1.IgnoreDifference, error) {
	var rules []v1alpha1.IgnoreDifference
	for i, rule := range written {
		field := "spec.ignoreDifferences." + strconv.Itoa(i)
		if len(rule.ManagedFieldsManagers) > 0 {
			return nil, document.FieldErrorf(field+".managedFieldsManagers",
				"it is not supported: name the fields in jsonPointers; a field that the manifests leave out is never touched")
		}
		for _, expression := range rule.JQPathExpressions {
			pointer, plain := jqPointer(expression)
			if !plain {
				return nil, document.FieldErrorf(field+".jqPathExpressions", "%q is not supported, as it is more than a path of keys and indexes: use jsonPointers", expression)
			}
			rule.JSONPointers = append(rule.JSONPointers, pointer)
		}
		rules = append(rules, rule.IgnoreDifference)
	}
	return rules, nil
}

// A step is .key, ."key", ["key"] or [0].
var jqStep = regexp.MustCompile(`^(?:\.([A-Za-z_]\w*)|\."([^"\\]+)"|\.?\["([^"\\]+)"\]|\.?\[(\d+)\])\??`)

// jqPointer returns the JSON pointer for a jq expression that names exactly one field.
func jqPointer(expression string) (pointer string, plain bool) {
	var path jsontext.Pointer
	for rest := strings.TrimSpace(expression); rest != ""; {
		step := jqStep.FindStringSubmatch(rest)
		if step == nil {
			return "", false
		}
		path, rest = path.AppendToken(strings.Join(step[1:], "")), rest[len(step[0]):]
	}
	return string(path), path != ""
}
