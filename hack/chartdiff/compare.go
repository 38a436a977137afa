package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/internal/data/values"
)

func nameOf(object *unstructured.Unstructured) string {
	name := fmt.Sprintf("%s %s/%s%s", object.GroupVersionKind().GroupKind(), object.GetNamespace(), object.GetName(), object.GetGenerateName())
	return strings.Join(append([]string{name}, hooksOf(object)...), " ")
}

// fields has every scalar of some objects as JSON, by its object and path. Each line of a text is a field.
type fields map[string]string

// fieldsOf names each object after its match among the reference's: the one of the same name or else, since a name may
// be random, the next of the same kind that has no match.
func fieldsOf(objects, reference []*unstructured.Unstructured) fields {
	found, taken := fields{}, make([]bool, len(reference))
	left := slices.Clone(objects)
	for _, likeness := range []func(*unstructured.Unstructured) string{nameOf, (*unstructured.Unstructured).GetKind} {
		free := map[string][]int{}
		for i, object := range reference {
			if !taken[i] {
				free[likeness(object)] = append(free[likeness(object)], i)
			}
		}
		left = slices.DeleteFunc(left, func(object *unstructured.Unstructured) bool {
			matches := free[likeness(object)]
			if len(matches) == 0 {
				return false
			}
			taken[matches[0]], free[likeness(object)] = true, matches[1:]
			found.add(fmt.Sprintf("%s (%d): ", nameOf(reference[matches[0]]), matches[0]+1), object.Object)
			return true
		})
	}
	for _, object := range left {
		found.add(nameOf(object)+": ", object.Object)
	}
	return found
}

func (f fields) add(path string, value any) {
	switch typed := value.(type) {
	case map[string]any:
		f[path] = "a map"
		for key, member := range typed {
			f.add(path+"."+key, member)
		}
	case []any:
		f[path] = "a list"
		for i, item := range typed {
			f.add(fmt.Sprintf("%s[%d]", path, i), item)
		}
	case string:
		for i, line := range strings.SplitAfter(typed, "\n") {
			if i == 0 {
				f[path] = values.JSON(line)
			} else {
				f[fmt.Sprintf("%s, line %d", path, i+1)] = values.JSON(line)
			}
		}
	default:
		f[path] = values.JSON(value)
	}
}

// differing lists, in order, the paths that only one side has or that have another value there.
func (f fields) differing(other fields) []string {
	paths := map[string]bool{}
	for _, side := range []fields{f, other} {
		for path := range side {
			if f[path] != other[path] {
				paths[path] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(paths))
}
