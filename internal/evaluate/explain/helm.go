package explain

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/sops"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/evaluate/template"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/internal/render/bundle"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// helmSource explains the values of one source of an app.
type helmSource struct {
	spec  *appspec.Spec
	index int
	trace *evaluate.Trace
	row   stack
	// shown collects the keys of the row that turn out to be values.
	shown map[string]bool
}

// valueSet is one of the things that Helm merges.
type valueSet struct {
	members values.Map
	writes  func(path []string) []Write
}

func (h helmSource) values() ([]Value, error) {
	source := h.spec.App.Spec.AllSources()[h.index]
	if kind := h.spec.Sources[h.index].Kind; source.Helm == nil || kind != "" && kind != appspec.KindHelm {
		return nil, nil
	}
	field := []string{"spec", "source", "helm"}
	if h.spec.App.Spec.Source == nil {
		field = []string{"spec", "sources", strconv.Itoa(h.index), "helm"}
	}
	sets, err := h.files(source)
	if err != nil {
		return nil, err
	}
	for i, reference := range source.Helm.ValuesFrom {
		if reference.TargetPath != "" {
			sets = append(sets, h.standIn(reference.TargetPath, "(not known here: "+h.spec.KeyOf(reference).String()+")", field, "valuesFrom", i))
		}
	}
	sets = append(sets, valueSet{source.Helm.ValuesObject, func(path []string) []Write {
		return h.follow(slices.Concat(field, []string{"valuesObject"}, path))
	}})
	for i, parameter := range source.Helm.Parameters {
		sets = append(sets, valueSet{nested(parameter.Name, parameterValue(parameter)), func([]string) []Write {
			return h.follow(slices.Concat(field, []string{"parameters", strconv.Itoa(i), "value"}))
		}})
	}
	for i, parameter := range source.Helm.FileParameters {
		// Such a file is often a key, so it is only named.
		sets = append(sets, h.standIn(parameter.Name, "(the content of "+parameter.Path+")", field, "fileParameters", i))
	}

	merged := values.Map{}
	for _, set := range sets {
		merged = values.Overlay(merged, set.members)
	}
	var found []Value
	for path, final := range leaves(merged) {
		var writes []Write
		for _, set := range sets {
			if _, exists := at(set.members, path); exists {
				writes = append(writes, set.writes(path)...)
			}
		}
		found = append(found, explainValue(path, final, writes))
	}
	return found, nil
}

// standIn puts a description at a dotted path, as written by an item of one of the source's lists.
func (h helmSource) standIn(path, description string, field []string, list string, item int) valueSet {
	line := h.trace.Written.LineOf(slices.Concat(field, []string{list, strconv.Itoa(item)})...)
	return valueSet{nested(path, description), func([]string) []Write {
		return []Write{{Value: description, File: h.trace.Written.File, Line: line}}
	}}
}

func at(members values.Map, path []string) (value any, exists bool) {
	for _, key := range path {
		if value, exists = members[key]; !exists {
			break
		}
		members, _ = value.(values.Map)
	}
	return value, exists
}

// follow returns the writes at a path of the app: the template's, then those of the files that went over it.
func (h helmSource) follow(field []string) []Write {
	over := overridesAt(h.trace, field)
	if node, rest := descend(h.trace.Written, field); len(over) > 0 && len(rest) > 0 && (node.Map() != nil || node.IsList()) {
		return over
	}
	return append(h.written(field), over...)
}

// written returns the write at a path of the template or, where that merely passes a key on, the writes of that key.
func (h helmSource) written(field []string) []Write {
	node, rest := descend(h.trace.Written, field)
	if key, isLookup := template.LookedUp(node.Text()); isLookup {
		key = slices.Concat(key, rest)
		if writes := h.row.writes(key); len(writes) > 0 {
			h.shown[dotted(key)] = true
			return writes
		}
	}
	return []Write{{Value: node.Value, File: node.File, Line: h.trace.Written.LineOf(field...)}}
}

// parameterValue gives a scalar the type that Helm would: a decimal stays text.
func parameterValue(parameter v1alpha1.HelmParameter) any {
	if parameter.ForceString {
		return parameter.Value
	}
	return values.Parameter(parameter.Value)
}

// nested puts a value under the keys of a parameter's name.
func nested(name string, value any) (members values.Map) {
	const escapedDot = "\x00"
	for _, key := range slices.Backward(strings.Split(strings.ReplaceAll(name, `\.`, escapedDot), ".")) {
		members = values.Map{strings.ReplaceAll(key, escapedDot, "."): value}
		value = members
	}
	return members
}

// files returns the chart's own values, then each value file.
func (h helmSource) files(source v1alpha1.Source) ([]valueSet, error) {
	var sets []valueSet
	for _, name := range h.spec.Sources[h.index].Bundles {
		files, err := bundle.Unpack(h.trace.Result.Bundles[name])
		if err != nil {
			return nil, err
		}
		for _, file := range files.In(bundle.AreaChart) {
			if file.Name == "values.yaml" {
				sets = append(sets, valueFile(path.Join(cmp.Or(source.Chart, source.Path), file.Name), file.Data))
			}
		}
		for _, file := range files.In(bundle.AreaValues) {
			sets = append(sets, valueFile(file.Name, file.Data))
		}
	}
	return sets, nil
}

// valueFile reads the values by Helm's rules, and their lines by ours. A file that does not parse gives
// none; rendering is what reports it.
func valueFile(name string, content []byte) valueSet {
	if document.CheckAliases(string(content)) != nil {
		return valueSet{}
	}
	var members v1alpha1.Values
	if asJSON, err := yaml.YAMLToJSON(content); err != nil || members.UnmarshalJSON(asJSON) != nil {
		return valueSet{}
	}
	if sops.Encrypted(content) {
		delete(members, "sops")
		members = values.Convert(members, func(scalar any) any {
			if text, _ := scalar.(string); sops.EncryptedValue([]byte(text)) {
				return "(encrypted)"
			}
			return scalar
		})
	}
	documents, _ := document.Parse(name, content)
	return valueSet{members, func(path []string) []Write {
		write := Write{File: name}
		write.Value, _ = at(members, path)
		if len(documents) > 0 {
			write.Line = documents[0].LineOf(path...)
		}
		return []Write{write}
	}}
}
