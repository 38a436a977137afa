// Package script runs the Starlark files of the script generator, in a worker.
//
// What a run comes to, and what it costs, depends only on its arguments and on the answers to its queries. So it is
// remembered for as long as those stay the same, and every replica refuses the same runs.
package script

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/values"
)

// Call is one question to a script.
type Call struct {
	Path            string
	Parameters, Row values.Map
}

// Item is a row, or a whole App, that a script returned.
type Item struct {
	// Node has the places of its members only if the run was traced.
	Node *document.Node
	Hash values.Hash
}

// Place is a line of a file.
type Place struct {
	File string
	Line int
}

func (p Place) String() string { return p.File + ":" + strconv.Itoa(p.Line) }

// Printed is what one call of print wrote.
type Printed struct {
	Place
	Text string
}

// Ending is how a run ended.
type Ending string

// The endings.
const (
	EndedWell      Ending = "ok"
	EndedInError   Ending = "error"
	EndedOverLimit Ending = "limit"
)

// Listener hears of the runs that were not remembered. Its functions may be nil, and are called concurrently.
type Listener struct {
	Ran func(Ending)
	// Print gets what scripts print. Without it, that never leaves the worker.
	Print func(Printed)
}

// ErrBrokenCluster says that a script looked into a cluster whose entry in the map has an error.
var ErrBrokenCluster = errors.New("the script needs a cluster whose entry has an error")

// limitError says that a run went over a limit, which holds its whole set.
type limitError struct{ message string }

func (e *limitError) Error() string { return e.message }

func overLimit(format string, args ...any) error { return &limitError{fmt.Sprintf(format, args...)} }
