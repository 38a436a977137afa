package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// KindProject is the kind of a Project.
const KindProject = "Project"

// Project bounds the apps of one team. It is read only from the files of the control repo's own appSets.
type Project struct {
	APIVersion string      `json:"apiVersion"`
	Kind       string      `json:"kind"`
	Metadata   Metadata    `json:"metadata"`
	Spec       ProjectSpec `json:"spec"`
}

// ProjectSpec says where a team's documents are, and what their apps may read and do.
type ProjectSpec struct {
	// Documents are the team's own AppSets and Apps, which are always in this project.
	Documents []ProjectDocuments `json:"documents,omitempty"`
	// Clusters matches the keys of a cluster in the cluster map. Default: every cluster.
	Clusters *metav1.LabelSelector `json:"clusters,omitempty"`
	// SourceRepos are globs for the git and chart repos that may be read besides those of documents. One that starts with ! denies.
	SourceRepos []string `json:"sourceRepos,omitempty"`
	// SourcePaths are the directories of the control repo that the team may read besides those of documents, such as shared charts.
	SourcePaths []string `json:"sourcePaths,omitempty"`
	// Permit bounds every app of the project. An AppSet's own permit can only narrow it.
	Permit *Permit `json:"permit"`
	// ServiceAccount, if set, is what the agent applies as.
	ServiceAccount *ServiceAccount `json:"serviceAccount,omitempty"`
	// Plugins names the plugin and exec generators that the team's AppSets may call. Default: none.
	Plugins []string `json:"plugins,omitempty"`
	// Windows say when new content and removals may reach its apps. Those of hubward.yaml must be open too.
	Windows []Window `json:"windows,omitempty"`
	// Notifications say who is told of the project's apps.
	Notifications []Notification `json:"notifications,omitempty"`
	// CheckServices names the services, as NAMESPACE/NAME:PORT, that the checks of the team's waves may ask. Default: none.
	CheckServices []string `json:"checkServices,omitempty"`
}

// ProjectDocuments are files with a team's AppSets and Apps.
type ProjectDocuments struct {
	// Path is a pattern for the files.
	Path string `json:"path"`
	// RepoURL defaults to the control repo.
	RepoURL string `json:"repoURL,omitempty"`
	// Revision is a branch, tag, range of tags or commit of repoURL.
	Revision string `json:"revision,omitempty"`
}

// ServiceAccount names one on a workload cluster.
type ServiceAccount struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}
