package render

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"

	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/strvals"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/internal/render/bundle"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// helmValues merges an app's values. Nulls stay, for Helm to drop the chart's defaults.
func (r *renderer) helmValues(options *v1alpha1.Helm, numbers appspec.Numbers, files bundle.Files) (map[string]any, error) {
	merged := map[string]any{}
	for _, file := range files.In(bundle.AreaValues) {
		loaded, err := loadValues(file.Name, file.Data)
		if err != nil {
			return nil, err
		}
		merged = loader.MergeMaps(merged, loaded)
	}
	merged, err := r.withClusterValues(merged, options)
	if err != nil {
		return nil, err
	}
	// Convert copies the values, which Helm and templates change.
	merged = loader.MergeMaps(merged, values.Convert(options.ValuesObject, chartNumber(numbers)))
	for _, parameter := range options.Parameters {
		if err := setParameter(merged, parameter); err != nil {
			return nil, fmt.Errorf("source.helm.parameters: %q: %w", parameter.Name, err)
		}
	}
	for i, file := range files.In(bundle.AreaParameter) {
		parameter := v1alpha1.HelmParameter{Name: options.FileParameters[i].Name, Value: string(file.Data), ForceString: true}
		if err := setParameter(merged, parameter); err != nil {
			return nil, fmt.Errorf("source.helm.fileParameters: %q: %w", parameter.Name, err)
		}
	}
	return merged, nil
}

func loadValues(file string, data []byte) (map[string]any, error) {
	if err := document.CheckConflicts(file, data); err != nil {
		return nil, err
	}
	loaded, err := loader.LoadValues(bytes.NewReader(data))
	if err == nil {
		return loaded, nil
	}
	if _, syntax := manifest.Documents(file, data); syntax != nil {
		return nil, syntax
	}
	return nil, manifest.Problemf(file, 1, "a values file must be a map")
}

var (
	parameterName = regexp.MustCompile(`^(?:[^\\=,]|\\.)+$`)
	listParameter = regexp.MustCompile(`^\{([^{}"':]+)\}$`)
)

// setParameter uses Helm's parser for the name alone, so that no character of the value means anything to it.
func setParameter(into map[string]any, parameter v1alpha1.HelmParameter) error {
	if !parameterName.MatchString(parameter.Name) {
		return fmt.Errorf(`not a dotted path: write = and , as %s and %s`, `\=`, `\,`)
	}
	return strvals.ParseIntoFile(parameter.Name+"=-", into, func([]rune) (any, error) {
		if parameter.ForceString {
			return parameter.Value, nil
		}
		list := listParameter.FindStringSubmatch(parameter.Value)
		if list == nil {
			return values.Parameter(parameter.Value), nil
		}
		var items []any
		for item := range strings.SplitSeq(list[1], ",") {
			items = append(items, values.Parameter(item))
		}
		return items, nil
	})
}

// mentions reports whether any string among the values has the word.
func mentions(value any, word string) bool {
	return values.Contains(value, func(scalar any) bool {
		text, _ := scalar.(string)
		return strings.Contains(text, word)
	})
}
