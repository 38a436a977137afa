package main

import (
	"reflect"
	"slices"
	"strings"

	"github.com/invopop/jsonschema"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

type kind struct {
	name   string
	goType reflect.Type
}

var kinds = []kind{
	{v1alpha1.KindControlRepo, reflect.TypeFor[v1alpha1.ControlRepo]()},
	{v1alpha1.KindAppSet, reflect.TypeFor[v1alpha1.AppSet]()},
	{v1alpha1.KindApp, reflect.TypeFor[v1alpha1.App]()},
	{v1alpha1.KindProject, reflect.TypeFor[v1alpha1.Project]()},
	{v1alpha1.KindExecPlugin, reflect.TypeFor[v1alpha1.ExecPlugin]()},
}

var (
	// literalTypes are the parts of an AppSet that take no templates.
	literalTypes = []string{"AppSet", "AppSetSpec", "Permit", "KindFilter", "KindPattern", "Rollout", "Wave", "Check", "PrometheusQuery"}
	// pathTypes may be written as their path alone.
	pathTypes = []string{"Layer", "ClusterMapFile"}
	// defaultedTypes have members that are always printed, and yet need not be written.
	defaultedTypes = []string{"DeletionGuard", "AppSpec"}
)

func (k kind) schema() (*jsonschema.Schema, error) {
	reflector := jsonschema.Reflector{Anonymous: true, Mapper: scalarTypes}
	if err := reflector.AddGoComments("github.com/hubward/hubward", "pkg/api/v1alpha1", jsonschema.WithFullComment()); err != nil {
		return nil, err
	}
	schema := reflector.ReflectFromType(k.goType)
	for name, definition := range schema.Definitions {
		if definition.Properties == nil {
			continue
		}
		definition.Description = oneLine(definition.Description)
		templated := k.name == v1alpha1.KindAppSet && !slices.Contains(literalTypes, name)
		for member := definition.Properties.Oldest(); member != nil; member = member.Next() {
			member.Value = loosen(member.Value, templated)
		}
		if slices.Contains(defaultedTypes, name) {
			definition.Required = nil
		}
		if slices.Contains(pathTypes, name) {
			schema.Definitions[name] = anyOf(&jsonschema.Schema{Type: "string"}, definition)
		}
	}
	root := schema.Definitions[k.name].Properties
	root.Set("apiVersion", &jsonschema.Schema{Const: v1alpha1.APIVersion})
	root.Set("kind", &jsonschema.Schema{Const: k.name})
	return schema, nil
}

// scalarTypes gives the schemas of the types whose Go form says too little.
func scalarTypes(goType reflect.Type) *jsonschema.Schema {
	switch goType {
	case reflect.TypeFor[metav1.Duration]():
		return &jsonschema.Schema{Type: "string", Pattern: `^(0|([0-9.]+(ns|us|ms|s|m|h))+)$`}
	case reflect.TypeFor[intstr.IntOrString]():
		return anyOf(&jsonschema.Schema{Type: "integer"}, &jsonschema.Schema{Type: "string", Pattern: `^[0-9]+%$`})
	case reflect.TypeFor[v1alpha1.WaveApproval]():
		return &jsonschema.Schema{Enum: []any{v1alpha1.WaveApprovalAutomatic, v1alpha1.WaveApprovalManual}}
	case reflect.TypeFor[v1alpha1.WindowKind]():
		return enumOf([]v1alpha1.WindowKind{v1alpha1.WindowAllow, v1alpha1.WindowDeny})
	case reflect.TypeFor[v1alpha1.FailureAction]():
		return &jsonschema.Schema{Enum: []any{v1alpha1.OnFailureHalt, v1alpha1.OnFailureRollback}}
	case reflect.TypeFor[v1alpha1.NotificationType]():
		return enumOf(v1alpha1.NotificationTypes())
	case reflect.TypeFor[v1alpha1.NotificationEvent]():
		return enumOf(v1alpha1.NotificationEvents())
	case reflect.TypeFor[v1alpha1.Forge]():
		return enumOf(v1alpha1.Forges())
	case reflect.TypeFor[v1alpha1.ValuesKind]():
		return &jsonschema.Schema{Enum: []any{v1alpha1.ValuesConfigMap, v1alpha1.ValuesSecret}}
	case reflect.TypeFor[metav1.LabelSelectorOperator]():
		return &jsonschema.Schema{Enum: []any{
			metav1.LabelSelectorOpIn, metav1.LabelSelectorOpNotIn, metav1.LabelSelectorOpExists, metav1.LabelSelectorOpDoesNotExist,
		}}
	}
	return nil
}

// loosen lets a member be all that the decoder takes: any scalar for a string, and where there are templates,
// one of them for anything.
func loosen(member *jsonschema.Schema, templated bool) *jsonschema.Schema {
	description := oneLine(member.Description)
	member.Description = ""
	if member.Items != nil {
		member.Items = loosen(member.Items, templated)
	}
	if member.AdditionalProperties != nil {
		member.AdditionalProperties = loosen(member.AdditionalProperties, templated)
	}
	switch {
	case member.Type == "string" && member.Pattern == "":
		member = &jsonschema.Schema{Extras: map[string]any{"type": []string{"string", "number", "boolean"}}}
	case templated:
		member = anyOf(member, &jsonschema.Schema{Type: "string", Pattern: `\{\{`})
	}
	member.Description = description
	return member
}

func enumOf[T ~string](choices []T) *jsonschema.Schema {
	schema := new(jsonschema.Schema)
	for _, choice := range choices {
		schema.Enum = append(schema.Enum, choice)
	}
	return schema
}

func anyOf(choices ...*jsonschema.Schema) *jsonschema.Schema {
	return &jsonschema.Schema{AnyOf: choices}
}

func oneLine(comment string) string { return strings.Join(strings.Fields(comment), " ") }
