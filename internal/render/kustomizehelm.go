package render

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/template"

	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
	"sigs.k8s.io/kustomize/kyaml/yaml/merge2"
	"sigs.k8s.io/yaml"

	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/render/bundle"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// unnamedRelease is the name that `helm template` gives a release, even when it is told to generate one.
const unnamedRelease = "release-name"

// inflate returns what the `helm template` that Kustomize runs for a chart would print.
func (in *inflater) inflate(ctx context.Context, wanted *inflatedChart, namespace string) ([]byte, error) {
	in.parent.WorkingOn(cmp.Or(wanted.packed.Dir, wanted.Chart))
	files, err := in.unpack(wanted.packed.Bundles())
	if err != nil {
		return nil, err
	}
	source := v1alpha1.Source{Path: cmp.Or(wanted.packed.Dir, wanted.Chart), Helm: &v1alpha1.Helm{ValuesObject: wanted.Inline}}
	chart, err := loadChart(source, slices.Concat(files, wanted.ValueFiles()))
	if err != nil {
		return nil, discreet(err)
	}
	values, err := in.valuesOf(wanted, chart, files)
	if err != nil {
		return nil, err
	}
	wanted.secrets.AddDocument(values)

	defer func() { in.at.release = "" }()
	release := common.ReleaseOptions{Namespace: cmp.Or(namespace, metav1.NamespaceDefault), Revision: 1, IsInstall: true}
	in.at.release = release.Namespace + "/"
	if release.Name, err = in.releaseName(ctx, wanted, chart); err != nil {
		return nil, wanted.problem(err)
	}
	in.at.release += release.Name + ":"
	output, err := in.runTemplates(ctx, chart, wanted.options(in.source.Kustomize), release, values)
	if err != nil {
		return nil, err
	}
	return in.print(wanted, chart, output)
}

func (in *inflater) valuesOf(wanted *inflatedChart, chart *loadedChart, files bundle.Files) (map[string]any, error) {
	packed, err := in.decrypted(files)
	if err != nil {
		return nil, err
	}
	plain := *wanted
	if plain.Inflation, err = in.decryptedValues(wanted.Inflation); err != nil {
		return nil, err
	}
	defer func() { wanted.secrets = plain.secrets }()
	return plain.values(plain.valuesFile(chart, packed))
}

func (c *inflatedChart) problem(cause error) error {
	return manifest.Problemf(c.File, c.Line, "chart %q: %s", c.Chart, c.secrets.Text(cause.Error()))
}

// options puts the chart's own capabilities before the source's, as Kustomize puts them before its flags.
func (c *inflatedChart) options(source *v1alpha1.Kustomize) *v1alpha1.Helm {
	source = cmp.Or(source, &v1alpha1.Kustomize{})
	apis := c.APIVersions
	if len(apis) == 0 {
		apis = source.APIVersions
	}
	// The files of crds/ are only printed, and add nothing to what the templates see.
	options := &v1alpha1.Helm{KubeVersion: cmp.Or(c.KubeVersion, source.KubeVersion), SkipCrds: true}
	for _, list := range apis {
		options.APIVersions = append(options.APIVersions, strings.Split(list, ",")...)
	}
	return options
}

func (in *inflater) releaseName(ctx context.Context, wanted *inflatedChart, chart *loadedChart) (string, error) {
	name := cmp.Or(wanted.ReleaseName, unnamedRelease)
	if wanted.NameTemplate != "" {
		functions := maps.Clone(sprigFunctions())
		delete(functions, "env")
		delete(functions, "expandenv")
		functions["getHostByName"] = func(string) string { return "" }
		// These keep a random name from one render to the next.
		maps.Copy(functions, in.templateFunctions(ctx, chart))
		in.at.template, in.at.file, in.at.inFile = wanted.Chart, wanted.Chart, 0
		var printed strings.Builder
		parsed, err := template.New("nameTemplate").Funcs(functions).Parse(wanted.NameTemplate)
		if err == nil {
			err = parsed.Execute(&printed, nil)
		}
		if err != nil {
			return "", err
		}
		name = printed.String()
	}
	if err := chartutil.ValidateReleaseName(name); err != nil {
		return "", fmt.Errorf("release name %.80q: %w", name, err)
	}
	return name, nil
}

// valuesFile returns the file that the inline values are merged with. By default that is the chart's own.
func (c *inflatedChart) valuesFile(chart *loadedChart, files bundle.Files) bundle.File {
	if c.Values != nil {
		return *c.Values
	}
	if packed := files.In(bundle.AreaValues); len(packed) > 0 {
		return packed[0]
	}
	own := bundle.File{Name: chart.repoPath(chartutil.ValuesfileName)}
	if at := slices.IndexFunc(chart.files, func(file bundle.File) bool { return file.Name == chartutil.ValuesfileName }); at >= 0 {
		own.Data = chart.files[at].Data
	}
	return own
}

func (c *inflatedChart) values(first bundle.File) (map[string]any, error) {
	values, err := loadValues(first.Name, first.Data)
	if err != nil {
		return nil, err
	}
	if len(c.Inline) > 0 {
		if err := manifest.CheckAliases(first.Name, first.Data); err != nil {
			return nil, err
		}
		c.secrets.AddDocument(values)
		c.secrets.AddDocument(c.Inline)
		merged, err := c.withInline(first.Data)
		if err != nil {
			return nil, c.problem(fmt.Errorf("valuesInline does not merge with %s: %s", first.Name, quotedInput.ReplaceAllString(err.Error(), "$1 …")))
		}
		if values, err = loadValues(c.File, merged); err != nil {
			return nil, err
		}
	}
	for _, file := range c.Additional {
		further, err := loadValues(file.Name, file.Data)
		if err != nil {
			return nil, err
		}
		values = loader.MergeMaps(values, further)
	}
	return values, nil
}

// withInline merges by Kustomize's rules and not by Helm's: a null removes the other's value, and so lets the chart's default through.
func (c *inflatedChart) withInline(text []byte) ([]byte, error) {
	file, err := kyaml.Parse(string(text))
	if c.Merge == bundle.InlineReplaces || errors.Is(err, io.EOF) {
		return yaml.Marshal(c.Inline)
	} else if err != nil {
		return nil, err
	}
	inline, err := kyaml.FromMap(c.Inline)
	if err != nil {
		return nil, err
	}
	over, under := inline, file
	if c.Merge == bundle.FileWins {
		over, under = file, inline
	}
	builds.Lock()
	defer builds.Unlock()
	merged, err := merge2.Merge(over, under.Copy(), kyaml.MergeOptions{})
	if err != nil {
		return nil, err
	}
	values, err := merged.Map()
	if err != nil {
		return nil, err
	}
	return yaml.Marshal(values)
}
