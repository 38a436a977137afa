package resourceproxy

import "github.com/hubward/hubward/pkg/api/v1alpha1"

const (
	// AskHistory asks for what an agent remembers. The answer is empty for an app that it has never had.
	AskHistory Question[HistoryQuery, HistoryReply] = "/v1/history"
	// AskOwners asks which apps have some objects.
	AskOwners Question[OwnersQuery, OwnersReply] = "/v1/owners"
)

// HistoryQuery names an app. With none, it asks for the undone hand edits of all, and for no revision.
type HistoryQuery struct {
	App string `json:"app,omitempty"`
}

// HistoryReply has the newest first.
type HistoryReply struct {
	Revisions []v1alpha1.Revision     `json:"revisions,omitempty"`
	Repairs   []v1alpha1.HistoryEntry `json:"repairs,omitempty"`
}

// OwnersQuery names objects.
type OwnersQuery struct {
	Objects []ObjectName `json:"objects"`
}

// OwnersReply has an entry for each object of the query.
type OwnersReply struct {
	Owners []Owner `json:"owners"`
}

// Owner is the app that has an object, or whose workload has made a pod. It is zero if there is none.
type Owner struct {
	App string `json:"app,omitempty"`
	// Namespace and Name are the object's, with a sensitive app's secrets masked.
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
}
