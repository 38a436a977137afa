// Package summary sets what is wanted beside what is reported, for people: one app, one cluster or the fleet.
package summary

import (
	"cmp"
	"slices"

	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/fleet"
	"github.com/hubward/hubward/principal/internal/wanted"
)

// App is an app's summary, with what is needed to count it.
type App struct {
	v1alpha1.AppSummary
	// Target is nil for an app that is held or being removed.
	Target *evaluate.App
}

// apps returns every app that a cluster should have, has or is holding, sorted by name.
func apps(target *wanted.Target, report *fleet.Report, connected bool) []App {
	all := make([]App, 0, len(target.Apps))
	for _, app := range target.Apps {
		summary := App{Target: app, AppSummary: v1alpha1.AppSummary{Name: app.Name, AppSet: app.AppSet, Project: app.Project, Reported: report.App(app.Name)}}
		summary.State, summary.Message = wantedState(app, summary.Reported)
		if reason, unreleased := target.Unreleased[app.Name]; unreleased && summary.State == v1alpha1.AppHealthy {
			summary.State, summary.Message = v1alpha1.AppWaiting, reason
		}
		all = append(all, summary)
	}

	reported := report.Apps()
	for i := range reported {
		if status := &reported[i]; target.App(status.Name) == nil {
			summary := App{AppSummary: v1alpha1.AppSummary{Name: status.Name, AppSet: status.AppSet, Project: status.Project, Reported: status}}
			summary.State, summary.Message = absentState(target, status.Name, status.AppSet)
			if summary.State == v1alpha1.AppRemoving && status.Sync != v1alpha1.SyncApplied {
				summary.Message = cmp.Or(status.Message, summary.Message)
			}
			all = append(all, summary)
		}
	}
	named := map[string]bool{}
	for _, hold := range target.Holds {
		if hold.App != "" && !named[hold.App] && report.App(hold.App) == nil {
			named[hold.App] = true
			summary := App{AppSummary: v1alpha1.AppSummary{Name: hold.App, AppSet: hold.AppSet}}
			summary.State, summary.Message = absentState(target, hold.App, hold.AppSet)
			all = append(all, summary)
		}
	}
	if len(all) > len(target.Apps) {
		slices.SortFunc(all, func(a, b App) int { return cmp.Compare(a.Name, b.Name) })
	}

	if !connected {
		for i := range all {
			if all[i].State != v1alpha1.AppHeld {
				all[i].State, all[i].Message = v1alpha1.AppUnknown, "the agent is not connected"
			}
		}
	}
	return all
}

func wantedState(app *evaluate.App, status *v1alpha1.AppStatus) (v1alpha1.AppState, string) {
	if status == nil || !app.Digest.Is(status.Received) {
		return v1alpha1.AppPending, "the agent has not reported on this content yet"
	}
	switch status.Sync {
	case v1alpha1.SyncFailed:
		return v1alpha1.AppFailed, status.Message
	case v1alpha1.SyncManual:
		return v1alpha1.AppManual, status.Message
	case v1alpha1.SyncWaiting:
		return v1alpha1.AppWaiting, status.Message
	case v1alpha1.SyncDrifted:
		return v1alpha1.AppDrifted, status.Message
	case v1alpha1.SyncApplied:
	default:
		return v1alpha1.AppPending, status.Message
	}
	switch status.Health {
	case v1alpha1.HealthHealthy:
		return v1alpha1.AppHealthy, ""
	case v1alpha1.HealthDegraded:
		return v1alpha1.AppDegraded, status.HealthMessage
	default:
		return v1alpha1.AppProgressing, status.HealthMessage
	}
}

func absentState(target *wanted.Target, app, appSet string) (v1alpha1.AppState, string) {
	if reason, unreleased := target.Unreleased[app]; unreleased {
		return v1alpha1.AppWaiting, reason
	}
	if hold := target.Hold(app, appSet); hold != nil {
		return v1alpha1.AppHeld, hold.Reason
	}
	return v1alpha1.AppRemoving, "it is no longer wanted"
}

// Count adds the app to counts. For a cluster that is offline they follow its last report.
func (a *App) Count(counts *v1alpha1.AppCounts) {
	counts.Total++
	if a.State == v1alpha1.AppHeld {
		counts.Held++
	}
	if a.Target == nil {
		return
	}
	state, _ := wantedState(a.Target, a.Reported)
	if state == v1alpha1.AppHealthy || state == v1alpha1.AppProgressing || state == v1alpha1.AppDegraded {
		counts.Applied++
	}
	if state == v1alpha1.AppHealthy {
		counts.Healthy++
	}
	if state == v1alpha1.AppFailed || state == v1alpha1.AppDegraded {
		counts.Failed++
	}
}

// NeedsAttention reports whether the app will stay as it is until someone does something.
func (a *App) NeedsAttention() bool {
	return slices.Contains([]v1alpha1.AppState{v1alpha1.AppFailed, v1alpha1.AppDegraded, v1alpha1.AppHeld, v1alpha1.AppDrifted}, a.State)
}
