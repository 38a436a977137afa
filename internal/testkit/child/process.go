// Package child runs servers as child processes that log to a file, can be restarted, and never outlive their parent.
package child

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"github.com/hubward/hubward/internal/testkit/wait"
)

const (
	stopGrace = 20 * time.Second
	tailLines = 15
)

// Process is a program that may be started any number of times, one run at a time. Its fields may change between runs.
type Process struct {
	// Name is what errors call it.
	Name string
	Path string
	Args []string
	// Env is added to the parent's environment.
	Env []string
	// Dir is the working directory, and User the user and group ID to run as, which takes root. Both default to the parent's.
	Dir  string
	User uint32
	// LogFile takes the output of every run.
	LogFile string

	mu     sync.Mutex
	latest *run
}

type run struct {
	process *os.Process
	done    chan struct{}
	err     error // how it exited; set before done is closed
}

// Start begins a run.
func (p *Process) Start() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.latest != nil && !p.latest.ended() {
		return fmt.Errorf("%s is already running", p.Name)
	}
	log, err := os.OpenFile(p.LogFile, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()

	command := exec.Command(p.Path, p.Args...)
	command.Env, command.Dir = append(os.Environ(), p.Env...), p.Dir
	command.Stdout, command.Stderr = log, log
	release, err := startTethered(command, p.User)
	if err != nil {
		return fmt.Errorf("starting %s: %w", p.Name, err)
	}
	started := &run{process: command.Process, done: make(chan struct{})}
	go func() {
		started.err = command.Wait()
		release()
		close(started.done)
	}()
	p.latest = started
	return nil
}

// Await polls ready until it returns nil. It fails, with the end of the log, if the process exits or ctx ends first.
func (p *Process) Await(ctx context.Context, ready func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	err := wait.Until(ctx, func() error {
		if !p.Running() {
			cancel(errors.New("it has exited"))
			return fmt.Errorf("exit: %v", p.Wait(context.WithoutCancel(ctx))) //nolint:errorlint // nil for a clean exit
		}
		return ready(ctx)
	})
	if err != nil {
		return fmt.Errorf("waiting for %s: %w\nthe end of %s:\n%s", p.Name, err, p.LogFile, p.Tail(tailLines))
	}
	return nil
}

// Stop asks the process to end and returns how it exited. One that does not end in time is killed.
func (p *Process) Stop() error {
	current := p.current()
	if current == nil || current.ended() {
		return nil
	}
	_ = current.process.Signal(syscall.SIGTERM) // If it fails, the process has ended or is killed below.
	select {
	case <-current.done:
		return current.err
	case <-time.After(stopGrace):
		p.Kill()
		return fmt.Errorf("%s did not stop within %s and was killed", p.Name, stopGrace)
	}
}

// Kill ends the process at once, as a crash would, and returns when it is gone.
func (p *Process) Kill() {
	if current := p.current(); current != nil {
		_ = current.process.Kill() // It fails only when the process has ended.
		<-current.done
	}
}

// Wait blocks until the latest run ends, and returns how it exited.
func (p *Process) Wait(ctx context.Context) error {
	current := p.current()
	if current == nil {
		return fmt.Errorf("%s was never started", p.Name)
	}
	select {
	case <-current.done:
		return current.err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Running reports whether a run is under way.
func (p *Process) Running() bool {
	current := p.current()
	return current != nil && !current.ended()
}

// PID returns the process ID of the latest run, or 0 before the first.
func (p *Process) PID() int {
	if current := p.current(); current != nil {
		return current.process.Pid
	}
	return 0
}

func (p *Process) current() *run {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.latest
}

func (r *run) ended() bool {
	select {
	case <-r.done:
		return true
	default:
		return false
	}
}
