// Package diff compares objects, and writes their differences for a person to read.
package diff

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"
)

// Contains reports whether a live value has all that is wanted of it. It allows for what the API server does to a
// manifest: it adds defaults, drops empty values and rewrites quantities.
//
// Stored fingerprints find list items with it, so what it says of an item and its key must not change.
func Contains(live, wanted any) bool {
	switch wanted := wanted.(type) {
	case nil:
		return true
	case map[string]any:
		members, _ := live.(map[string]any)
		for name, value := range wanted {
			if !Contains(members[name], value) {
				return false
			}
		}
		return true
	case []any:
		items, _ := live.([]any)
		return slices.EqualFunc(items, wanted, Contains)
	default:
		if live == nil {
			return wanted == "" || wanted == false || wanted == int64(0)
		}
		return live == wanted || isCanonicalQuantity(live, wanted)
	}
}

func isCanonicalQuantity(live, wanted any) bool {
	quantity, err := resource.ParseQuantity(fmt.Sprint(wanted))
	return err == nil && live == quantity.String()
}

// Narrow returns wanted with the live value wherever Contains finds another. A diff of that against wanted leaves
// out defaults, status and what others have added. The result shares its parts with the arguments.
func Narrow(live, wanted map[string]any) map[string]any {
	narrowed := make(map[string]any, len(wanted))
	for name, want := range wanted {
		if have, found := live[name]; found || Contains(nil, want) {
			narrowed[name] = narrow(have, want)
		}
	}
	return narrowed
}

func narrow(live, wanted any) any {
	if Contains(live, wanted) {
		return wanted
	}
	switch want := wanted.(type) {
	case map[string]any:
		if have, ok := live.(map[string]any); ok {
			return Narrow(have, want)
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
		if name := NameOf(item); name != "" && (i >= len(wanted) || NameOf(wanted[i]) != name) {
			pair = slices.IndexFunc(wanted, func(other any) bool { return NameOf(other) == name })
		}
		if pair >= 0 && pair < len(wanted) {
			narrowed[i] = narrow(item, wanted[pair])
		}
	}
	return narrowed
}

// NameOf returns the name of an item of a list, or "".
func NameOf(item any) string {
	members, _ := item.(map[string]any)
	name, _ := members["name"].(string)
	return name
}
