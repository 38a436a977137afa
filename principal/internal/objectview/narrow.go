package objectview

import (
	"fmt"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"
)

// quantityFields hold amounts, which the API server rewrites: 0.5 comes back as "500m".
var quantityFields = []string{"requests", "limits", "hard", "capacity", "overhead"}

// narrowMap returns those of a live object's fields that the wanted one has too, leaving out defaults,
// status and what others have added.
func narrowMap(live, wanted map[string]any) map[string]any {
	narrowed := make(map[string]any, len(wanted))
	for key, want := range wanted {
		have, found := live[key]
		switch {
		case want == nil, !found && isEmpty(want):
			narrowed[key] = want
		case found && slices.Contains(quantityFields, key):
			narrowed[key] = respell(narrow(have, want), want)
		case found:
			narrowed[key] = narrow(have, want)
		}
	}
	return narrowed
}

func narrow(live, wanted any) any {
	switch want := wanted.(type) {
	case map[string]any:
		if have, ok := live.(map[string]any); ok {
			return narrowMap(have, want)
		}
	case []any:
		if have, ok := live.([]any); ok {
			return narrowList(have, want)
		}
	}
	return live
}

// narrowList pairs items by name, or else by place. An item that is not wanted stays whole.
func narrowList(live, wanted []any) []any {
	narrowed := slices.Clone(live)
	for i, item := range live {
		pair := i
		if name := nameOf(item); name != "" && (i >= len(wanted) || nameOf(wanted[i]) != name) {
			pair = slices.IndexFunc(wanted, func(other any) bool { return nameOf(other) == name })
		}
		if pair >= 0 && pair < len(wanted) {
			narrowed[i] = narrow(item, wanted[pair])
		}
	}
	return narrowed
}

func nameOf(item any) string {
	members, _ := item.(map[string]any)
	name, _ := members["name"].(string)
	return name
}

// isEmpty reports whether the API server may have left a value out.
func isEmpty(value any) bool {
	reflected := reflect.ValueOf(value)
	if kind := reflected.Kind(); kind == reflect.Map || kind == reflect.Slice {
		return reflected.Len() == 0
	}
	return reflected.IsZero()
}

// respell writes equal amounts as they are wanted.
func respell(narrowed, wanted any) any {
	have, _ := narrowed.(map[string]any)
	want, _ := wanted.(map[string]any)
	for key := range have {
		a, errA := resource.ParseQuantity(fmt.Sprint(have[key]))
		b, errB := resource.ParseQuantity(fmt.Sprint(want[key]))
		if errA == nil && errB == nil && a.Equal(b) {
			have[key] = want[key]
		}
	}
	return narrowed
}
