// Package treediff finds where two trees of values differ, and tells whether a third has changed in those places.
package treediff

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/data/digest"
)

// Tree has sections by name. A section is any value that JSON can hold.
type Tree = map[string]any

// Path names a section, and then steps into it. It is stored, and holds keys and names but no values.
type Path []string

// The first byte of a step says how it is taken.
const (
	// stepKey is followed by the key of a map.
	stepKey = "."
	// stepName is followed by the name of a list's member.
	stepName = "="
	// stepField is followed by a key, and the mark of the value that a list's member has there.
	stepField = "@"
	// stepMember is followed by the mark of a whole member.
	stepMember = "#"
)

// String names the place for people. It tells a list's members apart only by their names.
func (p Path) String() string {
	var steps strings.Builder
	for _, step := range p[1:] {
		switch {
		case strings.HasPrefix(step, stepKey):
			steps.WriteString(step)
		case strings.HasPrefix(step, stepName):
			steps.WriteString("[" + step[1:] + "]")
		case strings.HasPrefix(step, stepField):
			steps.WriteString("[]")
		}
	}
	if steps.Len() == 0 {
		return p[0]
	}
	return p[0] + ": " + strings.TrimPrefix(steps.String(), stepKey)
}

// Fingerprint is equal for trees that have the same at each of the paths.
func Fingerprint(tree Tree, paths []Path) digest.Digest {
	found := make([][]any, len(paths))
	// A long list is marked once, however many paths lead into it.
	type listKey struct {
		first *any
		by    string
	}
	lists := map[listKey]map[string][]any{}
	for i, path := range paths {
		if section, has := tree[path[0]]; has {
			found[i] = []any{section}
		}
		for _, step := range path[1:] {
			found[i] = take(found[i], step, func(list []any, by string) map[string][]any {
				key := listKey{&list[0], by}
				if lists[key] == nil {
					lists[key] = membersBy(list, by)
				}
				return lists[key]
			})
		}
	}
	return digest.Of(encode(found))
}

// take returns what a step leads to: nothing, or in a list perhaps several members.
func take(from []any, step string, index func(list []any, by string) map[string][]any) (to []any) {
	for _, value := range from {
		switch value := value.(type) {
		case map[string]any:
			key, isKey := strings.CutPrefix(step, stepKey)
			if member, has := value[key]; isKey && has {
				to = append(to, member)
			}
		case []any:
			if len(value) > 0 {
				to = append(to, index(value, identifierOf(step))[step]...)
			}
		}
	}
	return to
}

// identifiers are the keys by which the lists of Kubernetes and Kustomize tell their members apart.
var identifiers = []string{"name", "mountPath", "containerPort", "port", "host", "path", "key", "topologyKey", "type"}

func identifierOf(step string) string {
	if strings.HasPrefix(step, stepName) {
		return identifiers[0]
	} else if field, isField := strings.CutPrefix(step, stepField); isField {
		key, _, _ := strings.Cut(field, " ")
		return key
	}
	return ""
}

// stepTo returns the step to a list's member by one of its keys or, with none, by all of it. It is empty if the member lacks the key.
func stepTo(member any, by string) string {
	if by == "" {
		return stepMember + mark(member)
	}
	fields, _ := member.(map[string]any)
	switch name, isText := fields[by].(string); {
	case fields[by] == nil:
		return ""
	case by == identifiers[0] && isText:
		return stepName + name
	}
	return stepField + by + " " + mark(fields[by])
}

func membersBy(list []any, by string) map[string][]any {
	members := make(map[string][]any, len(list))
	for _, member := range list {
		step := stepTo(member, by)
		members[step] = append(members[step], member)
	}
	return members
}

func mark(value any) string { return digest.Of(encode(value)).Short() }

func encode(value any) []byte {
	encoded, _ := json.Marshal(value) // A tree holds nothing else.
	return encoded
}

func (p Path) then(step string) Path { return append(slices.Clip(p), step) }
