package history

import (
	"slices"
	"time"

	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Entry is something to record. Its JSON form is stored.
//
// Who sees it follows from its names. One with Projects is seen by a team that has them all. One with Clusters and
// no Apps or AppSet is about whole clusters. One with no name at all is seen only by those who see the whole fleet.
type Entry struct {
	// Kind is EntryAction, EntryEvent or EntryWrite. At defaults to now.
	Kind v1alpha1.EntryKind `json:"kind"`
	At   time.Time          `json:"at"`
	// Key, if set, keeps it from being recorded twice, as by the next leader.
	Key string `json:"key,omitempty"`
	// Action is one word, such as suspend.
	Action string `json:"action"`
	By     string `json:"by,omitempty"`
	Reason string `json:"reason,omitempty"`
	// Message says what happened, as in "suspended for 2h". It names no cluster and no app, since a reader may see only some.
	Message string `json:"message"`
	// Brief, if set, is the message for one who may not see the whole fleet. With Clusters it is instead that of an entry
	// which like actions on other clusters have joined, as only one with a Brief lets them.
	Brief  string           `json:"brief,omitempty"`
	Commit *v1alpha1.Commit `json:"commit,omitempty"`

	AppSet   string   `json:"appSet,omitempty"`
	Projects []string `json:"projects,omitempty"`
	// Apps and Clusters are all the names. The store counts them, and keeps the first.
	Apps         []string `json:"apps,omitempty"`
	AppCount     int      `json:"appCount,omitempty"`
	Clusters     []string `json:"clusters,omitempty"`
	ClusterCount int      `json:"clusterCount,omitempty"`

	// Objects is set for a write.
	Objects *Objects `json:"objects,omitempty"`
}

// Objects are those of one kind and namespace that a person has written to.
type Objects struct {
	// Resource is as in "deployments.apps/scale".
	Resource  string `json:"resource"`
	Namespace string `json:"namespace,omitempty"`
	// Names has the first few, and More says that there were others.
	Names    []string `json:"names,omitempty"`
	More     bool     `json:"more,omitempty"`
	Requests int      `json:"requests"`
	// Since is the time of the first request.
	Since time.Time `json:"since"`
}

func (e Entry) tidy(now time.Time) Entry {
	if e.At.IsZero() {
		e.At = now
	}
	e.At = e.At.UTC().Truncate(time.Millisecond)
	e.By, e.Reason = limit.OneLine(e.By, limit.HistoryTextBytes), limit.OneLine(e.Reason, limit.HistoryTextBytes)
	e.Message = limit.OneLine(e.Message, limit.MessageBytes)
	e.Projects, e.Apps, e.Clusters = sorted(e.Projects), sorted(e.Apps), sorted(e.Clusters)
	e.AppCount, e.ClusterCount = len(e.Apps), len(e.Clusters)
	e.keepNames(limit.HistoryNames)
	return e
}

func (e *Entry) keepNames(most int) {
	e.Apps, e.Clusters = first(e.Apps, most), first(e.Clusters, most)
}

func sorted(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

func first[T any](all []T, most int) []T { return slices.Clip(all[:min(len(all), most)]) }
