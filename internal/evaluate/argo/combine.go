package argo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate/generator"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/source"
)

// child runs one generator of a matrix or a merge, with the row so far.
func (r *run) child(ctx context.Context, parent task, kind string, index int, outer values.Map) ([]row, error) {
	spec, _ := parent.entry[kind].(values.Map)
	entries, _ := spec["generators"].([]any)
	t := task{node: parent.node.Get(kind, "generators").Items[index], outer: outer, whole: parent.whole || kind == kindMerge && index > 0}
	t.entry, _ = entries[index].(values.Map)
	own := kindsOf(t.node)[0]
	if len(outer) > 0 {
		written, _ := t.entry[own].(values.Map)
		filled := make(values.Map, len(written))
		for _, field := range slices.Sorted(maps.Keys(values.Without(written, "template"))) {
			// Values and further generators may also need keys that are yet to come.
			early := field == generator.ValuesKey || field == "generators"
			var err error
			if filled[field], err = r.interpolate(written[field], outer, early); err != nil {
				return nil, t.node.Get(own, field).Blame(fmt.Errorf("%s.%s: %w", own, field, err))
			}
		}
		t.entry = values.With(t.entry, own, filled)
	}
	return r.rows(ctx, own, t)
}

// interpolate templates every string and key of a value. If it is early, a string that needs further keys stays as it is.
func (r *run) interpolate(value any, keys values.Map, early bool) (any, error) {
	var err error
	switch typed := value.(type) {
	case string:
		return r.interpolateText(typed, keys, early)
	case []any:
		list := make([]any, len(typed))
		for i := 0; i < len(typed) && err == nil; i++ {
			list[i], err = r.interpolate(typed[i], keys, early)
		}
		return list, err
	case values.Map:
		members := make(values.Map, len(typed))
		for _, written := range slices.Sorted(maps.Keys(typed)) {
			key, err := r.interpolateText(written, keys, early)
			if err != nil {
				return nil, err
			} else if _, repeated := members[key]; repeated {
				return nil, fmt.Errorf("duplicate key %q after templating", key)
			}
			if members[key], err = r.interpolate(typed[written], keys, early); err != nil {
				return nil, err
			}
		}
		return members, nil
	}
	return value, nil
}

func (r *run) interpolateText(text string, keys values.Map, early bool) (string, error) {
	if !early {
		return r.render(r.language, text, keys)
	}
	if rendered, err := r.render(language{goTemplate: r.goTemplate, missingKey: "error"}, text, keys); err == nil {
		return rendered, nil
	}
	return text, nil
}

func (r *run) matrix(ctx context.Context, t task) ([]row, error) {
	firsts, err := r.child(ctx, t, kindMatrix, 0, t.outer)
	if err != nil {
		return nil, err
	}
	products, failures := make([][]row, len(firsts)), make([]error, len(firsts))
	var total atomic.Int64
	var asking errgroup.Group
	asking.SetLimit(limit.PluginCallsPerAppSet)
	// Every row asks before any failure counts, so that the answers are awaited together.
	for i := 0; i < len(firsts) && total.Load() <= limit.RowsPerAppSet && ctx.Err() == nil; i++ {
		asking.Go(func() error {
			products[i], failures[i] = r.product(ctx, t, firsts[i], &total)
			return nil
		})
	}
	if err := cmp.Or(asking.Wait(), ctx.Err()); err != nil {
		return nil, err
	} else if total.Load() > limit.RowsPerAppSet {
		return nil, generator.ErrTooManyRows
	}
	return slices.Concat(products...), firstFailure(failures)
}

func (r *run) product(ctx context.Context, t task, first row, total *atomic.Int64) ([]row, error) {
	seconds, err := r.child(ctx, t, kindMatrix, 1, overlay(first.keys, t.outer))
	if err != nil || total.Add(int64(len(seconds))) > limit.RowsPerAppSet {
		return nil, err
	}
	rows := make([]row, len(seconds))
	for i, second := range seconds {
		if rows[i], err = r.cross(first, second); err != nil {
			return nil, err
		}
	}
	return rows, nil
}

// firstFailure prefers an error to a wait, which says less.
func firstFailure(failures []error) error {
	for _, err := range failures {
		if err != nil && !errors.Is(err, source.ErrPending) {
			return err
		}
	}
	return cmp.Or(failures...)
}

func (r *run) merge(ctx context.Context, mergeKeys []string, t task) ([]row, error) {
	if len(mergeKeys) == 0 {
		return nil, errors.New("merge needs mergeKeys")
	}
	count := len(t.node.Get(kindMerge, "generators").Items)
	children, failures := make([][]row, count), make([]error, count)
	for i := range children {
		children[i], failures[i] = r.child(ctx, t, kindMerge, i, t.outer)
	}
	if err := firstFailure(failures); err != nil {
		return nil, err
	}
	merged, position := slices.Clone(children[0]), map[string]int{}
	for i, rows := range children {
		seen := make(map[string]string, len(rows))
		for j, one := range rows {
			identity := mergeIdentity(one.keys, mergeKeys)
			if other, repeated := seen[identity]; repeated {
				return nil, fmt.Errorf("merge: duplicate merge key %s, in both %s and %s", identity, other, one.label)
			}
			seen[identity] = one.label
			if at, matched := position[identity]; i == 0 {
				position[identity] = j
			} else if matched {
				merged[at].keys = overlay(merged[at].keys, one.keys)
			}
		}
	}
	return merged, nil
}

// mergeIdentity gives a row's merge keys as text. As in Argo CD, a missing one counts as null.
func mergeIdentity(keys values.Map, mergeKeys []string) string {
	pairs := make([]string, len(mergeKeys))
	for i, key := range mergeKeys {
		value, exists := keys[key]
		if !exists && strings.Contains(key, ".") {
			value = flatten(keys)[key]
		}
		pairs[i] = key + "=" + values.JSON(value)
	}
	return strings.Join(pairs, ", ")
}
