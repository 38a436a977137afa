package render

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/strvals"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/render/bundle"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// helmValues merges an app's values. Nulls stay, for Helm to drop the chart's defaults.
func helmValues(options *v1alpha1.Helm, files bundle.Files) (map[string]any, error) {
	values := map[string]any{}
	for _, file := range files.In(bundle.AreaValues) {
		loaded, err := loadValues(file.Name, file.Data)
		if err != nil {
			return nil, err
		}
		values = loader.MergeMaps(values, loaded)
	}
	values = loader.MergeMaps(values, helmMap(options.ValuesObject))
	for _, parameter := range options.Parameters {
		if err := setParameter(values, parameter); err != nil {
			return nil, fmt.Errorf("source.helm.parameters: %q: %w", parameter.Name, err)
		}
	}
	for i, file := range files.In(bundle.AreaParameter) {
		parameter := v1alpha1.HelmParameter{Name: options.FileParameters[i].Name, Value: string(file.Data), ForceString: true}
		if err := setParameter(values, parameter); err != nil {
			return nil, fmt.Errorf("source.helm.fileParameters: %q: %w", parameter.Name, err)
		}
	}
	return values, nil
}

func loadValues(file string, data []byte) (map[string]any, error) {
	if err := document.CheckConflicts(file, data); err != nil {
		return nil, err
	}
	values, err := loader.LoadValues(bytes.NewReader(data))
	if err == nil {
		return values, nil
	}
	if _, syntax := manifest.Documents(file, data); syntax != nil {
		return nil, syntax
	}
	return nil, manifest.Problemf(file, 1, "a values file must be a map")
}

// helmMap copies values, since Helm and templates change them.
func helmMap(values map[string]any) map[string]any {
	copied := make(map[string]any, len(values))
	for key, value := range values {
		copied[key] = helmValue(value)
	}
	return copied
}

func helmValue(value any) any {
	switch typed := value.(type) {
	case map[string]any:
		return helmMap(typed)
	case v1alpha1.Values:
		return helmMap(typed)
	case []any:
		copied := make([]any, len(typed))
		for i, item := range typed {
			copied[i] = helmValue(item)
		}
		return copied
	case json.Number:
		// Charts compare decimals as float64. One that would then print differently keeps its text.
		if number, err := typed.Float64(); err == nil && fmt.Sprint(number) == typed.String() {
			return number
		}
	}
	return value
}

var (
	parameterName = regexp.MustCompile(`^(?:[^\\=,]|\\.)+$`)
	listParameter = regexp.MustCompile(`^\{([^{}"':]+)\}$`)
)

// setParameter uses Helm's parser for the name alone, so that no character of the value means anything to it.
func setParameter(values map[string]any, parameter v1alpha1.HelmParameter) error {
	if !parameterName.MatchString(parameter.Name) {
		return fmt.Errorf(`not a dotted path: write = and , as %s and %s`, `\=`, `\,`)
	}
	return strvals.ParseIntoFile(parameter.Name+"=-", values, func([]rune) (any, error) {
		if parameter.ForceString {
			return parameter.Value, nil
		}
		list := listParameter.FindStringSubmatch(parameter.Value)
		if list == nil {
			return typedParameter(parameter.Value), nil
		}
		var items []any
		for item := range strings.SplitSeq(list[1], ",") {
			items = append(items, typedParameter(item))
		}
		return items, nil
	})
}

func typedParameter(text string) any {
	switch strings.ToLower(text) {
	case "true":
		return true
	case "false":
		return false
	case "null":
		return nil
	}
	if number, err := strconv.ParseInt(text, 10, 64); err == nil && strconv.FormatInt(number, 10) == text {
		return number
	}
	return text
}

// mentions reports whether any string among the values has the word.
func mentions(value any, word string) bool {
	switch typed := value.(type) {
	case string:
		return strings.Contains(typed, word)
	case []any:
		for _, item := range typed {
			if mentions(item, word) {
				return true
			}
		}
	case map[string]any:
		for _, item := range typed {
			if mentions(item, word) {
				return true
			}
		}
	}
	return false
}
