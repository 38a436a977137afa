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
	Dir string
	// Configures is set when the kustomization's resources configure transformers or generators. It is the
	// directory of the kustomization that runs them, against which their own paths resolve.
	Configures string
}

// packKustomize returns a bundle for each kustomization that the roots and the source's options lead to, so
// that a base travels once however many overlays use it.
func (r *Round) packKustomize(ctx context.Context, from place, one v1alpha1.Source, roots []reference, confined bool) ([]*part, error) {
	var parts []*part
	if options := optionFilesOf(one.Kustomize); !options.empty() {
		var err error
		if from, err = r.repoOf(ctx, from); err != nil {
			return nil, err
		}
		made, err := r.part(ctx, from, task{Area: AreaKustomize, Path: Dir(one), Options: options, Confined: confined})
		if err != nil {
			return nil, err
		}
		parts, roots = append(parts, made), append(roots, made.Bases...)
	}

	seen := map[reference]bool{}
	var visit func(refs []reference, trail []string) error
	visit = func(refs []reference, trail []string) error {
		for _, ref := range refs {
			if slices.Contains(trail, ref.Dir) || len(trail) > limit.SourceDepth {
				return fmt.Errorf("kustomizations refer to each other in a cycle: %s -> %s", strings.Join(trail, " -> "), ref.Dir)
			} else if seen[ref] {
				continue
			}
			seen[ref] = true
			made, err := r.part(ctx, from, task{Area: AreaKustomize, Path: ref.Dir, Configures: ref.Configures, Confined: confined})
			if err != nil {
				return err
			}
			charts, err := r.packCharts(ctx, from, made.Wants, confined)
			if err != nil {
				return err
			}
			parts = append(append(parts, made), charts...)
			if err := visit(made.Bases, append(trail, ref.Dir)); err != nil {
				return err
			}
		}
		return nil
	}
	err := visit(roots, nil)
	return parts, err
}

func (b *builder) addKustomizeOptions(options optionFiles) error {
	for _, name := range options.Components {
		if _, err := b.follow(b.root, link{name: name, role: roleResource, named: true}); err != nil && (!options.IgnoreMissingComponents || !errors.Is(err, fs.ErrNotExist)) {
			return fmt.Errorf("source.kustomize.components: %w", err)
		}
	}
	for _, name := range options.Patches {
		if _, err := b.follow(b.root, link{name: name, role: roleText, named: true}); err != nil {
			return fmt.Errorf("source.kustomize.patches: %w", err)
		}
	}
	return nil
}
