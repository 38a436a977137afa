package rollout

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// State is how a cluster stands with the current content, whether or not it has been released to it.
type State int

const (
	// Updating clusters do not yet report the current content as healthy.
	Updating State = iota
	// Healthy clusters report exactly the current content as applied and healthy.
	Healthy
	// Failed clusters report the current content as failed or degraded, or were lost while taking it.
	Failed
	// Held clusters have some app whose current content is unknown.
	Held
	// Reconnecting clusters were lost too recently to count as offline.
	Reconnecting
	// Offline clusters are left out of the count, and catch up when they return.
	Offline
)

// Member is a cluster that has, or had, apps of the AppSet.
type Member struct {
	Name string
	// Touched says that the current content differs here from the last that completed.
	Touched bool
	// Obscured says that some of its content is held, and so perhaps what would put it in another wave.
	Obscured bool
	// Has says that it last reported the current content as applied, whatever it is being sent.
	Has    bool
	State  State
	Reason string
	// Window says which closed window keeps some of the change from it, if one does.
	Window string
	// Ordered says that a suspension or a pin keeps it from being done, which is no fault of the change.
	Ordered bool
	// Forced says that a person may have given it the change ahead of its wave.
	Forced bool
	// Return is set while the rollout is aborted, for a cluster that it awaits.
	Return Return
}

// Wave is a wave and its members, sorted by name.
type Wave struct {
	v1alpha1.Wave
	Members []Member
	// Readings are by cluster. Only the leader has any, and only for the wave that soaks.
	Readings map[string]Reading
}

// tally counts a wave's released members by state.
type tally [Offline + 1]int

func (w *Wave) tally(released clusterSet) (counts tally) {
	for _, member := range w.Members {
		if released.Has(member.Name) {
			counts[member.State]++
		}
	}
	return counts
}

func (t tally) inFlight() int { return t[Updating] + t[Held] + t[Reconnecting] }

// needsApproval is also true of a manual wave with no cluster: its own may have slipped into a later wave, or out of the map.
func (w *Wave) needsApproval() bool {
	return w.Approval == v1alpha1.WaveApprovalManual && (len(w.Members) == 0 || w.touched())
}

func (w *Wave) touched() bool {
	for _, member := range w.Members {
		if member.Touched {
			return true
		}
	}
	return false
}

func hasObscured(w Wave) bool {
	return slices.ContainsFunc(w.Members, func(member Member) bool { return member.Obscured })
}

func (w *Wave) maxInFlight() int {
	if w.MaxInFlight == nil {
		return len(w.Members)
	}
	// Evaluation has checked the value; were it wrong, one at a time is the safe reading.
	most, _ := intstr.GetScaledValueFromIntOrPercent(w.MaxInFlight, len(w.Members), false)
	return max(most, 1)
}

// proven reports whether the wave says anything about the content. One whose clusters are all offline
// does not, unless it may lose them all. Checks are never passed for want of a cluster to ask.
func (w *Wave) proven(counts tally) bool {
	away := func(member Member) bool { return member.Touched && member.State == Offline }
	if len(w.Checks) > 0 && slices.ContainsFunc(w.Members, away) && !slices.ContainsFunc(w.Members, Member.answers) {
		return false
	}
	return counts[Healthy] > 0 || counts[Offline]+counts[Failed] <= w.MaxFailures
}

// name returns the first few released members that are in one of the states.
func (w *Wave) name(released Cursor, states ...State) []v1alpha1.ClusterFailure {
	var named []v1alpha1.ClusterFailure
	for _, state := range states {
		for _, member := range w.Members {
			if member.State == state && released.Has(member.Name) && len(named) < NamedClusters {
				named = append(named, v1alpha1.ClusterFailure{Cluster: member.Name, Message: limit.Clip(member.Reason, limit.MessageBytes)})
			}
		}
	}
	return named
}
