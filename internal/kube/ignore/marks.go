package ignore

import (
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// Marks are some places in one object, as a tree. Nil has none.
type Marks struct {
	whole bool
	below map[string]*Marks
}

// Mark returns the places that the pointers name.
func Mark[Pointer ~string](pointers []Pointer) *Marks {
	if len(pointers) == 0 {
		return nil
	}
	root := &Marks{}
	for _, pointer := range pointers {
		at := root
		for token := range jsontext.Pointer(pointer).Tokens() {
			if at.below == nil {
				at.below = map[string]*Marks{}
			}
			if at.below[token] == nil {
				at.below[token] = &Marks{}
			}
			at = at.below[token]
		}
		at.whole = at != root
	}
	return root
}

// IsWhole reports whether this place is marked with all that it holds.
func (m *Marks) IsWhole() bool { return m != nil && m.whole }

// At steps down to a member, or to an item by its index.
func (m *Marks) At(token string) *Marks {
	if m == nil || m.whole {
		return m
	}
	return m.below[token]
}

// Covers reports whether a place is marked, or lies in one that is.
func (m *Marks) Covers(pointer jsontext.Pointer) bool {
	for token := range pointer.Tokens() {
		m = m.At(token)
	}
	return m.IsWhole()
}

// Without returns an object less the marked places. It shares the rest with the original.
func (m *Marks) Without(object map[string]any) map[string]any {
	if m == nil || object == nil {
		return object
	}
	rest := make(map[string]any, len(object))
	for name, member := range object {
		if below := m.At(name); !below.IsWhole() {
			rest[name] = below.without(member)
		}
	}
	return rest
}

func (m *Marks) without(value any) any {
	if members, isMap := value.(map[string]any); isMap {
		return m.Without(members)
	}
	items, isList := value.([]any)
	if m == nil || !isList {
		return value
	}
	rest := make([]any, 0, len(items))
	for index, item := range items {
		if below := m.At(strconv.Itoa(index)); !below.IsWhole() {
			rest = append(rest, below.without(item))
		}
	}
	return rest
}
