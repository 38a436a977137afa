package bundle

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/kube/mask"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// packHelm returns the chart, then each value file in a bundle of its own.
func (r *Round) packHelm(ctx context.Context, from place, one v1alpha1.Source, all []v1alpha1.Source) ([]*part, error) {
	var values []*part
	var reads []string
	if helm := one.Helm; helm != nil {
		reads = inlineReads(helm)
		for _, name := range helm.ValueFiles {
			made, err := r.packValueFile(ctx, from, AreaValues, Dir(one), name, all)
			if _, missing := errors.AsType[missingError](err); missing && helm.IgnoreMissingValueFiles {
				continue
			} else if err != nil {
				return nil, fmt.Errorf("source.helm.valueFiles: %w", err)
			}
			values, reads = append(values, made), append(reads, made.Reads...)
		}
		for _, parameter := range helm.FileParameters {
			made, err := r.packValueFile(ctx, from, AreaParameter, Dir(one), parameter.Path, all)
			if err != nil {
				return nil, fmt.Errorf("source.helm.fileParameters: %w", err)
			}
			values, reads = append(values, made), append(reads, made.Reads...)
		}
	}
	chart, err := r.part(ctx, from, task{Area: AreaChart, Path: Dir(one), Reads: reads})
	return append([]*part{chart}, values...), err
}

func (r *Round) packValueFile(ctx context.Context, from place, area Area, dir, name string, all []v1alpha1.Source) (*part, error) {
	var err error
	switch {
	case strings.Contains(name, "://"):
		return nil, fmt.Errorf("%q is a URL, and a value file must be in a repo", mask.URL(name))
	case strings.HasPrefix(name, "$"):
		ref, rest, _ := strings.Cut(name[1:], "/")
		index := slices.IndexFunc(all, func(other v1alpha1.Source) bool { return other.Ref == ref })
		if index < 0 || ref == "" {
			return nil, fmt.Errorf("%q needs a source with ref: %s", name, ref)
		}
		dir, name = ".", rest
		from, err = r.place(ctx, placeOf(all[index]))
	case strings.HasPrefix(name, "/"):
		dir, name = ".", strings.TrimLeft(name, "/")
		from, err = r.repoOf(ctx, from)
	}
	if err != nil {
		return nil, err
	}
	file, err := join(dir, name)
	if err != nil {
		return nil, err
	}
	made, err := r.part(ctx, from, task{Area: area, Path: file})
	if from.chart != nil && errors.Is(err, fs.ErrNotExist) {
		// An error loses its type on the way from a worker.
		err = missingError{path: path.Join(from.name.chart, file)}
	}
	return made, err
}

// repoOf returns a source's own repo, or the control repo for a remote chart.
func (r *Round) repoOf(ctx context.Context, from place) (place, error) {
	if from.chart == nil {
		return from, nil
	}
	return r.place(ctx, placeName{})
}

func (b *builder) addValueFile(area Area) error {
	name := b.root
	var data []byte
	var err error
	if b.chart == nil {
		data, err = b.read(b.root)
	} else {
		name = path.Join(b.name.chart, b.root)
		data, err = b.readFromChart(b.root)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return missingError{path: name}
	} else if err != nil {
		return err
	}
	if area == AreaValues {
		data = manifest.UTF8(data)
	}
	b.made.Reads = fileReads(nil, string(data))
	b.add(area, name, data)
	return nil
}

func (b *builder) readFromChart(name string) ([]byte, error) {
	files, err := b.expand(b.chart.Archive)
	if err != nil {
		return nil, err
	}
	data, found := files[name]
	if !found {
		return nil, fs.ErrNotExist
	}
	return data, nil
}
