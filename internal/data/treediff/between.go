package treediff

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
)

// absent stands for what a tree does not have, which is not the same as null.
type absent struct{}

// Between returns the smallest places in which two trees differ, in order. Where those are more than most, the sections
// that differ most are taken whole, and then the last are left out.
func Between(a, b Tree, most int) []Path {
	var sections [][]Path
	count := 0
	for _, name := range keysOf(a, b) {
		if paths := inSection(Path{name}, at(a, name), at(b, name)); len(paths) > 0 {
			sections, count = append(sections, paths), count+len(paths)
		}
	}
	largestFirst := make([]*[]Path, len(sections))
	for i := range sections {
		largestFirst[i] = &sections[i]
	}
	slices.SortStableFunc(largestFirst, func(a, b *[]Path) int { return cmp.Compare(len(*b), len(*a)) })
	for _, paths := range largestFirst {
		if count > most {
			count, *paths = count-len(*paths)+1, []Path{(*paths)[0][:1]}
		}
	}
	return slices.Concat(sections...)[:min(count, most)]
}

func inSection(path Path, a, b any) []Path {
	only, isOnly := a.(map[string]any)
	if isOnly = isOnly && b == (absent{}); a == (absent{}) {
		only, isOnly = b.(map[string]any)
	}
	if !isOnly || only["kind"] == nil || only["metadata"] == nil {
		return between(path, a, b)
	}
	// The fields that a new object has yet to get are part of the difference too. Its labels are not.
	var paths []Path
	for _, key := range keysOf(only, nil) {
		if key == "metadata" {
			paths = append(paths, between(path.then(stepKey+key), only[key], absent{})...)
		} else {
			paths = append(paths, path.then(stepKey+key))
		}
	}
	return paths
}

func between(path Path, a, b any) (paths []Path) {
	if mapA, mapB, both := bothOf[map[string]any](a, b); both {
		for _, key := range keysOf(mapA, mapB) {
			paths = append(paths, between(path.then(stepKey+key), at(mapA, key), at(mapB, key))...)
		}
		if a != (absent{}) && b != (absent{}) {
			return paths
		}
	} else if listA, listB, both := bothOf[[]any](a, b); both {
		paths = betweenLists(path, listA, listB)
	}
	// What is left is a scalar, a change of type or of order, or something empty that one side lacks.
	if len(paths) == 0 && (a == (absent{}) || b == (absent{}) || !bytes.Equal(encode(a), encode(b))) {
		return []Path{path}
	}
	return paths
}

// bothOf takes what is absent for empty.
func bothOf[T any](a, b any) (first, second T, both bool) {
	first, isA := a.(T)
	second, isB := b.(T)
	return first, second, (isA || a == absent{}) && (isB || b == absent{})
}

// betweenLists follows members by what identifies them, so that one which is added disturbs no other.
func betweenLists(path Path, a, b []any) (paths []Path) {
	by := ""
	if index := slices.IndexFunc(identifiers, func(key string) bool { return identifies(key, a) && identifies(key, b) }); index >= 0 {
		by = identifiers[index]
	}
	membersA, membersB := membersBy(a, by), membersBy(b, by)
	for _, step := range keysOf(membersA, membersB) {
		if inA, inB := membersA[step], membersB[step]; len(inA) != len(inB) {
			paths = append(paths, path.then(step))
		} else if by != "" {
			paths = append(paths, between(path.then(step), inA[0], inB[0])...)
		}
	}
	return paths
}

func identifies(key string, list []any) bool {
	members := membersBy(list, key)
	return len(members) == len(list) && members[""] == nil
}

func at(members map[string]any, key string) any {
	if member, has := members[key]; has {
		return member
	}
	return absent{}
}

func keysOf[V any](a, b map[string]V) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}
