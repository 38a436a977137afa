package script

import (
	"context"

	"go.starlark.net/starlark"

	"github.com/hubward/hubward/internal/data/document"
)

// parsedFactor is about how many times larger a text is once it has been parsed.
const parsedFactor = 30

// session spares the runs of one script, in one view, what they would all do alike. No run can tell whether it was the first.
type session struct {
	id       uint64
	replies  map[query]reply
	programs map[string]compiled
	parsed   map[parsedKey]parsed
	// clusters is frozen.
	clusters *starlark.Dict
	// bytes is about what all that takes.
	bytes   int
	current *execution
}

type compiled struct {
	program *starlark.Program
	err     error
}

type parsedKey struct{ path, format string }

type parsed struct {
	documents []*document.Node
	err       error
}

func newSession(id uint64) *session {
	return &session{id: id, replies: map[query]reply{}, programs: map[string]compiled{}, parsed: map[parsedKey]parsed{}}
}

// run fails only if the context ends or the parent refuses a query. What the script does wrong is in the outcome.
func (s *session) run(ctx context.Context, asked request, parent func(query) (reply, error)) (outcome, error) {
	e := newExecution(ctx, s, asked, parent)
	s.current = e
	defer func() { s.current = nil }()
	err := e.generate()
	e.out.Steps = min(e.steps(), asked.Steps)
	switch {
	case e.refused != nil:
		return outcome{}, e.refused
	case ctx.Err() != nil:
		return outcome{}, ctx.Err()
	case e.out.Broken:
		e.out.Rows, e.out.Places = "", nil
	case err != nil:
		e.out.Problem, e.out.OverLimit = e.problem(err)
	}
	return e.out, nil
}

func (s *session) reply(asked query, parent func(query) (reply, error)) (reply, error) {
	answer, known := s.replies[asked]
	if known {
		return answer, nil
	}
	answer, err := parent(asked)
	if err == nil {
		s.replies[asked] = answer
		s.bytes += len(asked.Name) + answer.size()
	}
	return answer, err
}

func (r reply) size() int {
	size := valueBytes + len(r.Text)
	for _, path := range r.Paths {
		size += valueBytes + len(path)
	}
	return size
}

func (s *session) compile(path, text string) (*starlark.Program, error) {
	made, known := s.programs[path]
	if !known {
		made.program, made.err = compile(path, text)
		s.programs[path] = made
		s.bytes += len(text)
	}
	return made.program, made.err
}

func (s *session) parse(key parsedKey, text string) ([]*document.Node, error) {
	made, known := s.parsed[key]
	if !known {
		made.documents, made.err = parseAs(key.format, text)
		s.parsed[key] = made
		s.bytes += len(text) * parsedFactor
	}
	return made.documents, made.err
}
