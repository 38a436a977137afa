package argo

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate/generator"
)

// dialect says how Argo CD's generators differ from an AppSet's.
func (t *templater) dialect() *generator.Dialect {
	l := t.language
	var texts func([]string) any
	if l.goTemplate {
		texts = func(list []string) any { return list }
	}
	return &generator.Dialect{
		Name:   "argo, goTemplate: " + strconv.FormatBool(l.goTemplate),
		Values: valuesDialect{t}, Interpolate: t.interpolate,

		Content: l.content, Element: l.element, ElementsYAML: elementsYAML, Cluster: l.clusterRow, Glob: glob,
		WithPath: l.withPath, WithInput: l.withInput, WithValues: l.withValues, Texts: texts,
		Labels: flatten, MergeKey: mergeKey, Overlay: overlay, Override: overlay, Cross: l.cross,

		AllOrNothing: true, SortsPaths: true, FirstDocument: true, QuietMerge: true, TagsFirst: true,
	}
}

func (l language) content(item *document.Node) (values.Map, error) {
	item, err := asYAML11(item, nil)
	if err != nil {
		return nil, err
	}
	return l.keysOf(item.Map())
}

func (l language) element(element values.Map) (values.Map, error) {
	if !l.goTemplate {
		if key, found := notText(element); found {
			return nil, document.FieldErrorf(key, "must be a string: quote it, or set goTemplate: true")
		}
	}
	return l.keysOf(element)
}

// notText returns the first key of an element that flat templates cannot take.
func notText(element values.Map) (key string, found bool) {
	for _, key := range slices.Sorted(maps.Keys(element)) {
		if members, isMap := element[key].(values.Map); isMap && key == generator.ValuesKey {
			if inner, found := notText(members); found {
				return key + "." + inner, true
			}
		} else if _, isText := element[key].(string); !isText {
			return key, true
		}
	}
	return "", false
}

// elementsYAML gives rows that are not flattened, whatever the language, as in Argo CD.
func elementsYAML(_ *document.Cache, text string) ([]*document.Node, error) {
	if text == "" {
		return nil, errors.New("list needs elements or elementsYaml; write elements: [] for no rows")
	}
	elements, err := fromYAML[[]values.Map](text)
	if err != nil {
		return nil, fmt.Errorf("list.elementsYaml: must be a list of maps: %w", err)
	}
	items := make([]*document.Node, len(elements))
	for i, element := range elements {
		if err := checkFlatSize(element); err != nil {
			return nil, err
		}
		items[i] = &document.Node{Value: element}
	}
	return items, nil
}

func (l language) withPath(content values.Map, path generator.Path) values.Map {
	about := path.Names()
	if l.goTemplate {
		about["path"], about["segments"] = path.Dir, path.Segments()
		if path.Prefix == "" {
			return values.With(content, "path", about)
		}
		return values.With(content, path.Prefix, values.Map{"path": about})
	}
	name := "path"
	if path.Prefix != "" {
		name = path.Prefix + ".path"
	}
	keys := values.With(content, name, path.Dir)
	for key, text := range about {
		keys[name+"."+key] = text
	}
	for i, segment := range path.Segments() {
		keys[name+"["+strconv.Itoa(i)+"]"] = segment
	}
	return keys
}

func (l language) withInput(keys, parameters values.Map) values.Map {
	if !l.goTemplate {
		return keys // Flat templates cannot reach the input in Argo CD either.
	}
	return values.With(keys, "generator", values.Map{"input": values.Map{"parameters": mapWithFloats(parameters)}})
}

func (l language) withValues(keys, rendered values.Map) values.Map {
	added := make(values.Map, len(keys)+len(rendered))
	maps.Copy(added, keys)
	l.setStrings(added, scalars(rendered), generator.ValuesKey)
	return added
}

// mergeKey counts a missing key as null, and tells 1 from "1".
func mergeKey(keys values.Map, key string) (text string, exists bool) {
	value, exists := keys[key]
	if !exists && strings.Contains(key, ".") {
		value = flatten(keys)[key]
	}
	return values.JSON(value), true
}

// cross joins a row of each child of a matrix. For flat rows a clash is an error.
func (l language) cross(second, first values.Map) (values.Map, error) {
	if !l.goTemplate {
		var clashes []string
		for key, value := range second {
			if other, exists := first[key]; exists && !reflect.DeepEqual(value, other) {
				clashes = append(clashes, key)
			}
		}
		if len(clashes) > 0 {
			return nil, fmt.Errorf("matrix: both generators give the duplicate key %q, with different values; pathParamPrefix keeps two git generators apart",
				slices.Min(clashes))
		}
	}
	return overlay(second, first), nil
}
