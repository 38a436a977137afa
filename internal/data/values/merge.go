// Package values holds the rules for users' free-form data: how it merges, is looked up, and prints.
//
// A value is nil, bool, string, int64, json.Number, []any or map[string]any. Values are shared freely,
// so nothing may change one once it is built.
package values

import "maps"

// Map is a map of values.
type Map = map[string]any

// Merge returns base overridden by over. Maps merge, anything else replaces, and a null removes its key.
func Merge(base, over Map) Map {
	merged := make(Map, len(base)+len(over))
	maps.Copy(merged, base)
	for key, value := range over {
		switch typed := value.(type) {
		case nil:
			delete(merged, key)
		case Map:
			below, exists := merged[key]
			if belowMap, isMap := below.(Map); isMap || !exists || len(typed) > 0 {
				merged[key] = Merge(belowMap, typed)
			}
		default:
			merged[key] = value
		}
	}
	return merged
}

// Overlay is Merge, but keeps each null, by which Helm knows to drop a chart's default.
func Overlay(base, over Map) Map {
	if len(base) == 0 && over != nil {
		return over
	}
	merged := make(Map, len(base)+len(over))
	maps.Copy(merged, base)
	for key, value := range over {
		if typed, isMap := value.(Map); isMap {
			below, exists := merged[key]
			if exists && len(typed) == 0 {
				continue
			}
			belowMap, _ := below.(Map)
			value = Overlay(belowMap, typed)
		}
		merged[key] = value
	}
	return merged
}

// With returns a copy of base in which key has the value.
func With(base Map, key string, value any) Map {
	changed := make(Map, len(base)+1)
	maps.Copy(changed, base)
	changed[key] = value
	return changed
}

// Without returns base less one key.
func Without(base Map, key string) Map {
	if _, exists := base[key]; !exists {
		return base
	}
	changed := maps.Clone(base)
	delete(changed, key)
	return changed
}
