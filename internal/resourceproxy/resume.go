package resourceproxy

import "github.com/hubward/hubward/pkg/api/v1alpha1"

// AskResume asks what an agent would do if some of its orders ended now. It changes nothing.
const AskResume Question[ResumeQuery, ResumeReply] = "/v1/resume"

// ResumeQuery names the orders that are to end.
type ResumeQuery struct {
	// Orders are their IDs.
	Orders []string `json:"orders"`
}

// ResumeReply is an agent's answer to a ResumeQuery.
type ResumeReply struct {
	// Effects has, by name, the apps that those orders cover and of which there is something to say. None has Clusters.
	Effects []v1alpha1.Effect `json:"effects"`
}
