package guard

import (
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Hold stands for apps that are held or do not render, and so might want objects that no other app does.
type Hold struct {
	// Reason says what is held, and Cause why. Only the plans of Project's own apps quote Cause, as a team reads its plans.
	Reason, Cause, Project string
	// Permit bounds what they might want. Nil is anything.
	Permit *v1alpha1.Permit
	// Unread says that their very namespace is unknown.
	Unread bool
}

func (h Hold) reasonFor(project string) string {
	if h.Cause == "" || h.Project != project {
		return h.Reason
	}
	return limit.Clip(h.Reason+": "+h.Cause, limit.MessageBytes)
}

// Overlaps reports whether deleting an object might take something that the held apps want.
func (h Hold) Overlaps(object state.Ref) bool {
	switch {
	case render.Permits(h.Permit, object.Namespace) == nil:
		return true
	case object.Is(state.NamespaceKind):
		return render.Permits(h.Permit, object.Name) == nil
	}
	// A definition takes the objects of its kind along, in every namespace.
	return object.Is(state.CRDKind) && len(h.Permit.Namespaces) > 0
}

// overlaps matches holds against objects, once for all the objects that must get the same answer.
type overlaps struct {
	holds []Hold
	known map[overlapKey][]string
}

type overlapKey struct {
	state.Ref
	project   string
	ephemeral bool
}

func newOverlaps(holds []Hold) *overlaps {
	return &overlaps{holds: holds, known: map[overlapKey][]string{}}
}

// reasons returns those of the holds that an object waits for. Of an ephemeral app only a namespace waits, and only
// for apps that might target it unseen.
func (o *overlaps) reasons(object state.Ref, project string, ephemeral bool) []string {
	if !object.Is(state.NamespaceKind) {
		if ephemeral {
			return nil
		}
		object.Name = ""
	}
	key := overlapKey{object, project, ephemeral}
	reasons, known := o.known[key]
	if known {
		return reasons
	}
	for _, hold := range o.holds {
		if len(reasons) < limit.PlanReasons && (hold.Unread || !ephemeral) && hold.Overlaps(object) {
			reasons = append(reasons, hold.reasonFor(project))
		}
	}
	o.known[key] = reasons
	return reasons
}
