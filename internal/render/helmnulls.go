package render

import (
	commonutil "helm.sh/helm/v4/pkg/chart/common/util"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
)

// Helm 4 drops the nulls of a chart's values.yaml before they have met the defaults of its subcharts, which then stay.
// In Helm 3.19 they remove those defaults, and umbrella charts rely on it. MergeValues still keeps every null.

// withChartNulls returns the values by which to judge the conditions and tags of dependencies.
func withChartNulls(chart *helmchart.Chart, values map[string]any) map[string]any {
	if len(chart.Dependencies()) == 0 {
		return values
	}
	defaults, err := commonutil.MergeValues(chart, nil)
	if err != nil {
		return values // Helm reports it, unless the subchart is disabled.
	}
	return loader.MergeMaps(onlyNulls(defaults), values)
}

// applyChartNulls removes from a chart's final values each default over which a parent chart has a null.
func applyChartNulls(chart *helmchart.Chart, values, final map[string]any) error {
	if len(chart.Dependencies()) == 0 {
		return nil
	}
	// Helm has dealt with the app's own nulls.
	given := withoutNulls(values)
	merged, err := commonutil.MergeValues(chart, given)
	if err != nil {
		return err
	}
	// A null among a parent's globals outranks even what the app has set for a subchart, which is no default.
	if given, err = commonutil.MergeValues(withoutDefaults(chart), given); err == nil {
		removeNulled(final, merged, given)
	}
	return err
}

func withoutDefaults(chart *helmchart.Chart) *helmchart.Chart {
	bare := &helmchart.Chart{Metadata: chart.Metadata}
	for _, subchart := range chart.Dependencies() {
		bare.AddDependency(withoutDefaults(subchart))
	}
	return bare
}

func removeNulled(final, merged, given map[string]any) {
	for key, value := range merged {
		switch typed := value.(type) {
		case nil:
			if given[key] == nil && final[key] != nil {
				delete(final, key)
			} else if given[key] != nil && final != nil && final[key] == nil {
				final[key] = given[key]
			}
		case map[string]any:
			finalBelow, _ := final[key].(map[string]any)
			givenBelow, _ := given[key].(map[string]any)
			removeNulled(finalBelow, typed, givenBelow)
		}
	}
}

func onlyNulls(values map[string]any) map[string]any {
	nulls := map[string]any{}
	for key, value := range values {
		if members, isMap := value.(map[string]any); isMap {
			if below := onlyNulls(members); len(below) > 0 {
				nulls[key] = below
			}
		} else if value == nil {
			nulls[key] = nil
		}
	}
	return nulls
}

func withoutNulls(values map[string]any) map[string]any {
	rest := make(map[string]any, len(values))
	for key, value := range values {
		if members, isMap := value.(map[string]any); isMap {
			rest[key] = withoutNulls(members)
		} else if value != nil {
			rest[key] = value
		}
	}
	return rest
}
