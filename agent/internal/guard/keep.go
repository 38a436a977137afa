package guard

import (
	"github.com/hubward/hubward/agent/internal/state"
)

// Keeps reports whether an object that no app wants is left in place. Agent is the agent's namespace.
func Keeps(entry *state.Entry, policy state.Policy, appRemoved bool, agent string) bool {
	switch {
	case entry.Prune == state.PruneNever, !policy.Prune, appRemoved && policy.KeepOnRemoval, IsAgents(entry.Ref, agent):
		return true
	case policy.Ephemeral && (entry.Is(state.PVCKind) && !entry.Inherited || entry.Made):
		return false
	}
	return HoldsData(&entry.Object)
}

// HoldsData reports whether deleting the object would take data along, and its manifest does not allow that.
func HoldsData(object *state.Object) bool {
	retained := object.Is(state.NamespaceKind) || object.Is(state.CRDKind) || object.Is(state.PVCKind)
	return retained && object.Prune != state.PruneAlways
}

// IsAgents reports whether an object is the agent's namespace or is in it.
func IsAgents(object state.Ref, agent string) bool {
	return object.Namespace == agent || object.Is(state.NamespaceKind) && object.Name == agent
}
