package script

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"go.starlark.net/starlark"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/limit"
)

const (
	entryPoint = "generate"
	// executionKey is where a thread has its execution.
	executionKey = "execution"
	// querySteps is what it costs to ask the parent.
	querySteps = 1_000
)

// execution is one run of a script. Each starts its files afresh, so that none sees what another did to their globals.
type execution struct {
	request
	ctx     context.Context
	session *session
	parent  func(query) (reply, error)
	thread  *starlark.Thread
	out     outcome

	asked map[query]bool
	// modules has nil for a file that is still being loaded.
	modules map[string]starlark.StringDict
	// files has the path of each text that was read.
	files map[string]string
	// origins is nil unless the run is traced.
	origins map[*starlark.Dict]*origin
	printed int
	// stopped is why the thread was cancelled, and refused why the parent gave no answer.
	stopped, refused error
}

func newExecution(ctx context.Context, s *session, asked request, parent func(query) (reply, error)) *execution {
	e := &execution{
		request: asked, ctx: ctx, session: s, parent: parent,
		asked: map[query]bool{}, modules: map[string]starlark.StringDict{}, files: map[string]string{},
	}
	if asked.Trace {
		e.origins = map[*starlark.Dict]*origin{}
	}
	e.thread = &starlark.Thread{
		Load:       func(_ *starlark.Thread, name string) (starlark.StringDict, error) { return e.load(name) },
		Print:      func(_ *starlark.Thread, text string) { e.print(text) },
		OnMaxSteps: func(*starlark.Thread) { e.check() },
	}
	e.thread.SetLocal(executionKey, e)
	e.check()
	return e
}

func executionOf(thread *starlark.Thread) *execution {
	e, _ := thread.Local(executionKey).(*execution)
	return e
}

// generate runs the script, and puts its rows in the outcome.
func (e *execution) generate() error {
	globals, err := e.load(e.Path)
	if err != nil {
		return err
	}
	function, isFunction := globals[entryPoint].(*starlark.Function)
	if !isFunction {
		return document.Errorf(e.Path, 1, "the script must define a function generate(ctx), which returns a list of rows")
	}
	defined := Place{function.Position().Filename(), int(function.Position().Line)}
	if function.NumParams() == 0 {
		return document.Errorf(defined.File, defined.Line, "generate must take one parameter, as in def generate(ctx)")
	}
	returned, err := starlark.Call(e.thread, function, starlark.Tuple{&scriptContext{execution: e}}, nil)
	if err != nil {
		return err
	}
	if err := e.deliver(returned, defined); err != nil {
		return &placedError{defined, err}
	}
	return nil
}

func (e *execution) deliver(returned starlark.Value, defined Place) error {
	var list starlark.Indexable
	switch typed := returned.(type) {
	case *starlark.List:
		list = typed
	case starlark.Tuple:
		list = typed
	case starlark.NoneType:
		return errors.New("generate returned None, and must return a list; is a return missing? Only [] means no rows")
	case *starlark.Dict:
		return errors.New("generate returned a dict, and must return a list; write [row] for one row or App")
	default:
		return fmt.Errorf("generate returned a value of type %s, and must return a list of dicts", returned.Type())
	}
	if list.Len() > limit.RowsPerAppSet {
		return overLimit("generate returned %d rows, which is over the limit of %d for an AppSet", list.Len(), limit.RowsPerAppSet)
	}
	weight, err := e.weigh(list)
	if err != nil {
		return fmt.Errorf("what generate returned: %w", err)
	}
	rows := make([]any, list.Len())
	for i := range rows {
		row, isDict := list.Index(i).(*starlark.Dict)
		if !isDict {
			return fmt.Errorf("row %d of what generate returned must be a dict, not %s", i+1, list.Index(i).Type())
		}
		if rows[i], err = toValue(row); err != nil {
			return fmt.Errorf("row %d of what generate returned: %w", i+1, err)
		}
		if e.Trace {
			e.addPlaces(row, e.placeOf(row, defined))
		}
	}
	e.out.Rows, e.out.Data = values.JSON(rows), weight
	return nil
}

func (e *execution) load(name string) (starlark.StringDict, error) {
	text, err := e.read(name)
	if err != nil {
		return nil, err
	}
	name = path.Clean(name)
	if globals, seen := e.modules[name]; seen && globals == nil {
		return nil, errors.New("the files load each other in a cycle")
	} else if seen {
		return globals, nil
	}
	program, err := e.session.compile(name, text)
	if err != nil {
		return nil, err
	}
	e.modules[name] = nil
	globals, err := program.Init(e.thread, predeclared())
	e.modules[name] = globals
	return globals, err
}

func (e *execution) read(name string) (string, error) {
	answer, err := e.ask(query{aFile, name})
	return answer.Text, err
}

func (e *execution) ask(asked query) (reply, error) {
	switch {
	case asked.About == theClusters:
	case asked.Name == "":
		return reply{}, errors.New("the path is empty")
	case len(asked.Name) > limit.PatternBytes:
		return reply{}, fmt.Errorf("the path is over the limit of %d bytes", limit.PatternBytes)
	case asked.About != aPattern:
		asked.Name = path.Clean(asked.Name)
	}
	answer, err := e.session.reply(asked, e.parent)
	if err != nil {
		e.refused = err
		return reply{}, err
	}
	if !e.asked[asked] {
		e.asked[asked], e.out.Queries = true, append(e.out.Queries, asked)
		if asked.About != theClusters {
			err = e.charge(querySteps*bytesPerStep + int64(len(answer.Text)))
		}
	}
	if answer.Err != "" {
		err = errors.New(answer.Err)
	}
	return answer, err
}

func (e *execution) print(text string) {
	const lineBytes = 32
	if !e.Print || e.printed > limit.ScriptPrintBytes {
		return
	}
	text = limit.Clip(text, limit.ScriptPrintBytes-e.printed)
	for line := range strings.SplitSeq(strings.TrimSuffix(text, "\n"), "\n") {
		e.out.Printed = append(e.out.Printed, Printed{e.here(), line})
		if e.printed += lineBytes + len(line); e.printed > limit.ScriptPrintBytes {
			e.out.Printed = append(e.out.Printed, Printed{e.here(), fmt.Sprintf("(the rest is over the limit of %d KiB for what a run prints)", limit.ScriptPrintBytes>>10)})
			return
		}
	}
}

// here returns the line of the script that is being run.
func (e *execution) here() Place {
	for depth := range e.thread.CallStackDepth() {
		if at := e.thread.CallFrame(depth).Pos; at.Line > 0 {
			return Place{at.Filename(), int(at.Line)}
		}
	}
	return Place{File: e.Path}
}
