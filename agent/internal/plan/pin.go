package plan

import (
	"time"

	"github.com/hubward/hubward/agent/internal/build"
	"github.com/hubward/hubward/agent/internal/model"
	"github.com/hubward/hubward/agent/internal/state"
)

// stagePinned has pinned content wait for nobody. A new pin undoes drift and runs failed hooks again, as a sync does; new
// terms for the same pin do neither.
func stagePinned(a *model.App, result *build.Result) {
	ordered := a.Latest() == nil || a.Latest().Pinned.Order != result.Pinned.Order
	result.Repair = ordered || a.Pending != nil && a.Pending.Repair
	makePending(a, result, model.Staging{RunHooks: true, Ordered: ordered})
}

// keepHealthy comes before a release's first write, while the inventory still has the release before it.
func (in input) keepHealthy() []Step {
	switch a := in.app; {
	case !a.WouldOverwrite():
		return nil
	case a.IsUnjudged() && !a.Pending.RollsBack:
		return []Step{{Action: Wait, App: a, Reason: "the release before it is kept if it turns out to be healthy", Until: in.now.Add(time.Second), quiet: true}}
	default:
		return note(a, "the release before it is kept if it has been healthy", func() { a.Overwrite(in.now) })
	}
}

// rerunAdvice says what has a release's failed hook run again. A pinned app takes no sync.
func rerunAdvice(release *state.Release) string {
	if release.IsPinned() {
		return "; hubward rollback --to " + release.ContentID.Short() + " runs it again"
	}
	return "; hubward sync runs it again"
}
