package evaluate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/evaluate/generator"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// concerning adds to a problem what it is about, also in words.
func concerning(problem v1alpha1.Problem, appSet string, id identity, row *generator.Row) v1alpha1.Problem {
	problem.AppSet, problem.Cluster, problem.App = appSet, id.cluster, id.app
	var subject []string
	if appSet != "" {
		subject = append(subject, "AppSet "+appSet)
	}
	if id.app != "" {
		subject = append(subject, "app "+id.app)
	}
	labels := strings.Split(row.Label(), ", ")
	if id.cluster != "" && !slices.Contains(labels, "cluster "+id.cluster) {
		subject = append(subject, "cluster "+id.cluster)
	}
	if labels[0] != "" {
		subject = append(subject, labels...)
	}
	if len(subject) > 0 {
		problem.Message += " (" + limit.Clip(strings.Join(subject, ", "), limit.MessageBytes) + ")"
	}
	return problem
}

// problemList lists the first few problems of each line, and counts the rest.
type problemList struct {
	listed []v1alpha1.Problem
	places map[place]*tally
	// unlisted keeps the counted problems that name an app or a cluster, as far as unlistedBytes stays within its limit.
	unlisted      []v1alpha1.Problem
	unlistedBytes int
	// wholeLines lifts the limit for each line.
	wholeLines bool
	// project is given to the problems that name none.
	project string
	// quotas say how many more may be listed for each team.
	quotas map[string]int
}

// problemOverhead is about what a problem takes besides its message.
const problemOverhead = 128

// place is a problem less its message and its subject within a set.
type place struct {
	severity              v1alpha1.Severity
	file, appSet, project string
	line                  int
}

func placeOf(problem v1alpha1.Problem) place {
	return place{problem.Severity, problem.File, problem.AppSet, problem.Project, problem.Line}
}

// tally counts the problems of a place. Those that are lost are among the unlisted ones, and were not kept.
type tally struct{ listed, unlisted, lost int }

func (l *problemList) tally(at place) *tally {
	if l.places == nil {
		l.places = map[place]*tally{}
	}
	if l.places[at] == nil && len(l.listed) >= limit.Problems {
		at = place{severity: at.severity}
	}
	if l.places[at] == nil {
		l.places[at] = &tally{}
	}
	return l.places[at]
}

func (l *problemList) add(problems ...v1alpha1.Problem) {
	for _, problem := range problems {
		problem.Project = cmp.Or(problem.Project, l.project)
		count := l.tally(placeOf(problem))
		quota, hasQuota := l.quotas[problem.Project]
		// Warnings may fill only half of the list, so that they cannot crowd out errors.
		full := len(l.listed) >= limit.Problems || problem.Severity == v1alpha1.SeverityWarning && len(l.listed) >= limit.Problems/2
		problem.Message = limit.Clip(problem.Message, limit.ProblemBytes)
		switch {
		case count.listed >= limit.ProblemsPerLine && !l.wholeLines || full || hasQuota && quota <= quotaKeptFor(problem):
			l.count(count, problem)
		case count.listed == 0 || !slices.Contains(l.listed, problem):
			if count.listed++; hasQuota {
				l.quotas[problem.Project]--
			}
			l.listed = append(l.listed, problem)
		}
	}
}

// quotaKeptFor returns how much of a team's quota a problem must leave for errors.
func quotaKeptFor(problem v1alpha1.Problem) int {
	if problem.Severity == v1alpha1.SeverityWarning {
		return limit.ProblemsPerProject / 2
	}
	return 0
}

// count takes in a problem that is not listed.
func (l *problemList) count(count *tally, problem v1alpha1.Problem) {
	room := limit.UnlistedProblemBytes
	if problem.Severity == v1alpha1.SeverityWarning {
		room /= 2
	}
	size := len(problem.Message) + problemOverhead
	if count.unlisted++; problem.App == "" && problem.Cluster == "" || l.unlistedBytes+size > room {
		count.lost++
		return
	}
	l.unlisted, l.unlistedBytes = append(l.unlisted, problem), l.unlistedBytes+size
}

func (l *problemList) merge(other *problemList) {
	l.add(other.listed...)
	for _, problem := range other.unlisted {
		l.count(l.tally(placeOf(problem)), problem)
	}
	for at, count := range other.places {
		l.lose(at, count.lost)
	}
}

func (l *problemList) lose(at place, problems int) {
	if problems > 0 {
		count := l.tally(at)
		count.unlisted, count.lost = count.unlisted+problems, count.lost+problems
	}
}

// ProblemsWhere returns the problems that keep accepts, also those that Problems only counts. Of the few that are
// known only by their number, keep is shown no more than the place.
func (r *Result) ProblemsWhere(keep func(v1alpha1.Problem) bool) []v1alpha1.Problem {
	chosen := problemList{wholeLines: true}
	for _, problems := range [][]v1alpha1.Problem{r.found.listed, r.found.unlisted} {
		for _, problem := range problems {
			if keep(problem) {
				chosen.add(problem)
			}
		}
	}
	for at, count := range r.found.places {
		if keep(v1alpha1.Problem{Severity: at.severity, File: at.file, Line: at.line, AppSet: at.appSet, Project: at.project}) {
			chosen.lose(at, count.lost)
		}
	}
	return chosen.finish()
}

// finish returns the problems by file and line, with a count of those that were left out.
func (l *problemList) finish() []v1alpha1.Problem {
	problems := slices.Clone(l.listed)
	var counts []v1alpha1.Problem
	elsewhere := map[v1alpha1.Severity]int{}
	for at, count := range l.places {
		if count.unlisted > 0 && count.listed > 0 && at.file != "" {
			message := fmt.Sprintf("and %d more %ss on this line; --cluster and --app show those of one cluster or app", count.unlisted, at.severity)
			counts = append(counts, v1alpha1.Problem{Severity: at.severity, File: at.file, Line: at.line, AppSet: at.appSet, Project: at.project, Message: message, Omitted: count.unlisted})
		} else {
			elsewhere[at.severity] += count.unlisted
		}
	}
	slices.SortFunc(counts, compareProblems)
	problems = append(problems, counts...)
	slices.SortStableFunc(problems, comparePositions)
	for _, severity := range []v1alpha1.Severity{v1alpha1.SeverityError, v1alpha1.SeverityWarning} {
		if omitted := elsewhere[severity]; omitted > 0 {
			problems = append(problems, v1alpha1.Problem{Severity: severity, Message: fmt.Sprintf("and %d more %ss", omitted, severity), Omitted: omitted})
		}
	}
	return problems
}

func comparePositions(a, b v1alpha1.Problem) int {
	return cmp.Or(cmp.Compare(a.Severity, b.Severity), cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.AppSet, b.AppSet))
}

func compareProblems(a, b v1alpha1.Problem) int {
	return cmp.Or(comparePositions(a, b), cmp.Compare(a.Message, b.Message))
}
