package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// RolloutPhase says what a rollout, or one of its waves, is doing.
type RolloutPhase string

// The phases of a rollout. A wave is Pending until its turn comes, and Complete once it has passed.
const (
	RolloutPending          RolloutPhase = "Pending"
	RolloutAwaitingApproval RolloutPhase = "AwaitingApproval"
	RolloutProgressing      RolloutPhase = "Progressing"
	RolloutSoaking          RolloutPhase = "Soaking"
	RolloutPaused           RolloutPhase = "Paused"
	RolloutHalted           RolloutPhase = "Halted"
	RolloutAborted          RolloutPhase = "Aborted"
	RolloutComplete         RolloutPhase = "Complete"
)

// RolloutStatus is the progress of an AppSet's latest change, in bounded size.
//
// +kubebuilder:object:generate=true
type RolloutStatus struct {
	AppSet string `json:"appSet"`
	// ID differs for each rollout, and changes with an abort, so that a request meant for one cannot act on the next.
	ID    string       `json:"id"`
	Phase RolloutPhase `json:"phase"`
	// State is opaque, and changes with anything that a decision about the rollout rests on.
	State string `json:"state,omitempty"`
	// Due says that the clusters' reports call for another phase or wave, and the leader has yet to record it.
	Due bool `json:"due,omitempty"`
	// ReadOnly, in the principal's API, tells a person who has grants by project that they may not steer it.
	ReadOnly bool `json:"readOnly,omitempty"`
	// Wave is the wave whose turn it is, or that halted the rollout.
	Wave    string `json:"wave,omitempty"`
	Message string `json:"message,omitempty"`
	// Commit brought the change, and CompletedCommit the last one that reached every wave.
	Commit          string `json:"commit,omitempty"`
	CompletedCommit string `json:"completedCommit,omitempty"`
	// RevertedCommits are the last few whose change a later commit took back before it had reached every wave.
	RevertedCommits []string `json:"revertedCommits,omitempty"`
	// +optional
	StartedAt metav1.Time  `json:"startedAt,omitzero"`
	Waves     []WaveStatus `json:"waves,omitempty"`
	// Failures are the first few clusters that halted the rollout, or made it roll back.
	Failures []ClusterFailure `json:"failures,omitempty"`
	// Rollback is set while the rollout is Aborted, if it did that by itself. A person's abort has none.
	Rollback *AutomaticRollback `json:"rollback,omitempty"`
	// EarlierRollbacks are the last few that a newer change has followed, oldest first.
	EarlierRollbacks []AutomaticRollback `json:"earlierRollbacks,omitempty"`
	// Checks has each check of the waves that have come to their soak. They stay until the next change.
	Checks []CheckStatus `json:"checks,omitempty"`
	// NotBack are the first few of the NotBackCount clusters that have not reported the earlier content since an abort.
	NotBack      []ClusterFailure `json:"notBack,omitempty"`
	NotBackCount int              `json:"notBackCount,omitempty"`
	// Unhealthy are the first few of the UnhealthyCount clusters that have reported it, and not yet as healthy.
	Unhealthy      []ClusterFailure `json:"unhealthy,omitempty"`
	UnhealthyCount int              `json:"unhealthyCount,omitempty"`
	// Returning counts those of both kinds that are still on their way, and need no person so far.
	Returning int `json:"returning,omitempty"`
	// History is the last few things that happened, oldest first.
	History []RolloutEvent `json:"history,omitempty"`
}

// WaveStatus counts the clusters of one wave that have, or had, apps of the AppSet.
//
// +kubebuilder:object:generate=true
type WaveStatus struct {
	Name     string       `json:"name"`
	Phase    RolloutPhase `json:"phase"`
	Clusters int          `json:"clusters"`
	// Released clusters have been given the change. Healthy and Failed count among those.
	Released int `json:"released"`
	Healthy  int `json:"healthy"`
	Failed   int `json:"failed"`
	Offline  int `json:"offline"`
	// OfflineClusters names the first few.
	OfflineClusters []string     `json:"offlineClusters,omitempty"`
	SoakUntil       *metav1.Time `json:"soakUntil,omitempty"`
}

// CauseFollows comes, in the message of a rollout that has rolled back, between how its clusters stand and the cause.
const CauseFollows = ". The cause: "

// AutomaticRollback is an abort that `onFailure: rollback` brought about.
//
// +kubebuilder:object:generate=true
type AutomaticRollback struct {
	At metav1.Time `json:"at"`
	// Commit brought the change, which failed in Wave.
	Commit string `json:"commit"`
	Wave   string `json:"wave"`
	// Cause is what would have halted the rollout, with the first cluster's reason. It is empty for one who may not see that.
	Cause string `json:"cause,omitempty"`
}

// CheckOutcome is how a cluster stands with a check.
type CheckOutcome string

// The outcomes. A check is Waiting until it has a usable answer, and one that has Failed stays so.
const (
	CheckPassed  CheckOutcome = "Passed"
	CheckWaiting CheckOutcome = "Waiting"
	CheckFailed  CheckOutcome = "Failed"
)

// CheckStatus counts a wave's clusters by how they stand with one check, and has the result of the one that stands worst.
//
// +kubebuilder:object:generate=true
type CheckStatus struct {
	Wave string `json:"wave"`
	Name string `json:"name"`
	// Bound is such as "max 1" or "min 0.5, max 2".
	Bound   string       `json:"bound"`
	Outcome CheckOutcome `json:"outcome"`
	Cluster string       `json:"cluster,omitempty"`
	// Value is that of the series which is furthest out of bounds, or nearest to one. It is text, as it may be +Inf.
	Value string `json:"value,omitempty"`
	// Message says why there is no value.
	Message string `json:"message,omitempty"`
	// At is when the cluster was asked.
	At      *metav1.Time `json:"at,omitempty"`
	Passed  int          `json:"passed"`
	Waiting int          `json:"waiting"`
	Failed  int          `json:"failed"`
}

// ClusterFailure says why one cluster stands in a rollout's way.
type ClusterFailure struct {
	Cluster string `json:"cluster"`
	Message string `json:"message"`
}

// RolloutEvent is one step of a rollout, or one thing that a person did to it.
//
// +kubebuilder:object:generate=true
type RolloutEvent struct {
	// Serial rises with each event of the AppSet.
	Serial  int64       `json:"serial"`
	At      metav1.Time `json:"at"`
	Reason  string      `json:"reason"`
	Message string      `json:"message"`
	By      string      `json:"by,omitempty"`
}

// RolloutAction is something that a person can do to a rollout.
type RolloutAction string

// The actions.
const (
	// RolloutPause gives the change to no further cluster.
	RolloutPause RolloutAction = "pause"
	// RolloutResume goes on after a pause or a halt, and starts again after an abort.
	RolloutResume RolloutAction = "resume"
	// RolloutPromote approves the wave that awaits it, or ends a soak.
	RolloutPromote RolloutAction = "promote"
	// RolloutAbort gives every cluster the last content that completed.
	RolloutAbort RolloutAction = "abort"
)

// IsBrake reports whether the action keeps a change from going on.
func (a RolloutAction) IsBrake() bool { return a == RolloutPause || a == RolloutAbort }

// RolloutRequest is an action that the leader is to carry out.
type RolloutRequest struct {
	// Serial rises with each request; the leader acts once on each higher one.
	Serial int64         `json:"serial"`
	Action RolloutAction `json:"action"`
	// Rollout and Wave are the RolloutStatus's ID and wave as the person saw them.
	Rollout string `json:"rollout"`
	Wave    string `json:"wave,omitempty"`
	// State, if given, is the RolloutStatus's as the person saw it.
	State string `json:"state,omitempty"`
	// Force lets a promote pass a wave that is not healthy.
	Force bool   `json:"force,omitempty"`
	By    string `json:"by,omitempty"`
}
