package appsecrets

import (
	"bytes"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/sops"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/internal/render/bundle"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// FindPlain warns of each Secret whose values an app's manifests or kustomizations have in plain text. It leaves out
// remote bases, which are others' to mend. Call it only for an app that has rendered, since it parses in this process.
func FindPlain(spec *appspec.Spec, bundles map[digest.Digest][]byte) (warnings []v1alpha1.Problem) {
	written := spec.App.Spec.AllSources()
	for i, source := range spec.Sources {
		if source.Kind == appspec.KindHelm && written[i].Kustomize == nil {
			continue
		}
		files := unpack(bundles, source.Bundles)
		inputs := files.In(bundle.AreaKustomize)
		for _, file := range slices.Concat(files.In(bundle.AreaManifests), inputs) {
			switch {
			case bundle.IsVendored(file.Name):
			case slices.Contains(konfig.RecognizedKustomizationFileNames(), path.Base(file.Name)):
				warnings = append(warnings, plainGenerators(file, inputs)...)
			case bytes.Contains(manifest.UTF8(file.Data), []byte("Secret")):
				warnings = append(warnings, plainManifests(file)...)
			}
		}
	}
	return warnings
}

func plainWarning(file string, line int, secret, where string) v1alpha1.Problem {
	return document.Warningf(file, line, "Secret %s is in git in plain text%s: encrypt it with sops", secret, where)
}

// plainManifests also looks into an encrypted file, whose encrypted_regex may have missed a field.
func plainManifests(file bundle.File) (warnings []v1alpha1.Problem) {
	objects, _ := manifest.ParseSaved(file.Name, file.Data) // A patch or a generator's data need not be objects.
	for _, located := range objects {
		object := located.Object
		if object.GetKind() != "Secret" || object.GetAPIVersion() != "v1" {
			continue
		}
		for _, field := range []string{"data", "stringData"} {
			if entries, _ := object.Object[field].(map[string]any); hasPlainValue(entries) {
				warnings = append(warnings, plainWarning(file.Name, located.Line, object.GetName()+object.GetGenerateName(), ""))
				break
			}
		}
	}
	return warnings
}

func hasPlainValue(entries map[string]any) bool {
	for _, value := range entries {
		if text := strings.TrimSpace(fmt.Sprint(value)); value != nil && text != "" && !sops.EncryptedValue([]byte(text)) {
			return true
		}
	}
	return false
}

func plainGenerators(file bundle.File, inputs bundle.Files) (warnings []v1alpha1.Problem) {
	var own types.Kustomization
	if own.Unmarshal(file.Data) != nil {
		return nil
	}
	own.FixKustomization()
	for _, generator := range own.SecretGenerator {
		if where, found := plainSource(generator.KvPairSources, path.Dir(file.Name), inputs); found {
			warnings = append(warnings, plainWarning(file.Name, generatorLine(file, generator.Name), generator.Name, ", in "+where))
		}
	}
	return warnings
}

// setValue matches a KEY=value line with something for a value.
var setValue = regexp.MustCompile(`(?m)^[ \t]*[^#=\s][^=\n]*=[ \t"']*[^\s"']`)

func plainSource(sources types.KvPairSources, dir string, inputs bundle.Files) (where string, found bool) {
	if slices.ContainsFunc(sources.LiteralSources, setValue.MatchString) {
		return "its literals", true
	}
	for i, name := range slices.Concat(sources.EnvSources, sources.FileSources) {
		hasValue := setValue.Match
		if i >= len(sources.EnvSources) {
			_, name = bundle.KeyAndPath(name)
			hasValue = func(data []byte) bool { return len(bytes.TrimSpace(data)) > 0 }
		}
		name = path.Join(dir, name)
		at := slices.IndexFunc(inputs, func(input bundle.File) bool { return input.Name == name })
		if at >= 0 && !bundle.IsVendored(name) && hasValue(inputs[at].Data) && !sops.Encrypted(manifest.UTF8(inputs[at].Data)) {
			return name, true
		}
	}
	return "", false
}

func generatorLine(file bundle.File, name string) int {
	documents, _ := document.Parse(file.Name, file.Data)
	for _, parsed := range documents {
		if generators := parsed.Get("secretGenerator"); generators.IsList() {
			for _, generator := range generators.Items {
				if generator.Get("name").Text() == name {
					return generator.Line
				}
			}
		}
	}
	return 0
}
