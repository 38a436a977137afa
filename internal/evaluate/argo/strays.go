package argo

import (
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// A stray is a field that Argo CD does not have. The API server drops it, so real repos carry some. One that looks like a
// slip is left in place, for decoding to refuse.

const strayMessage = "Argo CD has no such field here, so it is ignored"

var (
	// strictTypes select or hold back, so that any lost field widens what happens.
	strictTypes = []reflect.Type{reflect.TypeFor[metav1.LabelSelector](), reflect.TypeFor[strategy](), reflect.TypeFor[ignoredEdits]()}
	// contentFields decide what an app renders or where. In the wrong place they were indented wrongly.
	contentFields = []string{
		"source", "sources", "destination", "helm", "kustomize", "directory", "plugin", "targetRevision",
		"valueFiles", "values", "valuesObject", "parameters", "recurse", "templatePatch",
	}
	// protectiveFields, ours among them, hold something back when they are set, and switches when they are false.
	protectiveFields = []string{
		"preserveResourcesOnDeletion", "applicationsSync", "selector", "matchLabels", "matchExpressions", "exclude",
		"rollingSync", "syncWindows", "permit", "manual", "rollout",
	}
	switches         = []string{"prune", "enabled", "automated"}
	protectiveOption = regexp.MustCompile(`(?i)^\s*(prune|delete)\s*=\s*(false|confirm)`)
)

// withoutStrays returns a value that is to fill a type, less its strays, and their paths.
func withoutStrays(value any, into reflect.Type) (_ any, strays [][]string) {
	if into == nil || slices.Contains(strictTypes, into) {
		return value, nil
	}
	descend := func(key string, member any) any {
		kept, below := withoutStrays(member, document.MemberType(into, key))
		for _, path := range below {
			strays = append(strays, append([]string{key}, path...))
		}
		return kept
	}
	if items, isList := value.([]any); isList && into.Kind() == reflect.Slice {
		kept := make([]any, len(items))
		for i, item := range items {
			kept[i] = descend(strconv.Itoa(i), item)
		}
		return kept, strays
	}
	members, isMap := value.(values.Map)
	if !isMap || into.Kind() != reflect.Struct {
		return value, nil
	}
	kept := make(values.Map, len(members))
	for _, key := range slices.Sorted(maps.Keys(members)) {
		if isStray(into, key, members[key]) {
			strays = append(strays, []string{key})
		} else {
			kept[key] = descend(key, members[key])
		}
	}
	return kept, strays
}

func isStray(in reflect.Type, key string, value any) bool {
	if document.HasField(in, key) || strings.Contains(key, "{{") {
		return false
	}
	_, misspelt := values.Nearest(key, document.FieldNames(in))
	misplaced := slices.Contains(contentFields, key) && !saysNothing(value) || key == "project" && value != defaultProject
	return !misspelt && !misplaced && !protects(key, value)
}

func protects(key string, value any) bool {
	if _, near := values.Nearest(key, slices.Values(protectiveFields)); near && !saysNothing(value) {
		return true
	}
	switch typed := value.(type) {
	case values.Map:
		return slices.ContainsFunc(slices.Collect(maps.Keys(typed)), func(key string) bool { return protects(key, typed[key]) })
	case []any:
		return slices.ContainsFunc(typed, func(item any) bool { return protects("", item) })
	}
	_, near := values.Nearest(key, slices.Values(switches))
	text := values.Text(value)
	return near && text == "false" || protectiveOption.MatchString(text) || protectiveOption.MatchString(key+"="+text)
}

func saysNothing(value any) bool {
	switch typed := value.(type) {
	case values.Map:
		return len(typed) == 0
	case []any:
		return len(typed) == 0
	}
	return value == nil || value == false || value == ""
}

// withoutStrayNodes is withoutStrays for a document, with a warning for each.
func withoutStrayNodes(node *document.Node, into reflect.Type) (_ *document.Node, warnings []v1alpha1.Problem) {
	kept, strays := withoutStrays(node.Value, into)
	if len(strays) == 0 {
		return node, nil
	}
	for _, path := range strays {
		warning := node.Blame(&document.FieldError{Path: path, Message: strayMessage})
		warning.Severity = v1alpha1.SeverityWarning
		warnings = append(warnings, warning)
	}
	return trimTo(node, kept), warnings
}

// trimTo returns a node with only the members that a part of its value has.
func trimTo(node *document.Node, kept any) *document.Node {
	trimmed := *node
	trimmed.Value = kept
	switch typed := kept.(type) {
	case []any:
		trimmed.Items = slices.Clone(node.Items)
		for i, item := range node.Items {
			trimmed.Items[i] = trimTo(item, typed[i])
		}
	case values.Map:
		trimmed.Fields = nil
		for _, field := range node.Fields {
			if member, stays := typed[field.Key]; stays {
				field.Node = trimTo(field.Node, member)
				trimmed.Fields = append(trimmed.Fields, field)
			}
		}
	}
	return &trimmed
}

// decode reads the Application, and returns it less its strays.
func (c *conversion) decode(rendered values.Map) (values.Map, error) {
	if document.Decode(rendered, &c.from) == nil {
		return rendered, nil
	}
	kept, strays := withoutStrays(rendered, reflect.TypeFor[application]())
	for _, path := range strays {
		c.Warnings = append(c.Warnings, &document.FieldError{Path: path, Message: strayMessage})
	}
	rendered, _ = kept.(values.Map)
	c.from = application{}
	return rendered, document.Decode(rendered, &c.from)
}
