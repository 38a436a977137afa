// Package appsecrets finds the secrets among an app's Helm values, which a chart may put under any name.
package appsecrets

import (
	"path"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/sops"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/kube/mask"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/internal/render/bundle"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Add adds an app's secrets, overridden ones too. A file that cannot be read gives none, as it renders nothing.
func Add(secrets *mask.Secrets, spec *appspec.Spec, bundles map[digest.Digest][]byte) {
	for i, source := range spec.App.Spec.AllSources() {
		if i >= len(spec.Sources) {
			break
		}
		packed := spec.Sources[i]
		if packed.Kind != appspec.KindHelm && len(packed.Charts) == 0 {
			continue
		}
		files := unpack(bundles, packed.Bundles)
		addChart(secrets, files)
		if source.Helm != nil {
			secrets.AddObject(source.Helm.ValuesObject)
			addParameters(secrets, source.Helm, files.In(bundle.AreaParameter))
		}
		for _, chart := range packed.Charts {
			addChart(secrets, unpack(bundles, chart.Bundles()))
		}
		inflations, _ := files.Inflations()
		for _, inflation := range inflations {
			secrets.AddObject(inflation.Inline)
			addChart(secrets, inflation.ValueFiles())
		}
	}
}

func unpack(bundles map[digest.Digest][]byte, names []digest.Digest) (files bundle.Files) {
	for _, name := range names {
		unpacked, _ := bundle.Unpack(bundles[name])
		files = append(files, unpacked...)
	}
	return files
}

func addChart(secrets *mask.Secrets, files bundle.Files) {
	for _, file := range files.In(bundle.AreaChart) {
		if path.Base(file.Name) == "values.yaml" {
			addFile(secrets, manifest.UTF8(file.Data))
		}
	}
	for _, file := range files.In(bundle.AreaValues) {
		addFile(secrets, file.Data)
	}
}

func addFile(secrets *mask.Secrets, content []byte) {
	if sops.Encrypted(content) || document.CheckAliases(string(content)) != nil {
		return
	}
	var values v1alpha1.Values
	if asJSON, err := yaml.YAMLToJSON(content); err == nil && values.UnmarshalJSON(asJSON) == nil {
		secrets.AddObject(values)
	}
}

// addParameters keeps siblings together, since env[0].name says what env[0].value is.
func addParameters(secrets *mask.Secrets, helm *v1alpha1.Helm, files bundle.Files) {
	parents := map[string]any{}
	add := func(name, value string) {
		dot := strings.LastIndexByte(name, '.')
		parent := name[:max(dot, 0)]
		siblings, found := parents[parent].(map[string]any)
		if !found {
			siblings = map[string]any{}
			parents[parent] = siblings
		}
		siblings[name[dot+1:]] = value
		if list, isList := strings.CutPrefix(value, "{"); isList && !strings.Contains(list, ":") {
			for item := range strings.SplitSeq(strings.TrimSuffix(list, "}"), ",") {
				secrets.AddObject(map[string]any{name: item})
			}
		}
	}
	for _, parameter := range helm.Parameters {
		add(parameter.Name, parameter.Value)
	}
	for i := range min(len(files), len(helm.FileParameters)) {
		add(helm.FileParameters[i].Name, string(files[i].Data))
	}
	secrets.AddObject(parents)
}
