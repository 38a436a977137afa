package render

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	commonutil "helm.sh/helm/v4/pkg/chart/common/util"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"

	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/internal/render/bundle"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func (r *renderer) helm(ctx context.Context, source v1alpha1.Source, numbers appspec.Numbers, files bundle.Files) ([]manifest.Located, error) {
	options := cmp.Or(source.Helm, &v1alpha1.Helm{})
	// The chart is loaded with what the principal saw of the values, as that decided which files it was sent.
	chart, err := loadChart(source, files)
	if err != nil {
		return nil, discreet(err)
	}
	if files, err = r.decrypted(files); err != nil {
		return nil, err
	}
	values, err := r.helmValues(options, numbers, files)
	if err != nil {
		return nil, err
	}
	output, err := r.runTemplates(ctx, chart, options, r.releaseOptions(options), values)
	if err != nil {
		return nil, err
	}
	objects, err := chart.parseOutput(output)
	if err != nil {
		return nil, r.excuse(options, err)
	}
	if options.SkipTests {
		objects = slices.DeleteFunc(objects, isHelmTest)
	}
	if r.Spec.ArgoCD {
		objects = slices.DeleteFunc(objects, r.helmDrops)
	}
	return chart.withDefinitions(objects), nil
}

func isHelmTest(one manifest.Located) bool {
	events := splitList(one.Object.GetAnnotations()["helm.sh/hook"])
	return slices.Contains(events, "test") || slices.Contains(events, "test-success")
}

// runTemplates returns what each template printed, by Helm's name for it.
func (r *renderer) runTemplates(ctx context.Context, chart *loadedChart, options *v1alpha1.Helm, release common.ReleaseOptions, values map[string]any) (map[string]string, error) {
	if chart.Metadata.KubeVersion != "" || mentions(values, "Capabilities") ||
		slices.ContainsFunc(chart.files, func(file bundle.File) bool { return bytes.Contains(file.Data, []byte("Capabilities")) }) {
		r.result.UsesCapabilities = true
	}
	scope, err := r.templateScope(chart, options, release, values)
	if err == nil && !options.SkipCrds {
		err = chart.loadDefinitions(scope)
	}
	if err != nil {
		return nil, err
	}
	functions := r.templateFunctions(ctx, chart)
	maps.Copy(functions, numberFunctions(values))
	maps.Copy(functions, r.standIns(options))
	output, err := engine.Engine{CustomTemplateFuncs: functions}.RenderWithContext(ctx, chart.Chart, scope)
	r.parent.WorkingOn(chart.dir)
	switch {
	case err == nil:
		return output, nil
	case ctx.Err() != nil, strings.HasPrefix(err.Error(), "parse error"):
		return nil, cmp.Or(ctx.Err(), chart.templateProblem(err, values))
	}
	return nil, r.excuse(options, chart.templateProblem(err, values))
}

// templateScope prepares the chart's dependencies, and returns what its templates see as dot.
func (r *renderer) templateScope(chart *loadedChart, options *v1alpha1.Helm, release common.ReleaseOptions, values map[string]any) (common.Values, error) {
	seen := r.Cluster
	if seen.KubeVersion = cmp.Or(options.KubeVersion, seen.KubeVersion); len(options.APIVersions) > 0 {
		seen.APIVersions = append(BuiltInAPIs(), options.APIVersions...)
	}
	capabilities, err := seen.capabilities()
	if err != nil {
		return nil, err
	}
	if wanted := chart.Metadata.KubeVersion; wanted != "" && !chartutil.IsCompatibleRange(wanted, capabilities.KubeVersion.String()) {
		return nil, discreet(chart.problemf("Chart.yaml", "the chart needs Kubernetes %s, and the cluster has %s", wanted, capabilities.KubeVersion.Version))
	}
	var scope common.Values
	if err = chartutil.ProcessDependencies(chart.Chart, withChartNulls(chart.Chart, values)); err == nil {
		// Helm's own check of schemas would follow references to the network and the local disk.
		scope, err = commonutil.ToRenderValuesWithSchemaValidation(chart.Chart, values, release, capabilities, true)
	}
	final, _ := scope["Values"].(common.Values)
	if err == nil {
		err = applyChartNulls(chart.Chart, values, final)
	}
	if err != nil {
		// What follows the colon is the value itself.
		if subchart, mismatch := strings.CutPrefix(err.Error(), "type mismatch on "); mismatch {
			subchart, _, _ = strings.Cut(subchart, ":")
			err = fmt.Errorf("the values of subchart %s must be a map", subchart)
		}
		return nil, chart.problemf("Chart.yaml", "%v", err)
	}
	if options.SkipSchemaValidation {
		return scope, nil
	}
	err = r.checkSchemas(chart, chart.Chart, final, r.sealedValues(options))
	switch {
	case err == nil || len(options.ValuesFrom) == 0:
		// A fault quotes only keys, which an encrypted file has in plain text.
		return scope, discreet(err)
	case r.lacksValues(options):
		r.warnf("only the cluster's values can tell whether this stays so: %v", err)
		return scope, nil
	}
	return scope, err
}

func (c Cluster) capabilities() (*common.Capabilities, error) {
	capabilities := common.DefaultCapabilities.Copy()
	if c.KubeVersion != "" {
		version, err := common.ParseKubeVersion(c.KubeVersion)
		if err != nil {
			return nil, fmt.Errorf("the cluster's version: %w", err)
		}
		capabilities.KubeVersion = *version
	}
	if len(c.APIVersions) > 0 {
		capabilities.APIVersions = c.APIVersions
	}
	return capabilities, nil
}

func (c *loadedChart) parseOutput(output map[string]string) ([]manifest.Located, error) {
	var objects []manifest.Located
	size := 0
	templates := c.templateFiles()
	for _, name := range slices.Sorted(maps.Keys(output)) {
		if strings.HasSuffix(name, "NOTES.txt") {
			continue
		}
		file := cmp.Or(templates[name], name)
		if size += len(output[name]); size > limit.RenderedBytes {
			return nil, manifest.Problemf(file, 0, "the chart renders more than the limit of %d MiB", limit.RenderedBytes>>20)
		}
		parsed, err := parseTemplateOutput(file, output[name])
		if err != nil {
			return nil, inOutput(err)
		}
		objects = append(objects, parsed...)
	}
	return objects, nil
}

// inOutput says of a problem in what a template printed that its line is not the template's.
func inOutput(err error) error {
	if problem, ok := errors.AsType[v1alpha1.Problem](err); ok {
		problem.Message += " (the line is counted in the template's output)"
		return problem
	}
	return err
}

// BuiltInAPIs returns the APIs that a chart sees when there is no cluster.
func BuiltInAPIs() []string { return slices.Clone(common.DefaultVersionSet) }
