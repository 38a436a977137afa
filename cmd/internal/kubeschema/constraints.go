package kubeschema

import (
	"encoding/json"
	"math"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hubward/hubward/cmd/internal/cli"
)

// check holds a settled value to its schema.
func (w *customWalk) check(schema *node, value any) {
	if schema == nil || !w.spend(1+len(schema.Enum)) || value == nil && (schema.Nullable || typeOf(schema) == "") {
		return
	}
	if !hasType(schema, value) {
		w.wrongType(typeOf(schema), value)
		return
	}
	before := len(w.Faults)
	if len(schema.Enum) > 0 && !slices.ContainsFunc(schema.Enum, func(one any) bool { return reflect.DeepEqual(one, value) }) {
		w.refuse(value, "%s", oneOf(spellings(schema.Enum)))
	}
	switch value := value.(type) {
	case map[string]any:
		w.checkMembers(schema, value)
	case []any:
		w.checkItems(schema, value)
	case string:
		w.checkText(schema, value)
	case int64, float64:
		w.checkNumber(schema, value)
	}
	w.checkChoices(schema, value)
	// Rules take the rest for granted.
	if len(w.Faults) == before {
		w.checkRules(schema, value)
	}
}

// typeOf words a schema's type, and gives "" if any will do.
func typeOf(schema *node) string {
	if schema.IntOrString {
		return "an integer or a string"
	}
	switch schema.Type {
	case "object":
		return "a map"
	case "array":
		return "a list"
	case "integer":
		return "an integer"
	case "string", "number", "boolean":
		return "a " + schema.Type
	}
	return ""
}

func hasType(schema *node, value any) bool {
	if typeOf(schema) == "" {
		return true
	}
	switch value.(type) {
	case map[string]any:
		return schema.Type == "object"
	case []any:
		return schema.Type == "array"
	case string:
		return schema.Type == "string" || schema.IntOrString
	case int64:
		return schema.Type == "integer" || schema.Type == "number" || schema.IntOrString
	case float64:
		return schema.Type == "number"
	case bool:
		return schema.Type == "boolean"
	}
	return false
}

func spellings(choices []any) []string {
	texts := make([]string, len(choices))
	for i, choice := range choices {
		if texts[i], _ = choice.(string); texts[i] == "" {
			texts[i] = canonical(choice)
		}
	}
	return texts
}

// canonical is equal for equal values.
func canonical(value any) string {
	encoded, _ := json.Marshal(value) // It came from JSON.
	return string(encoded)
}

func (w *customWalk) checkCount(value any, count int, least, most *int, noun string) {
	if least != nil && count < *least {
		w.refuse(value, "must have at least %s", cli.Count(*least, noun))
	} else if most != nil && count > *most {
		w.refuse(value, "must have at most %s", cli.Count(*most, noun))
	}
}

func (w *customWalk) checkMembers(schema *node, members map[string]any) {
	w.checkCount(members, len(members), schema.MinProperties, schema.MaxProperties, "field")
	required := schema.Required
	if schema.Embedded && len(w.path) > 0 {
		required = slices.Compact(slices.Sorted(slices.Values(slices.Concat(required, []string{"apiVersion", "kind"}))))
	}
	w.spend(len(members) + len(required))
	for _, key := range required {
		if _, given := members[key]; !given {
			w.add(Fault{Cause: CauseMissing, Text: "the field is required"}, Step{Key: key})
		}
	}
	for key, member := range members {
		of, step := schema.member(key)
		w.enter(step)
		w.check(of, member)
		w.leave()
	}
}

func (w *customWalk) checkItems(schema *node, items []any) {
	w.checkCount(items, len(items), schema.MinItems, schema.MaxItems, "item")
	firsts := map[string]int{}
	for i, item := range items {
		w.enter(Step{Index: i, IsIndex: true})
		w.check(schema.Items, item)
		if (schema.ListType == "set" || schema.ListType == "map") && w.spend(1) {
			identity, what := identify(schema, item)
			if first, repeated := firsts[identity]; repeated {
				w.refuse(item, "has the same %s as item %d", what, first)
			} else {
				firsts[identity] = i
			}
		}
		w.leave()
	}
}

// identify returns what no two items of a list may share, and its name.
func identify(list *node, item any) (identity, what string) {
	members, isMap := item.(map[string]any)
	if list.ListType == "set" || !isMap {
		return canonical(item), "value"
	}
	keys := make([]any, len(list.ListKeys))
	for i, key := range list.ListKeys {
		keys[i] = members[key]
	}
	return canonical(keys), strings.Join(list.ListKeys, " and ")
}

func (w *customWalk) checkText(schema *node, text string) {
	w.checkCount(text, utf8.RuneCountInString(text), schema.MinLength, schema.MaxLength, "character")
	if schema.Pattern != "" && w.spend(len(text)/10) && !schema.matches(text) {
		w.refuse(text, "must match %.200s", schema.Pattern)
	}
	if !hasFormat(schema.Format, text) {
		w.refuse(text, "must have the format %s", schema.Format)
	}
}

func (w *customWalk) checkNumber(schema *node, value any) {
	number, _ := numberOf(value)
	switch least := schema.Minimum; {
	case least != nil && schema.ExclusiveMinimum && number <= *least:
		w.refuse(value, "must be more than %s", canonical(*least))
	case least != nil && number < *least:
		w.refuse(value, "must be at least %s", canonical(*least))
	}
	switch most := schema.Maximum; {
	case most != nil && schema.ExclusiveMaximum && number >= *most:
		w.refuse(value, "must be less than %s", canonical(*most))
	case most != nil && number > *most:
		w.refuse(value, "must be at most %s", canonical(*most))
	}
	const rounding = 1e-9
	if times := number / schema.MultipleOf; schema.MultipleOf > 0 && math.Abs(times-math.Round(times)) > rounding*math.Abs(times) {
		w.refuse(value, "must be a multiple of %s", canonical(schema.MultipleOf))
	}
}

func (w *customWalk) checkChoices(schema *node, value any) {
	for _, part := range schema.AllOf {
		w.check(part, value)
	}
	if fitting, why := w.try(schema.AnyOf, value); fitting == 0 && len(schema.AnyOf) > 0 {
		w.refuse(value, "fits none of its schema's forms: %s", why)
	}
	if fitting, why := w.try(schema.OneOf, value); fitting == 0 && len(schema.OneOf) > 0 {
		w.refuse(value, "fits none of its schema's forms: %s", why)
	} else if fitting > 1 {
		w.refuse(value, "must fit only one of its schema's forms, and fits %d", fitting)
	}
	if schema.Not != nil {
		if fitting, _ := w.try([]*node{schema.Not}, value); fitting > 0 {
			w.refuse(value, "has a form that its schema forbids")
		}
	}
}

// try counts the schemas that a value fits, and gives the first fault of the first few others.
func (w *customWalk) try(choices []*node, value any) (fitting int, why string) {
	const named = 4
	var reasons []string
	before := len(w.Faults)
	for _, choice := range choices {
		if w.check(choice, value); len(w.Faults) == before {
			fitting++
		} else if len(reasons) < named {
			// The first by its text, since maps come in any order. A choice has none but the schema's own keys.
			var texts []string
			for _, fault := range w.Faults[before:] {
				texts = append(texts, strings.TrimPrefix(fault.Path[len(w.path):].String()+": "+fault.Text, ": "))
			}
			reasons = append(reasons, "("+slices.Min(texts)+")")
		}
		w.Faults = w.Faults[:before]
	}
	return fitting, strings.Join(reasons, " or ")
}
