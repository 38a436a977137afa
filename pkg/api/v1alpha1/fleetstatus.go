package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

const (
	// APIPath is the root of the principal's JSON API.
	APIPath = "/hubward/v1"
	// APIHeader is on each of its answers, with the principal's version.
	APIHeader = "Hubward-Version"
)

// FleetStatus is the state of the clusters and apps that a person may see and asked for.
type FleetStatus struct {
	// Commit is the control repo's commit that the fleet is following, and EarlierCommits those just before it.
	Commit         string        `json:"commit"`
	EarlierCommits []string      `json:"earlierCommits,omitempty"`
	ClusterCounts  ClusterCounts `json:"clusterCounts"`
	// Refusal says why the head of the control repo is not followed, where commits must be signed.
	Refusal *Refusal `json:"refusal,omitempty"`
	// Source is set if a repo was asked about.
	Source *SourceStatus `json:"source,omitempty"`
	// AppStates counts apps by state.
	AppStates map[AppState]int `json:"appStates"`
	// FailingEarlier counts the Failed and Degraded apps that are so on earlier content, which a rollout has yet to replace.
	FailingEarlier int `json:"failingEarlier,omitempty"`
	// Obscured says that a hold may hide some of the apps that were asked for, on a cluster that is not listed.
	Obscured bool `json:"obscured,omitempty"`
	// Problems are the first of the ProblemCount that evaluation found, errors first.
	Problems     []Problem `json:"problems"`
	ProblemCount int       `json:"problemCount"`
	// Failures groups the apps that need attention by cause, the most pressing state first and then the largest group.
	Failures []FailureGroup `json:"failures"`
	// MissingKeys are the encrypted files that clusters cannot open, and KeyProblems the faults in their key Secrets.
	MissingKeys []MissingKey `json:"missingKeys,omitempty"`
	KeyProblems []KeyProblem `json:"keyProblems,omitempty"`
	// Warnings groups what agents say of apps that need no attention otherwise, and Unfinished the apps that are on their way.
	Warnings   []FailureGroup `json:"warnings,omitempty"`
	Unfinished []FailureGroup `json:"unfinished,omitempty"`
	// Orders are the suspensions and pins in force.
	Orders   []OrderStatus    `json:"orders,omitempty"`
	Rollouts []RolloutStatus  `json:"rollouts"`
	Clusters []ClusterSummary `json:"clusters"`
}

// ClusterCounts counts clusters by their connection.
type ClusterCounts struct {
	Total        int `json:"total"`
	Connected    int `json:"connected"`
	Disconnected int `json:"disconnected"`
	NotJoined    int `json:"notJoined"`
	Revoked      int `json:"revoked"`
}

// FailureGroup is apps that are in one state for one cause.
type FailureGroup struct {
	State AppState `json:"state"`
	// Message is true of them all. Where theirs differ it has a placeholder, such as <cluster>, <address> or <n>.
	Message string `json:"message"`
	Count   int    `json:"count"`
	// Apps and Clusters have the first few of AppCount and ClusterCount different names.
	Apps         []string `json:"apps"`
	AppCount     int      `json:"appCount"`
	Clusters     []string `json:"clusters"`
	ClusterCount int      `json:"clusterCount"`
}

// ClusterSummary is the state of one cluster.
type ClusterSummary struct {
	Name       string     `json:"name"`
	Connection Connection `json:"connection"`
	// Since is when the connection last changed.
	Since *metav1.Time `json:"since,omitempty"`
	// Listed says that the cluster map has the cluster, and Keys has its scalar keys as text.
	Listed bool              `json:"listed"`
	Keys   map[string]string `json:"keys,omitempty"`
	// Commit is that of the latest snapshot that the agent has received.
	Commit string `json:"commit,omitempty"`
	// RunningCommit is the latest commit that the cluster is known to have applied whole. It is empty if none is known.
	// With a filter on apps, it is about those alone.
	RunningCommit string `json:"runningCommit,omitempty"`
	AgentVersion  string `json:"agentVersion,omitempty"`
	// AgentProtocol is the level that the agent understands.
	AgentProtocol     int       `json:"agentProtocol,omitempty"`
	KubernetesVersion string    `json:"kubernetesVersion,omitempty"`
	Counts            AppCounts `json:"counts"`
	// Settled says that the agent is connected and has the fleet's commit, that every app is Healthy, and that no
	// mistake in the control repo may hide another.
	Settled bool `json:"settled"`
	// Message is the first thing to know about the cluster, if anything is amiss.
	Message string `json:"message,omitempty"`
	// Plans wait for approval, or have it and wait for the agent.
	Plans []Plan `json:"plans,omitempty"`
	// Retained lists the first of the RetainedCount objects that no app wants and that were left in place.
	Retained      []ObjectRef `json:"retained,omitempty"`
	RetainedCount int         `json:"retainedCount,omitempty"`
	// Suspension is set while the whole cluster is suspended.
	Suspension *Order `json:"suspension,omitempty"`
	// Obeys has the IDs of the orders that its agent last said that it obeys, also those that have ended since.
	Obeys []string `json:"obeys,omitempty"`
	// Denied has those of suspend and resume that a person who has grants by project may not do to the whole cluster.
	Denied []string `json:"denied,omitempty"`
	// Keyring is absent until an agent of level 2 has reported it to a running principal.
	Keyring *Keyring `json:"keyring,omitempty"`
	// Apps is given only when asked for.
	Apps []AppSummary `json:"apps,omitempty"`
}

// AppState is the one word that says most about an app.
type AppState string

// The states of an app.
const (
	// AppHealthy: the latest content is applied and healthy.
	AppHealthy AppState = "Healthy"
	// AppProgressing: it is applied, and not healthy yet.
	AppProgressing AppState = "Progressing"
	// AppPending: it is on its way to the cluster.
	AppPending AppState = "Pending"
	// AppWaiting: it waits for a dependency, a hook or a rollout.
	AppWaiting AppState = "Waiting"
	// AppManual: it waits for a person.
	AppManual AppState = "Manual"
	// AppDrifted: others have changed it, and it is not being repaired.
	AppDrifted AppState = "Drifted"
	// AppDegraded: it is applied and does not work.
	AppDegraded AppState = "Degraded"
	// AppFailed: it does not render or apply.
	AppFailed AppState = "Failed"
	// AppHeld: what it should be is unknown, or its agent is too old for it, so its last good state is kept; or the agent holds it, for Argo CD or for valuesFrom.
	AppHeld AppState = "Held"
	// AppSuspended: a person has stopped every apply, repair and prune.
	AppSuspended AppState = "Suspended"
	// AppPinned: a person has rolled it back, and the earlier content is applied and healthy.
	AppPinned AppState = "Pinned"
	// AppRemoving: it is no longer wanted, and not gone yet.
	AppRemoving AppState = "Removing"
	// AppUnknown: its cluster's agent is not connected.
	AppUnknown AppState = "Unknown"
)

// AppStates returns every state, the most pressing first.
func AppStates() []AppState {
	return []AppState{
		AppFailed, AppDegraded, AppHeld, AppSuspended, AppPinned, AppDrifted, AppManual, AppRemoving, AppUnknown, AppWaiting, AppPending,
		AppProgressing, AppHealthy,
	}
}

// AppSummary is what is wanted of one app beside what its agent reports.
type AppSummary struct {
	Name    string   `json:"name"`
	AppSet  string   `json:"appSet,omitempty"`
	Project string   `json:"project,omitempty"`
	State   AppState `json:"state"`
	// Message gives the cause of any state but Healthy.
	Message string `json:"message,omitempty"`
	// Wanted is the digest of the content that the cluster is to have now.
	Wanted string `json:"wanted,omitempty"`
	// Commit is the control repo's commit whose content for the app runs on the cluster. It is empty if that is not known.
	Commit string `json:"commit,omitempty"`
	// Gate says what keeps the control repo's latest word from the cluster: error, pending, rollout, window or level.
	Gate string `json:"gate,omitempty"`
	// Opens is when the window that keeps it back opens, if it ever does.
	Opens *metav1.Time `json:"opens,omitempty"`
	// Awaits is what a forced sync would let past a window or a wave: the digest of the latest content, or "removal".
	Awaits string `json:"awaits,omitempty"`
	// ManualSync says that a plain sync would too, as an AppProject's windows allow.
	ManualSync bool `json:"manualSync,omitempty"`
	// Suspension and Pin are the orders that cover the app. Reported says whether the agent obeys them yet.
	Suspension *Order `json:"suspension,omitempty"`
	Pin        *Order `json:"pin,omitempty"`
	// Denied has those of suspend, resume, rollback and force that a person who has grants by project may not do.
	Denied []string `json:"denied,omitempty"`
	// ReadOnly tells a person who has grants by project that they may not sync the app.
	ReadOnly bool `json:"readOnly,omitempty"`
	// UnopenedFiles are those of its encrypted files, present or wanted, for which the cluster has no key.
	UnopenedFiles []string `json:"unopenedFiles,omitempty"`
	// Reported is the agent's last word on the app.
	Reported *AppStatus `json:"reported,omitempty"`
}
