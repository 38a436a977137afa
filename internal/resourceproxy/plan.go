package resourceproxy

import (
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// AskPlan asks what unmerged content would do to a cluster. It changes nothing. An agent answers one at a time, and
// ends the work when the asker goes.
const AskPlan Question[PlanQuery, PlanReply] = "/v1/plan"

// PlanQuery is how a candidate's snapshot would differ from the one that the agent has. Other apps stay as they are.
type PlanQuery struct {
	// Apps are the new and the changed ones, each with the digest of its encoded spec and its doubts.
	Apps []event.AppRef `json:"apps,omitempty"`
	// Removed names the apps that go.
	Removed []string `json:"removed,omitempty"`
	// Blobs are the specs and their bundles, each once and in any order. An app that lacks one is not checked.
	Blobs [][]byte `json:"blobs,omitempty"`

	// The next five are as in a snapshot, and are added to the present one's. A nil Guard leaves that as it is.
	Guard       *v1alpha1.DeletionGuard `json:"guard,omitempty"`
	GuardedSets []string                `json:"guardedSets,omitempty"`
	Doubts      map[string][]string     `json:"doubts,omitempty"`
	Holds       []event.Hold            `json:"holds,omitempty"`
	Unlisted    bool                    `json:"unlisted,omitempty"`

	// Projects, if there are any, are all that the asker may see. An app that the cluster has in another is not
	// checked, and the answer names no such app.
	Projects []string `json:"projects,omitempty"`
}

// PlanReply has an entry for each app of the query, sorted by name.
type PlanReply struct {
	KubernetesVersion string             `json:"kubernetesVersion,omitempty"`
	Apps              []v1alpha1.AppPlan `json:"apps"`
}
