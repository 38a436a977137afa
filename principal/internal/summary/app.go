// Package summary gathers the verdicts on apps for people: one app, one cluster or the fleet.
package summary

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/fleet"
	"github.com/hubward/hubward/principal/internal/orders"
	"github.com/hubward/hubward/principal/internal/verdict"
	"github.com/hubward/hubward/principal/internal/wanted"
)

// App is a target, the agent's last word on it, and the verdict on the two.
type App struct {
	wanted.Target
	Reported *v1alpha1.AppStatus
	Verdict  verdict.Verdict
	// Warning is the first of the agent's warnings that a plan does not already stand for.
	Warning string
	// Commit is the one whose content for the app was last applied whole, if that is known.
	Commit string
	// Withheld says that the content which the cluster has or is sent is of a project that the person may not see.
	Withheld bool
	// ReadOnly and Denied are for the summary.
	ReadOnly bool
	Denied   []string
	// Suspension and Pin are the orders that cover it, if any.
	Suspension, Pin *orders.Order

	// owners are kept once the app has been changed for a team's eyes.
	owners *Owners
	// unopened are its files for which the cluster has no key.
	unopened []unopened
}

// apps returns every app that a cluster should have, has or is holding, sorted by name.
func apps(targets *wanted.Targets, report *fleet.Report, connected bool, censor *Censor, plans []v1alpha1.Plan, ordered orders.Set) []App {
	named := targets.Named()
	all := make([]App, 0, len(named))
	known := 0
	for i, target := range named {
		if all = append(all, App{Target: target, Reported: report.App(target.Name)}); all[i].Reported != nil {
			known++
		}
	}
	if reported := report.Apps(); known < len(reported) {
		for i := range reported {
			byName := func(target wanted.Target, name string) int { return cmp.Compare(target.Name, name) }
			if _, found := slices.BinarySearchFunc(named, reported[i].Name, byName); !found {
				all = append(all, App{Target: targets.Of(reported[i].Name, reported[i].AppSet), Reported: &reported[i]})
			}
		}
		slices.SortFunc(all, func(a, b App) int { return cmp.Compare(a.Name, b.Name) })
	}
	all = withPinned(all, targets, ordered)
	notes := notesOn(plans)
	for i := range all {
		app := &all[i]
		if app.Wanted == nil && app.Reported != nil {
			app.AppSet, app.Project = cmp.Or(app.AppSet, app.Reported.AppSet), cmp.Or(app.Reported.Project, app.Project)
		}
		app.Reported = censor.app(app.Reported)
		app.Warning = notes.firstWarning(app.Reported)
		app.Reported = notes.update(app.Reported)
		app.Verdict = verdict.Under(ordered, app.Target, app.Reported, connected)
		app.Suspension, app.Pin = ordered.Suspension(app.Name), ordered.Pin(app.Name)
		if app.Verdict.Pinned {
			app.Verdict.Message = strings.TrimSuffix(app.Verdict.Message+"; "+app.Pin.Outlook(report.Cluster), "; ")
		}
	}
	return all
}

// withPinned adds the held apps that only a pin names, as on an offline cluster before any evaluation.
func withPinned(all []App, targets *wanted.Targets, ordered orders.Set) []App {
	for _, order := range ordered {
		at, found := slices.BinarySearchFunc(all, order.App, func(app App, name string) int { return cmp.Compare(app.Name, name) })
		if found || order.Kind != v1alpha1.OrderPin {
			continue
		}
		if target := targets.Of(order.App, ""); target.Held() {
			all = slices.Insert(all, at, App{Target: target})
		}
	}
	return all
}

// Summary returns the app as the API gives it.
func (a *App) Summary() v1alpha1.AppSummary {
	summary := v1alpha1.AppSummary{
		Name: a.Name, AppSet: a.AppSet, Project: a.Project, State: a.Verdict.State, Message: a.Verdict.Message, Reported: a.Reported,
		Commit: a.Commit, ReadOnly: a.ReadOnly, UnopenedFiles: a.unopenedFiles(),
		Suspension: a.Suspension.Public(), Pin: a.Pin.Public(), Denied: a.Denied,
	}
	if a.Released != nil {
		summary.Wanted = a.Released.Digest.String()
	}
	if a.Gate != nil {
		summary.Gate = string(a.Gate.Kind)
		a.noteGates(&summary)
	}
	return summary
}
