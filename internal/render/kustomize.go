package render

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/provenance"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/openapi"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/kube/mask"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/internal/render/bundle"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// builds lets one build run at a time, because Kustomize keeps the schema in unguarded global variables.
var builds sync.Mutex

// kustomizeVersion is the release of Kustomize's CLI that is built from the library which go.mod names.
const kustomizeVersion = "v5.8.1"

// kustomizing is Kustomize's part in the render of one source.
type kustomizing struct {
	*renderer
	source v1alpha1.Source
	packed appspec.Source
	files  bundle.Files
}

// directory builds a source that is a kustomization.
func (k kustomizing) directory(ctx context.Context) ([]manifest.Located, error) {
	source, disk := k.source, newMemoryDisk(k.files)
	dir := bundle.Dir(source)
	file := dir
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		if disk.Exists(path.Join(repoRoot, dir, name)) {
			file = path.Join(dir, name)
		}
	}
	k.parent.WorkingOn(file)
	root := path.Join(repoRoot, dir)
	if hasKustomizeOptions(source) && source.Kustomize.Edit {
		if err := disk.edit(source, path.Join(repoRoot, file)); err != nil {
			return nil, err
		}
	} else if hasKustomizeOptions(source) {
		if err := disk.addOptions(source, fromOptions(dir)); err != nil {
			return nil, err
		}
		root = optionsRoot
	}
	return k.build(ctx, disk, root, file)
}

// build runs the kustomization in root. The objects, and errors with no better place, are put down to file.
func (k kustomizing) build(ctx context.Context, d *memoryDisk, root, file string) ([]manifest.Located, error) {
	if len(k.packed.Encrypted) > 0 {
		if err := d.runKSOPS(); err != nil {
			return nil, err
		}
	}
	if err := k.inflateCharts(ctx, d, root); err != nil {
		return nil, err
	}
	k.parent.WorkingOn(file)
	output, err := d.run(root)
	if err != nil {
		return nil, d.problem(file, err)
	}
	var objects []manifest.Located
	for _, document := range output {
		parsed, err := manifest.Parse("output.json", document)
		if err != nil {
			return nil, manifest.Problemf(file, 0, "%s", strings.TrimPrefix(err.Error(), "output.json:1: "))
		}
		for _, object := range parsed {
			objects = append(objects, manifest.Located{Object: object.Object, File: file})
		}
	}
	return objects, nil
}

// run returns each object as JSON.
func (d *memoryDisk) run(root string) ([][]byte, error) {
	builds.Lock()
	defer builds.Unlock()
	if d.setsSchema() {
		// Kustomize would mix one app's schema with those of the apps before and after it.
		openapi.ResetOpenAPI()
		defer openapi.ResetOpenAPI()
	}
	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionUnspecified
	// The disk holds only what packing let the app read.
	options.LoadRestrictions = types.LoadRestrictionsNone
	built, err := krusty.MakeKustomizer(options).Run(d, root)
	if err != nil {
		return nil, err
	}
	var output [][]byte
	for _, resource := range built.Resources() {
		if err := cmp.Or(nameVersion(resource), d.mendOrigin(resource), nameRemotes(resource, d.remotes)); err != nil {
			return nil, err
		}
		encoded, err := resource.MarshalJSON()
		if err != nil {
			return nil, fmt.Errorf("%s cannot be written as JSON", resource.CurId())
		}
		output = append(output, encoded)
	}
	return output, nil
}

// nameVersion mends the label of buildMetadata's managedByLabel, in which the library puts this program's version.
func nameVersion(built *resource.Resource) error {
	if built.GetLabels(konfig.ManagedbyLabelKey)[konfig.ManagedbyLabelKey] != librarysLabel() {
		return nil
	}
	return built.PipeE(kyaml.SetLabel(konfig.ManagedbyLabelKey, "kustomize-"+kustomizeVersion))
}

var librarysLabel = sync.OnceValue(func() string { return "kustomize-" + provenance.GetProvenance().Semver() })

func (d *memoryDisk) setsSchema() bool {
	for name, data := range d.files {
		if slices.Contains(konfig.RecognizedKustomizationFileNames(), path.Base(name)) && bytes.Contains(bytes.ToLower(data), []byte("openapi")) {
			return true
		}
	}
	return false
}

// quotedInput matches where Kustomize's errors repeat a patch or an object.
var quotedInput = regexp.MustCompile(`(?s)\[patch: "(?:[^"\\]|\\.)*"\]|with config: \x60.*\x60|(in object|node contents:).*`)

// problem finds the file behind a failed build, if one is malformed, and keeps secrets out of the message.
func (d *memoryDisk) problem(file string, cause error) error {
	message := cause.Error()
	var secrets mask.Secrets
	for _, name := range slices.Sorted(maps.Keys(d.files)) {
		data, inRepo := d.files[name], strings.TrimPrefix(name, repoRoot+"/")
		if extension := strings.ToLower(path.Ext(name)); extension != ".yaml" && extension != ".yml" && extension != ".json" && path.Base(name) != "Kustomization" {
			secrets.AddLines(string(data))
			continue
		}
		documents, err := manifest.Documents(inRepo, data)
		if err == nil && strings.Contains(message, "missing ") && strings.Contains(message, path.Base(name)+"'") {
			_, err = manifest.Parse(inRepo, data)
		}
		if err != nil && strings.Contains(message, path.Base(name)) {
			return err
		}
		for _, document := range documents {
			secrets.AddDocument(document.Content)
		}
	}
	for _, chart := range d.charts {
		secrets.AddAll(&chart.secrets)
	}
	message = secrets.Text(quotedInput.ReplaceAllString(message, "$1 …"))
	message = strings.NewReplacer(".."+repoRoot+"/", "", repoRoot+"/", "", "accumulating resources: ", "", "accumulation err=", "").Replace(message)
	return manifest.Problemf(file, 0, "kustomize: %s", strings.Join(strings.Fields(message), " "))
}
