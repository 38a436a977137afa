package worker

import (
	"bufio"
	"encoding/gob"
	"errors"
	"io"
	"io/fs"
	"time"

	"github.com/hubward/hubward/internal/kube/mask"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// pipeBuffer is what Linux holds in a pipe, so that most messages take one write and one read.
const pipeBuffer = 64 << 10

// pipe carries values between a parent and a worker. Both are the same build, so the encoding has no version.
type pipe struct {
	out     *bufio.Writer
	encoder *gob.Encoder
	decoder *gob.Decoder
}

func newPipe(in io.Reader, out io.Writer) *pipe {
	buffered := bufio.NewWriterSize(out, pipeBuffer)
	return &pipe{buffered, gob.NewEncoder(buffered), gob.NewDecoder(bufio.NewReaderSize(in, pipeBuffer))}
}

func (p *pipe) send(values ...any) error {
	for _, value := range values {
		if err := p.encoder.Encode(value); err != nil {
			return err
		}
	}
	return p.out.Flush()
}

func (p *pipe) sendOutcome(value any, err error) error {
	if err != nil {
		return p.send(header{Kind: kindOutcome, Err: Portable(err)})
	}
	return p.send(header{Kind: kindOutcome}, value)
}

func (p *pipe) receive(into any) error { return p.decoder.Decode(into) }

type kind int

const (
	// kindJob and kindQuestion have a name, and are followed by the input.
	kindJob kind = iota
	kindQuestion
	// kindOutcome ends a job or a question. It has an error, or is followed by the output.
	kindOutcome
	// kindFile names the file that the job now works on.
	kindFile
)

// header starts each message.
type header struct {
	Kind kind
	Name string
	Err  *Error
	// Time is what a job is allowed.
	Time time.Duration
}

// errorBytes is far more than is ever shown, so that a secret is masked before it could be cut in two.
const errorBytes = 1 << 20

// Error is an error that can cross the pipe. It keeps the text, and what callers look for in an error's chain.
type Error struct {
	Message  string
	Problem  *v1alpha1.Problem
	NotExist bool
	Pending  bool
	// NotFetched narrows Pending.
	NotFetched bool
	// Withheld is the text that Message stands for, if it may quote a secret.
	Withheld string
}

// Portable returns an error in the form that can cross the pipe, or nil for nil.
func Portable(err error) *Error {
	if err == nil {
		return nil
	}
	portable := &Error{Message: limit.Clip(err.Error(), errorBytes), NotExist: errors.Is(err, fs.ErrNotExist), Pending: errors.Is(err, source.ErrPending)}
	portable.NotFetched = errors.Is(err, source.ErrNotFetched)
	if problem, placed := errors.AsType[v1alpha1.Problem](err); placed {
		problem.Message = limit.Clip(problem.Message, errorBytes)
		portable.Problem = &problem
	}
	if kept, withholds := errors.AsType[*mask.WithheldError](err); withholds {
		portable.Withheld = limit.Clip(kept.Text, errorBytes)
	}
	return portable
}

func (e *Error) Error() string { return e.Message }

func (e *Error) Unwrap() []error {
	var causes []error
	if e.Problem != nil {
		causes = append(causes, *e.Problem)
	}
	if e.NotExist {
		causes = append(causes, fs.ErrNotExist)
	}
	if e.Pending {
		causes = append(causes, source.ErrPending)
	}
	if e.NotFetched {
		causes = append(causes, source.ErrNotFetched)
	}
	if e.Withheld != "" {
		causes = append(causes, &mask.WithheldError{Gist: e.Message, Text: e.Withheld})
	}
	return causes
}
