package summary

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// shownProblems bounds an answer, however many rows share a mistake.
const shownProblems = 200

// problems returns the first of those that may concern what a filter asks for, and their number. Warnings are
// those that rest on agents' reports.
func (f Fleet) problems(filter *Filter, warnings []v1alpha1.Problem) (shown []v1alpha1.Problem, count int) {
	if outage := f.State.Outage(); outage != "" {
		if f.isOnlyForTeam(filter) {
			outage = foreignOutage
		}
		shown = append(shown, v1alpha1.Problem{Severity: v1alpha1.SeverityError, Message: outage})
	}
	if trouble := f.Roster.Orders.Book().Trouble; trouble != "" {
		if f.isOnlyForTeam(filter) {
			trouble = foreignOutage
		}
		shown = append(shown, v1alpha1.Problem{Severity: v1alpha1.SeverityError, Message: trouble})
	}
	if f.State.Evaluated() {
		concerns, found := f.concerns(filter), f.State.Result.Problems
		if filter.narrowsClusters() || len(filter.Apps) > 0 || filter.Source != nil {
			found = f.State.Result.ProblemsWhere(concerns)
			// What was asked about comes before what may concern anything.
			slices.SortStableFunc(found, func(a, b v1alpha1.Problem) int { return cmp.Compare(vagueness(a), vagueness(b)) })
		}
		if f.Remarks != nil {
			warnings = slices.Concat(f.Remarks(), warnings)
		}
		all := slices.Concat(found, warnings, f.State.Warnings())
		all = slices.DeleteFunc(all, func(problem v1alpha1.Problem) bool { return !concerns(problem) })
		if filter.Team != nil {
			f.screenProblems(filter.Team, all, filter.seesProblem)
		}
		shown = append(shown, all...)
	}
	slices.SortStableFunc(shown, func(a, b v1alpha1.Problem) int { return cmp.Compare(a.Severity, b.Severity) })
	return append([]v1alpha1.Problem{}, shown[:min(len(shown), shownProblems)]...), v1alpha1.CountProblems(shown)
}

func vagueness(problem v1alpha1.Problem) int {
	if problem.App != "" || problem.Cluster != "" {
		return 0
	}
	return 1
}

// concerns returns the test of whether a problem may concern what a filter asks for, and may be shown.
func (f Fleet) concerns(filter *Filter) func(v1alpha1.Problem) bool {
	admitted, choice := map[string]bool{}, f.choose(filter, nil)
	admits := func(name string) bool {
		if _, known := admitted[name]; !known {
			admitted[name] = Matches(filter.Clusters, name) && (filter.Selector == nil || filter.Selector.Matches(labels.Set(f.Keys(name))))
		}
		return admitted[name]
	}
	return func(problem v1alpha1.Problem) bool {
		return (filter.seesProblem(problem) || f.showsProblem(filter.Team, problem)) &&
			(problem.Cluster == "" || admits(problem.Cluster)) &&
			(problem.App == "" || Matches(filter.Apps, problem.App)) &&
			(problem.AppSet == "" || Matches(filter.AppSets, problem.AppSet)) &&
			(choice == nil || choice.mayConcern(problem)) && filter.Source.concerns(problem)
	}
}

// seesProblem goes by the grants on clusters. A problem that belongs to no one cluster may name any of them.
func (f *Filter) seesProblem(problem v1alpha1.Problem) bool {
	return f.Visible == nil || problem.Cluster != "" && f.Visible(problem.Cluster)
}

func (c *Choice) mayConcern(problem v1alpha1.Problem) bool {
	if problem.AppSet != "" && problem.App == "" {
		return c.mayBeAmong(problem.AppSet, problem.Project)
	}
	return problem.Project == "" || c.picks(problem.Project)
}
