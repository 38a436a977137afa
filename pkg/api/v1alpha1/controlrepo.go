package v1alpha1

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The kinds of document in a control repo.
const (
	KindControlRepo = "ControlRepo"
	KindAppSet      = "AppSet"
	KindApp         = "App"
)

// ControlRepo is the optional hubward.yaml at the root of a control repo.
type ControlRepo struct {
	APIVersion string          `json:"apiVersion"`
	Kind       string          `json:"kind"`
	Metadata   Metadata        `json:"metadata,omitzero"`
	Spec       ControlRepoSpec `json:"spec,omitzero"`
}

// ControlRepoSpec says where the parts of a control repo are.
type ControlRepoSpec struct {
	// ClusterMap lists files, each overriding those before. Default: whichever of clusters.json and clusters.yaml exist.
	ClusterMap []ClusterMapFile `json:"clusterMap,omitempty"`
	// AppSets are patterns for the files that hold AppSets and Apps. Default: appsets/**.
	AppSets []string `json:"appSets,omitempty"`
	// Roots are where Argo CD starts: patterns for files with its documents, or directories that are charts or kustomizations.
	// The Applications, ApplicationSets and AppProjects that their apps render for Argo CD's own cluster are read too.
	Roots []string `json:"roots,omitempty"`
	// GlobalProjects is the setting of that name in Argo CD's argocd-cm.
	GlobalProjects []GlobalProject `json:"globalProjects,omitempty"`
	// RepoURLs are the URLs by which documents mean this very repo.
	RepoURLs      []string      `json:"repoURLs,omitempty"`
	DeletionGuard DeletionGuard `json:"deletionGuard,omitzero"`
	// Health has rules for judging objects, which rank over the built-in ones.
	Health []HealthRule `json:"health,omitempty"`
	// Windows say when new content and removals may go out.
	Windows []Window `json:"windows,omitempty"`
	// Notifications say who is told of the whole fleet.
	Notifications []Notification `json:"notifications,omitempty"`
}

// GlobalProject adds the entries of one AppProject to others.
type GlobalProject struct {
	// ProjectName is the AppProject that gives the entries.
	ProjectName string `json:"projectName"`
	// LabelSelector matches the AppProjects that take them. An empty one matches all.
	LabelSelector metav1.LabelSelector `json:"labelSelector,omitzero"`
}

// ClusterMapFile is one file of the cluster map. It may be written as its path alone.
type ClusterMapFile struct {
	Path string `json:"path"`
	// OverrideOnly skips, with a warning, a cluster that no earlier file has.
	OverrideOnly bool `json:"overrideOnly,omitempty"`
	// Optional allows the file to be absent.
	Optional bool `json:"optional,omitempty"`
	// RepoURL defaults to the control repo.
	RepoURL string `json:"repoURL,omitempty"`
	// Revision is a branch, tag, range of tags or commit.
	Revision string `json:"revision,omitempty"`
}

// UnmarshalJSON reads a path or an object.
func (f *ClusterMapFile) UnmarshalJSON(data []byte) error {
	type object ClusterMapFile
	return unmarshalPathOrObject(data, &f.Path, (*object)(f))
}

func unmarshalPathOrObject[T any](data []byte, path *string, object *T) error {
	if len(data) > 0 && data[0] == '{' {
		return json.Unmarshal(data, object)
	}
	return json.Unmarshal(data, path)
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

// Parent is an app of apps, or a directory among the roots, that made one of Argo CD's documents.
type Parent struct {
	// App or Root is set. AppSet is the app's, if it has one.
	App    string `json:"app,omitempty"`
	AppSet string `json:"appSet,omitempty"`
	Root   string `json:"root,omitempty"`
	// File and Line are where the parent itself is written.
	File string `json:"file"`
	Line int    `json:"line"`
}

// String names the parent in a message.
func (p Parent) String() string {
	if p.Root != "" {
		return "root " + p.Root
	}
	return "app " + p.App
}
