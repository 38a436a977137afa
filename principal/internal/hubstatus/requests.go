package hubstatus

import (
	"slices"
	"time"

	"github.com/sirupsen/logrus"

	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/fleet"
	"github.com/hubward/hubward/principal/internal/wanted"
)

// requestLapse is the longest that a request outlives its subject, which an agent that restarts has to find again.
const requestLapse = time.Minute

// tendRequests brings what people have asked of a cluster's agent up to date with what that agent says.
func (w *writer) tendRequests(state *wanted.State, record *v1alpha1.Cluster, now time.Time) {
	spec, report := &record.Spec, w.Roster.Get(record.Name)
	if len(spec.Syncs)+len(spec.Approvals)+len(spec.Forces) == 0 || report == nil || !report.Connected || report.Status == nil {
		return
	}
	spec.Approvals = openApprovals(spec.Approvals, report, now)
	on := &wanted.Standing{Report: report, Forces: spec.Forces}
	if report.KnowsItsApps() {
		spec.Forces = state.OpenForces(record.Name, on)
	}
	targets := state.TargetsOn(record.Name, on)
	spec.Syncs = slices.DeleteFunc(spec.Syncs, func(request v1alpha1.SyncRequest) bool {
		app := report.App(request.App)
		if app == nil && now.Sub(report.Since) > requestLapse || app != nil && app.SyncToken >= request.Token {
			return true
		}
		outdated := targets.Outdates(request)
		if outdated {
			w.Log.WithFields(logrus.Fields{"cluster": record.Name, "app": request.App, "user": request.By}).
				Info("Dropping a sync request, since the app has changed after it was made")
		}
		return outdated
	})
}

// openApprovals lets the approvals go to the agent whose plans it reports, and drops those whose plans have ended, so
// that none is left to approve a later plan with the same ID.
func openApprovals(approvals []v1alpha1.Approval, report *fleet.Report, now time.Time) (open []v1alpha1.Approval) {
	for _, approval := range approvals {
		lapsed := now.Sub(report.Since) > requestLapse && now.Sub(approval.At.Time) > requestLapse
		if slices.ContainsFunc(report.Status.Plans, func(plan v1alpha1.Plan) bool { return plan.ID == approval.Plan }) {
			approval.Unsent = false
		} else if lapsed || hasAllPlans(report.Status, approval.Apps) {
			continue
		}
		open = append(open, approval)
	}
	return open
}

// hasAllPlans reports whether an agent has found every plan that some apps have, or with none named, that any has.
func hasAllPlans(status *event.Status, apps []string) bool {
	return status.Hub != "" && !slices.ContainsFunc(status.Apps, func(app v1alpha1.AppStatus) bool {
		if len(apps) > 0 && !slices.Contains(apps, app.Name) {
			return false
		}
		return app.Sync == v1alpha1.SyncPending || app.Sync == v1alpha1.SyncWaiting ||
			app.Sync == v1alpha1.SyncRemoving && app.Message == "" || app.Sync == v1alpha1.SyncApplied && app.Health == v1alpha1.HealthUnknown
	})
}
