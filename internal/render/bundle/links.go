package bundle

import (
	"strings"

	"sigs.k8s.io/kustomize/api/types"
)

// link is a path that a kustomization names.
type link struct {
	field string
	name  string
	role  role
	// configures is as in reference.
	configures string
	// named says that the app's document names it, and not one of its files.
	named bool
}

type role int

const (
	// roleText is a file that Kustomize parses.
	roleText role = iota
	// roleData is a file whose bytes go into an object.
	roleData
	// roleResource is a file of objects, or another kustomization.
	roleResource
	// roleConfig configures plugins: a file, a kustomization, or the configuration itself.
	roleConfig
)

type links []link

func (l *links) add(field string, role role, names ...string) {
	for _, name := range names {
		if name != "" {
			*l = append(*l, link{field: field, name: name, role: role})
		}
	}
}

func (l *links) addSources(field string, sources types.KvPairSources) {
	for _, entry := range sources.FileSources {
		if _, name, keyed := strings.Cut(entry, "="); keyed {
			entry = name
		}
		l.add(field, roleData, entry)
	}
	l.add(field, roleText, sources.EnvSources...)
	l.add(field, roleText, sources.EnvSource)
}

func (l *links) addMergePatches(field string, patches []types.PatchStrategicMerge) {
	for _, patch := range patches {
		if !isInline(string(patch)) {
			l.add(field, roleText, string(patch))
		}
	}
}

func (l *links) addReplacements(replacements []types.ReplacementField) {
	for _, replacement := range replacements {
		l.add("replacements", roleText, replacement.Path)
	}
}

// isInline tells a document from a path, in the fields that take either.
func isInline(entry string) bool {
	return !remote.MatchString(entry) && (strings.Contains(entry, "\n") || strings.HasPrefix(entry, "{"))
}

//nolint:staticcheck // Deprecated fields still work.
func kustomizationLinks(k *types.Kustomization) links {
	var l links
	l.add("resources", roleResource, k.Resources...)
	l.add("components", roleResource, k.Components...)
	l.add("crds", roleText, k.Crds...)
	l.add("configurations", roleText, k.Configurations...)
	l.add("openapi", roleText, k.OpenAPI["path"])
	l.add("generators", roleConfig, k.Generators...)
	l.add("transformers", roleConfig, k.Transformers...)
	l.add("validators", roleConfig, k.Validators...)
	l.addMergePatches("patchesStrategicMerge", k.PatchesStrategicMerge)
	l.addReplacements(k.Replacements)
	for _, patch := range k.Patches {
		l.add("patches", roleText, patch.Path)
	}
	for _, patch := range k.PatchesJson6902 {
		l.add("patchesJson6902", roleText, patch.Path)
	}
	for _, generator := range k.ConfigMapGenerator {
		l.addSources("configMapGenerator", generator.KvPairSources)
	}
	for _, generator := range k.SecretGenerator {
		l.addSources("secretGenerator", generator.KvPairSources)
	}
	return l
}

// pluginConfig has every field by which a built-in plugin names a file.
type pluginConfig struct {
	types.KvPairSources `json:",inline"`

	Path           string                      `json:"path"`
	Paths          []types.PatchStrategicMerge `json:"paths"`
	TargetFilePath string                      `json:"targetFilePath"`
	Replacements   []types.ReplacementField    `json:"replacements"`
}

func (c pluginConfig) links() links {
	var l links
	l.add("path", roleText, c.Path, c.TargetFilePath)
	l.addMergePatches("paths", c.Paths)
	l.addReplacements(c.Replacements)
	l.addSources("files", c.KvPairSources)
	return l
}
