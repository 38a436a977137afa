package worker

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"time"

	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// exitGrace is how long a worker whose pipe has broken may take to finish saying why.
const exitGrace = 5 * time.Second

// process is a worker, as its parent sees it.
type process struct {
	command *exec.Cmd
	stdin   io.Closer
	pipe    *pipe
	printed firstBytes
	// memory is what it may use, and the first thing that it is sent.
	memory int64
	// file is what the present job last said that it works on.
	file string
	// reaper is set while the worker is idle.
	reaper *time.Timer
}

// executable returns the running binary. Linux gives that even after an upgrade has replaced the file.
func executable() (string, error) {
	if runtime.GOOS == "linux" {
		return "/proc/self/exe", nil
	}
	return os.Executable()
}

func startProcess(environment []string, memory int64) (*process, error) {
	path, err := executable()
	if err != nil {
		return nil, err
	}
	p := &process{memory: memory}
	p.command = &exec.Cmd{Path: path, Args: []string{os.Args[0], argument}, Env: environment, Stderr: &p.printed}
	stdin, err := p.command.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := p.command.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := p.command.Start(); err != nil {
		return nil, err
	}
	p.stdin, p.pipe = stdin, newPipe(stdout, stdin)
	_ = p.pipe.send(memory) // The first job finds the same broken pipe, and learns why.
	return p, nil
}

func (p *process) kill() { _ = p.command.Process.Kill() }

func (p *process) stop() {
	p.kill()
	_ = p.command.Wait() // The error says only that it was killed.
}

// do runs a job to its end. Unless it reports the worker alive, the process is gone.
func (p *process) do(ctx context.Context, job call) (alive bool, err error) {
	stalled, interrupt := time.AfterFunc(limit.WorkerSilenceTime, p.kill), context.AfterFunc(ctx, p.kill)
	p.file = ""
	failure, broken := p.converse(job, stalled)
	inTime := stalled.Stop()
	switch {
	case !interrupt():
		p.stop()
		return false, context.Cause(ctx)
	case !inTime:
		p.stop()
		return false, p.death(job, CauseStall, fmt.Sprintf("gave no sign of life for the limit of %v", limit.WorkerSilenceTime))
	case broken != nil:
		_ = p.stdin.Close()
		defer time.AfterFunc(exitGrace, p.kill).Stop()
		_ = p.command.Wait() // ProcessState has the details.
		cause, text := diagnose(p.command.ProcessState, string(p.printed), p.memory, job.time)
		return false, p.death(job, cause, text)
	case failure != nil:
		return true, failure
	}
	return true, nil
}

// converse returns the job's own error, or else what broke the pipe. The timer runs while it is the worker's turn.
func (p *process) converse(job call, stalled *time.Timer) (failure *Error, broken error) {
	broken = p.pipe.send(header{Kind: kindJob, Name: job.job, Time: job.time}, job.in)
	for broken == nil {
		var next header
		if broken = p.pipe.receive(&next); broken != nil {
			break
		}
		switch {
		case next.Kind == kindFile:
			p.file = next.Name
		case next.Kind == kindQuestion:
			broken = p.answer(job, next.Name, stalled)
		case next.Err != nil:
			return next.Err, nil
		default:
			return nil, p.pipe.receive(job.out)
		}
	}
	return nil, broken
}

func (p *process) answer(job call, question string, stalled *time.Timer) error {
	answer, err := job.readQuestion(p.pipe, question)
	if err != nil {
		return err
	}
	stalled.Stop()
	value, err := answer()
	stalled.Reset(limit.WorkerSilenceTime)
	return p.pipe.sendOutcome(value, err)
}

func (p *process) death(job call, cause Cause, text string) error {
	return &DeathError{cause, v1alpha1.Problem{Severity: v1alpha1.SeverityError, File: p.file, Message: job.job + " " + text}}
}
