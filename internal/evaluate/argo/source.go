package argo

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func (c *conversion) source(from appSource, field string) (v1alpha1.Source, error) {
	one := v1alpha1.Source{RepoURL: from.RepoURL, TargetRevision: from.TargetRevision, Path: from.Path, Chart: from.Chart, Ref: from.Ref, TagPrefix: from.TagPrefix}
	if one.Chart != "" {
		one.Path, one.TagPrefix = "", ""
	} else if strings.Contains(one.Path, "//") {
		one.Path = path.Clean(one.Path)
	}
	switch {
	case from.Plugin != nil:
		return one, document.FieldErrorf(field+".plugin", "a config management plugin is not supported: commit its output, or use a chart with source.kustomize in an AppSet")
	case from.Directory != nil && hasContent(from.Directory.Jsonnet):
		return one, document.FieldErrorf(field+".directory.jsonnet", "Jsonnet is not supported: commit its output")
	case strings.HasPrefix(one.RepoURL, "oci://") && one.Chart == "":
		return one, document.FieldErrorf(field+".repoURL", "an OCI artifact is not supported as a source: for a Helm chart, move the last segment of the URL to chart")
	}
	env := &environment{app: &c.from, source: &from}
	if from.Directory != nil {
		one.Directory = &from.Directory.Directory
	}
	if from.Kustomize != nil {
		one.Kustomize = c.kustomize(from.Kustomize, env, field+".kustomize")
	}
	if from.Helm != nil {
		var err error
		if one.Helm, err = c.helm(from.Helm, env, field+".helm"); err != nil {
			return one, err
		}
	}
	if env.lacking != "" {
		return one, document.FieldErrorf(field, "the build variable $%s is not supported: write the value, or take it from a generator", env.lacking)
	}
	return one, nil
}

// hasContent reports whether there is a scalar anywhere in a value. A null counts only as an item of a list.
func hasContent(value any) bool {
	switch typed := value.(type) {
	case []any:
		return slices.ContainsFunc(typed, func(item any) bool { return item == nil || hasContent(item) })
	case values.Map:
		return slices.ContainsFunc(slices.Collect(maps.Values(typed)), hasContent)
	}
	return value != nil
}

func (c *conversion) helm(from *helmOptions, env *environment, field string) (*v1alpha1.Helm, error) {
	helm := &from.Helm
	if !slices.Contains([]string{"", "v3", "v4"}, from.Version) {
		return nil, document.FieldErrorf(field+".version", "Helm %s is not supported: remove the field", from.Version)
	}
	if from.PassCredentials {
		c.warnf(field+".passCredentials", "it has no effect: credentials go only to the URL that they are registered for, so register the chart's host too")
	}
	// The two do not merge in Argo CD.
	if helm.ValuesObject == nil {
		var err error
		if helm.ValuesObject, err = parseMap(from.Values); err != nil {
			return nil, document.FieldErrorf(field+".values", "%v", err)
		}
	} else if from.Values != "" {
		c.warnf(field+".values", "it has no effect beside valuesObject, as in Argo CD")
	}
	for i, file := range helm.ValueFiles {
		if helm.ValueFiles[i] = env.expand(file); strings.ContainsAny(file, "*?[") {
			return nil, document.FieldErrorf(field+".valueFiles", "the pattern %q is not supported: list the files, with ignoreMissingValueFiles", file)
		}
	}
	for i, parameter := range helm.Parameters {
		// Helm's --set takes this escape away, and we have no need of it.
		helm.Parameters[i].Value = strings.ReplaceAll(env.expand(parameter.Value), `\,`, ",")
	}
	for i, parameter := range helm.FileParameters {
		helm.FileParameters[i].Path = env.expand(parameter.Path)
	}
	return helm, nil
}

func (c *conversion) kustomize(from *kustomizeOptions, env *environment, field string) *v1alpha1.Kustomize {
	options := &from.Kustomize
	options.Edit = true
	if from.Version != "" {
		c.warnf(field+".version", "it has no effect: the built-in Kustomize renders every source")
	}
	for i, image := range options.Images {
		options.Images[i] = env.expand(image)
	}
	for key, value := range options.CommonLabels {
		options.CommonLabels[key] = env.expand(value)
	}
	if from.CommonAnnotationsEnvsubst {
		for key, value := range options.CommonAnnotations {
			options.CommonAnnotations[key] = env.expand(value)
		}
	}
	return options
}

// environment is Argo CD's build environment for one source.
type environment struct {
	app    *application
	source *appSource
	// lacking is a variable that was asked for and that we do not have.
	lacking string
}

var variable = regexp.MustCompile(`\$(\$|\{(?:ARGOCD_APP|KUBE)_\w+\}|(?:ARGOCD_APP|KUBE)_\w+)`)

// expand fills in the build variables. Any other $name, such as a $ref, stays as it is.
func (e *environment) expand(text string) string {
	return variable.ReplaceAllStringFunc(text, func(written string) string {
		switch name := strings.Trim(written[1:], "{}"); name {
		case "$":
			return name
		case "ARGOCD_APP_NAME":
			return e.app.Metadata.Name
		case "ARGOCD_APP_NAMESPACE":
			return e.app.Spec.Destination.Namespace
		case "ARGOCD_APP_PROJECT_NAME":
			return cmp.Or(e.app.Spec.Project, "default")
		case "ARGOCD_APP_SOURCE_PATH":
			return e.source.Path
		case "ARGOCD_APP_SOURCE_REPO_URL":
			return e.source.RepoURL
		case "ARGOCD_APP_SOURCE_TARGET_REVISION":
			return e.source.TargetRevision
		default:
			e.lacking = max(e.lacking, name)
			return written
		}
	})
}
