package apply

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/hubward/hubward/internal/kube/diff"
)

// role is what sort of party a field manager is.
type role int

const (
	// roleOurs is what Hubward has written.
	roleOurs role = iota
	// rolePerson is kubectl, and the tools whose place Hubward takes.
	rolePerson
	// roleController is everybody else.
	roleController
)

// firstManager is given all that an object without field managers has, at its first apply.
const firstManager = "before-first-apply"

func roleOf(entry map[string]any) role {
	manager, _ := entry["manager"].(string)
	switch {
	case entry["subresource"] != nil:
		return roleController
	case manager == rewriteManager, manager == FieldManager && entry["operation"] == "Apply":
		return roleOurs
	case strings.HasPrefix(manager, "kubectl"), manager == firstManager, isPredecessor(manager, ""):
		return rolePerson
	}
	return roleController
}

// owner is what one manager has at and below some place in an object, as a FieldsV1 tree.
type owner struct {
	role   role
	fields map[string]any
}

// owners are all who have something at or below one place. Their trees also show how the API server merges
// there, which saves reading the schema.
type owners []owner

func ownersOf(live *unstructured.Unstructured) (all owners) {
	for _, entry := range managedFields(live) {
		fields, _ := entry["fieldsV1"].(map[string]any)
		all = append(all, owner{roleOf(entry), fields})
	}
	return all
}

// at steps down by one element of a FieldsV1 path.
func (o owners) at(element string) (below owners) {
	for _, owner := range o {
		if fields, has := owner.fields[element].(map[string]any); has {
			owner.fields = fields
			below = append(below, owner)
		}
	}
	return below
}

// include reports whether such a party has the place or anything in it.
func (o owners) include(role role) bool {
	return slices.ContainsFunc(o, func(owner owner) bool { return owner.role == role })
}

// hold reports whether such a party has the place itself.
func (o owners) hold(role role) bool {
	return slices.ContainsFunc(o, func(owner owner) bool {
		return owner.role == role && (len(owner.fields) == 0 || owner.fields["."] != nil)
	})
}

// divide reports whether the parts of the place have owners of their own.
func (o owners) divide() bool {
	return slices.ContainsFunc(o, func(owner owner) bool { return len(owner.fields) > 0 })
}

// listKeys tells the items of one list apart.
type listKeys struct {
	// fields make up an item's key. A set of scalars has none.
	fields []string
	// elements has, by identity, the FieldsV1 element of each item that has an owner.
	elements map[string]string
}

// keys returns the keys of a list, unless it is only ever replaced whole.
func (o owners) keys() (_ listKeys, keyed bool) {
	parsed, fields := map[string]any{}, map[string]any{}
	for _, owner := range o {
		for element := range owner.fields {
			var key any
			if form, text, _ := strings.Cut(element, ":"); (form == "k" || form == "v") && json.Unmarshal([]byte(text), &key) == nil {
				members, _ := key.(map[string]any)
				maps.Copy(fields, members)
				parsed[element] = key
			}
		}
	}
	keys := listKeys{fields: slices.Sorted(maps.Keys(fields)), elements: map[string]string{}}
	for element, key := range parsed {
		keys.elements[keys.identity(key)] = element
	}
	return keys, len(parsed) > 0
}

// key returns the key fields that an item has.
func (k listKeys) key(item any) map[string]any {
	members, _ := item.(map[string]any)
	key := map[string]any{}
	for _, field := range k.fields {
		if value := members[field]; value != nil && value != "" {
			key[field] = value
		} else if field == "protocol" {
			key[field] = "TCP"
		}
	}
	return key
}

func (k listKeys) identity(item any) string {
	if len(k.fields) == 0 {
		return fmt.Sprint(item)
	}
	return fmt.Sprint(k.key(item))
}

// group returns the positions of a live list's items by identity. Several may have the same.
func (k listKeys) group(live []any) map[string][]int {
	positions := make(map[string][]int, len(live))
	for index, item := range live {
		identity := k.identity(item)
		positions[identity] = append(positions[identity], index)
	}
	return positions
}

// identify returns the identity of each item of a manifest's list, which may leave a part of a key to its default.
func (k listKeys) identify(items, live []any) []string {
	positions, identities := k.group(live), make([]string, len(items))
	for index, item := range items {
		identities[index] = k.identity(item)
		if key := k.key(item); len(key) > 0 && len(key) < len(k.fields) && positions[identities[index]] == nil {
			if at := slices.IndexFunc(live, func(other any) bool { return diff.Contains(other, key) }); at >= 0 {
				identities[index] = k.identity(live[at])
			}
		}
	}
	return identities
}

// element names an item in a FieldsV1 tree.
func (k listKeys) element(identity string, item any) (string, error) {
	if element, known := k.elements[identity]; known {
		return element, nil
	}
	form := "v:"
	if len(k.fields) > 0 {
		form, item = "k:", k.key(item)
	}
	encoded, err := json.Marshal(item)
	return form + string(encoded), err
}
