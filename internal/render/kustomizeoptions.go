package render

import (
	"encoding/json"
	"fmt"
	"path"
	"reflect"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func hasKustomizeOptions(source v1alpha1.Source) bool {
	if source.Kustomize == nil {
		return false
	}
	changes := *source.Kustomize
	changes.KubeVersion, changes.APIVersions = "", nil
	return !reflect.ValueOf(changes).IsZero()
}

// fromOptions returns the way from the options' kustomization to a path of the repo.
func fromOptions(elements ...string) string {
	return ".." + path.Join(repoRoot, path.Join(elements...))
}

// addOptions writes source.kustomize as an overlay on one resource.
func (d *memoryDisk) addOptions(source v1alpha1.Source, resource string) error {
	overlay, err := d.kustomizationOf(source, func(name string) string { return fromOptions(source.Path, name) })
	if err != nil {
		return err
	}
	overlay.Resources, overlay.SortOptions = []string{resource}, &types.SortOptions{Order: types.FIFOSortOrder}
	encoded, err := json.Marshal(overlay)
	d.add(path.Join(optionsRoot, "kustomization.yaml"), encoded)
	return err
}

// kustomizationOf returns source.kustomize as a kustomization, from which locate leads to the source's files.
func (d *memoryDisk) kustomizationOf(source v1alpha1.Source, locate func(string) string) (*types.Kustomization, error) {
	options := source.Kustomize
	overlay := &types.Kustomization{
		Namespace:         options.Namespace,
		NamePrefix:        options.NamePrefix,
		NameSuffix:        options.NameSuffix,
		CommonAnnotations: options.CommonAnnotations,
	}
	if len(options.CommonLabels) > 0 {
		overlay.Labels = []types.Label{{Pairs: options.CommonLabels, IncludeSelectors: !options.LabelWithoutSelector, IncludeTemplates: options.LabelIncludeTemplates}}
	}
	for _, text := range options.Images {
		image, err := parseImage(text)
		if err != nil {
			return nil, err
		}
		overlay.Images = append(overlay.Images, image)
	}
	for _, replica := range options.Replicas {
		overlay.Replicas = append(overlay.Replicas, types.Replica{Name: replica.Name, Count: replica.Count})
	}
	for _, component := range options.Components {
		if !options.IgnoreMissingComponents || d.IsDir(path.Join(repoRoot, source.Path, component)) {
			overlay.Components = append(overlay.Components, locate(component))
		}
	}
	for _, patch := range options.Patches {
		if err := manifest.CheckAliases("", []byte(patch.Patch)); err != nil {
			return nil, fmt.Errorf("source.kustomize.patches: %w", err)
		}
		overlay.Patches = append(overlay.Patches, kustomizePatch(patch, locate))
	}
	return overlay, nil
}

func kustomizePatch(patch v1alpha1.KustomizePatch, locate func(string) string) types.Patch {
	converted := types.Patch{Patch: patch.Patch}
	if patch.Path != "" {
		converted.Path = locate(patch.Path)
	}
	if len(patch.Options) > 0 {
		converted.Options = &types.PatchArgs{AllowNameChange: patch.Options["allowNameChange"], AllowKindChange: patch.Options["allowKindChange"]}
	}
	if target := patch.Target; target != nil {
		converted.Target = &types.Selector{
			ResId: resid.ResId{
				Gvk:  resid.Gvk{Group: target.Group, Version: target.Version, Kind: target.Kind},
				Name: target.Name, Namespace: target.Namespace,
			},
			LabelSelector:      target.LabelSelector,
			AnnotationSelector: target.AnnotationSelector,
		}
	}
	return converted
}

const imageSyntax = "source.kustomize.images: %q must read name=image, image:tag or image@digest"

// parseImage reads [name=]image[:tag][@digest]. A colon before the last slash is a registry's port.
func parseImage(text string) (types.Image, error) {
	name, target, renamed := strings.Cut(text, "=")
	if !renamed {
		target = text
	}
	var image types.Image
	target, image.Digest, _ = strings.Cut(target, "@")
	if colon := strings.LastIndex(target, ":"); colon > strings.LastIndex(target, "/") {
		target, image.NewTag = target[:colon], target[colon+1:]
	}
	if image.Name = target; renamed {
		image.Name = name
		if target != "*" {
			image.NewName = target
		}
	}
	if image.NewTag == "*" {
		image.NewTag = ""
	}
	if image.Name == "" || target == "" || image == (types.Image{Name: image.Name}) {
		return image, fmt.Errorf(imageSyntax, text)
	}
	return image, nil
}
