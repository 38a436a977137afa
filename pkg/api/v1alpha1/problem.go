package v1alpha1

import (
	"fmt"
	"slices"
)

// Severity says whether a Problem stops something.
type Severity string

// An error holds the apps that it may concern; a warning holds nothing.
const (
	SeverityError   Severity = "error"
	SeverityWarning Severity = "warning"
)

// Problem is something wrong in a control repo or in what it refers to. It is also an error, so that
// a position survives wrapping.
//
// +kubebuilder:object:generate=true
type Problem struct { //nolint:errname // A record of the API first, and an error second.
	Severity Severity `json:"severity"`
	// File is relative to the root of its repo, or empty when no file is at fault.
	File string `json:"file"`
	// Line counts from 1, and is 0 when unknown.
	Line    int    `json:"line"`
	Message string `json:"message"`
	AppSet  string `json:"appSet,omitempty"`
	Cluster string `json:"cluster,omitempty"`
	App     string `json:"app,omitempty"`
	// Project is that of the documents or apps at fault, where it is known.
	Project string `json:"project,omitempty"`
	// Omitted is set on an entry that only stands for so many problems that are not listed.
	Omitted int `json:"omitted,omitempty"`
}

// CountProblems returns how many problems a list stands for: all of them, or those of the given severities.
func CountProblems(problems []Problem, severities ...Severity) (count int) {
	for _, problem := range problems {
		if len(severities) == 0 || slices.Contains(severities, problem.Severity) {
			count += max(problem.Omitted, 1)
		}
	}
	return count
}

// Error gives the problem as "file:line: message".
func (p Problem) Error() string {
	switch {
	case p.File == "":
		return p.Message
	case p.Line == 0:
		return p.File + ": " + p.Message
	default:
		return fmt.Sprintf("%s:%d: %s", p.File, p.Line, p.Message)
	}
}
