package template

import (
	"maps"
	"reflect"
	"slices"

	"github.com/hubward/hubward/internal/data/values"
)

// merging guards one of sprig's merges, which change maps in place. Where one map is reached in two ways, they can tie
// it into a cycle and recurse without end, or give a result that depends on the order of its keys.
func merging(fromSprig any, reportsErrors bool) func(into values.Map, from ...values.Map) (any, error) {
	merge, _ := fromSprig.(func(values.Map, ...values.Map) (any, error))
	return func(into values.Map, from ...values.Map) (any, error) {
		for _, one := range from {
			seen := map[uintptr]bool{}
			merged, err := merge(unshare(into, seen), unshare(one, seen))
			if err != nil && reportsErrors {
				return nil, err
			} else if err != nil {
				return "", nil // As sprig has it.
			}
			into, _ = merged.(values.Map)
		}
		return into, nil
	}
}

// unshare puts a copy in the place of each map that has been seen before.
func unshare(members values.Map, seen map[uintptr]bool) values.Map {
	if seen[reflect.ValueOf(members).Pointer()] {
		members = maps.Clone(members)
	}
	seen[reflect.ValueOf(members).Pointer()] = true
	for _, key := range slices.Sorted(maps.Keys(members)) {
		if inner, isMap := members[key].(values.Map); isMap {
			members[key] = unshare(inner, seen)
		}
	}
	return members
}
