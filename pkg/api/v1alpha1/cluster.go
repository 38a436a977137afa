package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Cluster is the hub's record of one workload cluster: which agent speaks for it, what people have
// asked of that agent, and a summary of what it reports.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=hubward,shortName=hwc
// +kubebuilder:printcolumn:name="Connection",type=string,JSONPath=`.status.connection`
// +kubebuilder:printcolumn:name="Commit",type=string,JSONPath=`.status.shortCommit`
// +kubebuilder:printcolumn:name="Apps",type=integer,JSONPath=`.status.apps.total`
// +kubebuilder:printcolumn:name="Applied",type=integer,JSONPath=`.status.apps.applied`
// +kubebuilder:printcolumn:name="Healthy",type=integer,JSONPath=`.status.apps.healthy`
// +kubebuilder:printcolumn:name="Failed",type=integer,JSONPath=`.status.apps.failed`
// +kubebuilder:printcolumn:name="Held",type=integer,JSONPath=`.status.apps.held`
// +kubebuilder:printcolumn:name="Agent",type=string,JSONPath=`.status.agentVersion`,priority=1
// +kubebuilder:printcolumn:name="Kubernetes",type=string,JSONPath=`.status.kubernetesVersion`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.message`
type Cluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +optional
	Spec ClusterSpec `json:"spec,omitzero"`
	// +optional
	Status ClusterStatus `json:"status,omitzero"`
}

// ClusterList is a list of Clusters.
//
// +kubebuilder:object:root=true
type ClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Cluster `json:"items"`
}

// ClusterSpec is written by the principal and the CLI.
//
// +kubebuilder:object:generate=true
type ClusterSpec struct {
	// +optional
	Agent AgentIdentity `json:"agent,omitzero"`
	// Approvals are the plans that people have approved and the agent has yet to carry out.
	Approvals []Approval `json:"approvals,omitempty"`
	// Syncs are the sync requests that the agent has yet to carry out.
	Syncs []SyncRequest `json:"syncs,omitempty"`
	// Forces are the contents that people have let past a window or a wave.
	Forces []Force `json:"forces,omitempty"`
}

// Approval lets the agent carry out one Plan.
//
// +kubebuilder:object:generate=true
type Approval struct {
	Plan string      `json:"plan"`
	By   string      `json:"by"`
	At   metav1.Time `json:"at"`
	// Unsent says that it was given while the agent was away, and has been kept from the agent so far. Only such an
	// approval can be withdrawn.
	Unsent bool `json:"unsent,omitempty"`
	// Action, ObjectCount and the first few Apps are the plan's, for a principal that has not heard from the agent.
	Action      PlanAction `json:"action,omitempty"`
	ObjectCount int        `json:"objectCount,omitempty"`
	Apps        []string   `json:"apps,omitempty"`
}

// SyncRequest has the agent render and apply an app again, even a manual one.
type SyncRequest struct {
	App string `json:"app"`
	// Token rises with each request; the agent acts once on each higher one.
	Token int64  `json:"token"`
	By    string `json:"by,omitempty"`
	// Regenerate has the app's generated values, such as passwords, made anew.
	Regenerate bool `json:"regenerate,omitempty"`
	// For is what the cluster was to have when the request was made: the digest of the app's content, "removal" or
	// "hold". The request lets no other change of a manual app through.
	For string `json:"for,omitempty"`
}

// Connection says whether a cluster's agent is there.
type Connection string

// The states of an agent's connection.
const (
	ConnectionConnected    Connection = "Connected"
	ConnectionDisconnected Connection = "Disconnected"
	ConnectionNotJoined    Connection = "NotJoined"
	ConnectionRevoked      Connection = "Revoked"
)

// ClusterStatus is a summary of bounded size. The principal's API has the whole.
//
// +kubebuilder:object:generate=true
type ClusterStatus struct {
	Connection Connection `json:"connection,omitempty"`
	// Since is when the connection last changed.
	Since *metav1.Time `json:"since,omitempty"`
	// Commit is the commit of the latest snapshot that the agent has received.
	Commit string `json:"commit,omitempty"`
	// RunningCommit is the latest commit that the cluster is known to have applied whole, and ShortCommit its first digits.
	RunningCommit     string `json:"runningCommit,omitempty"`
	ShortCommit       string `json:"shortCommit,omitempty"`
	AgentVersion      string `json:"agentVersion,omitempty"`
	KubernetesVersion string `json:"kubernetesVersion,omitempty"`
	// +optional
	Apps AppCounts `json:"apps"`
	// Plans is the number of plans that wait for approval.
	Plans int `json:"plans,omitempty"`
	// ApprovedPlans is the number of plans that are approved and wait for the agent.
	ApprovedPlans int `json:"approvedPlans,omitempty"`
	// Suspension is set while the whole cluster is suspended, or has been asked to be.
	Suspension *Order `json:"suspension,omitempty"`
	// Message is the first thing to know about the cluster, if anything is amiss.
	Message string `json:"message,omitempty"`
	// Failures are the first few apps that fail or are held.
	Failures []AppFailure `json:"failures,omitempty"`
}

// AppCounts counts apps. An app may be in several counts.
type AppCounts struct {
	Total int `json:"total"`
	// Applied counts apps whose latest content is on the cluster, by its agent's last report.
	Applied int `json:"applied"`
	// Healthy counts applied apps that a connected agent reports as healthy.
	Healthy int `json:"healthy"`
	// Earlier counts apps that have applied the earlier content at which a rollout or a pin keeps them.
	Earlier int `json:"earlier,omitempty"`
	// Failed counts apps that do not render or apply, or are degraded.
	Failed int `json:"failed"`
	Held   int `json:"held"`
	// Suspended and Pinned count apps whose agents have said that they obey such an order.
	Suspended int `json:"suspended,omitempty"`
	Pinned    int `json:"pinned,omitempty"`
}

// AppFailure says why one app is not as wanted.
type AppFailure struct {
	App     string `json:"app"`
	Message string `json:"message"`
}
