package kubeschema

import (
	"maps"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/data/values"
)

// scope is what a value's place adds to its schema.
type scope struct {
	root bool
	// keeps says that unknown fields stay here.
	keeps bool
	// unwatched says that they stay somewhere above. An apply then refuses none, though the server may drop them.
	unwatched bool
}

// settle returns a value as an API server has it when it starts to validate: without unknown fields and blanks, and
// with defaults.
func (w *customWalk) settle(schema *node, value any, in scope) any {
	if schema == nil || !w.spend(1) {
		return value
	}
	if value == nil && !schema.Nullable {
		value = schema.Default
	}
	switch value := value.(type) {
	case map[string]any:
		if hasType(schema, value) {
			return w.settleMembers(schema, value, in)
		}
	case []any:
		below := scope{keeps: in.keeps || schema.PreservesUnknown, unwatched: in.unwatched || schema.PreservesUnknown}
		settled := make([]any, len(value))
		for i, item := range value {
			w.enter(Step{Index: i, IsIndex: true})
			settled[i] = w.settle(schema.Items, item, below)
			w.leave()
		}
		return settled
	}
	return value
}

func (w *customWalk) settleMembers(schema *node, members map[string]any, in scope) map[string]any {
	w.spend(len(members))
	below := scope{unwatched: in.unwatched || schema.PreservesUnknown}
	settled := make(map[string]any, len(members))
	for key, member := range members {
		of, step := schema.member(key)
		isMeta := (in.root || schema.Embedded) && isMetaField(key)
		if member == nil && (of == nil && !schema.PreservesUnknown || of != nil && !of.Nullable && of.Default == nil) {
			continue
		}
		step.Free = step.Free && !isMeta
		w.enter(step)
		switch {
		case isMeta:
			settled[key] = w.settleMeta(key, member)
		case of != nil:
			settled[key] = w.settle(of, member, below)
		case in.keeps || schema.PreservesUnknown:
			settled[key] = member
		default:
			w.unknown(schema, key, in)
		}
		w.leave()
	}
	w.addDefaults(schema, settled, below)
	return settled
}

func (w *customWalk) addDefaults(schema *node, members map[string]any, below scope) {
	for key, of := range schema.Properties {
		if _, given := members[key]; !given && of != nil && of.Default != nil {
			w.enter(Step{Key: key})
			members[key] = w.settle(of, of.Default, below)
			w.leave()
		}
	}
}

func isMetaField(key string) bool { return key == "apiVersion" || key == "kind" || key == "metadata" }

// settleMeta checks what every resource has, whatever its schema says.
func (w *customWalk) settleMeta(key string, value any) any {
	if key != "metadata" {
		w.value(reflect.TypeFor[string](), value)
		return value
	}
	w.value(reflect.TypeFor[metav1.ObjectMeta](), value)
	if metadata, isMap := value.(map[string]any); isMap {
		metadata = maps.Clone(metadata)
		maps.DeleteFunc(metadata, func(_ string, member any) bool { return member == nil })
		return metadata
	}
	return value
}

func (w *customWalk) unknown(schema *node, key string, in scope) {
	fault := Fault{Cause: CauseUnknown, Text: unknownField}
	// An apply takes a map with no declared field to be free-form.
	if isFreeForm := len(schema.Properties) == 0 && !in.root && !schema.Embedded; in.unwatched || isFreeForm {
		fault.Warning, fault.Text = true, unknownField+", which the API server drops"
	}
	known := slices.Collect(maps.Keys(schema.Properties))
	if in.root || schema.Embedded {
		known = append(known, "apiVersion", "kind", "metadata")
	}
	fault.Text += values.SuggestIfLikely(key, slices.Values(known))
	w.add(fault)
}
