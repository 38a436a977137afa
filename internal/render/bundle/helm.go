package bundle

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// packHelm returns the chart, then each value file in a bundle of its own.
func (r *Round) packHelm(ctx context.Context, from place, one v1alpha1.Source, all []v1alpha1.Source, confined bool) ([]*part, error) {
	what := task{Area: AreaChart, Path: Dir(one), Confined: confined}
	var values []*part
	var own ownFiles
	if helm := one.Helm; helm != nil {
		what.Reads = inlineReads(helm)
		var err error
		own.paths, err = addValueFiles(helm, func(area Area, name string) (string, error) {
			made, file, err := r.packValueFile(ctx, from, area, Dir(one), name, all, confined)
			if err == nil {
				values, what.Reads = append(values, made), append(what.Reads, made.Reads...)
				if at, _, _ := r.locateValueFile(ctx, from, Dir(one), name, all); at.tree != nil && at.name == from.name {
					own.targets = append(own.targets, from.target(file))
				}
			}
			return file, err
		})
		if err != nil {
			return nil, err
		}
	}
	chart, err := r.part(ctx, from, what)
	if err != nil {
		return nil, err
	}
	for _, misnamed := range chart.Misnamed {
		if file := path.Join(misnamed.Dir, misnamed.Name); !slices.Contains(own.paths, file) {
			return nil, manifest.Problemf(file, 0, "Helm does not read this file under this name: rename it to %s, or list it in .helmignore", misnamed.Right)
		}
	}
	chart, err = r.withoutOthersValues(ctx, from, what, chart, one.Helm, own)
	return append([]*part{chart}, values...), err
}

// addValueFiles calls add for each value file and file parameter, and returns the paths of those that exist.
func addValueFiles(helm *v1alpha1.Helm, add func(area Area, name string) (string, error)) (files []string, err error) {
	var skipped []missingError
	for _, name := range helm.ValueFiles {
		file, err := add(AreaValues, name)
		if missing, is := errors.AsType[missingError](err); is && (helm.IgnoreMissingValueFiles || isOptionalSecret(name)) {
			skipped = append(skipped, missing)
		} else if err != nil {
			return nil, fmt.Errorf("source.helm.valueFiles: %w", err)
		} else {
			files = append(files, file)
		}
	}
	for _, missing := range skipped {
		if folded(missing.nearest) == folded(missing.path) && !slices.Contains(files, missing.nearest) {
			return nil, fmt.Errorf("source.helm.valueFiles: %q does not exist, but %q does, which would go unread", missing.path, missing.nearest)
		}
	}
	for _, parameter := range helm.FileParameters {
		file, err := add(AreaParameter, parameter.Path)
		if err != nil {
			return nil, fmt.Errorf("source.helm.fileParameters: %w", err)
		}
		files = append(files, file)
	}
	return files, nil
}

// packValueFile also returns the file's name in its bundle.
func (r *Round) packValueFile(ctx context.Context, from place, area Area, dir, name string, all []v1alpha1.Source, confined bool) (*part, string, error) {
	name, viaPlugin, err := cutSecretsScheme(name)
	if err != nil {
		return nil, "", err
	} else if strings.Contains(name, "://") {
		return r.packRemoteValueFile(ctx, from, area, name)
	}
	sourceDir := dir
	if strings.HasPrefix(name, "$") || from.chart != nil {
		sourceDir = ""
	}
	from, file, err := r.locateValueFile(ctx, from, dir, name, all)
	if err != nil {
		return nil, "", err
	}
	made, err := r.part(ctx, from, task{Area: area, Path: file})
	switch {
	case from.chart != nil:
		if file = path.Join(from.name.chart, file); errors.Is(err, fs.ErrNotExist) {
			// An error loses its type on the way from a worker.
			err = missingError{path: file}
		}
	case err == nil && confined:
		err = checkNamedFile(func(name string) (string, error) { return filetree.RealPath(from.tree, name) }, sourceDir, file)
	}
	if err == nil && viaPlugin {
		err = refuseSecretReferences(made)
	}
	return made, file, err
}

func (r *Round) locateValueFile(ctx context.Context, from place, dir, name string, all []v1alpha1.Source) (place, string, error) {
	var err error
	switch name = withoutSecretsScheme(name); {
	case strings.Contains(name, "://"):
		return place{}, name, nil
	case strings.HasPrefix(name, "$"):
		ref, rest, _ := strings.Cut(name[1:], "/")
		index := slices.IndexFunc(all, func(other v1alpha1.Source) bool { return other.Ref == ref })
		if index < 0 || ref == "" {
			return from, "", fmt.Errorf("%q needs a source with ref: %s", name, ref)
		}
		dir, name = ".", rest
		from, err = r.place(ctx, placeOf(all[index]))
	case strings.HasPrefix(name, "/"):
		dir, name = ".", strings.TrimLeft(name, "/")
		from, err = r.repoOf(ctx, from)
	}
	if err != nil {
		return from, "", err
	}
	file, err := join(dir, name)
	return from, file, err
}

// repoOf returns a source's own repo, or the control repo for a remote chart.
func (r *Round) repoOf(ctx context.Context, from place) (place, error) {
	if from.chart == nil {
		return from, nil
	}
	control, err := r.place(ctx, placeName{})
	control.rules = from.rules
	return control, err
}

func (b *builder) addValueFile(area Area) error {
	name := b.root
	var data []byte
	var err error
	if b.chart == nil {
		if data, err = b.read(b.root); area == AreaValues && document.IsUnended(data) {
			b.made.Unended = append(b.made.Unended, b.root)
		}
	} else {
		name = path.Join(b.name.chart, b.root)
		data, err = b.readFromChart(b.root)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return missingError{path: name}
	} else if err != nil {
		return err
	}
	if err := b.noteEncrypted(name, data); err != nil {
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
