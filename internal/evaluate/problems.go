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
}

// place is a problem less its message and its subject within a set.
type place struct {
	severity     v1alpha1.Severity
	file, appSet string
	line         int
}

type tally struct{ listed, unlisted int }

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
		count := l.tally(place{problem.Severity, problem.File, problem.AppSet, problem.Line})
		// Warnings may fill only half of the list, so that they cannot crowd out errors.
		full := len(l.listed) >= limit.Problems || problem.Severity == v1alpha1.SeverityWarning && len(l.listed) >= limit.Problems/2
		switch {
		case count.listed >= limit.ProblemsPerLine || full:
			count.unlisted++
		case count.listed == 0 || !slices.Contains(l.listed, problem):
			problem.Message = limit.Clip(problem.Message, limit.ProblemBytes)
			count.listed++
			l.listed = append(l.listed, problem)
		}
	}
}

func (l *problemList) merge(other *problemList) {
	l.add(other.listed...)
	for at, count := range other.places {
		l.tally(at).unlisted += count.unlisted
	}
}

// finish returns the problems by file and line, with a count of those that were left out.
func (l *problemList) finish() []v1alpha1.Problem {
	problems := slices.Clone(l.listed)
	var counts []v1alpha1.Problem
	elsewhere := map[v1alpha1.Severity]int{}
	for at, count := range l.places {
		if count.unlisted > 0 && count.listed > 0 && at.file != "" {
			message := fmt.Sprintf("and %d more %ss on this line; --cluster shows those of one cluster", count.unlisted, at.severity)
			counts = append(counts, v1alpha1.Problem{Severity: at.severity, File: at.file, Line: at.line, AppSet: at.appSet, Message: message})
		} else {
			elsewhere[at.severity] += count.unlisted
		}
	}
	slices.SortFunc(counts, compareProblems)
	problems = append(problems, counts...)
	slices.SortStableFunc(problems, comparePositions)
	for _, severity := range []v1alpha1.Severity{v1alpha1.SeverityError, v1alpha1.SeverityWarning} {
		if elsewhere[severity] > 0 {
			problems = append(problems, v1alpha1.Problem{Severity: severity, Message: fmt.Sprintf("and %d more %ss", elsewhere[severity], severity)})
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
