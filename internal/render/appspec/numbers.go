package appspec

import (
	"slices"

	"github.com/hubward/hubward/internal/data/values"
)

// Numbers says how a chart prints the numbers of its inline values. Without one, it prints them as they were written.
type Numbers string

const (
	// NumbersAsFloats prints them as Helm does those of a file, so a million is 1e+06. That is what Argo CD gives.
	NumbersAsFloats Numbers = "floats"
	// NumbersAsWritten is the default, spelt out for a number such as 1.0, which an agent of level 1 would take for text.
	NumbersAsWritten Numbers = "written"
)

// SetNumbers fills in each chart's Numbers. It leaves them out wherever the values print the same without, so that
// such a spec keeps its bytes and its level.
func (s *Spec) SetNumbers(wanted Numbers) {
	matters := values.IsWholeDecimal
	if wanted == NumbersAsFloats {
		matters = func(scalar any) bool {
			_, printsBack, isNumber := values.Float(scalar)
			return isNumber && !printsBack
		}
	}
	written := s.App.Spec.AllSources()
	for i, packed := range s.Sources {
		if helm := written[i].Helm; packed.Kind == KindHelm && helm != nil && values.Contains(values.Map(helm.ValuesObject), matters) {
			s.Sources = slices.Clone(s.Sources) // Apps with the same files share the list.
			s.Sources[i].Numbers = wanted
		}
	}
}
