package argo

import (
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate/controlrepo"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const sharedOverrideFile = ".argocd-source.yaml"

var (
	sourceType = reflect.TypeFor[appSource]()
	valuesType = reflect.TypeFor[v1alpha1.Values]()
)

// OverrideFile names the file in a source's directory by which Argo CD, and its image updater, change one app's options.
func OverrideFile(app string) string { return ".argocd-source-" + app + ".yaml" }

type overrideFile struct {
	node     *document.Node
	warnings []error
}

// readOverrides returns a source's override files in rising precedence. Where the app may have another name, a file of that name settles it.
func readOverrides(files controlrepo.SourceFiles, dir, app, other string) (found []overrideFile, err error) {
	names := []string{sharedOverrideFile, OverrideFile(app)}
	if other != "" {
		names = slices.Insert(names, 1, OverrideFile(other))
	}
	for _, name := range names {
		data, exists, err := files.Read(name)
		if err != nil {
			return nil, err
		} else if !exists {
			continue
		}
		file, err := parseOverride(path.Join(dir, name), data)
		if found = append(found, file); err != nil || name != sharedOverrideFile {
			return found, err
		}
	}
	return found, nil
}

func parseOverride(name string, data []byte) (file overrideFile, err error) {
	documents, err := document.Parse(name, data)
	if err != nil {
		return file, err
	} else if len(documents) != 1 || documents[0].Map() == nil {
		// To pass over a file that has lost its content would put old images back.
		return file, document.Errorf(name, 1, "this file must hold one map of a source's options; for none, delete it or write {}")
	}
	node, err := foldKeys(documents[0], sourceType)
	if err == nil {
		node, err = asYAML11(node, sourceType)
	}
	if err != nil {
		return file, err
	}
	node, warnings := withoutStrayNodes(node, sourceType)
	for _, field := range node.Fields {
		if !slices.Contains([]string{"helm", "kustomize", "directory", "plugin"}, field.Key) && document.HasField(sourceType, field.Key) {
			warnings = append(warnings, document.Warningf(name, field.Line, "%s has no effect in this file, as in Argo CD", field.Key))
			node = node.Without(field.Key)
		}
	}
	if err := document.Decode(node.Value, new(appSource)); err != nil {
		return file, node.Blame(err)
	}
	file.node = node
	for _, warning := range warnings {
		file.warnings = append(file.warnings, warning)
	}
	return file, nil
}

// foldKeys spells each field as its type does. Argo CD reads these files in any case, and the image updater writes forcestring.
func foldKeys(node *document.Node, into reflect.Type) (_ *document.Node, err error) {
	switch {
	case into == nil:
	case node.IsList():
		items := slices.Clone(node.Items)
		for i := range items {
			if items[i], err = foldKeys(items[i], document.MemberType(into, "")); err != nil {
				return nil, err
			}
		}
		return document.NewList(node.File, node.Line, items), nil
	case node.Map() != nil && into.Kind() == reflect.Struct:
		fields := slices.Clone(node.Fields)
		for i := range fields {
			field := &fields[i]
			for name := range document.FieldNames(into) {
				if strings.EqualFold(name, field.Key) {
					field.Key = name
				}
			}
			if field.Node, err = foldKeys(field.Node, document.MemberType(into, field.Key)); err != nil {
				return nil, err
			}
		}
		return document.NewMap(node.File, node.Line, fields)
	}
	return node, nil
}

// overridden merges as Argo CD does, which decodes a merge patch's result into the options that it had. So a null
// removes something only within valuesObject, and an item of a list keeps what it leaves out from the one that it replaces.
func overridden(base, over any, of reflect.Type) any {
	switch typed := over.(type) {
	case nil:
		return base
	case values.Map:
		below, _ := base.(values.Map)
		if of == valuesType || of == nil {
			return values.Merge(below, typed)
		}
		merged := make(values.Map, len(below)+len(typed))
		maps.Copy(merged, below)
		for key, member := range typed {
			merged[key] = overridden(below[key], member, document.MemberType(of, key))
		}
		return merged
	case []any:
		below, _ := base.([]any)
		merged := slices.Clone(typed)
		for i := range min(len(below), len(merged)) {
			merged[i] = overridden(below[i], merged[i], document.MemberType(of, ""))
		}
		return merged
	}
	return over
}

// namedFiles returns the paths that a source's options name, which may lead anywhere in a repo.
func namedFiles(one v1alpha1.Source) (names []string) {
	if helm := one.Helm; helm != nil {
		names = slices.Clone(helm.ValueFiles)
		for _, parameter := range helm.FileParameters {
			names = append(names, parameter.Path)
		}
	}
	if options := one.Kustomize; options != nil {
		for _, patch := range options.Patches {
			names = append(names, patch.Path)
		}
	}
	if one.Directory != nil && one.Directory.Jsonnet != nil {
		for _, lib := range one.Directory.Jsonnet.Libs {
			// These start at the root of the repo.
			if rest, own := strings.CutPrefix(path.Clean(lib)+"/", path.Clean(one.Path)+"/"); own || path.Clean(one.Path) == "." {
				names = append(names, rest)
			} else {
				names = append(names, "/"+lib)
			}
		}
	}
	return names
}

// checkOwnFiles keeps the override files of an app with a permit from naming more than its other files may.
func checkOwnFiles(names, inDocument []string) error {
	for _, name := range names {
		file := strings.TrimPrefix(name, "secrets://")
		// A URL is fetched as one in any other of its files is.
		if slices.Contains(inDocument, name) || strings.Contains(file, "://") {
			continue
		}
		if strings.IndexAny(file, "/$") == 0 || strings.Contains(file, "..") {
			return fmt.Errorf("%q is not in the source's directory, and an app with a permit reads only its own files: name it in the app's document", name)
		}
	}
	return nil
}
