package render

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/pkg/util"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// edit puts source.kustomize into the source's own kustomization, as `kustomize edit` would.
func (d *memoryDisk) edit(source v1alpha1.Source, file string) error {
	options := *source.Kustomize
	images := options.Images
	options.Images, source.Kustomize = nil, &options
	edits, err := d.kustomizationOf(source, func(name string) string { return name })
	if err != nil {
		return err
	}
	own, _, err := d.kustomization(path.Dir(file))
	if err != nil {
		return err
	}
	own.Namespace = cmp.Or(edits.Namespace, own.Namespace)
	own.NamePrefix, own.NameSuffix = cmp.Or(edits.NamePrefix, own.NamePrefix), cmp.Or(edits.NameSuffix, own.NameSuffix)
	own.Patches = append(own.Patches, edits.Patches...)
	own.CommonAnnotations = withPairs(own.CommonAnnotations, edits.CommonAnnotations)
	for _, label := range edits.Labels {
		addLabels(own, label)
	}
	for _, component := range edits.Components {
		if !slices.Contains(own.Components, component) {
			own.Components = append(own.Components, component)
		}
	}
	own.Replicas = setByName(own.Replicas, edits.Replicas, func(replica types.Replica) string { return replica.Name })
	if own.Images, err = setImages(own.Images, images); err != nil {
		return err
	}
	d.files[file], err = json.Marshal(own)
	return err
}

// withPairs adds labels or annotations. The command takes the double quotes off a value.
func withPairs(pairs, added map[string]string) map[string]string {
	if pairs == nil {
		pairs = map[string]string{}
	}
	for key, value := range added {
		if len(value) > 1 && value[0] == '"' && value[len(value)-1] == '"' {
			value = value[1 : len(value)-1]
		}
		pairs[key] = value
	}
	return pairs
}

// addLabels uses commonLabels for labels that reach selectors, and else the first entry of labels that reaches as far.
func addLabels(own *types.Kustomization, label types.Label) {
	if label.IncludeSelectors {
		own.CommonLabels = withPairs(own.CommonLabels, label.Pairs) //nolint:staticcheck // The command still writes it.
		return
	}
	at := slices.IndexFunc(own.Labels, func(other types.Label) bool {
		return !other.IncludeSelectors && other.IncludeTemplates == label.IncludeTemplates
	})
	if at < 0 {
		at, own.Labels = len(own.Labels), append(own.Labels, types.Label{IncludeTemplates: label.IncludeTemplates})
	}
	own.Labels[at].Pairs = withPairs(own.Labels[at].Pairs, label.Pairs)
}

// setByName leaves one entry for each name, the last that is set or else the first that was there. It sorts them, which
// decides whether an image that one entry renames is found by another.
func setByName[Entry any](entries, set []Entry, nameOf func(Entry) string) []Entry {
	if len(set) == 0 {
		return entries
	}
	byName := map[string]Entry{}
	for _, entry := range slices.Backward(entries) {
		byName[nameOf(entry)] = entry
	}
	for _, entry := range set {
		byName[nameOf(entry)] = entry
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b Entry) int { return strings.Compare(nameOf(a), nameOf(b)) })
}

// setImages replaces the entries of the images' names. A * in what was written keeps that part of the old entry.
func setImages(images []types.Image, written []string) ([]types.Image, error) {
	var set []types.Image
	for _, text := range written {
		name, target, renamed := strings.Cut(text, "=")
		if !renamed {
			name, target = "", text
		}
		newName, tag, digest := util.SplitImageName(target)
		if newName == text {
			return nil, fmt.Errorf(imageSyntax, text)
		}
		if name == "" {
			name, newName = newName, ""
		}
		var old types.Image
		if at := slices.IndexFunc(images, func(other types.Image) bool { return other.Name == name }); at >= 0 {
			old = images[at]
		}
		set = append(set, types.Image{Name: name, NewName: orKept(newName, old.NewName), NewTag: orKept(tag, old.NewTag), Digest: orKept(digest, old.Digest)})
	}
	return setByName(images, set, func(image types.Image) string { return image.Name }), nil
}

func orKept(written, old string) string {
	if written == "*" {
		return old
	}
	return written
}
