package bundle

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/kube/mask"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// ChartGenerator is the kind of Kustomize's plugin for charts.
const ChartGenerator = "HelmChartInflationGenerator"

// ValuesMerge says how a chart's inline values meet its valuesFile.
type ValuesMerge string

// The ways to merge, under Kustomize's names.
const (
	InlineWins     ValuesMerge = "override"
	FileWins       ValuesMerge = "merge"
	InlineReplaces ValuesMerge = "replace"
)

// Inflation is what a kustomization asks of one chart. Its encoding is part of a bundle.
type Inflation struct {
	// Dir is the directory of the kustomization that gets the objects. File and Line are where the chart is configured.
	Dir  string `json:"dir"`
	File string `json:"file"`
	Line int    `json:"line,omitempty"`
	// Generator is nil for an entry of helmCharts.
	Generator *GeneratorName `json:"generator,omitempty"`

	Chart        string   `json:"chart"`
	ReleaseName  string   `json:"releaseName,omitempty"`
	NameTemplate string   `json:"nameTemplate,omitempty"`
	Namespace    string   `json:"namespace,omitempty"`
	KubeVersion  string   `json:"kubeVersion,omitempty"`
	APIVersions  []string `json:"apiVersions,omitempty"`
	IncludeCRDs  bool     `json:"includeCRDs,omitempty"`
	SkipHooks    bool     `json:"skipHooks,omitempty"`
	SkipTests    bool     `json:"skipTests,omitempty"`

	// Values is the valuesFile, unless that comes with the chart.
	Values     *File          `json:"values,omitempty"`
	Inline     map[string]any `json:"inline,omitempty"`
	Merge      ValuesMerge    `json:"merge"`
	Additional Files          `json:"additional,omitempty"`
}

// GeneratorName is the metadata of a generator's configuration.
type GeneratorName struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace,omitempty"`
}

// Inflations returns those of the kustomizations among the files, in order.
func (f Files) Inflations() ([]Inflation, error) {
	var all []Inflation
	for _, file := range f.In(AreaInflations) {
		var own []Inflation
		if json.Unmarshal(file.Data, &own) != nil {
			return nil, errDamaged
		}
		all = append(all, own...)
	}
	return all, nil
}

// ValueFiles returns the kustomization's value files, named as the bundles of a chart's would have them.
func (i *Inflation) ValueFiles() Files {
	files := slices.Clone(i.Additional)
	if i.Values != nil {
		files = slices.Insert(files, 0, *i.Values)
	}
	for at := range files {
		files[at].Name = string(AreaValues) + files[at].Name
	}
	return files
}

// chartConfig is an entry of helmCharts with the helmGlobals, which is also the configuration of a ChartGenerator.
type chartConfig struct {
	types.HelmGlobals `json:",inline"`
	types.HelmChart   `json:",inline"`
}

func (c *chartConfig) check() error {
	scheme, _, _ := strings.Cut(c.Repo, "://")
	switch {
	case c.Name == "":
		return errors.New("a chart needs a name")
	case c.ReleaseName != "" && c.NameTemplate != "":
		return errors.New("set releaseName or nameTemplate, not both")
	case !slices.Contains([]ValuesMerge{"", InlineWins, FileWins, InlineReplaces}, ValuesMerge(c.ValuesMerge)):
		return fmt.Errorf("valuesMerge must be %s, %s or %s", InlineWins, FileWins, InlineReplaces)
	case c.Repo != "" && scheme != "http" && scheme != "https" && scheme != "oci":
		return fmt.Errorf("repo %q must be an http, https or oci URL", mask.URL(c.Repo))
	}
	return nil
}

// home returns the directory of the repo in which Kustomize looks for the chart before it pulls it.
func (c *chartConfig) home(dir string) (string, error) {
	versioned := ""
	if c.Repo != "" && c.Version != "" {
		versioned = c.Name + "-" + c.Version
	}
	return join(dir, path.Join(cmp.Or(c.ChartHome, types.HelmDefaultHome), versioned, c.Name))
}

func (c *chartConfig) ref() source.ChartRef {
	ref := source.ChartRef{RepoURL: c.Repo, Name: c.Name, Version: c.Version}
	if c.Devel && c.Version == "" {
		ref.Version = ">0.0.0-0"
	}
	return ref
}

func (b *kustomizationPacker) addHelmCharts(dir string, k *types.Kustomization) error {
	line := lineOf(b.own.Data, "helmChart")
	for _, chart := range k.HelmCharts {
		line = chartLine(b.own.Data, line, chart.Name)
		config := chartConfig{*cmp.Or(k.HelmGlobals, &types.HelmGlobals{}), chart}
		if err := b.addInflation(Inflation{Dir: dir, File: b.own.Name, Line: line}, config); err != nil {
			return locate(err, b.own.Name, line, fmt.Sprintf("chart %q", chart.Name))
		}
	}
	return nil
}

// chartLine returns the next line after one that names a chart, or else that one.
func chartLine(text []byte, after int, name string) int {
	number := 0
	for line := range bytes.Lines(text) {
		if number++; number <= after {
			continue
		}
		fields := strings.FieldsFunc(string(line), func(r rune) bool { return strings.ContainsRune(" \t\r\n,:{}\"'", r) })
		at := slices.IndexFunc(fields, func(field string) bool { return field == "name" || field == "chartName" })
		if at >= 0 && at+1 < len(fields) && fields[at+1] == name && fields[0] != "#" {
			return number
		}
	}
	return after
}

func (b *kustomizationPacker) addChartGenerator(from link, holder File, generator *resource.Resource) error {
	if from.field == "transformers" || from.field == "validators" {
		return fmt.Errorf("%s %q is a generator: list it under generators", ChartGenerator, generator.GetName())
	}
	var config chartConfig
	text, err := generator.AsYAML()
	if cmp.Or(err, yaml.Unmarshal(text, &config)) != nil {
		return fmt.Errorf("%s %q has a field of the wrong type", ChartGenerator, generator.GetName())
	}
	at := Inflation{
		Dir: from.configures, File: holder.Name, Line: chartLine(holder.Data, 0, config.Name),
		Generator: &GeneratorName{generator.GetName(), generator.GetNamespace()},
	}
	if err := b.addInflation(at, config); err != nil {
		return locate(err, at.File, at.Line, fmt.Sprintf("chart %q", config.Name))
	}
	return nil
}

// addInflation completes an inflation that has only its place, and notes the chart that it needs.
func (b *kustomizationPacker) addInflation(inflation Inflation, config chartConfig) error {
	if len(b.inflations) == limit.KustomizationCharts {
		return fmt.Errorf("the kustomization has more than the limit of %d charts", limit.KustomizationCharts)
	}
	if err := config.check(); err != nil {
		return err
	}
	// A chartHome outside the repo is only a place to pull into.
	home, err := config.home(inflation.Dir)
	if err != nil && config.Repo == "" {
		return err
	}
	inflation.Chart, inflation.ReleaseName, inflation.NameTemplate = config.Name, config.ReleaseName, config.NameTemplate
	inflation.Namespace, inflation.KubeVersion, inflation.APIVersions = config.Namespace, config.KubeVersion, config.ApiVersions
	inflation.IncludeCRDs, inflation.SkipHooks, inflation.SkipTests = config.IncludeCRDs, config.SkipHooks, config.SkipTests
	inflation.Inline, inflation.Merge = config.ValuesInline, cmp.Or(ValuesMerge(config.ValuesMerge), InlineWins)

	wanted := wantedChart{File: inflation.File, Line: inflation.Line, Home: home, Ref: config.ref()}
	if err := b.addChartValues(&inflation, &wanted, config); err != nil {
		return err
	}
	wanted.Reads = inlineReads(&v1alpha1.Helm{ValuesObject: inflation.Inline})
	for _, file := range inflation.ValueFiles().In(AreaValues) {
		wanted.Reads, wanted.ValueFiles = fileReads(wanted.Reads, string(file.Data)), append(wanted.ValueFiles, file.Name)
	}
	b.inflations, b.made.Wants = append(b.inflations, inflation), append(b.made.Wants, wanted)
	return nil
}

func (b *kustomizationPacker) addChartValues(inflation *Inflation, wanted *wantedChart, config chartConfig) error {
	if config.ValuesFile != "" && (inflation.Merge != InlineReplaces || len(inflation.Inline) == 0) {
		file, err := b.readValues(inflation.Dir, config.ValuesFile)
		// Kustomize pulls the chart first, so the file may be one of the chart's.
		inChart, isBelow := strings.CutPrefix(path.Join(inflation.Dir, config.ValuesFile), wanted.Home+"/")
		switch {
		case errors.Is(err, fs.ErrNotExist) && isBelow && config.Repo != "":
			wanted.ValuesInChart = inChart
		case err != nil:
			return fmt.Errorf("valuesFile: %w", err)
		default:
			inflation.Values = &file
		}
	}
	for _, name := range config.AdditionalValuesFiles {
		file, err := b.readValues(inflation.Dir, name)
		if err != nil {
			return fmt.Errorf("additionalValuesFiles: %w", err)
		}
		inflation.Additional = append(inflation.Additional, file)
	}
	return nil
}

func (b *kustomizationPacker) readValues(dir, name string) (File, error) {
	data, err := b.follow(dir, link{name: name, role: roleText})
	if remote.MatchString(name) {
		return File{mask.URL(name), data}, err
	}
	file := File{path.Join(dir, name), data}
	if err == nil && document.IsUnended(data) {
		b.made.Unended = append(b.made.Unended, file.Name)
	}
	return file, err
}

func (b *kustomizationPacker) addInflations() error {
	if len(b.inflations) == 0 {
		return nil
	}
	encoded, err := json.Marshal(b.inflations)
	b.add(AreaInflations, b.root, encoded)
	return cmp.Or(err, b.spend(len(encoded)))
}
