package worker

import (
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"syscall"
	"time"

	"github.com/hubward/hubward/internal/limit"
)

const (
	// argument makes the binary a worker. It is a flag so that a test binary which does not call Serve refuses it.
	argument = "--worker"
	// A worker's heap is short-lived, so it collects less often than usual until it nears its allowance.
	growthPercent    = 200
	collectAtPercent = 65
	watchInterval    = 20 * time.Millisecond
)

// The exit codes of a worker that ends itself. Go's own are 1 and 2.
const (
	exitMemory = 10 + iota
	exitTime
	exitBroken
)

// Parent is a job's way to the process that started it. It is not safe for concurrent use.
type Parent struct {
	pipe *pipe
	// stderr is read by the parent once the worker has died.
	stderr *os.File
	file   string
}

// WorkingOn names the file to blame, should the worker die from here on; "" names none. A nil Parent ignores it.
func (p *Parent) WorkingOn(file string) {
	if p != nil && p.file != file {
		p.file = file
		p.must(p.pipe.send(header{Kind: kindFile, Name: file}))
	}
}

// must ends a worker that cannot go on, which is how it ends with its parent.
func (p *Parent) must(err error) {
	if errors.Is(err, io.EOF) {
		os.Exit(0)
	} else if err != nil {
		fmt.Fprintln(p.stderr, fatalPrefix+err.Error())
		os.Exit(exitBroken)
	}
}

// Serve returns at once, unless this process was started by a Pool. Then it does jobs, and never returns.
func Serve(jobs ...Handler) {
	if !slices.Equal(os.Args[1:], []string{argument}) {
		return
	}
	parent := &Parent{pipe: newPipe(os.Stdin, os.Stdout), stderr: os.Stderr}
	// A terminal signals the whole group, and the parent decides what that means.
	signal.Ignore(os.Interrupt, syscall.SIGTERM)
	// Helm logs values that it cannot merge, secret or not, and Kustomize prints notices.
	discard, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	parent.must(err)
	os.Stdout, os.Stderr = discard, discard
	log.SetOutput(io.Discard)

	var memory int64
	parent.must(parent.pipe.receive(&memory))
	// A second thread would mostly spin between the short turns of a job, on a processor that the parent needs.
	runtime.GOMAXPROCS(1)
	debug.SetMaxStack(limit.WorkerStackBytes)
	debug.SetGCPercent(growthPercent)
	debug.SetMemoryLimit(memory / 100 * collectAtPercent)
	parent.must(capAddressSpace(memory))
	for {
		var next header
		parent.must(parent.pipe.receive(&next))
		index := slices.IndexFunc(jobs, func(job Handler) bool { return job.name() == next.Name })
		if index < 0 {
			parent.must(fmt.Errorf("there is no job %q", next.Name))
		}
		parent.file = ""
		stop := watch(memory, next.Time)
		out, err := jobs[index].handle(parent)
		stop()
		parent.must(parent.pipe.sendOutcome(out, err))
	}
}

// startedBy is noted at once, since an orphan gets another parent.
var startedBy = parentID()

// watch ends the process if the job goes over its allowance, or the parent dies, before stop returns.
func watch(memory int64, allowed time.Duration) (stop func()) {
	deadline, done := ProcessorTime()+allowed, make(chan struct{})
	go func() {
		ticks := time.Tick(watchInterval)
		for {
			select {
			case <-done:
				return
			case <-ticks:
			}
			switch {
			case parentID() != startedBy:
				os.Exit(0)
			case memoryHeld() > memory:
				os.Exit(exitMemory)
			case ProcessorTime() > deadline:
				os.Exit(exitTime)
			}
		}
	}()
	return func() { done <- struct{}{} }
}

func memoryHeld() int64 {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64() - samples[1].Value.Uint64())
}
