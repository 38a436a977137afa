package render

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/provider"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/hubward/hubward/internal/kube/mask"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/internal/render/bundle"
)

// Kustomize can inflate a chart only by running helm. So each is rendered before the build, and takes its place there as the
// last of its kustomization's resources.

// standInName is the name of the file that stands for a chart. Its number is unique within a build.
const standInName = ".hubward-helm-chart-%d.yaml"

// inflatedChart is one chart of a kustomization.
type inflatedChart struct {
	bundle.Inflation
	packed  appspec.Chart
	standIn string
	// outputs has the objects for each time that the build comes to the kustomization, since a base may be reached by
	// overlays with different namespaces.
	outputs [][]byte
	secrets mask.Secrets
}

func (c *inflatedChart) nextOutput() ([]byte, error) {
	if len(c.outputs) == 0 {
		return nil, fmt.Errorf("chart %q was not rendered for this use of its kustomization", c.Chart)
	}
	next := c.outputs[0]
	c.outputs = c.outputs[1:]
	return next, nil
}

// inflater renders the charts of one build.
type inflater struct {
	kustomizing
	disk *memoryDisk
	// charts and prepared are by a kustomization's directory on the disk.
	charts   map[string][]*inflatedChart
	prepared map[string]*types.Kustomization
	// printed counts the bytes of all the charts' output.
	printed int
}

// inflateCharts makes the disk ready for a build of root that runs no helm.
func (k kustomizing) inflateCharts(ctx context.Context, disk *memoryDisk, root string) error {
	if len(k.packed.Charts) == 0 {
		return nil
	}
	inflations, err := k.files.Inflations()
	if err != nil || len(inflations) != len(k.packed.Charts) {
		return cmp.Or(err, errors.New("the app's charts have not been packed"))
	}
	in := &inflater{kustomizing: k, disk: disk, charts: map[string][]*inflatedChart{}, prepared: map[string]*types.Kustomization{}}
	disk.charts = map[string]*inflatedChart{}
	for i, inflation := range inflations {
		chart := &inflatedChart{Inflation: inflation, packed: k.packed.Charts[i], standIn: fmt.Sprintf(standInName, i)}
		dir := path.Join(repoRoot, inflation.Dir)
		disk.charts[chart.standIn], in.charts[dir] = chart, append(in.charts[dir], chart)
	}
	return in.visit(ctx, root, "")
}

// visit goes through the kustomizations in the order in which Kustomize will. A chart of helmCharts that has no
// namespace gets that of the nearest kustomization which has one.
func (in *inflater) visit(ctx context.Context, dir, namespace string) error {
	own, err := in.prepare(dir)
	if err != nil {
		return err
	}
	namespace = cmp.Or(own.Namespace, namespace)
	for _, chart := range in.charts[dir] {
		inherited := namespace
		if chart.Generator != nil {
			inherited = ""
		}
		output, err := in.inflate(ctx, chart, cmp.Or(chart.Namespace, inherited))
		if err != nil {
			return err
		}
		chart.outputs = append(chart.outputs, output)
	}
	for _, name := range slices.Concat(own.Resources, own.Components) {
		if base := path.Join(dir, name); in.disk.IsDir(base) {
			if err := in.visit(ctx, base, namespace); err != nil {
				return err
			}
		}
	}
	return nil
}

// prepare returns a kustomization, once it lists the stand-ins of its charts in their place.
func (in *inflater) prepare(dir string) (*types.Kustomization, error) {
	if known := in.prepared[dir]; known != nil {
		return known, nil
	}
	own, file, err := in.disk.kustomization(dir)
	if in.prepared[dir] = own; err != nil || len(in.charts[dir]) == 0 {
		return own, err
	}
	own.HelmCharts = nil
	for _, chart := range in.charts[dir] {
		own.Resources = append(own.Resources, chart.standIn)
		in.disk.add(path.Join(dir, chart.standIn), nil)
	}
	if err := in.dropChartGenerators(dir, own.Generators); err != nil {
		return nil, err
	}
	in.disk.files[file], err = json.Marshal(own)
	return own, err
}

// dropChartGenerators takes the configurations of charts out of a list's entries, and out of what they name.
func (in *inflater) dropChartGenerators(dir string, entries []string) error {
	for i, entry := range entries {
		name := path.Join(dir, entry)
		switch data, isFile := in.disk.files[name]; {
		case isFile:
			in.disk.files[name] = withoutChartGenerators(data)
		case entry != "" && in.disk.IsDir(name):
			listing, _, err := in.disk.kustomization(name)
			if err == nil {
				err = in.dropChartGenerators(name, listing.Resources)
			}
			if err != nil {
				return err
			}
		default:
			entries[i] = string(withoutChartGenerators([]byte(entry)))
		}
	}
	return nil
}

// withoutChartGenerators leaves what it cannot read for the build to report.
func withoutChartGenerators(text []byte) []byte {
	configs, err := provider.NewDefaultDepProvider().GetResourceFactory().SliceFromBytes(text)
	isChart := func(config *resource.Resource) bool { return config.GetKind() == bundle.ChartGenerator }
	if err != nil || !slices.ContainsFunc(configs, isChart) {
		return text
	}
	rest, err := appendResources(nil, slices.DeleteFunc(configs, isChart))
	if err != nil {
		return text
	}
	return rest
}

// kustomization returns the one in a directory, and its file.
func (d *memoryDisk) kustomization(dir string) (*types.Kustomization, string, error) {
	own := &types.Kustomization{}
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		file := path.Join(dir, name)
		if text, found := d.files[file]; found {
			if err := own.Unmarshal(text); err != nil {
				return nil, "", d.problem(strings.TrimPrefix(file, repoRoot+"/"), err)
			}
			own.FixKustomization()
			return own, file, nil
		}
	}
	return nil, "", fmt.Errorf("directory %q has no kustomization.yaml", strings.TrimPrefix(dir, repoRoot+"/"))
}

// mendOrigin has the annotation of buildMetadata's originAnnotations name a chart's configuration, and not its stand-in.
func (d *memoryDisk) mendOrigin(built *resource.Resource) error {
	if len(d.charts) == 0 {
		return nil
	}
	origin, _ := built.GetOrigin() // An annotation that is no origin is the object's own business.
	if origin == nil || d.charts[path.Base(origin.Path)] == nil {
		return nil
	}
	chart := d.charts[path.Base(origin.Path)]
	config, err := filepath.Rel(chart.Dir, chart.File)
	if err != nil {
		return err
	}
	origin.Path, origin.ConfiguredIn = "", path.Join(path.Dir(origin.Path), filepath.ToSlash(config))
	origin.ConfiguredBy.APIVersion, origin.ConfiguredBy.Kind = konfig.BuiltinPluginApiVersion, bundle.ChartGenerator
	if chart.Generator != nil {
		origin.ConfiguredBy.Name, origin.ConfiguredBy.Namespace = chart.Generator.Name, chart.Generator.Namespace
	}
	return built.SetOrigin(origin)
}
