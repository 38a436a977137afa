package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// WindowKind says whether changes go out during a window, or outside it.
type WindowKind string

// Deny wins. Where an allow window matches, all other times are closed.
const (
	WindowAllow WindowKind = "allow"
	WindowDeny  WindowKind = "deny"
)

// Window is a recurring stretch of time in which new content and removals may, or may not, reach some apps.
type Window struct {
	Name string     `json:"name"`
	Kind WindowKind `json:"kind"`
	// Schedule says when it starts, in cron's five fields: minute, hour, day of the month, month and day of the week.
	Schedule string `json:"schedule"`
	// Duration is how long it lasts from each start, such as 64h.
	Duration metav1.Duration `json:"duration"`
	// TimeZone is the schedule's, such as Europe/Berlin. Default UTC.
	TimeZone string `json:"timeZone,omitempty"`
	// Clusters matches the keys of a cluster in the cluster map. Default: every cluster.
	Clusters *metav1.LabelSelector `json:"clusters,omitempty"`
	// Apps are names or globs. Default: every app.
	Apps []string `json:"apps,omitempty"`
}

// Force lets one content of an app, or its removal, pass the windows and waves that keep it from a cluster. The hub
// keeps it for as long as a gate would otherwise stop that content, or take it back.
//
// +kubebuilder:object:generate=true
type Force struct {
	App string `json:"app"`
	// For is the digest of the content, or "removal".
	For string `json:"for"`
	// Token is that of the sync request that came with it.
	Token int64 `json:"token"`
	// Sequence is that of the release which the person saw. A later abort recalls the content.
	Sequence int64  `json:"sequence"`
	By       string `json:"by,omitempty"`
	// ManualSync says that it is a plain sync, which passes only those of an AppProject's windows that have manualSync.
	ManualSync bool `json:"manualSync,omitempty"`
}

// AwaitsRemoval is an AppSummary's Awaits for an app that is to go.
const AwaitsRemoval = "removal"
