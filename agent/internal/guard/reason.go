package guard

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/event"
)

// A guard that has tripped is stored with its reason, and outlasts its cause. A plan gives the reason that is true now.

const (
	unlisted   = "the cluster is not in the cluster map"
	slipPrefix = "this may follow from a slip: "

	relisted  = "this removal began while the cluster was off the map; the cluster is back, and these apps did not come back with it"
	pastSlip  = "this deletion came with what looked like a slip at the time, and no later commit has taken it back"
	pastCount = "this removal began as part of a larger one that needed approval, and no later commit has taken it back"
)

// OnRemoval returns why a snapshot makes the removal of an app need approval, whatever else is removed, or "".
func OnRemoval(snapshot *event.Snapshot, policy state.Policy, doubts state.Doubts) string {
	switch doubt := doubts.New(snapshot.Doubts[policy.AppSet]); {
	case snapshot.Unlisted:
		return unlisted
	case doubt != "":
		return slip(doubt)
	case !policy.Ephemeral && slices.Contains(snapshot.GuardedSets, policy.AppSet):
		return fmt.Sprintf("AppSet %s would lose all or too many of its apps across the fleet", policy.AppSet)
	}
	return ""
}

// Emptied is the reason to keep the objects of an app that has come to render none.
func Emptied(app string) string { return fmt.Sprintf("app %s had objects and now renders none", app) }

func slip(doubt string) string { return slipPrefix + doubt }

// removalReason is for a removal whose guard has tripped. TooMany is what the cluster's count says of it now.
func removalReason(snapshot *event.Snapshot, app App, tooMany string) string {
	stored, past := app.Departure.Guard, pastCount
	if doubt, slipped := strings.CutPrefix(stored, slipPrefix); slipped {
		if past = pastSlip; slices.Contains(app.Doubts, doubt) {
			return stored
		}
	} else if stored == unlisted {
		past = relisted
	}
	// Any other doubt of the set's came before the removal or after it, and so did not cause it.
	present := OnRemoval(snapshot, state.Policy{AppSet: app.AppSet, Ephemeral: app.Ephemeral}, state.Doubts{Applied: app.Doubts})
	return cmp.Or(present, tooMany, past)
}

func guardReason(app App, stored string) string {
	if app.Departure != nil && stored == Emptied(app.Name) {
		return fmt.Sprintf("app %s had lost all of its manifests before it was removed", app.Name)
	}
	return stored
}

func doubtReason(app App, stored string) string {
	switch {
	case stored == "":
		return ""
	case slices.Contains(app.Doubts, stored):
		return slip(stored)
	}
	return pastSlip
}
