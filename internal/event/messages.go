// Package event defines what a principal and an agent say to each other, and how it is written as
// CloudEvents. It does no I/O.
package event

import (
	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Hello is the first event of a session, from the agent.
type Hello struct {
	// Protocol is the level that the agent understands.
	Protocol     int    `json:"protocol"`
	AgentVersion string `json:"agentVersion"`
	// Namespace is the agent's own, by which the app that upgrades it is known.
	Namespace string `json:"namespace,omitempty"`
	// ClusterUID tells two clusters apart that claim one name.
	ClusterUID        string `json:"clusterUID"`
	KubernetesVersion string `json:"kubernetesVersion,omitempty"`
	// HeartbeatMillis sets the pace for both sides, so that they cannot disagree about it.
	HeartbeatMillis int64 `json:"heartbeatMillis"`
}

// Snapshot is the whole of what one cluster should have. An app that the agent has and Apps lacks is to
// be removed, unless a hold covers it.
type Snapshot struct {
	// Hub and Sequence order snapshots: an agent ignores a lower sequence from the same hub.
	Hub      string `json:"hub"`
	Sequence uint64 `json:"sequence"`
	Commit   string `json:"commit"`
	// Unlisted says that the cluster map was read and does not have this cluster.
	Unlisted bool `json:"unlisted,omitempty"`
	// Apps are sorted by name. A held app is not among them.
	Apps  []AppRef               `json:"apps"`
	Holds []Hold                 `json:"holds,omitempty"`
	Guard v1alpha1.DeletionGuard `json:"guard"`
	// Health has the control repo's rules for judging objects. With HealthUnknown they could not be read, and the agent keeps those that it has.
	Health        []v1alpha1.HealthRule `json:"health,omitempty"`
	HealthUnknown bool                  `json:"healthUnknown,omitempty"`
	// GuardedSets are AppSets that lose too many apps across the fleet: removing one needs approval.
	GuardedSets []string `json:"guardedSets,omitempty"`
	// Uncounted says that the hub cannot tell yet which AppSets those are. Until it can, the removal of any set's app waits.
	Uncounted bool `json:"uncounted,omitempty"`
	// Doubts has, by AppSet, what looks like a slip in its inputs. Removing an app that was not applied under one needs approval.
	Doubts  map[string][]string `json:"doubts,omitempty"`
	Origins []Origin            `json:"origins,omitempty"`
	// Approvals are the IDs of approved plans.
	Approvals []string               `json:"approvals,omitempty"`
	Syncs     []v1alpha1.SyncRequest `json:"syncs,omitempty"`
}

// AppRef names an app and the digest of its encoded spec.
type AppRef struct {
	Name   string        `json:"name"`
	Digest digest.Digest `json:"digest"`
	// Doubts are those of its AppSet and of its own files. Pruning what goes with a new one needs approval.
	Doubts []string `json:"doubts,omitempty"`
	// Ends has the IDs of the pins that this content ends, as it changes an input that they went back from.
	Ends []string `json:"ends,omitempty"`
	// Recalled says that an abort has taken its rollout's change away. For a cluster that had the change, this is a rollback.
	Recalled bool `json:"recalled,omitempty"`
}

// Want asks for specs and bundles. Each is answered with Chunks.
type Want struct {
	Digests []digest.Digest `json:"digests"`
}

// Chunk is a piece of a spec or bundle, or the refusal to send it. A blob's chunks come in order.
type Chunk struct {
	Digest  digest.Digest
	Offset  int
	Size    int
	Data    []byte
	Refusal string
}

// Status is the whole of what an agent has to report. The latest replaces all before it.
type Status struct {
	// Hub, Sequence and Commit acknowledge the snapshot that Apps already reflect.
	Hub      string `json:"hub,omitempty"`
	Sequence uint64 `json:"sequence,omitempty"`
	Commit   string `json:"commit,omitempty"`
	// Seen is the latest snapshot that the agent has on record. It is set from when the agent has read its state until it
	// has a snapshot to acknowledge.
	Seen *Position `json:"seen,omitempty"`
	// Apps are sorted by name: those of the snapshot, the held ones, and those still being removed.
	Apps  []v1alpha1.AppStatus `json:"apps"`
	Plans []v1alpha1.Plan      `json:"plans,omitempty"`
	// Retained lists the first of the RetainedCount objects that no app wants and that were left in place.
	Retained      []v1alpha1.ObjectRef `json:"retained,omitempty"`
	RetainedCount int                  `json:"retainedCount,omitempty"`
	// Keyring has the public halves of the cluster's keys. It is nil until the agent has read them, and at level 1.
	Keyring *v1alpha1.Keyring `json:"keyring,omitempty"`
	// Orders are those that the agent has stored and obeys, under the last serial that it took. A pin has its content filled in.
	Orders *Orders `json:"orders,omitempty"`
	// Message is trouble that belongs to no app.
	Message string `json:"message,omitempty"`
}

// Position is a snapshot's place in the order. It is zero for an agent that has had none.
type Position struct {
	Hub      string `json:"hub,omitempty"`
	Sequence uint64 `json:"sequence,omitempty"`
	Commit   string `json:"commit,omitempty"`
}

// Position returns the latest snapshot that the agent has had, or nil if it does not say. The status may be nil.
func (s *Status) Position() *Position {
	switch {
	case s == nil:
		return nil
	case s.Hub != "":
		return &Position{s.Hub, s.Sequence, s.Commit}
	}
	return s.Seen
}

// Heartbeat shows that the sender is alive. An agent's names the last snapshot of this session, so that
// a principal which thinks otherwise sends it again.
type Heartbeat struct {
	Snapshot digest.Digest `json:"snapshot,omitzero"`
}
