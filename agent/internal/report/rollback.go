package report

import (
	"slices"

	"github.com/hubward/hubward/agent/internal/build"
	"github.com/hubward/hubward/agent/internal/hooks"
	"github.com/hubward/hubward/agent/internal/model"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/resourceproxy"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Rollback says between which contents a rollback would go, and returns the build that tells the rest.
func Rollback(a *model.App, query resourceproxy.RollbackQuery) (*resourceproxy.RollbackReply, build.Request) {
	from, to := a.Present(), state.ContentRef{ID: query.Content, Digest: query.Digest}
	if to.IsZero() {
		to = a.LastHealthy(from, a.Pin.To)
	}
	reply := &resourceproxy.RollbackReply{From: RevisionOf(a, from), To: RevisionOf(a, to)}
	switch {
	case to.IsZero() && a.Latest() == nil:
		reply.Refusal = "the cluster has no release of the app"
	case to.IsZero():
		reply.Refusal = model.NothingHealthy + "; name a content with --to"
	case a.Standoff != nil:
		reply.Refusal = a.Public(a.StandoffMessage())
	}
	if reply.Refusal != "" {
		return reply, build.Request{}
	}
	return reply, a.Rehearsal(to)
}

// RevisionOf names one of an app's contents. It returns nil for none.
func RevisionOf(a *model.App, content state.ContentRef) *v1alpha1.Revision {
	if content.IsZero() {
		return nil
	}
	return &v1alpha1.Revision{ID: content.ID.String(), Digest: content.Digest.String(), Kept: a.Keeps(content)}
}

// Refusal says why a build has failed, as far as that may leave the cluster.
func Refusal(a *model.App, err error) string {
	return limit.Clip(a.Public(err.Error()), limit.MessageBytes)
}

// ForeseeRollback is Foresee for the release of a new pin.
func ForeseeRollback(c *model.Cluster, a *model.App, result *build.Result) *Forecast {
	release := result.Release
	release.Repair = true
	var run *state.Run
	switch {
	case a.Progress != nil && result.Continues(&a.Pending.Content):
		if release.RollsBack = a.Pending.RollsBack; a.Pending.Run != nil {
			run = hooks.Resync(a.Pending.Run, release.Hooks)
		}
	case !result.Continues(a.Applied):
		run = &state.Run{}
	}
	f := Foresee(c, a, &release, unfinishedHooks(run, release.Hooks, phasesOf(&release)...))
	if f.Account = release.ServiceAccount; a.Suspension != nil {
		f.notes = slices.Insert(f.notes, 0, "the app is suspended: the rollback is applied once, and the suspension stays")
	}
	return f
}

// notePin names the pin that the agent obeys.
func notePin(c *model.Cluster, a *model.App, status *v1alpha1.AppStatus) {
	if a.IsPinned() && c.Obeys(a.Pin.Order) {
		status.Pin = a.Pin.Order
	}
}
