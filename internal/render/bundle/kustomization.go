package bundle

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/provider"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/kube/mask"
)

// kustomizationPacker gathers what one kustomization names.
type kustomizationPacker struct {
	*builder
	own        File
	inflations []Inflation
}

// addKustomization adds a kustomization and the files that it names, and notes the directories that it names.
func (b *builder) addKustomization(ref reference) error {
	file, err := kustomizationFile(b.tree, ref.Dir)
	if err != nil {
		return err
	}
	text, err := b.readWithin(ref.Dir, file)
	if err == nil {
		err = refuseEncrypted(file, text)
	}
	if err != nil {
		return err
	}
	text = manifest.UTF8(text)
	b.add(AreaKustomize, file, text)

	if err := manifest.CheckAliases(file, text); err != nil {
		return err
	}
	var k types.Kustomization
	if err := k.Unmarshal(text); err != nil {
		return yamlProblem(file, text, err)
	}
	k.FixKustomization()
	if ref.Configures != "" && rewritesFields(&k) {
		return manifest.Problemf(file, 0, "a kustomization that lists transformers or generators for another may not patch or generate them")
	}
	packer := &kustomizationPacker{builder: b, own: File{file, text}}
	if err := packer.addHelmCharts(ref.Dir, &k); err != nil {
		return err
	}
	for _, to := range kustomizationLinks(&k) {
		switch to.role {
		case roleResource:
			to.configures = ref.Configures
		case roleConfig:
			to.configures = ref.Dir
		default:
		}
		if err := packer.addLink(ref.Dir, to); err != nil {
			return locate(err, file, lineOf(text, to.name), to.field)
		}
	}
	return cmp.Or(packer.addInflations(), b.relinkKustomization(file, text, &k))
}

// rewritesFields reports whether a kustomization could change or compute the paths in its resources, which would then
// escape the checks here.
//
//nolint:staticcheck // Deprecated fields still work.
func rewritesFields(k *types.Kustomization) bool {
	return len(k.Patches)+len(k.PatchesStrategicMerge)+len(k.PatchesJson6902)+len(k.Replacements)+len(k.Vars)+len(k.Components)+
		len(k.Transformers)+len(k.Generators)+len(k.Configurations)+len(k.Crds)+len(k.HelmCharts) > 0 ||
		slices.ContainsFunc(k.Labels, func(label types.Label) bool { return len(label.FieldSpecs) > 0 })
}

func (b *kustomizationPacker) addLink(dir string, to link) error {
	if to.role == roleConfig && isInline(to.name) {
		return cmp.Or(b.addPluginInputs(to, b.own, []byte(to.name)), b.relinkPlugins(dir, to, []byte(to.name)))
	}
	data, err := b.follow(dir, to)
	if err != nil || to.configures == "" {
		return err
	}
	return cmp.Or(b.addPluginInputs(to, File{path.Join(dir, mask.URL(to.name)), data}, data), b.relinkPlugins(dir, to, data))
}

// addPluginInputs adds the files that the configurations of built-in plugins name, and refuses other plugins.
// It decodes them just as Kustomize will, so that no path is seen there and not here.
func (b *kustomizationPacker) addPluginInputs(from link, holder File, configs []byte) error {
	resources, err := provider.NewDefaultDepProvider().GetResourceFactory().SliceFromBytes(configs)
	if err != nil {
		return errors.New("this is not a valid configuration of a transformer or generator")
	}
	for _, resource := range resources {
		if err := b.addPlugin(from, holder, resource); err != nil {
			return err
		}
	}
	return nil
}

func (b *kustomizationPacker) addPlugin(from link, holder File, resource *resource.Resource) error {
	kind := resource.GetKind()
	if generator, err := KSOPSOf(resource); err != nil {
		return err
	} else if generator != nil {
		return b.addKSOPS(from, generator)
	}
	if resource.GetApiVersion() != konfig.BuiltinPluginApiVersion || !slices.Contains(krusty.GetBuiltinPluginNames(), kind) {
		return fmt.Errorf("plugin %s %q is refused: only Kustomize's built-in transformers and generators run, never a program", kind, resource.GetName())
	}
	if kind == ChartGenerator {
		return b.addChartGenerator(from, holder, resource)
	}
	var config pluginConfig
	text, err := resource.AsYAML()
	if cmp.Or(err, yaml.Unmarshal(text, &config)) != nil {
		return fmt.Errorf("%s %q has a field of the wrong type", kind, resource.GetName())
	}
	for _, to := range config.links() {
		if _, err := b.follow(from.configures, to); err != nil {
			return fmt.Errorf("%s %q: %w", kind, resource.GetName(), err)
		}
	}
	return nil
}
