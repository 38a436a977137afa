package v1alpha1

// Source is a directory of a git repo, or a chart of a Helm repository or OCI registry.
type Source struct {
	// RepoURL defaults to the control repo.
	RepoURL string `json:"repoURL,omitempty"`
	// TargetRevision is a branch, tag, range of tags or commit; for a chart, a version or a range.
	TargetRevision string `json:"targetRevision,omitempty"`
	// TagPrefix starts the names of the git tags that a version or a range means, as in shop/v1.2.0.
	TagPrefix string `json:"tagPrefix,omitempty" level:"2"`
	// FallbackRevisions are tried in order when targetRevision is confirmed absent.
	FallbackRevisions []string `json:"fallbackRevisions,omitempty"`
	Path              string   `json:"path,omitempty"`
	Chart             string   `json:"chart,omitempty"`
	// Ref lets the app's other sources read value files from this one's repo, as $ref/path.
	Ref       string     `json:"ref,omitempty"`
	Helm      *Helm      `json:"helm,omitempty"`
	Kustomize *Kustomize `json:"kustomize,omitempty"`
	Directory *Directory `json:"directory,omitempty"`
}

// Helm configures a chart, and must be empty for a source of another kind. In rising precedence, values
// come from valueFiles, valuesObject and parameters.
type Helm struct {
	// ReleaseName defaults to the app's name.
	ReleaseName string `json:"releaseName,omitempty"`
	// ValueFiles are relative to the chart. A leading / is the root of the repo, or of the control repo for a remote chart.
	// A pattern stands for the files that it matches, in order of name.
	ValueFiles              []string        `json:"valueFiles,omitempty"`
	IgnoreMissingValueFiles bool            `json:"ignoreMissingValueFiles,omitempty"`
	ValuesObject            Values          `json:"valuesObject,omitempty"`
	Parameters              []HelmParameter `json:"parameters,omitempty"`
	SkipCrds                bool            `json:"skipCrds,omitempty"`
	// FileParameters set values to the content of files, which are named as valueFiles are. They go on top of parameters.
	FileParameters []HelmFileParameter `json:"fileParameters,omitempty"`
	// SkipSchemaValidation leaves the values unchecked by the chart's values.schema.json.
	SkipSchemaValidation bool `json:"skipSchemaValidation,omitempty"`
	// Namespace is .Release.Namespace. It defaults to the destination's.
	Namespace string `json:"namespace,omitempty"`
	// KubeVersion is what the chart sees in place of the cluster's version.
	KubeVersion string `json:"kubeVersion,omitempty"`
	// APIVersions are what the chart sees, besides the built-in APIs, in place of the cluster's.
	APIVersions []string `json:"apiVersions,omitempty"`
	// SkipTests leaves out a test that is also a hook of another kind. One that is only a test never runs.
	SkipTests bool `json:"skipTests,omitempty" level:"2"`
	// ValuesFrom are read on the workload cluster. They go on top of valueFiles, in order, and under valuesObject.
	ValuesFrom []ValuesReference `json:"valuesFrom,omitempty" level:"2"`
}

// HelmFileParameter sets one value, by its dotted path, to the content of a file.
type HelmFileParameter struct {
	Name string `json:"name"`
	Path string `json:"path"`
}

// HelmParameter sets one value by its dotted path.
type HelmParameter struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	// ForceString keeps a value such as "true" or "3" a string.
	ForceString bool `json:"forceString,omitempty"`
}

// Kustomize changes the objects of a source of any kind, after it is rendered.
type Kustomize struct {
	Namespace  string `json:"namespace,omitempty"`
	NamePrefix string `json:"namePrefix,omitempty"`
	NameSuffix string `json:"nameSuffix,omitempty"`
	// Images are written as for `kustomize edit set image`: [name=]image[:tag|@digest].
	Images            []string           `json:"images,omitempty"`
	Replicas          []KustomizeReplica `json:"replicas,omitempty"`
	CommonLabels      map[string]string  `json:"commonLabels,omitempty"`
	CommonAnnotations map[string]string  `json:"commonAnnotations,omitempty"`
	Patches           []KustomizePatch   `json:"patches,omitempty"`
	// Components are directories, relative to the source's path.
	Components []string `json:"components,omitempty"`
	// IgnoreMissingComponents passes over components that do not exist.
	IgnoreMissingComponents bool `json:"ignoreMissingComponents,omitempty"`
	// LabelWithoutSelector keeps commonLabels out of selectors and pod templates.
	LabelWithoutSelector bool `json:"labelWithoutSelector,omitempty"`
	// LabelIncludeTemplates, with labelWithoutSelector, puts commonLabels on pod templates all the same.
	LabelIncludeTemplates bool `json:"labelIncludeTemplates,omitempty"`
	// Edit changes the source's own kustomization, as `kustomize edit` would, so that a prefix or an image replaces
	// the one there. Without it, and for a source of another kind, the options are an overlay.
	Edit bool `json:"edit,omitempty"`
	// KubeVersion is the version that the helmCharts of a kustomization see in place of the cluster's, unless they set their own.
	KubeVersion string `json:"kubeVersion,omitempty" level:"2"`
	// APIVersions likewise take the place of the cluster's APIs, beside the built-in ones.
	APIVersions []string `json:"apiVersions,omitempty" level:"2"`
}

// KustomizeReplica sets the replica count of a workload.
type KustomizeReplica struct {
	Name  string `json:"name"`
	Count int64  `json:"count"`
}

// KustomizePatch is a strategic merge patch or a JSON patch, inline or in a file.
type KustomizePatch struct {
	Patch   string           `json:"patch,omitempty"`
	Path    string           `json:"path,omitempty"`
	Target  *KustomizeTarget `json:"target,omitempty"`
	Options map[string]bool  `json:"options,omitempty"`
}

// KustomizeTarget selects the objects that a patch changes.
type KustomizeTarget struct {
	Group              string `json:"group,omitempty"`
	Version            string `json:"version,omitempty"`
	Kind               string `json:"kind,omitempty"`
	Name               string `json:"name,omitempty"`
	Namespace          string `json:"namespace,omitempty"`
	LabelSelector      string `json:"labelSelector,omitempty"`
	AnnotationSelector string `json:"annotationSelector,omitempty"`
}

// Directory picks the plain manifests of a source, and must be empty for a source of another kind.
type Directory struct {
	Recurse bool `json:"recurse,omitempty"`
	// Include is a glob over paths relative to the source; {a,b} gives several.
	Include string `json:"include,omitempty"`
	// Exclude is a glob like include, and wins over it.
	Exclude string `json:"exclude,omitempty"`
	// DisableExtensionFilter reads the files that include and exclude pick, whatever their names end in.
	DisableExtensionFilter bool     `json:"disableExtensionFilter,omitempty" level:"2"`
	Jsonnet                *Jsonnet `json:"jsonnet,omitempty" level:"2"`
}

// Jsonnet is what the .jsonnet files of a directory are evaluated with.
type Jsonnet struct {
	// ExtVars are what std.extVar gives.
	ExtVars []JsonnetVariable `json:"extVars,omitempty"`
	// TLAs are the arguments of a file that is a function.
	TLAs []JsonnetVariable `json:"tlas,omitempty"`
	// Libs are directories to import from, relative to the root of the repo. A later one wins.
	Libs []string `json:"libs,omitempty"`
}

// JsonnetVariable is one input of a Jsonnet program.
type JsonnetVariable struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	// Code has the value evaluated as Jsonnet. Without it, the value is a string.
	Code bool `json:"code,omitempty"`
}
