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
	// Failures are the first few clusters that halted the rollout.
	Failures []ClusterFailure `json:"failures,omitempty"`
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
