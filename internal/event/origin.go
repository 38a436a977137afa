package event

import "github.com/hubward/hubward/pkg/api/v1alpha1"

// Origin says what brought some of a snapshot's contents or removals. It is sent only while they are new to the agent.
type Origin struct {
	// Apps are sorted.
	Apps []string `json:"apps"`
	// Commit, Cause and Change are as in a v1alpha1.Revision.
	Commit *v1alpha1.Commit `json:"commit,omitempty"`
	Cause  string           `json:"cause,omitempty"`
	Change uint64           `json:"change,omitempty"`
}
