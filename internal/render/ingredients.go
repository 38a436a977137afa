package render

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"strings"

	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/data/treediff"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/internal/render/bundle"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// ingredients are all that an app renders from. Pins store paths into them, so a section keeps its name and shape
// from one release to the next.
type ingredients struct {
	// meant has each input by what it is: a value by its key whatever its layer, and an object by its name whatever its file.
	meant treediff.Tree
	// written has each file's bytes, and each source as the app has it.
	written treediff.Tree
}

func ingredientsOf(content Content) (*ingredients, error) {
	spec, err := appspec.Decode(content.Spec)
	if err != nil {
		return nil, err
	}
	r := &renderer{Request: Request{Spec: spec, Bundles: content.Bundles}}
	in := &ingredients{meant: treediff.Tree{}, written: treediff.Tree{}}
	in.meant["destination"] = plainly(struct {
		Namespace string                     `json:"namespace,omitempty"`
		Metadata  *appspec.NamespaceMetadata `json:"namespaceMetadata,omitempty"`
	}{spec.App.Spec.Destination.Namespace, spec.NamespaceMetadata})

	for i, source := range spec.App.Spec.AllSources() {
		files, err := r.unpack(spec.Sources[i].Bundles)
		if err != nil {
			return nil, err
		}
		in.written[free(in.written, "source as written")] = plainly(source)
		for _, file := range files {
			_, name, _ := strings.Cut(file.Name, "/")
			in.written[free(in.written, "text of "+name)] = digest.Of(file.Data).String()
		}
		if spec.Sources[i].Kind == appspec.KindHelm {
			in.addHelm(source, files)
		}
		if source.Kustomize != nil {
			in.meant[free(in.meant, "source.kustomize")] = plainly(source.Kustomize)
		}
		for _, file := range files.In(bundle.AreaManifests) {
			in.addFile(file, "")
		}
		for _, file := range files.In(bundle.AreaKustomize) {
			in.addFile(file, " in "+file.Name)
		}
		if err := in.addInflations(r, spec.Sources[i].Charts, files); err != nil {
			return nil, err
		}
	}
	return in, nil
}

// free returns a name that no section has yet.
func free(tree treediff.Tree, name string) string {
	unused := name
	for n := 2; tree[unused] != nil; n++ {
		unused = fmt.Sprintf("%s (%d)", name, n)
	}
	return unused
}

// plainly returns a typed value as maps and lists.
func plainly(typed any) (plain map[string]any) {
	encoded, _ := json.Marshal(typed) // It was decoded from JSON.
	_ = json.Unmarshal(encoded, &plain)
	return plain
}

func (in *ingredients) addHelm(source v1alpha1.Source, files bundle.Files) {
	helm := *cmp.Or(source.Helm, &v1alpha1.Helm{})
	chart, merged := in.addChart(files, source.Chart != "")
	merged = in.withValueFiles(merged, files.In(bundle.AreaValues))
	merged = loader.MergeMaps(merged, values.Convert(helm.ValuesObject, func(scalar any) any { return scalar }))
	parameters := helm.Parameters
	for i, file := range files.In(bundle.AreaParameter) {
		parameters = append(parameters, v1alpha1.HelmParameter{Name: helm.FileParameters[i].Name, Value: string(file.Data), ForceString: true})
	}
	for _, parameter := range parameters {
		if setParameter(merged, parameter) != nil {
			merged[parameter.Name] = parameter.Value
		}
	}
	in.meant["values of "+chart] = merged

	helm.ValueFiles, helm.IgnoreMissingValueFiles, helm.ValuesObject, helm.Parameters, helm.FileParameters = nil, false, nil, nil, nil
	options := v1alpha1.Source{Helm: &helm}
	if source.Chart != "" {
		options.RepoURL, options.Chart = source.RepoURL, source.Chart
	}
	in.meant["source of "+chart] = plainly(options)
}

// addChart returns the name of a chart's section, and its default values. All of a remote chart follows from its version.
func (in *ingredients) addChart(files bundle.Files, remote bool) (name string, defaults map[string]any) {
	files = files.In(bundle.AreaChart)
	var about map[string]any
	for _, file := range files {
		if file.Name == "Chart.yaml" {
			about, _ = valuesIn(file)
		}
	}
	name = free(in.meant, "chart "+values.Text(about["name"]))
	if remote {
		in.meant[name] = map[string]any{"version": about["version"]}
		return name, nil
	}
	// A chart in git may get a new version with every change.
	in.meant[name] = map[string]any{"Chart.yaml": values.Without(about, "version")}
	for _, file := range files {
		section := file.Name + " of " + name
		switch {
		case file.Name == "Chart.yaml" && about != nil:
		case file.Name == "values.yaml":
			defaults = in.withValueFiles(nil, bundle.Files{{Name: section, Data: file.Data}})
		case path.Base(file.Name) == "values.yaml":
			in.meant[section] = in.withValueFiles(nil, bundle.Files{{Name: section, Data: file.Data}})
		default:
			in.meant[section] = withoutComments(file.Data)
		}
	}
	return name, defaults
}

// withValueFiles merges files over values. One that cannot be read is an input of its own.
func (in *ingredients) withValueFiles(merged map[string]any, files bundle.Files) map[string]any {
	for _, file := range files {
		if loaded, readable := valuesIn(file); readable {
			merged = loader.MergeMaps(merged, loaded)
		} else {
			in.meant["file "+file.Name] = withoutComments(file.Data)
		}
	}
	return merged
}

// addInflations adds the charts of kustomizations, and the values that those give them.
func (in *ingredients) addInflations(r *renderer, charts []appspec.Chart, files bundle.Files) error {
	inflations, err := files.Inflations()
	if err != nil {
		return err
	}
	for i, inflation := range inflations[:min(len(inflations), len(charts))] {
		own, err := r.unpack(charts[i].Bundles())
		if err != nil {
			return err
		}
		chart, merged := in.addChart(own, charts[i].Dir == "")
		// The inline values are also fields of the kustomization, which covers any other way to merge them.
		merged = in.withValueFiles(merged, append(own, inflation.ValueFiles()...).In(bundle.AreaValues))
		in.meant["values of "+chart] = loader.MergeMaps(merged, inflation.Inline)
	}
	return nil
}
