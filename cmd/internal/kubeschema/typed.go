package kubeschema

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/hubward/hubward/internal/data/values"
)

// typedWalk compares an object with the Go type that an API server decodes it into. It asks for no field, since a
// manifest may be a part of an object that exists.
type typedWalk struct {
	walk
	*Checker
	// lenient is set where the API server does not see unknown fields.
	lenient bool
}

func (w *typedWalk) value(goType reflect.Type, value any) {
	if goType = pointedTo(goType); value == nil || w.decodesItself(goType, value) {
		return
	}
	switch goType.Kind() {
	case reflect.Struct, reflect.Map:
		w.members(goType, value)
	case reflect.Slice:
		w.items(goType.Elem(), value)
	case reflect.String:
		w.text(goType, value)
	case reflect.Bool:
		if _, fits := value.(bool); !fits {
			w.wrongType("a boolean", value)
		}
	case reflect.Float32, reflect.Float64:
		if _, fits := numberOf(value); !fits {
			w.wrongType("a number", value)
		}
	default:
		if whole, fits := value.(int64); !fits {
			w.wrongType("an integer", value)
		} else if goType.Kind() == reflect.Int32 && goType.OverflowInt(whole) {
			w.refuse(value, "must fit in 32 bits")
		}
	}
}

// decodesItself checks the types that have a decoder of their own, and reports whether this is one.
func (w *typedWalk) decodesItself(goType reflect.Type, value any) bool {
	var wanted string
	switch goType {
	case reflect.TypeFor[resource.Quantity]():
		wanted = "a quantity, such as 500m or 2Gi"
	case reflect.TypeFor[intstr.IntOrString]():
		wanted = "an integer or a string"
	case reflect.TypeFor[metav1.Time]():
		wanted = "a time, such as 2006-01-02T15:04:05Z"
	case reflect.TypeFor[metav1.MicroTime]():
		wanted = "a time, such as 2006-01-02T15:04:05.000000Z"
	case reflect.TypeFor[[]byte]():
		wanted = "a string in base64"
	case reflect.TypeFor[apiextensionsv1.JSONSchemaPropsOrArray](), reflect.TypeFor[apiextensionsv1.JSONSchemaPropsOrBool]():
		if _, isSchema := value.(map[string]any); isSchema {
			before := w.lenient
			w.lenient = true
			w.members(reflect.TypeFor[apiextensionsv1.JSONSchemaProps](), value)
			w.lenient = before
			return true
		}
		wanted = "a schema"
	default:
		// The others take any JSON.
		return goType.Kind() == reflect.Struct && reflect.PointerTo(goType).Implements(reflect.TypeFor[json.Unmarshaler]())
	}
	if text, isText := value.(string); isText && goType == reflect.TypeFor[resource.Quantity]() && hasHugeExponent(text) {
		w.refuse(value, "must be %s", wanted)
	} else if encoded, err := json.Marshal(value); err != nil || json.Unmarshal(encoded, reflect.New(goType).Interface()) != nil {
		if isText {
			w.refuse(value, "must be %s", wanted)
		} else {
			w.wrongType(wanted, value)
		}
	}
	return true
}

func (w *typedWalk) text(goType reflect.Type, value any) {
	text, fits := value.(string)
	if !fits {
		w.wrongType(aString, value)
		return
	}
	// An empty value gets the default, and a status is not written.
	if goType == reflect.TypeFor[string]() || text == "" || slices.Contains(w.path, Step{Key: "status"}) {
		return
	}
	if enum := formOf(goType).enum; enum != nil && !slices.Contains(enum, text) {
		fault := Fault{Cause: CauseValue, Text: oneOf(enum), Value: value}
		if w.isNewer() && !isSlip(text, enum) {
			fault = excusedAsNew(fault)
		}
		w.add(fault)
	}
}

func (w *typedWalk) items(itemType reflect.Type, value any) {
	items, fits := value.([]any)
	if !fits {
		w.wrongType("a list", value)
	}
	for i, item := range items {
		w.enter(Step{Index: i, IsIndex: true})
		w.value(itemType, item)
		w.leave()
	}
}

func (w *typedWalk) members(goType reflect.Type, value any) {
	members, fits := value.(map[string]any)
	if !fits {
		w.wrongType("a map", value)
	}
	if goType.Kind() == reflect.Map {
		for key, member := range members {
			w.enter(Step{Key: key, Free: true})
			w.value(goType.Elem(), member)
			w.leave()
		}
		return
	}
	known := formOf(goType)
	for key, member := range members {
		if member != nil {
			w.field(known, key, member)
		}
	}
}

func (w *typedWalk) field(of *form, key string, value any) {
	goType, declared := of.fields[key]
	row, changed := of.changed[key]
	w.enter(Step{Key: key, Free: !declared && !changed})
	defer w.leave()
	switch {
	case row.since > w.to:
		w.add(Fault{Cause: CauseUnknown, Text: fmt.Sprintf("the field is new in Kubernetes 1.%d, and 1.%d does not have it", row.since, w.to)})
	case declared:
		w.value(goType, value)
	case changed && row.removed <= w.to:
		w.add(Fault{Cause: CauseUnknown, Text: fmt.Sprintf("the field was removed in Kubernetes 1.%d", row.removed), Warning: row.removed > w.from})
	case changed:
		w.Gap = GapSchema
	case !w.lenient:
		fault := Fault{Cause: CauseUnknown, Text: unknownField + values.SuggestIfLikely(key, maps.Keys(of.fields))}
		if w.isNewer() && !isSlip(key, slices.Collect(maps.Keys(of.fields))) {
			fault, w.Gap = excusedAsNew(fault), GapSchema
		}
		w.add(fault)
	}
}

const unknownField = "unknown field"

// hasHugeExponent finds a quantity such as 1e-999999999, whose parser would take hours to round it.
func hasHugeExponent(text string) bool {
	const longest = 4
	text = strings.TrimSpace(text)
	digits := len(text) - len(strings.TrimRight(text, "0123456789"))
	return digits > longest && strings.ContainsAny(text, "eE")
}

func numberOf(value any) (float64, bool) {
	if whole, isWhole := value.(int64); isWhole {
		return float64(whole), true
	}
	number, isNumber := value.(float64)
	return number, isNumber
}
