package script

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.starlark.net/starlark"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/values"
)

// origin is where a dict was made, and where each of its keys got its value. Only a traced run keeps them.
type origin struct {
	Place
	keys map[string]Place
}

// originOf returns nil unless the value is a dict and the run is traced. A dict that is not known yet was made here.
func (e *execution) originOf(value starlark.Value) (*starlark.Dict, *origin) {
	dict, isDict := value.(*starlark.Dict)
	if !isDict || e.origins == nil {
		return nil, nil
	}
	if e.origins[dict] == nil {
		e.origins[dict] = &origin{e.here(), map[string]Place{}}
	}
	return dict, e.origins[dict]
}

func (o *origin) set(key starlark.Value, at Place) {
	if name, isScalar := keyText(key); isScalar {
		o.keys[name] = at
	}
}

// of returns the place of a key. The origin may be nil.
func (o *origin) of(key starlark.Value, otherwise Place) Place {
	if o == nil {
		return otherwise
	}
	name, _ := keyText(key)
	if at, known := o.keys[name]; known {
		return at
	}
	return o.Place
}

// noteWritten takes a dict that was written out, with the line of each entry.
func (e *execution) noteWritten(value, lines starlark.Value) {
	if dict, o := e.originOf(value); o != nil {
		text, _ := starlark.AsString(lines)
		keys := dict.Keys()
		for i, written := range strings.Fields(text) {
			line, _ := strconv.Atoi(written)
			o.set(keys[i], Place{o.File, line})
		}
	}
}

func (e *execution) noteDecoded(dict *starlark.Dict, node *document.Node, path string) {
	if _, o := e.originOf(dict); o != nil && path != "" {
		o.Place = Place{path, node.Line}
		for _, field := range node.Fields {
			o.keys[field.Key] = Place{path, field.Line}
		}
	}
}

func (e *execution) noteStored(value, key starlark.Value) {
	if _, o := e.originOf(value); o != nil {
		o.set(key, e.here())
	}
}

// noteMade takes a value that was made here, perhaps of others.
func (e *execution) noteMade(value starlark.Value, from ...starlark.Value) {
	if _, o := e.originOf(value); o != nil {
		e.noteCopied(value, from...)
	}
}

// noteCopied takes a value that gets the members of others.
func (e *execution) noteCopied(value starlark.Value, from ...starlark.Value) {
	_, o := e.originOf(value)
	for _, one := range from {
		if source, isDict := one.(*starlark.Dict); isDict && o != nil {
			for key := range source.Entries() {
				o.set(key, e.origins[source].of(key, e.here()))
			}
		}
	}
}

// noteUpdated takes the arguments of dict or update.
func (e *execution) noteUpdated(value starlark.Value, args starlark.Tuple, named []starlark.Tuple) {
	e.noteCopied(value, args...)
	for _, pair := range named {
		e.noteStored(value, pair[0])
	}
}

func (e *execution) noteMerged(value starlark.Value, layers []*starlark.Dict) {
	dict, o := e.originOf(value)
	if o == nil {
		return
	}
	for key, member := range dict.Entries() {
		var below []*starlark.Dict
		for _, layer := range layers {
			given, found, _ := layer.Get(key)
			inner, isDict := given.(*starlark.Dict)
			if isDict {
				below = append(below, inner)
			}
			// An empty map changes nothing.
			if found && (!isDict || inner.Len() > 0) {
				o.set(key, e.origins[layer].of(key, e.here()))
			}
		}
		e.noteMerged(member, below)
	}
}

func (e *execution) placeOf(dict *starlark.Dict, otherwise Place) Place {
	if o := e.origins[dict]; o != nil {
		return o.Place
	}
	return otherwise
}

// addPlaces lists that of a value, and then those of its members as placed takes them.
func (e *execution) addPlaces(value starlark.Value, at Place) {
	e.out.Places = append(e.out.Places, at)
	if dict, isDict := value.(*starlark.Dict); isDict {
		members := map[string]starlark.Tuple{}
		for _, pair := range dict.Items() {
			name, _ := keyText(pair[0])
			members[name] = pair
		}
		for _, name := range slices.Sorted(maps.Keys(members)) {
			e.addPlaces(members[name][1], e.origins[dict].of(members[name][0], at))
		}
	} else if items, isList := value.(starlark.Iterable); isList {
		for item := range starlark.Elements(items) {
			inner, _ := item.(*starlark.Dict)
			e.addPlaces(item, e.placeOf(inner, at))
		}
	}
}

// itemsOf reads the rows of an outcome.
func itemsOf(encoded string, places []Place) ([]Item, error) {
	decoded, err := decodeJSON(encoded)
	rows, _ := decoded.([]any)
	items := make([]Item, len(rows))
	for i, row := range rows {
		if items[i] = (Item{&document.Node{Value: row}, values.HashOf(row)}); len(places) > 0 {
			items[i].Node = placed(row, &places)
		}
	}
	return items, err
}

func placed(value any, places *[]Place) *document.Node {
	node := &document.Node{File: (*places)[0].File, Line: (*places)[0].Line, Value: value}
	*places = (*places)[1:]
	switch typed := value.(type) {
	case []any:
		for _, item := range typed {
			node.Items = append(node.Items, placed(item, places))
		}
	case values.Map:
		for _, key := range slices.Sorted(maps.Keys(typed)) {
			member := placed(typed[key], places)
			node.Fields = append(node.Fields, document.Field{Key: key, Line: member.Line, Node: member})
		}
	}
	return node
}
