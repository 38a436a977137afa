package bundle

import (
	"fmt"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const kustomizationName = "kustomization.yaml"

// firstSetting returns the name of the first field that is not empty. A template that serves several kinds of source
// leaves empty ones, and a switch that only says how to treat another field.
func firstSetting[T any](settings *T) string {
	if settings == nil {
		return ""
	}
	fields := reflect.ValueOf(settings).Elem()
	for i := range fields.NumField() {
		field := fields.Field(i)
		if jsonnet, is := reflect.TypeAssert[*v1alpha1.Jsonnet](field); is && firstSetting(jsonnet) == "" {
			continue
		}
		if field.IsZero() || (field.Kind() == reflect.Slice || field.Kind() == reflect.Map) && field.Len() == 0 {
			continue
		}
		if name, _, _ := strings.Cut(fields.Type().Field(i).Tag.Get("json"), ","); name != "ignoreMissingValueFiles" && name != "skipTests" {
			return name
		}
	}
	return ""
}

// checkFit refuses settings that a source of its kind would ignore. The kind is empty for a source that is only a ref.
func checkFit(from place, kind appspec.Kind, one v1alpha1.Source, rules Rules) error {
	helm, directory, dir := firstSetting(one.Helm), firstSetting(one.Directory), Dir(one)
	switch {
	case rules.Argo && kind == "":
		// Argo CD passes over all settings of such a source.
	case helm != "" && directory != "":
		return fmt.Errorf("source.helm.%s and source.directory.%s fit no one source: a chart takes only source.helm, and plain manifests only source.directory", helm, directory)
	case kind == "" && helm != "":
		return fmt.Errorf("source.helm.%s does not fit a source with only a ref, which renders nothing: move it to the chart's source", helm)
	case kind == "" && directory != "":
		return fmt.Errorf("source.directory.%s does not fit a source with only a ref, which renders nothing: give it a path", directory)
	case kind == appspec.KindKustomize && helm != "":
		return fmt.Errorf("source.helm.%s does not fit %q, which is a kustomization and has no %s; did you mean source.kustomize?", helm, dir, chartFile)
	case kind == appspec.KindDirectory && helm != "":
		return fmt.Errorf("source.helm.%s does not fit %q, which has no %s%s", helm, dir, chartFile, suggestChart(from.tree, dir))
	case kind == appspec.KindKustomize && directory != "":
		return fmt.Errorf("source.directory.%s does not fit %q, whose kustomization picks the files; did you mean source.kustomize?", directory, dir)
	case kind == appspec.KindHelm && directory != "":
		return fmt.Errorf("source.directory.%s does not fit %s, as a chart has no plain manifests; did you mean source.helm?", directory, from.describe(dir))
	}
	return nil
}

// suggestChart ends a message with what may have been meant: a misnamed Chart.yaml, or a chart close by.
func suggestChart(tree filetree.Tree, dir string) string {
	entries, _ := tree.ReadDir(dir)
	nearby := []string{path.Dir(dir)}
	for _, entry := range entries {
		if entry.Dir {
			nearby = append(nearby, path.Join(dir, entry.Name))
		} else if resembles(entry.Name, chartFile) {
			return fmt.Sprintf("; the nearest is %q", entry.Name)
		}
	}
	for _, other := range nearby {
		if found, _ := exists(tree, path.Join(other, chartFile)); found {
			return fmt.Sprintf("; the nearest chart is %q", other)
		}
	}
	return ""
}

// folded is equal for names that differ only in case, or as .yml does from .yaml.
func folded(name string) string {
	name = strings.ToLower(name)
	if stem, short := strings.CutSuffix(name, ".yml"); short {
		return stem + ".yaml"
	}
	return name
}

// resembles reports whether a file's name may be a slip for another, whatever its extension.
func resembles(name, right string) bool {
	stem := func(name string) string { name, _, _ = strings.Cut(name, "."); return name }
	_, likely := values.Nearest(stem(right), slices.Values([]string{stem(name)}))
	return likely
}

var (
	hasKind            = topLevel("kind")
	hasName            = topLevel("name")
	hasVersion         = topLevel("version")
	kustomizationField = topLevel("resources|bases|components|patches|configMapGenerator|secretGenerator|generators|helmCharts")
)

// topLevel matches a key at the start of a line, or anywhere in a document that is written with braces.
func topLevel(keys string) *regexp.Regexp {
	return regexp.MustCompile(`(?m)^(?:` + keys + `):|\A\s*\{(?s:.*)\b(?:` + keys + `)"?:`)
}

// refuseMisnamed refuses a file that would make its directory a chart or a kustomization under its right name. Read as
// plain manifests, that directory would lose objects. A manifest that merely has such a name passes.
func (b *builder) refuseMisnamed(name string) error {
	chart, kustomization := resembles(name, chartFile), resembles(name, kustomizationName)
	if !chart && !kustomization || strings.Contains(name, "/") {
		return nil
	}
	file := path.Join(b.root, name)
	if name == chartFile || slices.Contains(konfig.RecognizedKustomizationFileNames(), name) {
		return manifest.Problemf(file, 0, "source.directory makes this directory plain manifests, as in Argo CD, and this file is none: remove that setting, or exclude the file")
	}
	text, err := b.tree.ReadFile(file)
	if err != nil {
		// It is an error only if it is needed as a manifest.
		return nil
	}
	text = manifest.UTF8(text)
	const advice = "this looks like a %s, and is not read as one under this name: rename it, or leave it out with source.directory.exclude"
	switch object := hasKind.Match(text); {
	case chart && !object && hasName.Match(text) && hasVersion.Match(text) && (folded(name) == folded(chartFile) || plainlyManifest.Match(text)):
		return manifest.Problemf(file, 0, advice, chartFile)
	case kustomization && kustomizationField.Match(text) && (!object || kustomizeKind.Match(text)):
		return manifest.Problemf(file, 0, advice, kustomizationName)
	}
	return nil
}

// refuseMisspeltExtension refuses a manifest that would be skipped for a slip, and not for being renamed to .bak or the like.
func (b *builder) refuseMisspeltExtension(name string) error {
	// Kptfile and its like have an apiVersion too.
	meant := document.MeantNames(name)
	if meant == nil || path.Ext(name) == "" || slices.Contains(manifestExtensions, strings.ToLower(path.Ext(name))) {
		return nil
	}
	if trimmed := strings.TrimRight(name, ". "); slices.Contains(meant, trimmed) {
		meant[0] = trimmed
	}
	file := path.Join(b.root, name)
	if text, err := b.tree.ReadFile(file); err == nil && plainlyManifest.Match(manifest.UTF8(text)) {
		return manifest.Problemf(file, 0, "this looks like a manifest, and is not read with this extension: end its name in %s, or leave it out with source.directory.exclude", path.Ext(meant[0]))
	}
	return nil
}

// kustomizeKind matches Kustomize's own kinds. Flux's Kustomization has the same name, and no such field at its top.
var kustomizeKind = regexp.MustCompile(`kind"?:\s*["']?(Kustomization|Component)\b`)

// chartNames are what Helm reads in a chart's directory, under exactly these names.
var chartNames = []string{"values.yaml", "values.schema.json", "requirements.yaml", "Chart.lock", "templates", "crds", "charts"}

// misnamedFile is a file of a chart that nothing reads, and that Helm would read under a name which the chart lacks.
type misnamedFile struct{ Dir, Name, Right string }

func misnamedIn(dir string, names []string) (found []misnamedFile) {
	first := func(name string) string { name, _, _ = strings.Cut(name, "/"); return name }
	for _, right := range chartNames {
		if slices.ContainsFunc(names, func(name string) bool { return first(name) == right }) {
			continue
		}
		for _, name := range names {
			if folded(first(name)) == folded(right) {
				found = append(found, misnamedFile{dir, name, right + name[len(first(name)):]})
			}
		}
	}
	return found
}
