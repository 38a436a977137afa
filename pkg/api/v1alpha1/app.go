package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Annotations that steer how one rendered object is applied and deleted.
const (
	// AnnotationOrder is an integer. Lower goes first, and must be healthy before the next.
	AnnotationOrder = "hubward.io/order"
	// AnnotationPrune "false" keeps an object that left its app; "true" lets a retained kind go.
	AnnotationPrune = "hubward.io/prune"
	// AnnotationRecreate "true" allows deleting and creating the object when an immutable field changes.
	AnnotationRecreate = "hubward.io/recreate"
	// AnnotationHealth "ignore" leaves the object out of its app's health.
	AnnotationHealth = "hubward.io/health"
)

// AnnotationAddress is the URL at which people reach an App. The pull request that the app comes from gets it as a status.
const AnnotationAddress = "hubward.io/address"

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
	// Project names the Project or AppProject that bounds the app. In a repo that has none, it only groups apps.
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

// SyncPolicy says what the agent may do by itself. A resolved App has every switch set.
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
	// ProgressTimeout is how long the app may make no progress before it has failed. Default 15m; 0s is no limit.
	ProgressTimeout *metav1.Duration `json:"progressTimeout,omitempty" level:"2"`
	// RespectIgnoreDifferences keeps an ignored field's live value even when git changes the field. Default true.
	RespectIgnoreDifferences *bool `json:"respectIgnoreDifferences,omitempty" level:"2"`
}

// IgnoreDifference names fields that others may change.
type IgnoreDifference struct {
	Group        string   `json:"group,omitempty"`
	Kind         string   `json:"kind,omitempty"`
	Name         string   `json:"name,omitempty"`
	Namespace    string   `json:"namespace,omitempty"`
	JSONPointers []string `json:"jsonPointers,omitempty"`
	// JQPathExpressions name fields as jq's del() takes them, in the manifest and in the live object.
	JQPathExpressions []string `json:"jqPathExpressions,omitempty" level:"2"`
	// ManagedFieldsManagers names the fields that these field managers have in the live object.
	ManagedFieldsManagers []string `json:"managedFieldsManagers,omitempty" level:"2"`
	// Globs matches as Argo CD does: group and kind are globs, so no group is the core group.
	Globs bool `json:"globs,omitempty" level:"2"`
}
