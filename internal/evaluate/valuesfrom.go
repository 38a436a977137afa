package evaluate

import (
	"fmt"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func checkValuesFrom(spec *v1alpha1.AppSpec) error {
	count := 0
	for i, one := range spec.AllSources() {
		if one.Helm == nil {
			continue
		}
		for at, reference := range one.Helm.ValuesFrom {
			entry := fmt.Sprintf("%s.helm.valuesFrom.%d", sourceField(spec, i), at)
			if count++; count > limit.ValuesFrom {
				return document.FieldErrorf(entry, "the app has more than the limit of %d entries in valuesFrom", limit.ValuesFrom)
			}
			if field, mistake := render.CheckValuesReference(reference); mistake != "" {
				return document.FieldErrorf(entry+"."+field, "%s", mistake)
			}
		}
	}
	return nil
}
