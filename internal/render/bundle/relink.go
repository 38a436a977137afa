package bundle

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/provider"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Kustomize would dial or run git for a link that looks remote, so none may reach an agent: each is rewritten as a path.

// KustomizeRoot is the directory in which a build finds AreaKustomize.
const KustomizeRoot = "/repo"

// writtenLink is a link's text, and the directory against which it resolves.
type writtenLink struct{ dir, text string }

// relinking is what a builder knows of the links that it must rewrite.
type relinking struct {
	// paths has where each leads, from the root of the repo.
	paths map[writtenLink]string
	// inline has the new text of each plugin configuration that is written within the kustomization.
	inline map[string]string
	// files has the new content of each file that had any.
	files map[string][]byte
	// waiting is the error of a remote that is on its way. The other links are still followed, so that they arrive together.
	waiting error
}

func newRelinking() relinking {
	return relinking{paths: map[writtenLink]string{}, inline: map[string]string{}, files: map[string][]byte{}}
}

// relativeTo returns the way from one directory of the repo to a path, in a form that Kustomize takes for no URL.
func relativeTo(dir, name string) string {
	way, _ := filepath.Rel(filepath.FromSlash(dir), filepath.FromSlash(name)) // Both are relative to the root.
	return "./" + filepath.ToSlash(way)
}

// renameSource renames the path in a generator's [key=]path.
func renameSource(entry string, rename func(string) string) string {
	if key, name, keyed := strings.Cut(entry, "="); keyed {
		return key + "=" + rename(name)
	}
	return rename(entry)
}

// relinkKustomization comes after all its links have been followed.
func (b *builder) relinkKustomization(file string, text []byte, k *types.Kustomization) error {
	b.made.Traced = slices.Contains(k.BuildMetadata, types.OriginAnnotations) || slices.Contains(k.BuildMetadata, types.TransformerAnnotations)
	if len(b.relink.paths) == 0 || b.relink.waiting != nil {
		return nil
	}
	for i, used := range b.made.Remotes {
		b.made.Remotes[i].File, b.made.Remotes[i].Line = file, lineOf(text, used.Link.Text)
	}
	dir := path.Dir(file)
	renameLinks(k, func(name string) string {
		if target, found := b.relink.paths[writtenLink{dir, name}]; found {
			return relativeTo(dir, target)
		} else if rewritten, found := b.relink.inline[name]; found {
			return rewritten
		}
		return name
	})
	for _, to := range kustomizationLinks(k) {
		if webURL.MatchString(to.name) {
			return manifest.Problemf(file, lineOf(text, to.name), "%s: a URL is not supported here", to.field)
		}
	}
	var err error
	b.relink.files[file], err = json.Marshal(k)
	return err
}

//nolint:staticcheck // Deprecated fields still work.
func renameLinks(k *types.Kustomization, rename func(string) string) {
	lists := [][]string{k.Resources, k.Components, k.Crds, k.Configurations, k.Generators, k.Transformers, k.Validators}
	var generators []types.KvPairSources
	for _, generator := range k.ConfigMapGenerator {
		generators = append(generators, generator.KvPairSources)
	}
	for _, generator := range k.SecretGenerator {
		generators = append(generators, generator.KvPairSources)
	}
	for _, sources := range generators {
		lists = append(lists, sources.EnvSources)
		for i, entry := range sources.FileSources {
			sources.FileSources[i] = renameSource(entry, rename)
		}
	}
	for i, chart := range k.HelmCharts {
		lists, k.HelmCharts[i].ValuesFile = append(lists, chart.AdditionalValuesFiles), rename(chart.ValuesFile)
	}
	for _, names := range lists {
		for i, name := range names {
			names[i] = rename(name)
		}
	}
	for _, patches := range [][]types.Patch{k.Patches, k.PatchesJson6902} {
		for i, patch := range patches {
			patches[i].Path = rename(patch.Path)
		}
	}
	for i, patch := range k.PatchesStrategicMerge {
		k.PatchesStrategicMerge[i] = types.PatchStrategicMerge(rename(string(patch)))
	}
	for i, replacement := range k.Replacements {
		k.Replacements[i].Path = rename(replacement.Path)
	}
	if name := k.OpenAPI["path"]; name != "" {
		k.OpenAPI["path"] = rename(name)
	}
}

// relinkPlugins comes after the links of the configurations that one link gave have been followed. Their new paths
// are absolute, since kustomizations at different depths may share one file.
func (b *builder) relinkPlugins(dir string, from link, configs []byte) error {
	if len(b.relink.paths) == 0 || b.relink.waiting != nil {
		return nil
	}
	changed := false
	text, err := renamePluginLinks(configs, func(name string) string {
		if target, found := b.relink.paths[writtenLink{from.configures, name}]; found && webURL.MatchString(name) {
			changed = true
			return path.Join(KustomizeRoot, target)
		}
		return name
	})
	switch file, isRemote := b.relink.paths[writtenLink{dir, from.name}]; {
	case err != nil || !changed:
	case from.role == roleConfig && isInline(from.name):
		b.relink.inline[from.name] = string(text)
	case isRemote:
		b.relink.files[file] = text
	default:
		b.relink.files[path.Join(dir, from.name)] = text
	}
	return err
}

func renamePluginLinks(configs []byte, rename func(string) string) ([]byte, error) {
	resources, err := provider.NewDefaultDepProvider().GetResourceFactory().SliceFromBytes(configs)
	if err != nil {
		return nil, err
	}
	documents := make([][]byte, len(resources))
	for i, resource := range resources {
		config, err := resource.Map()
		if err != nil {
			return nil, err
		}
		if documents[i], err = yaml.Marshal(renameFields(config, rename)); err != nil {
			return nil, err
		}
	}
	return bytes.Join(documents, []byte("---\n")), nil
}

// pathFields are those of pluginConfig and chartConfig. As in Kustomize, their case does not matter.
var pathFields = []string{"path", "paths", "targetFilePath", "replacements", "files", "envs", "env", "valuesFile", "additionalValuesFiles"}

func renameFields(value any, rename func(string) string) any {
	switch typed := value.(type) {
	case string:
		return rename(typed)
	case []any:
		for i, item := range typed {
			typed[i] = renameFields(item, rename)
		}
	case map[string]any:
		for key, member := range typed {
			if strings.EqualFold(key, "files") {
				typed[key] = renameFields(member, func(entry string) string { return renameSource(entry, rename) })
			} else if slices.ContainsFunc(pathFields, func(field string) bool { return strings.EqualFold(field, key) }) {
				typed[key] = renameFields(member, rename)
			}
		}
	}
	return value
}

// sealLinks puts the rewritten files in their places, and notes which of Kustomize's files are as they were written.
func (b *builder) sealLinks() {
	for name := range b.files {
		if name, found := strings.CutPrefix(name, string(AreaKustomize)); found && b.relink.files[name] == nil {
			b.made.Verbatim = append(b.made.Verbatim, name)
		}
	}
	b.made.Relinked = slices.Sorted(maps.Keys(b.relink.files))
	for name, data := range b.relink.files {
		b.add(AreaKustomize, name, data)
	}
}

// checkRelinked refuses a file that is needed both rewritten and as it is, since a build has only one of each name.
func checkRelinked(parts []*part) error {
	if !slices.ContainsFunc(parts, func(made *part) bool { return len(made.Relinked) > 0 }) {
		return nil
	}
	verbatim := map[string]bool{}
	for _, made := range parts {
		for _, name := range made.Verbatim {
			verbatim[name] = true
		}
	}
	for _, made := range parts {
		if at := slices.IndexFunc(made.Relinked, func(name string) bool { return verbatim[name] }); at >= 0 {
			return fmt.Errorf("%q names a remote base or file, and so cannot also be read as a plain file: give that use a copy", made.Relinked[at])
		}
	}
	return nil
}

// WithVendoredOptions returns a source whose source.kustomize names remote components and patches where its bundles have them.
func WithVendoredOptions(one v1alpha1.Source) v1alpha1.Source {
	if one.Kustomize == nil {
		return one
	}
	options := *one.Kustomize
	options.Components, options.Patches = slices.Clone(options.Components), slices.Clone(options.Patches)
	for i, name := range options.Components {
		if at, err := parseAddress(name); err == nil {
			options.Components[i] = relativeTo(Dir(one), vendoredBase(name, at))
		}
	}
	for i, patch := range options.Patches {
		if webURL.MatchString(patch.Path) {
			options.Patches[i].Path = relativeTo(Dir(one), vendoredFile(patch.Path))
		}
	}
	one.Kustomize = &options
	return one
}
