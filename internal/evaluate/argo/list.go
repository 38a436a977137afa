package argo

import (
	"errors"
	"maps"
	"slices"
	"strconv"

	"sigs.k8s.io/yaml"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate/generator"
)

func (r *run) list(spec *listSpec) ([]row, error) {
	if spec.Elements == nil && spec.ElementsYaml == "" {
		return nil, errors.New("list needs elements or elementsYaml; write elements: [] for no rows")
	}
	var rows []row
	add := func(keys values.Map) { rows = append(rows, row{"element " + strconv.Itoa(len(rows)+1), keys}) }
	for i, element := range spec.Elements {
		if r.goTemplate {
			add(mapWithFloats(element))
		} else if key := notText(element); key != "" {
			return nil, document.FieldErrorf("list.elements."+strconv.Itoa(i)+"."+key, "must be a string: quote it, or set goTemplate: true")
		} else {
			add(flatten(element))
		}
	}
	// Argo CD does not flatten these, whatever the language.
	var further []values.Map
	if err := yaml.Unmarshal([]byte(spec.ElementsYaml), &further); err != nil {
		return nil, document.FieldErrorf("list.elementsYaml", "must be a list of maps: %v", err)
	}
	for _, element := range further {
		add(element)
	}
	return rows, nil
}

// notText returns the first key of an element that flat templates cannot take, or "".
func notText(element values.Map) string {
	for _, key := range slices.Sorted(maps.Keys(element)) {
		if members, isMap := element[key].(values.Map); isMap && key == generator.ValuesKey {
			if inner := notText(members); inner != "" {
				return key + "." + inner
			}
		} else if _, isText := element[key].(string); !isText {
			return key
		}
	}
	return ""
}
