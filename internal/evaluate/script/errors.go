package script

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// shownFrames is how many frames are listed at each end of a long call stack.
const shownFrames = 6

// placedError is an error that has a place, but no call stack.
type placedError struct {
	Place
	err error
}

func (e *placedError) Error() string { return e.err.Error() }

func (e *placedError) Unwrap() error { return e.err }

// problem places an error at the innermost line that led to it. It has no place if the script's own file cannot be read.
func (e *execution) problem(err error) (problem *v1alpha1.Problem, overLimit bool) {
	_, overLimit = errors.AsType[*limitError](err)
	message, frames := err.Error(), []starlark.CallFrame(nil)
	// Each load and each callback wraps the error again, with a shorter stack.
	for cause := err; cause != nil; cause = errors.Unwrap(cause) {
		if failed, hasStack := cause.(*starlark.EvalError); hasStack { //nolint:errorlint // This is the walk along the chain.
			message, frames = failed.Msg, slices.Clone(failed.CallStack)
		}
	}
	frames = slices.DeleteFunc(frames, func(frame starlark.CallFrame) bool { return frame.Pos.Line == 0 })
	slices.Reverse(frames)
	var at Place
	if len(frames) > 0 {
		at = placeOfFrame(frames[0])
	}
	if e.stopped != nil {
		message, overLimit = e.stopped.Error(), true
	} else if inner, isProblem := errors.AsType[v1alpha1.Problem](err); isProblem {
		at, message = Place{inner.File, inner.Line}, inner.Message
	} else if placed, isPlaced := errors.AsType[*placedError](err); isPlaced {
		at = placed.Place
	} else {
		message += adviceOnFailure(message)
	}
	message = limit.OneLine(message, limit.ProblemBytes/2)
	if len(frames) > 0 && strings.HasSuffix(message, "?") {
		message += " In " + describeStack(frames)
	} else if len(frames) > 0 {
		message += "; in " + describeStack(frames)
	}
	return new(document.Errorf(at.File, at.Line, "%s", message)), overLimit
}

func placeOfFrame(frame starlark.CallFrame) Place {
	return Place{frame.Pos.Filename(), int(frame.Pos.Line)}
}

// describeStack takes the innermost frame first.
func describeStack(frames []starlark.CallFrame) string {
	var calls []string
	for i, frame := range frames {
		name := frame.Name
		if name == "<toplevel>" {
			name = "the top level"
		}
		if i < shownFrames || i >= len(frames)-shownFrames {
			calls = append(calls, fmt.Sprintf("%s at %s", limit.Clip(name, 64), placeOfFrame(frame)))
		} else if i == shownFrames {
			calls = append(calls, fmt.Sprintf("%d more", len(frames)-2*shownFrames))
		}
	}
	return strings.Join(calls, ", from ")
}
