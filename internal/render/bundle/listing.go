package bundle

import (
	"context"
	"maps"
	"path"
	"slices"

	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// areaNames is the area of a task that packs nothing, and lists the files of a remote chart.
const areaNames Area = "names/"

func (b *builder) listChart() error {
	files, err := b.expand(b.chart.Archive)
	b.made.Names = slices.Sorted(maps.Keys(files))
	return err
}

// listing returns a place's files. Those of a remote chart have no content.
func (r *Round) listing(ctx context.Context, from place) (filetree.Tree, error) {
	if from.chart == nil {
		return from.tree, nil
	}
	made, err := r.part(ctx, from, task{Area: areaNames, Path: "."})
	if err != nil {
		return nil, err
	}
	files := make(map[string]string, len(made.Names))
	for _, name := range made.Names {
		files[name] = ""
	}
	return filetree.Files(files), nil
}

// ReadFromSource returns a file in the directory or remote chart of a source whose revision is resolved, and whether it is there.
func (r *Round) ReadFromSource(ctx context.Context, one v1alpha1.Source, name string, rules Rules) (data []byte, found bool, err error) {
	from, err := r.place(ctx, placeOf(one))
	if err != nil {
		return nil, false, err
	}
	if from.chart != nil {
		return r.readFromRemoteChart(ctx, from, name)
	}
	file, err := join(".", path.Join(one.Path, name))
	if err != nil {
		return nil, false, err
	}
	if found, err := exists(from.tree, file); !found {
		return nil, false, err
	}
	b := &builder{place: from, confined: rules.Confined, realDirs: map[string]string{}}
	if data, err = b.readWithin(Dir(one), file); err == nil {
		err = refuseEncrypted(file, data)
	}
	return data, true, err
}

func (r *Round) readFromRemoteChart(ctx context.Context, from place, name string) ([]byte, bool, error) {
	made, err := r.part(ctx, from, task{Area: areaNames, Path: "."})
	if err != nil {
		return nil, false, err
	} else if _, found := slices.BinarySearch(made.Names, name); !found {
		return nil, false, nil
	}
	if made, err = r.part(ctx, from, task{Area: AreaParameter, Path: name}); err != nil {
		return nil, false, err
	}
	files, err := Unpack(made.Data)
	if err != nil {
		return nil, false, err
	}
	return files[0].Data, true, refuseEncrypted(files[0].Name, files[0].Data)
}

// SourceHas reports whether any file in the directory or remote chart of a source fits a pattern.
func (r *Round) SourceHas(ctx context.Context, one v1alpha1.Source, glob string) (bool, error) {
	from, err := r.place(ctx, placeOf(one))
	if err != nil {
		return false, err
	}
	tree, err := r.listing(ctx, from)
	if err != nil {
		return false, err
	}
	if glob, err = join(".", path.Join(one.Path, glob)); err != nil {
		return false, err
	}
	paths, err := globFiles(tree, glob)
	return len(paths) > 0, err
}
