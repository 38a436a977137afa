package bundle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/source"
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
	options := optionFilesOf(one.Kustomize)
	if options.empty() && len(roots) == 0 {
		return nil, nil
	}
	from, err := r.repoOf(ctx, from)
	if err != nil {
		return nil, err
	}
	w := &baseWalk{Round: r, from: r.withRemotes(ctx, from), confined: confined, seen: map[reference]bool{}}
	top := &part{}
	if !options.empty() {
		if top, err = w.add(ctx, task{Area: AreaKustomize, Path: Dir(one), Options: options, Confined: confined}); err != nil {
			return nil, err
		}
	}
	if err := cmp.Or(w.visit(ctx, top, slices.Concat(roots, top.Bases), nil), w.waiting, checkRelinked(w.parts)); err != nil {
		return nil, err
	}
	if len(top.Remotes) > 0 || w.remotes > 0 && slices.ContainsFunc(w.parts, func(made *part) bool { return made.Traced }) {
		marked := *w.parts[0]
		marked.mapsRemotes, w.parts[0] = true, &marked
	}
	return w.parts, nil
}

// baseWalk gathers the parts of one source's kustomizations.
type baseWalk struct {
	*Round
	from     place
	confined bool
	seen     map[reference]bool
	parts    []*part
	remotes  int
	// waiting is the error of something that is on its way. The walk goes on, so that all of it arrives together.
	waiting error
}

// add returns an empty part for one that is waiting.
func (w *baseWalk) add(ctx context.Context, what task) (*part, error) {
	made, err := w.part(ctx, w.from, what)
	if w.waits(err) {
		return &part{}, nil
	} else if err != nil {
		return nil, err
	}
	if w.remotes += len(made.Remotes); w.remotes > limit.SourceRemotes {
		return nil, errManyRemotes
	}
	// The part may have been made for another source.
	if err := remount(w.from, made); err != nil {
		return nil, err
	}
	charts, err := w.packCharts(ctx, w.from, made.Wants, w.confined)
	if err != nil && !w.waits(err) {
		return nil, err
	}
	w.parts = append(append(w.parts, made), charts...)
	return made, nil
}

func (w *baseWalk) waits(err error) bool {
	pending := errors.Is(err, source.ErrPending)
	if pending {
		w.waiting = err
	}
	return pending
}

func (w *baseWalk) visit(ctx context.Context, parent *part, refs []reference, trail []string) error {
	for _, ref := range refs {
		if slices.Contains(trail, ref.Dir) || len(trail) > limit.SourceDepth {
			return fmt.Errorf("kustomizations refer to each other in a cycle: %s -> %s", strings.Join(trail, " -> "), ref.Dir)
		} else if w.seen[ref] {
			continue
		}
		w.seen[ref] = true
		made, err := w.add(ctx, task{Area: AreaKustomize, Path: ref.Dir, Configures: ref.Configures, Confined: w.confined})
		if err == nil {
			err = w.visit(ctx, made, made.Bases, append(trail, ref.Dir))
		}
		if err != nil {
			return parent.blameLink(ref, err)
		}
	}
	return nil
}

func (b *builder) addKustomizeOptions(options optionFiles) error {
	for _, name := range options.Components {
		if _, err := b.follow(b.root, link{field: "components", name: name, role: roleResource, named: true}); err != nil && (!options.IgnoreMissingComponents || !errors.Is(err, fs.ErrNotExist)) {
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
