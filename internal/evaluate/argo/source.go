package argo

import (
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const ociScheme = "oci://"

// sourceConversion turns one source of an Application into ours. It changes nothing that it is given.
type sourceConversion struct {
	from  appSource
	field string
	env   environment
	// refs are the names by which value files lead into other sources, and several says that the app has sources.
	refs     []string
	several  bool
	warnings []error
}

func (s *sourceConversion) warnf(field, format string, args ...any) {
	s.warnings = append(s.warnings, document.FieldErrorf(s.field+field, format, args...))
}

func (s *sourceConversion) errorf(field, format string, args ...any) error {
	return document.FieldErrorf(s.field+field, format, args...)
}

func (s *sourceConversion) convert() (v1alpha1.Source, error) {
	from := &s.from
	one, err := s.place()
	if err != nil {
		return one, err
	}
	if from.Directory != nil {
		one.Directory = s.directory(*from.Directory)
	}
	if from.Kustomize != nil {
		one.Kustomize = s.kustomize(from.Kustomize)
	}
	if from.Helm != nil {
		one.Helm, err = s.helm(from.Helm, one.Chart != "")
	}
	return one, err
}

// place returns where the source's files are.
func (s *sourceConversion) place() (v1alpha1.Source, error) {
	from := &s.from
	one := v1alpha1.Source{RepoURL: from.RepoURL, TargetRevision: from.TargetRevision, Path: from.Path, Chart: from.Chart, Ref: from.Ref, TagPrefix: from.TagPrefix}
	if registry, name, isArtifact := from.artifact(); isArtifact {
		if from.Chart == "" && path.Clean(from.Path) != "." {
			return one, s.errorf(".path", `an OCI artifact is supported only if it is a Helm chart, whose path is "."`)
		}
		one.RepoURL, one.Chart = registry, name
	}
	if one.Chart != "" {
		one.Path, one.TagPrefix = "", ""
	} else if strings.Contains(one.Path, "//") {
		one.Path = path.Clean(one.Path)
	}
	return one, nil
}

// artifact splits the URL of an OCI artifact. Argo CD passes over chart there, which people fill with the same name.
func (s *appSource) artifact() (registry, name string, isArtifact bool) {
	rest, isOCI := strings.CutPrefix(strings.TrimRight(s.RepoURL, "/"), ociScheme)
	dir, name := path.Split(rest)
	return ociScheme + strings.TrimSuffix(dir, "/"), name, isOCI && dir != "" && (s.Chart == "" || s.Chart == name)
}

func (s *sourceConversion) directory(options v1alpha1.Directory) *v1alpha1.Directory {
	written := options.Jsonnet
	if options.Jsonnet = nil; isBlank(written) {
		return &options
	}
	expand := func(field string, variables []v1alpha1.JsonnetVariable) []v1alpha1.JsonnetVariable {
		variables = slices.Clone(variables)
		for i := range variables {
			variables[i].Value = s.expand(".directory.jsonnet."+field, variables[i].Value)
		}
		return variables
	}
	options.Jsonnet = &v1alpha1.Jsonnet{ExtVars: expand("extVars", written.ExtVars), TLAs: expand("tlas", written.TLAs), Libs: written.Libs}
	return &options
}

func (s *sourceConversion) kustomize(from *kustomizeOptions) *v1alpha1.Kustomize {
	options := from.Kustomize
	options.Edit = true
	if from.Version != "" {
		s.warnf(".kustomize.version", "it has no effect: the built-in Kustomize renders every source")
	}
	options.Images = slices.Clone(options.Images)
	for i, image := range options.Images {
		options.Images[i] = s.expand(".kustomize.images", image)
	}
	options.CommonLabels = s.expandEach(".kustomize.commonLabels", options.CommonLabels)
	if from.CommonAnnotationsEnvsubst {
		options.CommonAnnotations = s.expandEach(".kustomize.commonAnnotations", options.CommonAnnotations)
	}
	return &options
}

func (s *sourceConversion) expandEach(field string, texts map[string]string) map[string]string {
	texts = maps.Clone(texts)
	for key, text := range texts {
		texts[key] = s.expand(field, text)
	}
	return texts
}

// isBlank reports whether options say nothing, so that Argo CD drops them before it tells a source's kind by them.
func isBlank[T any](options *T) bool { return isBlankValue(reflect.ValueOf(options)) }

func isBlankValue(value reflect.Value) bool {
	switch value.Kind() {
	case reflect.Pointer:
		return value.IsNil() || isBlankValue(value.Elem())
	case reflect.Struct:
		for _, member := range value.Fields() {
			if !isBlankValue(member) {
				return false
			}
		}
		return true
	case reflect.Slice:
		return value.Len() == 0
	case reflect.Map:
		// An empty valuesObject counts.
		return value.IsNil() || value.Len() == 0 && value.Type() != valuesType
	default:
		return value.IsZero()
	}
}
