package preview

import (
	"encoding/base64"
	"slices"
	"strings"

	"github.com/hubward/hubward/cmd/internal/kubeschema"
	"github.com/hubward/hubward/internal/data/sops"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/internal/render/appspec"
)

// standIns says which values of a render may not be the real ones.
type standIns struct {
	// texts is for placeholders that can be told by their text, and scalars for numbers and booleans, which cannot.
	texts, scalars bool
	// absent says that a chart lacks the values of its valuesFrom, which may fill any field.
	absent bool
}

func standInsOf(spec *appspec.Spec, result *render.Result) standIns {
	found := standIns{absent: len(spec.ValuesFrom()) > 0}
	found.texts = found.absent || len(result.Sealed) > 0
	// A template may make a number of a text.
	found.scalars = found.texts && slices.ContainsFunc(spec.Sources, func(source appspec.Source) bool {
		return source.Kind == appspec.KindHelm || len(source.Charts) > 0
	})
	for _, file := range result.Sealed {
		found.scalars = found.scalars || slices.ContainsFunc(file.Values, func(value sops.Value) bool { return !value.IsText })
	}
	return found
}

// excuse reports whether the real values may not have a fault.
func (s standIns) excuse(fault kubeschema.Fault) bool {
	switch fault.Cause {
	case kubeschema.CauseType:
		text, isText := fault.Value.(string)
		return isText && s.mayStandIn(text)
	case kubeschema.CauseValue:
		return s.absent || s.mayStandIn(fault.Value)
	case kubeschema.CauseMissing:
		return s.absent
	case kubeschema.CauseUnknown:
		// A real value may have been a piece of YAML, or a field's name.
		return s.texts && isPlaceholder(fault.Path[len(fault.Path)-1].Key)
	}
	return false
}

func (s standIns) mayStandIn(value any) bool {
	switch value := value.(type) {
	case nil:
		return false
	case string:
		return s.texts && isPlaceholder(value)
	case []any:
		return slices.ContainsFunc(value, s.mayStandIn)
	case map[string]any:
		for _, member := range value {
			if s.mayStandIn(member) {
				return true
			}
		}
		return false
	}
	return s.scalars
}

// isPlaceholder also finds one that a template has put into a longer text, into capitals or into base64.
func isPlaceholder(text string) bool {
	decoded, _ := base64.StdEncoding.DecodeString(text)
	text = strings.ToLower(text + string(decoded))
	return sops.HasPlaceholder(text) || strings.Contains(text, render.UnknownValue)
}
