package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Commit is the commit that brought a change.
type Commit struct {
	SHA string `json:"sha"`
	// RepoURL is empty for the control repo.
	RepoURL string `json:"repoURL,omitempty"`
	Author  string `json:"author,omitempty"`
	Subject string `json:"subject,omitempty"`
}

// Outcome says what became of a content on a cluster.
type Outcome string

// The outcomes.
const (
	// OutcomePending: it is on its way, or waits for a person.
	OutcomePending Outcome = "Pending"
	// OutcomeProgressing: it was applied, and has not been seen healthy.
	OutcomeProgressing Outcome = "Progressing"
	OutcomeHealthy     Outcome = "Healthy"
	OutcomeDegraded    Outcome = "Degraded"
	// OutcomeFailedWave: it was applied, and its rollout then failed at a wave, as on a check. Only the hub gives it.
	OutcomeFailedWave Outcome = "FailedWave"
	// OutcomeFailed: it did not render or apply.
	OutcomeFailed Outcome = "Failed"
	// OutcomeSuperseded: other content came before it was applied.
	OutcomeSuperseded Outcome = "Superseded"
	// OutcomeRemoved stands for the removal of the app, which has no content.
	OutcomeRemoved Outcome = "Removed"
)

// Revision is one content that an app has had on a cluster.
type Revision struct {
	// ID is the content ID. A rollback takes its first digits.
	ID string `json:"id,omitempty"`
	// Digest is that of the spec that it came in.
	Digest string `json:"digest,omitempty"`
	// At is when the agent set out to apply it.
	At metav1.Time `json:"at,omitzero"`
	// Commit is nil if it is not known.
	Commit *Commit `json:"commit,omitempty"`
	// Cause says what brought it where no commit did, such as a plugin's answer or a rollback.
	Cause string `json:"cause,omitempty"`
	// Change names the entry of the hub's log whose inputs give this content.
	Change  uint64  `json:"change,omitempty"`
	Outcome Outcome `json:"outcome,omitempty"`
	Message string  `json:"message,omitempty"`
	// Current says that the cluster is to have it now, and Kept that the agent can go back to it by itself.
	Current bool `json:"current,omitempty"`
	Kept    bool `json:"kept,omitempty"`
	// Project is the one that the app was in.
	Project string `json:"project,omitempty"`

	// The rest is set in the history of an app across its clusters, where one revision stands for all that the same
	// thing brought. ID and Digest are then empty if the clusters' differ, At is the earliest and Outcome the worst.

	// Clusters has the first few of the ClusterCount that have had it. CurrentCount of them are to have it now.
	Clusters     []string `json:"clusters,omitempty"`
	ClusterCount int      `json:"clusterCount,omitempty"`
	CurrentCount int      `json:"currentCount,omitempty"`
	// Outcomes counts those clusters by outcome.
	Outcomes map[Outcome]int `json:"outcomes,omitempty"`
}

// EntryKind says what an entry of the history is about.
type EntryKind string

// The kinds of entry.
const (
	// EntryChange: new inputs changed an AppSet's apps, or an App.
	EntryChange EntryKind = "Change"
	// EntryAction: a person did something through the hub.
	EntryAction EntryKind = "Action"
	// EntryWrite: a person wrote to a cluster through the proxy.
	EntryWrite EntryKind = "Write"
	// EntryRepair: an agent undid a hand edit.
	EntryRepair EntryKind = "Repair"
	// EntryEvent: the hub did something by itself, such as halting a rollout or ending a pin.
	EntryEvent EntryKind = "Event"
)

// HistoryEntry is one thing that happened.
type HistoryEntry struct {
	At   metav1.Time `json:"at"`
	Kind EntryKind   `json:"kind"`
	// Action is one word for it, such as suspend, rollback or patch.
	Action string `json:"action,omitempty"`
	// By is the person or, of a hand edit, the field manager. Reason is what the person gave.
	By     string `json:"by,omitempty"`
	Reason string `json:"reason,omitempty"`
	// Message says what happened.
	Message string  `json:"message"`
	Commit  *Commit `json:"commit,omitempty"`
	AppSet  string  `json:"appSet,omitempty"`
	// Projects are those of the apps that it concerns.
	Projects []string `json:"projects,omitempty"`
	// Apps and Clusters have the first few of AppCount and ClusterCount names.
	Apps         []string `json:"apps,omitempty"`
	AppCount     int      `json:"appCount,omitempty"`
	Clusters     []string `json:"clusters,omitempty"`
	ClusterCount int      `json:"clusterCount,omitempty"`
}

// Timeline is what happened across the fleet, the newest first.
type Timeline struct {
	Entries []HistoryEntry `json:"entries"`
	// Incomplete says that older entries which were asked for have been dropped.
	Incomplete bool `json:"incomplete,omitempty"`
	// Unmatched counts the entries that may fit the filter, and are left out because only some of their names were kept.
	Unmatched int `json:"unmatched,omitempty"`
	// Unknown says why some agents' part is missing.
	Unknown string `json:"unknown,omitempty"`
}

// AppHistory is the past of one app on one cluster or, with no Cluster, across its clusters. The newest come first.
type AppHistory struct {
	App       string     `json:"app"`
	Cluster   string     `json:"cluster"`
	Revisions []Revision `json:"revisions"`
	// Entries are people's actions, and the hand edits that were undone.
	Entries []HistoryEntry `json:"entries"`
	// Unmatched is as in a Timeline.
	Unmatched int `json:"unmatched,omitempty"`
	// Unknown says why the agent's part is missing. Entries then also has the changes that were meant for the cluster.
	Unknown string `json:"unknown,omitempty"`
}
