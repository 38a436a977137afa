package provenance

import (
	"slices"

	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate/explain"
	"github.com/hubward/hubward/internal/kube/mask"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// present masks what looks secret and any value that has such a secret in it, or all if withheld gives a reason.
func present(e *explain.Explanation, withheld string) *v1alpha1.AppValues {
	var secrets mask.Secrets
	for _, value := range slices.Concat(e.Values, e.Fields, e.Keys) {
		secrets.AddValue(value.Key, value.Value)
		for _, lost := range value.Overrode {
			secrets.AddValue(value.Key, lost.Value)
		}
	}
	written := func(key string, write explain.Write) v1alpha1.WrittenValue {
		var shown any = mask.Placeholder
		if withheld == "" {
			shown = secrets.Value(key, write.Value)
		}
		return v1alpha1.WrittenValue{Value: values.JSON(shown), File: write.File, Line: write.Line}
	}
	convert := func(found []explain.Value) []v1alpha1.TracedValue {
		all := make([]v1alpha1.TracedValue, len(found))
		for i, value := range found {
			all[i] = v1alpha1.TracedValue{Key: value.Key, WrittenValue: written(value.Key, value.Write)}
			if withheld == "" && !mask.IsSecretKey(value.Key) {
				all[i].Template, _ = secrets.Value(value.Key, value.Template).(string)
			}
			for _, lost := range value.Overrode {
				all[i].Overrode = append(all[i].Overrode, written(value.Key, lost))
			}
		}
		return all
	}
	problems := slices.Clone(e.Problems)
	for i := range problems {
		problems[i].Message = secrets.Text(problems[i].Message)
	}
	return &v1alpha1.AppValues{Withheld: withheld, Parents: e.Parents, Values: convert(e.Values), Fields: convert(e.Fields), Keys: convert(e.Keys), Problems: problems}
}
