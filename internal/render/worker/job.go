// Package worker runs what a repo's content controls in child processes of the same binary, so that a crash, an
// endless loop or a runaway allocation fails one job and not the program.
//
// A worker does one job at a time, so its death has one cause and one victim. It is given nothing but the job's
// input, and asks its parent for whatever else it needs.
package worker

import (
	"cmp"
	"context"
	"fmt"
	"time"
)

// Job is a kind of work. Its input and output cross the pipe with encoding/gob.
type Job[In, Out any] struct {
	Name string
	// TimeFactor, if set, multiplies the time that the pool allows a job.
	TimeFactor int
	// Time, if set, is the most that it is allowed, whatever the pool allows.
	Time time.Duration
	// Work runs in the worker.
	Work func(context.Context, *Parent, In) (Out, error)
}

// Run does the job in a worker, and answers its questions on the calling goroutine. The work may be started more than once.
// The error is the work's own, a *DeathError, the context's, or wraps ErrUnavailable.
func (j Job[In, Out]) Run(ctx context.Context, pool *Pool, in In, answers ...Answer) (Out, error) {
	var out Out
	allowed := pool.config.Time * time.Duration(max(j.TimeFactor, 1))
	err := pool.run(ctx, call{job: j.Name, time: min(allowed, cmp.Or(j.Time, allowed)), in: in, out: &out, answers: answers})
	return out, err
}

// Handler is a Job of any types.
type Handler interface {
	name() string
	handle(*Parent) (out any, err error)
}

func (j Job[In, Out]) name() string { return j.Name }

func (j Job[In, Out]) handle(parent *Parent) (any, error) {
	var in In
	parent.must(parent.pipe.receive(&in))
	return j.Work(context.Background(), parent, in)
}

// Question names something that a job asks its parent, with the types of what is asked and answered.
type Question[Q, A any] string

// Ask returns the parent's answer. The wait does not count against the job's time.
func (q Question[Q, A]) Ask(parent *Parent, asked Q) (answer A, err error) {
	parent.must(parent.pipe.send(header{Kind: kindQuestion, Name: string(q)}, asked))
	var reply header
	parent.must(parent.pipe.receive(&reply))
	if reply.Err != nil {
		return answer, reply.Err
	}
	parent.must(parent.pipe.receive(&answer))
	return answer, nil
}

// Answer is how a parent answers one Question.
type Answer struct {
	question string
	// read takes what is asked from the pipe, and returns the means to answer it.
	read func(*pipe) (func() (any, error), error)
}

// AnsweredBy returns an Answer for Job.Run.
func (q Question[Q, A]) AnsweredBy(answer func(Q) (A, error)) Answer {
	return Answer{string(q), func(from *pipe) (func() (any, error), error) {
		var asked Q
		err := from.receive(&asked)
		return func() (any, error) { return answer(asked) }, err
	}}
}

// call is one run of a job, as the parent sees it.
type call struct {
	job     string
	time    time.Duration
	in, out any
	answers []Answer
}

func (c call) readQuestion(from *pipe, name string) (func() (any, error), error) {
	for _, answer := range c.answers {
		if answer.question == name {
			return answer.read(from)
		}
	}
	return nil, fmt.Errorf("job %s has no answer to %s", c.job, name)
}
