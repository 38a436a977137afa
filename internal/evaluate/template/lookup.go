package template

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/data/values"
)

// Deferred is a member of a row that is worked out when a template first needs it.
type Deferred interface {
	Resolve() (any, error)
}

// missingKeyError is a failed lookup. Where a default may follow, it travels as a value.
type missingKeyError struct {
	path []string
	// found is how many segments exist, and last what they lead to.
	found int
	last  any
}

func (m *missingKeyError) Error() string {
	message := fmt.Sprintf("missing key %q", strings.Join(m.path, "."))
	prefix := strings.Join(m.path[:m.found], ".")
	members, isMap := m.last.(values.Map)
	if !isMap {
		if list, isList := m.last.([]any); isList {
			return fmt.Sprintf("%s: %s is a list of %d", message, prefix, len(list))
		}
		return fmt.Sprintf("%s: it is looked up in %s", message, values.Describe(m.last))
	}
	if member, exists := members[m.path[m.found]]; exists {
		return fmt.Sprintf("%s: %s is %s", message, strings.Join(m.path[:m.found+1], "."), values.Describe(member))
	}
	if prefix != "" {
		prefix += "."
	}
	nearest, likely := values.Nearest(m.path[m.found], maps.Keys(members))
	if parent := parentOf(m.path[m.found], members); !likely && parent != "" {
		return fmt.Sprintf("%s; did you mean %q?", message, prefix+parent+"."+strings.Join(m.path[m.found:], "."))
	}
	if nearest == "" {
		return message
	}
	return message + values.Suggest(prefix+m.path[m.found], slices.Values([]string{prefix + nearest}))
}

// parentOf finds a member that has the key, for one who wrote basename and meant path.basename.
func parentOf(key string, members values.Map) string {
	for _, name := range slices.Sorted(maps.Keys(members)) {
		if below, _ := members[name].(values.Map); below[key] != nil {
			return name
		}
	}
	return ""
}

// lookup follows a path, resolving what is deferred along it but not below it.
func lookup(from any, path []string) (any, error) {
	for found := 0; ; {
		if deferred, isDeferred := from.(Deferred); isDeferred {
			var err error
			if from, err = deferred.Resolve(); err != nil {
				return nil, err
			}
		}
		if found == len(path) {
			return from, nil
		}
		member, used := values.Step(from, path[found:])
		if used == 0 {
			member, used = foreignMember(from, path[found])
		}
		if used == 0 {
			return nil, &missingKeyError{path: path, found: found, last: from}
		}
		from, found = member, found+used
	}
}

// foreignMember looks into what functions return besides values: the maps of split, the lists of splitList,
// and the versions of semver.
func foreignMember(from any, key string) (member any, used int) {
	switch typed := from.(type) {
	case nil, values.Map, []any:
		return nil, 0
	case map[string]string, []string, []int:
		plain, _ := toValue(typed)
		return values.Step(plain, []string{key})
	}
	method := reflect.ValueOf(from).MethodByName(key)
	if method.IsValid() && method.Type().NumIn() == 0 && method.Type().NumOut() == 1 {
		return method.Call(nil)[0].Interface(), 1
	}
	return nil, 0
}

// Resolve returns a value with everything deferred in it worked out.
func Resolve(value any) (any, error) {
	resolved, _, err := resolve(value)
	return resolved, err
}

func resolve(value any) (resolved any, changed bool, err error) {
	switch typed := value.(type) {
	case Deferred:
		resolved, err = typed.Resolve()
		return resolved, true, err
	case []any:
		for i, item := range typed {
			member, differs, err := resolve(item)
			if err != nil {
				return nil, false, err
			}
			if differs {
				if !changed {
					typed, changed = slices.Clone(typed), true
				}
				typed[i] = member
			}
		}
		return typed, changed, nil
	case values.Map:
		// In order, so that the same one of several mistakes is reported every time.
		for _, key := range slices.Sorted(maps.Keys(typed)) {
			member, differs, err := resolve(typed[key])
			if err != nil {
				return nil, false, err
			}
			if differs {
				if !changed {
					typed, changed = maps.Clone(typed), true
				}
				typed[key] = member
			}
		}
		return typed, changed, nil
	}
	return value, false, nil
}
