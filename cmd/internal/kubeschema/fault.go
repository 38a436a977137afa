// Package kubeschema tells, with no cluster, whether an API server would refuse an object for its shape or its API.
// The answer is that of an agent's apply, which drops blank fields, and creates an object whole where a server-side
// apply cannot read it. No fault quotes a value.
package kubeschema

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hubward/hubward/internal/data/values"
)

// Result is what is known of one object. The zero value is for one that is sound.
type Result struct {
	Faults []Fault
	// Gap is empty if all of the object was checked.
	Gap Gap
}

// Gap is why an object was not checked, or only in part.
type Gap string

// The gaps.
const (
	GapDefinition Gap = "noDefinition"
	GapSchema     Gap = "noSchema"
	GapRules      Gap = "rules"
	GapLimit      Gap = "limit"
)

// Errors counts the faults that are no warnings.
func (r Result) Errors() int { return errorsIn(r.Faults) }

func errorsIn(faults []Fault) (count int) {
	for _, fault := range faults {
		if !fault.Warning {
			count++
		}
	}
	return count
}

// Fault is one thing that is wrong with an object.
type Fault struct {
	Path    Path
	Cause   Cause
	Text    string
	Warning bool
	// Value is the one at fault, for CauseType and CauseValue.
	Value any
}

// Cause is what would have to change for a fault to go.
type Cause int

// The causes.
const (
	// CauseAPI is the object's apiVersion or kind.
	CauseAPI Cause = iota
	// CauseUnknown is a field that must not be there, and CauseMissing one that must.
	CauseUnknown
	CauseMissing
	CauseType
	CauseValue
)

// Path leads from the top of an object to a value.
type Path []Step

// Step is a key of a map, or a position in a list.
type Step struct {
	Key     string
	Index   int
	IsIndex bool
	// Free says that the key is the author's own, and none of the schema's.
	Free bool
}

// String gives the path as spec.ports[0].port.
func (p Path) String() string {
	const longest = 100
	var text strings.Builder
	for _, step := range p {
		switch {
		case step.IsIndex:
			text.WriteString("[" + strconv.Itoa(step.Index) + "]")
		case step.Key == "" || len(step.Key) > longest || strings.ContainsFunc(step.Key, needsQuotes):
			fmt.Fprintf(&text, "[%.*q]", longest, step.Key)
		default:
			text.WriteString("." + step.Key)
		}
	}
	return strings.TrimPrefix(text.String(), ".")
}

func needsQuotes(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`."[]:`, r) }

// walk is a visit to each value of an object.
type walk struct {
	path Path
	Result
}

func (w *walk) enter(step Step) { w.path = append(w.path, step) }
func (w *walk) leave()          { w.path = w.path[:len(w.path)-1] }

// add notes a fault at the present place, or at one below it.
func (w *walk) add(fault Fault, below ...Step) {
	fault.Path = slices.Concat(w.path, below)
	w.Faults = append(w.Faults, fault)
}

func (w *walk) refuse(value any, format string, args ...any) {
	w.add(Fault{Cause: CauseValue, Text: fmt.Sprintf(format, args...), Value: value})
}

const aString = "a string"

func (w *walk) wrongType(wanted string, value any) {
	found := values.Describe(value)
	if number, isFloat := value.(float64); isFloat && number != float64(int64(number)) {
		found = "a fraction"
	}
	text := fmt.Sprintf("must be %s, not %s", wanted, found)
	switch value.(type) {
	case bool, int64, float64:
		if wanted == aString {
			text += ": quote it"
		}
	}
	w.add(Fault{Cause: CauseType, Text: text, Value: value})
}

// sorted puts the faults in an order that does not follow that of maps.
func (w *walk) sorted() Result {
	slices.SortStableFunc(w.Faults, func(a, b Fault) int {
		return slices.CompareFunc(a.Path, b.Path, func(a, b Step) int {
			if a.IsIndex {
				return a.Index - b.Index
			}
			return strings.Compare(a.Key, b.Key)
		})
	})
	return w.Result
}

func oneOf(choices []string) string {
	const named = 12
	text := "must be one of " + strings.Join(choices[:min(len(choices), named)], ", ")
	if len(choices) > named {
		text += fmt.Sprintf(" and %d more", len(choices)-named)
	}
	return text
}
