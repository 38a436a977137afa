package render

import (
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// sealedValues has each run of the keys that lead to a placeholder, since a subchart sees only the later ones.
type sealedValues map[string]bool

// sealedValues may have more than the chart's own, which only leaves more to be checked with a key.
func (r *renderer) sealedValues(options *v1alpha1.Helm) sealedValues {
	runs := sealedValues{}
	add := func(keys []string) {
		for start := range keys {
			for end := start; end <= len(keys); end++ {
				runs[withoutIndexes(keys[start:end])] = true
			}
		}
	}
	for _, file := range r.result.Sealed {
		for _, value := range file.Values {
			add(value.Keys)
		}
	}
	for _, parameter := range options.FileParameters {
		if len(r.result.Sealed) > 0 {
			add(strings.FieldsFunc(parameter.Name, func(r rune) bool { return strings.ContainsRune(".[]", r) }))
		}
	}
	return runs
}

func withoutIndexes(keys []string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return strings.Trim(key, "0123456789") == "" }), "\x00")
}

// excuse drops the faults that a real value may not have, and reports whether that leaves none.
func (s sealedValues) excuse(invalid *jsonschema.ValidationError) bool {
	before := len(invalid.Causes)
	invalid.Causes = slices.DeleteFunc(invalid.Causes, s.excuse)
	switch invalid.ErrorKind.(type) {
	case *kind.AnyOf, *kind.OneOf, *kind.Contains:
		if before > 0 {
			return len(invalid.Causes) < before
		}
	case *kind.Type, *kind.Required, *kind.AdditionalProperties:
		return false
	}
	return len(invalid.Causes) == 0 && (before > 0 || s[withoutIndexes(invalid.InstanceLocation)])
}

// discreetFault names only the schema's keyword, where the library's text would give a number or a length.
func discreetFault(fault jsonschema.ErrorKind) (text string, replaced bool) {
	switch fault.(type) {
	case *kind.Type, *kind.Required, *kind.AdditionalProperties, *kind.Pattern, *kind.Format:
		return "", false
	}
	return strings.TrimSpace("fails the schema's rule " + strings.Join(fault.KeywordPath(), ".")), true
}
