package render

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/render/bundle"
)

const (
	// unnamedMark completes a generateName while Kustomize, which needs names, has the object.
	unnamedMark = "hubward-unnamed-%d-"
	// twinMark finds a twin in the output. Kustomize keeps annotations with this prefix through a JSON patch.
	twinMark = "internal.config.kubernetes.io/hubward-twin"
)

// objects applies source.kustomize to what a chart or a directory rendered, hooks included.
//
// Kustomize refuses two objects of one name, and a build of the hooks alone would break their references to renamed
// objects, and every patch that names an ordinary one. So a hook that shares a name, a twin, is built in its namesake's
// place among all the others.
func (k kustomizing) objects(ctx context.Context, objects []manifest.Located) ([]manifest.Located, error) {
	generateNames := nameUnnamed(objects)
	oneNamespace := k.source.Kustomize.Namespace != ""
	first, twins := splitTwins(objects, oneNamespace)
	built, err := k.buildOver(ctx, first)
	if err != nil {
		return nil, err
	}
	for _, round := range twins {
		input := slices.Clone(first)
		for at, twin := range round {
			if oneNamespace {
				// A patch that names the one must find the other.
				twin.SetNamespace(first[at].GetNamespace())
			}
			if err := unstructured.SetNestedField(twin.Object, "true", "metadata", "annotations", twinMark); err != nil {
				return nil, fmt.Errorf("%s: %w", manifest.KeyOf(twin), err)
			}
			input[at] = twin
		}
		output, err := k.buildOver(ctx, input)
		if err != nil {
			return nil, err
		}
		for _, located := range output {
			if _, isTwin, _ := unstructured.NestedString(located.Object.Object, "metadata", "annotations", twinMark); isTwin {
				unstructured.RemoveNestedField(located.Object.Object, "metadata", "annotations", twinMark)
				built = append(built, located)
			}
		}
	}
	restoreUnnamed(built, generateNames)
	return built, nil
}

func (k kustomizing) buildOver(ctx context.Context, objects []*unstructured.Unstructured) ([]manifest.Located, error) {
	var input []byte
	for _, object := range objects {
		encoded, err := yaml.Marshal(object.Object)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", manifest.KeyOf(object), err)
		}
		input = append(append(input, "---\n"...), encoded...)
	}
	disk := newMemoryDisk(k.files)
	disk.add(path.Join(optionsRoot, "rendered.yaml"), input)
	if err := disk.addOptions(k.source, "rendered.yaml"); err != nil {
		return nil, err
	}
	return k.build(ctx, disk, optionsRoot, cmp.Or(k.source.Chart, bundle.Dir(k.source)))
}

// kustomizeID is equal for objects that Kustomize cannot have together.
type kustomizeID struct {
	kind            schema.GroupVersionKind
	namespace, name string
}

func kustomizeIDOf(object *unstructured.Unstructured, oneNamespace bool) kustomizeID {
	id := kustomizeID{object.GroupVersionKind(), object.GetNamespace(), object.GetName()}
	if namespaced, _ := (Cluster{}).scope(id.kind.GroupKind()); oneNamespace || !namespaced || id.namespace == metav1.NamespaceDefault {
		id.namespace = ""
	}
	return id
}

// splitTwins returns the objects of the first build, in order, and for each further build the hooks that take the
// place of some, by position. An ordinary object is always in the first.
func splitTwins(objects []manifest.Located, oneNamespace bool) (first []*unstructured.Unstructured, twins []map[int]*unstructured.Unstructured) {
	isHook := func(object *unstructured.Unstructured) bool { return manifest.DirectivesOf(object).Hooks != "" }
	ordinary := map[kustomizeID]bool{}
	for _, located := range objects {
		if !isHook(located.Object) {
			ordinary[kustomizeIDOf(located.Object, oneNamespace)] = true
		}
	}
	position := map[kustomizeID]int{}
	var apart []*unstructured.Unstructured
	for _, located := range objects {
		id := kustomizeIDOf(located.Object, oneNamespace)
		if _, taken := position[id]; isHook(located.Object) && (taken || ordinary[id]) {
			apart = append(apart, located.Object)
		} else {
			position[id], first = len(first), append(first, located.Object)
		}
	}
	rounds := map[int]int{}
	for _, twin := range apart {
		at := position[kustomizeIDOf(twin, oneNamespace)]
		if rounds[at] == len(twins) {
			twins = append(twins, map[int]*unstructured.Unstructured{})
		}
		twins[rounds[at]][at] = twin
		rounds[at]++
	}
	return first, twins
}

// nameUnnamed returns the generateName of each object that it has named, by the mark in that name.
func nameUnnamed(objects []manifest.Located) map[string]string {
	generateNames := map[string]string{}
	for i, located := range objects {
		if object := located.Object; object.GetName() == "" {
			mark := fmt.Sprintf(unnamedMark, i)
			generateNames[mark] = object.GetGenerateName()
			object.SetName(generateNames[mark] + mark)
		}
	}
	return generateNames
}

// restoreUnnamed moves a name's prefix and suffix to the generateName, which a patch may have changed.
func restoreUnnamed(objects []manifest.Located, generateNames map[string]string) {
	for _, located := range objects {
		object := located.Object
		for mark, original := range generateNames {
			if before, suffix, marked := strings.Cut(object.GetName(), mark); marked {
				object.SetName("")
				object.SetGenerateName(strings.TrimSuffix(before, original) + cmp.Or(object.GetGenerateName(), original) + suffix)
			}
		}
	}
}
