package script

import (
	"context"
	"slices"
	"time"

	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/render/worker"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

var (
	running   = worker.Job[request, outcome]{Name: "the script", Time: limit.ScriptTime, Work: runForParent}
	askParent = worker.Question[query, reply]("script")

	// Job is one run of a script, for worker.Serve.
	Job worker.Handler = running
)

type request struct {
	// Session is equal for runs that get the same answer to the same query.
	Session uint64
	Path    string
	// Parameters and Row are JSON.
	Parameters, Row string
	// Steps is what the run may take.
	Steps        int64
	Trace, Print bool
}

type subject uint8

const (
	aFile subject = iota
	aPath
	aPattern
	theClusters
)

type query struct {
	About subject
	Name  string
}

type reply struct {
	// Text is a file's, or the clusters as JSON.
	Text  string
	Found bool
	Paths []string
	Err   string
}

// outcome has Rows, or a Problem, or is Broken.
type outcome struct {
	// Rows is a JSON list. Places, in a traced run, has that of each row and of each member of a map, in the same order.
	Rows    string
	Places  []Place
	Problem *v1alpha1.Problem
	// OverLimit and Died say more about the problem.
	OverLimit, Died bool
	// Broken says that it looked into a cluster whose entry has an error.
	Broken  bool
	Printed []Printed

	// Queries are in the order in which they were first asked.
	Queries []query
	UsedRow bool

	Steps int64
	// Data is the weight of the rows.
	Data int64
	Time time.Duration
}

func (o *outcome) ending() Ending {
	switch {
	case o.OverLimit:
		return EndedOverLimit
	case o.Rows == "":
		return EndedInError
	}
	return EndedWell
}

// What a worker keeps between runs is bounded, since its other jobs need the memory.
const (
	keptSessions = 2 * limit.ConcurrentAppSets
	// keptBytes bounds the sessions but for the latest, and latestBytes that one.
	keptBytes   = 16 << 20
	latestBytes = 96 << 20
)

// sessions are this worker's, the latest first.
var sessions []*session

func runForParent(ctx context.Context, parent *worker.Parent, asked request) (outcome, error) {
	current := newSession(asked.Session)
	if at := slices.IndexFunc(sessions, func(s *session) bool { return s.id == asked.Session }); at >= 0 {
		current = sessions[at]
		sessions = slices.Delete(sessions, at, at+1)
	}
	total := 0
	sessions = slices.DeleteFunc(sessions, func(s *session) bool {
		total += max(s.bytes, keptBytes/keptSessions)
		return total > keptBytes
	})
	started := worker.ProcessorTime()
	out, err := current.run(ctx, asked, func(next query) (reply, error) { return askParent.Ask(parent, next) })
	if out.Time = worker.ProcessorTime() - started; current.bytes <= latestBytes {
		sessions = slices.Insert(sessions, 0, current)
	}
	return out, err
}
