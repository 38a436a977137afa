package argo

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/strvals"

	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func (s *sourceConversion) helm(from *helmOptions, remote bool) (*v1alpha1.Helm, error) {
	helm := from.Helm
	if !slices.Contains([]string{"", "v3", "v4"}, from.Version) {
		return nil, s.errorf(".helm.version", "Helm %s is not supported: remove the field", from.Version)
	}
	if from.PassCredentials {
		s.warnf(".helm.passCredentials", "it has no effect: credentials go only to the URL that they are registered for, so register the chart's host too")
	}
	// The two do not merge in Argo CD.
	if helm.ValuesObject == nil {
		var err error
		if helm.ValuesObject, err = parseValues(from.Values); err != nil {
			return nil, s.errorf(".helm.values", "%v", err)
		}
	} else if from.Values != "" {
		s.warnf(".helm.values", "it has no effect beside valuesObject, as in Argo CD")
	}
	helm.ValueFiles, helm.FileParameters = slices.Clone(helm.ValueFiles), slices.Clone(helm.FileParameters)
	for i, name := range helm.ValueFiles {
		helm.ValueFiles[i] = s.valueFile(".helm.valueFiles", name, remote)
	}
	for i, parameter := range helm.FileParameters {
		helm.FileParameters[i].Path = s.valueFile(".helm.fileParameters", parameter.Path, remote)
	}
	helm.Parameters = s.parameters(helm.Parameters)
	return &helm, nil
}

var documentStart = regexp.MustCompile(`(?m)^---[ \t]*(?:#.*)?\r?$`)

// parseValues reads a text as Helm reads a value file, where each document goes over those before it.
func parseValues(text string) (merged values.Map, err error) {
	for _, one := range documentStart.Split(text, -1) {
		parsed, err := parseMap(one)
		if err != nil {
			return nil, err
		} else if parsed != nil {
			merged = values.Overlay(merged, parsed)
		}
	}
	return merged, nil
}

// parameters returns ours, whose values are taken as they stand, for those that Argo CD passes to --set and --set-string.
func (s *sourceConversion) parameters(written []v1alpha1.HelmParameter) (converted []v1alpha1.HelmParameter) {
	forced := map[string]bool{}
	for _, one := range written {
		// Helm reads every --set-string after every --set, and passes over an empty name.
		if one.Name == "" || forced[one.Name] && !one.ForceString {
			continue
		}
		forced[one.Name] = one.ForceString
		one.Value = s.expand(".helm.parameters", one.Value)
		converted = append(converted, asHelmReads(one)...)
	}
	return converted
}

var (
	escaped = regexp.MustCompile(`(?s)\\(.?)`)
	// plainList matches a list that means the same in one of our parameters.
	plainList = regexp.MustCompile(`^\{[^{}"':\\]+\}$`)
)

// asHelmReads takes a value's backslashes away, and gives a value in braces as a list.
func asHelmReads(one v1alpha1.HelmParameter) []v1alpha1.HelmParameter {
	if !strings.HasPrefix(one.Value, "{") || !strings.HasSuffix(one.Value, "}") {
		return []v1alpha1.HelmParameter{literal(one.Name, escaped.ReplaceAllString(one.Value, "$1"), one.ForceString)}
	}
	if !one.ForceString && plainList.MatchString(one.Value) {
		return []v1alpha1.HelmParameter{one}
	}
	parsed, err := strvals.ParseString("value=" + one.Value)
	items, isList := parsed["value"].([]any)
	if err != nil || !isList || len(parsed) > 1 {
		// Helm would fail, and it is plain what was meant.
		return []v1alpha1.HelmParameter{one}
	}
	// The first replaces any list that the values have.
	list := []v1alpha1.HelmParameter{{Name: one.Name, Value: "{null}"}}
	for i, item := range items {
		list = append(list, literal(fmt.Sprintf("%s[%d]", one.Name, i), values.Text(item), one.ForceString))
	}
	return list
}

func literal(name, value string, forceString bool) v1alpha1.HelmParameter {
	return v1alpha1.HelmParameter{Name: name, Value: value, ForceString: cmp.Or(forceString, strings.HasPrefix(value, "{") && strings.HasSuffix(value, "}"))}
}
