package argo

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/hubward/hubward/internal/document"
	"github.com/hubward/hubward/internal/generator"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/values"
)

const defaultRequeue = 30 * time.Minute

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

func (r *run) plugin(ctx context.Context, spec *pluginSpec) ([]row, error) {
	call := source.PluginCall{AppSet: r.AppSet, ConfigMap: spec.ConfigMapRef.Name, Parameters: spec.Input.Parameters, RequeueAfter: defaultRequeue}
	if call.ConfigMap == "" {
		return nil, errors.New("plugin needs configMapRef.name")
	}
	if call.Parameters == nil {
		call.Parameters = values.Map{}
	}
	if seconds := spec.RequeueAfterSeconds; seconds != nil {
		call.RequeueAfter = time.Duration(max(*seconds, 0)) * time.Second
	}
	name := "plugin " + call.ConfigMap
	answer, err := ask(ctx, r, func() ([]byte, error) { return r.Inputs.Plugin(ctx, call) })
	if err != nil && strings.Contains(err.Error(), name) {
		return nil, err
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	file, err := r.Documents.Parse("answer.json", answer)
	if err != nil || len(file.Documents) != 1 || !file.Documents[0].IsList() {
		return nil, fmt.Errorf("the answer of %s must be one list of rows, with no key twice in a row", name)
	}
	list, err := asYAML11(file.Documents[0], nil)
	if err != nil {
		return nil, err
	}
	rows := make([]row, len(list.Items))
	for i, item := range list.Items {
		if item.Map() == nil {
			return nil, fmt.Errorf("row %d of %s must be a map, not %s", i+1, name, values.Describe(item.Value))
		}
		rows[i] = row{fmt.Sprintf("row %d of %s", i+1, name), r.content(item.Map())}
		// Flat templates cannot reach the input in Argo CD either.
		if r.goTemplate {
			rows[i].keys["generator"] = values.Map{"input": values.Map{"parameters": mapWithFloats(call.Parameters)}}
		}
	}
	return rows, nil
}
