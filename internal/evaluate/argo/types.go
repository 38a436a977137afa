package argo

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// These types list every field that Argo CD has, so that a misspelt one is an error. A field of type any is
// either refused or has no bearing on what is deployed.

type metadata struct {
	Name        string            `json:"name"`
	Namespace   string            `json:"namespace"`
	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations"`
	Finalizers  []string          `json:"finalizers"`

	GenerateName               any `json:"generateName"`
	SelfLink                   any `json:"selfLink"`
	DeletionTimestamp          any `json:"deletionTimestamp"`
	DeletionGracePeriodSeconds any `json:"deletionGracePeriodSeconds"`
	UID                        any `json:"uid"`
	ResourceVersion            any `json:"resourceVersion"`
	Generation                 any `json:"generation"`
	CreationTimestamp          any `json:"creationTimestamp"`
	OwnerReferences            any `json:"ownerReferences"`
	ManagedFields              any `json:"managedFields"`
}

type applicationSet struct {
	APIVersion string   `json:"apiVersion"`
	Kind       string   `json:"kind"`
	Metadata   metadata `json:"metadata"`
	Spec       setSpec  `json:"spec"`
	Status     any      `json:"status"`
}

type setSpec struct {
	GoTemplate        bool         `json:"goTemplate"`
	GoTemplateOptions []string     `json:"goTemplateOptions"`
	Generators        []entry      `json:"generators"`
	Template          *application `json:"template"`
	TemplatePatch     string       `json:"templatePatch"`
	SyncPolicy        setPolicy    `json:"syncPolicy"`
	Strategy          strategy     `json:"strategy"`

	IgnoreApplicationDifferences []ignoredEdits `json:"ignoreApplicationDifferences"`

	ApplyNestedSelectors any `json:"applyNestedSelectors"`
	PreservedFields      any `json:"preservedFields"`
}

// ignoredEdits names fields that a set leaves as they are in its live Applications.
type ignoredEdits struct {
	Name              string   `json:"name"`
	JSONPointers      []string `json:"jsonPointers"`
	JQPathExpressions []string `json:"jqPathExpressions"`
}

type setPolicy struct {
	PreserveResourcesOnDeletion bool   `json:"preserveResourcesOnDeletion"`
	ApplicationsSync            string `json:"applicationsSync"`
}

type strategy struct {
	Type          string `json:"type"`
	DeletionOrder string `json:"deletionOrder"`
	RollingSync   struct {
		Steps []step `json:"steps"`
	} `json:"rollingSync"`
}

type step struct {
	MatchExpressions []metav1.LabelSelectorRequirement `json:"matchExpressions"`
	MaxUpdate        string                            `json:"maxUpdate"`
}

// entry is one item of a list of generators.
type entry struct {
	List     *listSpec             `json:"list"`
	Clusters *clustersSpec         `json:"clusters"`
	Git      *gitSpec              `json:"git"`
	Matrix   *matrixSpec           `json:"matrix"`
	Merge    *mergeSpec            `json:"merge"`
	Plugin   *pluginSpec           `json:"plugin"`
	Selector *metav1.LabelSelector `json:"selector"`

	PullRequest *pullRequestSpec `json:"pullRequest"`
	SCMProvider *scmProviderSpec `json:"scmProvider"`

	ClusterDecisionResource any `json:"clusterDecisionResource"`
}

type listSpec struct {
	Elements     []values.Map `json:"elements"`
	ElementsYaml string       `json:"elementsYaml"`
	Template     *application `json:"template"`
}

type clustersSpec struct {
	Selector *metav1.LabelSelector `json:"selector"`
	FlatList bool                  `json:"flatList"`
	Values   map[string]string     `json:"values"`
	Template *application          `json:"template"`
}

type gitSpec struct {
	RepoURL             string            `json:"repoURL"`
	Revision            string            `json:"revision"`
	Directories         []pathItem        `json:"directories"`
	Files               []pathItem        `json:"files"`
	PathParamPrefix     string            `json:"pathParamPrefix"`
	RequeueAfterSeconds *int64            `json:"requeueAfterSeconds"`
	Values              map[string]string `json:"values"`
	Template            *application      `json:"template"`
}

type pathItem struct {
	Path    string `json:"path"`
	Exclude bool   `json:"exclude"`
}

type matrixSpec struct {
	Generators []entry      `json:"generators"`
	Template   *application `json:"template"`
}

type mergeSpec struct {
	Generators []entry      `json:"generators"`
	MergeKeys  []string     `json:"mergeKeys"`
	Template   *application `json:"template"`
}

type pluginSpec struct {
	ConfigMapRef        v1alpha1.ConfigMapRef   `json:"configMapRef"`
	Input               v1alpha1.GeneratorInput `json:"input"`
	RequeueAfterSeconds *int64                  `json:"requeueAfterSeconds"`
	Values              map[string]string       `json:"values"`
	Template            *application            `json:"template"`
}

// application is an Application, or the template of one.
type application struct {
	APIVersion string   `json:"apiVersion"`
	Kind       string   `json:"kind"`
	Metadata   metadata `json:"metadata"`
	Spec       appSpec  `json:"spec"`
	Status     any      `json:"status"`
	Operation  any      `json:"operation"`
}

type appSpec struct {
	Project           string                      `json:"project"`
	Destination       destination                 `json:"destination"`
	Source            *appSource                  `json:"source"`
	Sources           []appSource                 `json:"sources"`
	SyncPolicy        syncPolicy                  `json:"syncPolicy"`
	IgnoreDifferences []v1alpha1.IgnoreDifference `json:"ignoreDifferences"`

	SourceHydrator       any `json:"sourceHydrator"`
	Info                 any `json:"info"`
	RevisionHistoryLimit any `json:"revisionHistoryLimit"`
}

type destination struct {
	Name      string `json:"name"`
	Server    string `json:"server"`
	Namespace string `json:"namespace"`
}

type appSource struct {
	Name           string              `json:"name"`
	RepoURL        string              `json:"repoURL"`
	TargetRevision string              `json:"targetRevision"`
	TagPrefix      string              `json:"tagPrefix"`
	Path           string              `json:"path"`
	Chart          string              `json:"chart"`
	Ref            string              `json:"ref"`
	Helm           *helmOptions        `json:"helm"`
	Kustomize      *kustomizeOptions   `json:"kustomize"`
	Directory      *v1alpha1.Directory `json:"directory"`
	Plugin         *pluginUse          `json:"plugin"`
}

type pluginUse struct {
	Name       string       `json:"name"`
	Env        []values.Map `json:"env"`
	Parameters []values.Map `json:"parameters"`
}

type helmOptions struct {
	v1alpha1.Helm

	Values          string `json:"values"`
	Version         string `json:"version"`
	PassCredentials bool   `json:"passCredentials"`
}

type kustomizeOptions struct {
	v1alpha1.Kustomize

	Version                   string `json:"version"`
	ForceCommonLabels         bool   `json:"forceCommonLabels"`
	ForceCommonAnnotations    bool   `json:"forceCommonAnnotations"`
	CommonAnnotationsEnvsubst bool   `json:"commonAnnotationsEnvsubst"`
}

type syncPolicy struct {
	Automated *struct {
		Enabled    *bool `json:"enabled"`
		Prune      bool  `json:"prune"`
		SelfHeal   bool  `json:"selfHeal"`
		AllowEmpty bool  `json:"allowEmpty"`
	} `json:"automated"`
	SyncOptions              []string                  `json:"syncOptions"`
	ManagedNamespaceMetadata appspec.NamespaceMetadata `json:"managedNamespaceMetadata"`
	Retry                    any                       `json:"retry"`
	// PreserveResourcesOnDeletion belongs to a set, and is often written here.
	PreserveResourcesOnDeletion bool `json:"preserveResourcesOnDeletion"`
}
