package v1alpha1

// Annotations that steer how one rendered object is applied and deleted.
const (
	// AnnotationOrder is an integer. Lower goes first, and must be healthy before the next.
	AnnotationOrder = "hubward.io/order"
	// AnnotationPrune "false" keeps an object that left its app; "true" lets a retained kind go.
	AnnotationPrune = "hubward.io/prune"
	// AnnotationRecreate "true" allows deleting and creating the object when an immutable field changes.
	AnnotationRecreate = "hubward.io/recreate"
)

// App is one source deployed to one cluster. Its identity is the cluster and the name.
type App struct {
	APIVersion string   `json:"apiVersion"`
	Kind       string   `json:"kind"`
	Metadata   Metadata `json:"metadata"`
	Spec       AppSpec  `json:"spec"`
}

// Metadata names a document of the control repo.
type Metadata struct {
	Name        string            `json:"name"`
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

// AppSpec says what to deploy, where, and how.
type AppSpec struct {
	// Project groups apps in status and filters. It grants and denies nothing.
	Project     string      `json:"project,omitempty"`
	Destination Destination `json:"destination"`
	// Source is what to render. Exactly one of source and sources is given.
	Source *Source `json:"source,omitempty"`
	// Sources are rendered in order; a later one's object replaces an earlier one's of the same identity.
	Sources           []Source           `json:"sources,omitempty"`
	SyncPolicy        SyncPolicy         `json:"syncPolicy,omitzero"`
	IgnoreDifferences []IgnoreDifference `json:"ignoreDifferences,omitempty"`
	// DependsOn names apps on the same cluster that must be healthy first.
	DependsOn []string `json:"dependsOn,omitempty"`
}

// AllSources returns the app's source or sources as one list.
func (s *AppSpec) AllSources() []Source {
	if s.Source != nil {
		return []Source{*s.Source}
	}
	return s.Sources
}

// Destination is where an app goes.
type Destination struct {
	// Name is a cluster in the cluster map. It defaults to the row's cluster.
	Name string `json:"name,omitempty"`
	// Namespace is given to namespaced objects that name none.
	Namespace string `json:"namespace,omitempty"`
}

// Source is a directory of a git repo, or a chart of a Helm repository or OCI registry.
type Source struct {
	// RepoURL defaults to the control repo.
	RepoURL string `json:"repoURL,omitempty"`
	// TargetRevision is a branch, tag or commit; for a chart, a version or a range.
	TargetRevision string `json:"targetRevision,omitempty"`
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

// Helm configures a chart, and is ignored for a source of another kind. In rising precedence, values
// come from valueFiles, valuesObject and parameters.
type Helm struct {
	// ReleaseName defaults to the app's name.
	ReleaseName string `json:"releaseName,omitempty"`
	// ValueFiles are relative to the chart. A leading / is the root of the repo, or of the control repo for a remote chart.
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

// Directory picks the plain manifests of a source, and is ignored for a source of another kind.
type Directory struct {
	Recurse bool `json:"recurse,omitempty"`
	// Include is a glob over paths relative to the source; {a,b} gives several.
	Include string `json:"include,omitempty"`
	// Exclude is a glob like include, and wins over it.
	Exclude string `json:"exclude,omitempty"`
}

// SyncPolicy says what the agent may do by itself. A resolved App has every member set.
type SyncPolicy struct {
	// Prune deletes objects that left the app, and those of a removed app. Default true.
	Prune *bool `json:"prune,omitempty"`
	// SelfHeal repairs drift rather than only reporting it. Default true.
	SelfHeal *bool `json:"selfHeal,omitempty"`
	// CreateNamespace creates the destination namespace. Default true.
	CreateNamespace *bool `json:"createNamespace,omitempty"`
	// Manual applies new content only after `hubward sync` or `hubward approve`. Default false.
	Manual *bool `json:"manual,omitempty"`
	// AllowEmpty lets an app that had objects render none without approval. Default false.
	AllowEmpty *bool `json:"allowEmpty,omitempty"`
}

// IgnoreDifference names fields that others may change.
type IgnoreDifference struct {
	Group        string   `json:"group,omitempty"`
	Kind         string   `json:"kind,omitempty"`
	Name         string   `json:"name,omitempty"`
	Namespace    string   `json:"namespace,omitempty"`
	JSONPointers []string `json:"jsonPointers,omitempty"`
}

// Permit bounds what the apps of an AppSet may apply and look up.
type Permit struct {
	// Namespaces are globs.
	Namespaces []string `json:"namespaces,omitempty"`
	// ClusterResources allows objects that have no namespace.
	ClusterResources bool `json:"clusterResources,omitempty"`
}

// DeletionGuard says how many removed apps are too many to delete without approval.
type DeletionGuard struct {
	// MinApps is the fewest removed apps that need approval. Default 5.
	MinApps int `json:"minApps,omitempty"`
	// Percent is the share of the applied apps that the removed ones must exceed. Default 50.
	Percent int `json:"percent"`
}

// Trips reports whether removing going apps, out of those applied, needs approval.
func (g DeletionGuard) Trips(going, applied int) bool {
	return going > 0 && going >= g.MinApps && going*100 > applied*g.Percent
}
