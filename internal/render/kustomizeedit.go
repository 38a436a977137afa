package render

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// edit puts source.kustomize into the source's own kustomization, as `kustomize edit` would.
func (d *memoryDisk) edit(source v1alpha1.Source, file string) error {
	edits, err := d.kustomizationOf(source, func(name string) string { return name })
	if err != nil {
		return err
	}
	var own types.Kustomization
	if err := own.Unmarshal(d.files[file]); err != nil {
		return d.problem(strings.TrimPrefix(file, repoRoot+"/"), err)
	}
	own.FixKustomization()
	own.Namespace = cmp.Or(edits.Namespace, own.Namespace)
	own.NamePrefix, own.NameSuffix = cmp.Or(edits.NamePrefix, own.NamePrefix), cmp.Or(edits.NameSuffix, own.NameSuffix)
	own.Labels, own.Patches = append(own.Labels, edits.Labels...), append(own.Patches, edits.Patches...)
	// Kustomize applies the older form of labels last, so they would win.
	for key := range source.Kustomize.CommonLabels {
		delete(own.CommonLabels, key) //nolint:staticcheck // Users' kustomizations still have it.
	}
	if own.CommonAnnotations == nil {
		own.CommonAnnotations = map[string]string{}
	}
	maps.Copy(own.CommonAnnotations, edits.CommonAnnotations)
	for _, component := range edits.Components {
		if !slices.Contains(own.Components, component) {
			own.Components = append(own.Components, component)
		}
	}
	for _, replica := range edits.Replicas {
		own.Replicas = append(slices.DeleteFunc(own.Replicas, func(other types.Replica) bool { return other.Name == replica.Name }), replica)
	}
	for i, image := range edits.Images {
		own.Images = setImage(own.Images, image, source.Kustomize.Images[i])
	}
	d.files[file], err = json.Marshal(own)
	return err
}

// setImage replaces the entry of an image's name. A * in what was written keeps that part of the old entry.
func setImage(images []types.Image, image types.Image, written string) []types.Image {
	at := slices.IndexFunc(images, func(other types.Image) bool { return other.Name == image.Name })
	if at < 0 {
		return append(images, image)
	}
	if strings.Contains(written, "=*") {
		image.NewName = images[at].NewName
	}
	if strings.Contains(written, ":*") {
		image.NewTag = images[at].NewTag
	}
	images[at] = image
	return images
}
