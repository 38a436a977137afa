package bundle

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// reference is a kustomization that something needs.
type reference struct {
	dir string
	// configures is set when the kustomization's resources configure transformers or generators. It is the
	// directory of the kustomization that runs them, against which their own paths resolve.
	configures string
}

func patchFiles(options *v1alpha1.Kustomize) []string {
	var files []string
	for _, patch := range options.Patches {
		if patch.Path != "" {
			files = append(files, patch.Path)
		}
	}
	return files
}

// packKustomize returns a bundle for each kustomization that the roots and the source's options lead to, so
// that a base travels once however many overlays use it.
func (r *Round) packKustomize(ctx context.Context, from place, one v1alpha1.Source, roots []reference) ([]*part, error) {
	var parts []*part
	if options := one.Kustomize; options != nil && len(options.Components)+len(patchFiles(options)) > 0 {
		var err error
		if from, err = r.repoOf(ctx, from); err != nil {
			return nil, err
		}
		what := recipe{AreaKustomize, Dir(one), fmt.Sprintf("options %q %q %t", options.Components, patchFiles(options), options.IgnoreMissingComponents)}
		made, err := r.part(ctx, from, what, func(b *builder) error { return b.addKustomizeOptions(options) })
		if err != nil {
			return nil, err
		}
		parts, roots = append(parts, made), append(roots, made.bases...)
	}

	seen := map[reference]bool{}
	var visit func(refs []reference, trail []string) error
	visit = func(refs []reference, trail []string) error {
		for _, ref := range refs {
			if slices.Contains(trail, ref.dir) || len(trail) > limit.SourceDepth {
				return fmt.Errorf("kustomizations refer to each other in a cycle: %s -> %s", strings.Join(trail, " -> "), ref.dir)
			} else if seen[ref] {
				continue
			}
			seen[ref] = true
			made, err := r.part(ctx, from, recipe{AreaKustomize, ref.dir, "configures " + ref.configures}, func(b *builder) error {
				return b.addKustomization(ref)
			})
			if err != nil {
				return err
			}
			parts = append(parts, made)
			if err := visit(made.bases, append(trail, ref.dir)); err != nil {
				return err
			}
		}
		return nil
	}
	err := visit(roots, nil)
	return parts, err
}

func (b *builder) addKustomizeOptions(options *v1alpha1.Kustomize) error {
	for _, name := range options.Components {
		if _, err := b.follow(b.root, link{name: name, role: roleResource}); err != nil && (!options.IgnoreMissingComponents || !errors.Is(err, fs.ErrNotExist)) {
			return fmt.Errorf("source.kustomize.components: %w", err)
		}
	}
	for _, name := range patchFiles(options) {
		if _, err := b.follow(b.root, link{name: name, role: roleText}); err != nil {
			return fmt.Errorf("source.kustomize.patches: %w", err)
		}
	}
	return nil
}
