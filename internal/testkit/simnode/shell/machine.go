// Package shell imitates a container with a POSIX shell and a few Unix commands in it, on files kept in memory.
// It starts no program and touches no file of the host.
package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"mvdan.cc/sh/v3/interp"
)

// StatusNotFound is the exit status of a command or a syntax that is not imitated.
const StatusNotFound = 127

// A script that FastForward runs is taken to be endless beyond either of these.
const (
	fastForwardCommands = 1000
	fastForwardTime     = 10 * time.Second
)

// Streams are a command's standard streams. A nil one is empty, or discards.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
	// Terminal says that a person is typing: input is echoed and read by lines, and a shell prompts.
	Terminal bool
}

// Machine is the inside of one container.
type Machine struct {
	env   map[string]string
	log   io.Writer
	files *files
}

// New returns a machine with the given environment. What is written to /proc/1/fd/1 goes to log.
func New(hostname string, env map[string]string, log io.Writer) *Machine {
	machine := &Machine{env: map[string]string{"HOME": "/", "HOSTNAME": hostname}, log: log, files: newFiles(hostname)}
	maps.Copy(machine.env, env)
	return machine
}

func (m *Machine) environ() (pairs []string) {
	for _, name := range slices.Sorted(maps.Keys(m.env)) {
		pairs = append(pairs, name+"="+m.env[name])
	}
	return pairs
}

// process is one command being run.
type process struct {
	Streams
	machine *Machine
	args    []string
	// fastForward is nil under Exec.
	fastForward *fastForward
}

type fastForward struct {
	commands atomic.Int64
	abandon  context.CancelFunc
}

type command func(context.Context, process) error

func commands() map[string]command {
	return map[string]command{
		"sh": runShell, "bash": runShell,
		"echo": echo, "env": env, "printenv": env, "hostname": hostname, "seq": seq, "sleep": sleep, "yes": yes,
		"cat": cat, "head": head, "sha256sum": sha256sum, "wc": wc,
		"ls": ls, "mkdir": mkdir, "rm": rm, "tar": runTar,
		"pwd": func(_ context.Context, p process) error { return p.println("/") },
	}
}

// Exec runs a command for a caller outside the machine, and returns its exit status.
func (m *Machine) Exec(ctx context.Context, words []string, streams Streams) int {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	if streams.In == nil {
		streams.In = strings.NewReader("")
	}
	if streams.Out == nil {
		streams.Out = io.Discard
	}
	streams.Out = callerOutput{streams.Out, hangUp}
	if streams.Terminal {
		screen := screen{streams.Out}
		streams.In, streams.Out, streams.Err = newKeyboard(streams.In, screen), screen, screen
	}
	if streams.Err == nil {
		streams.Err = io.Discard
	}
	return process{Streams: streams, machine: m}.start(ctx, words)
}

// FastForward runs a command with no input, skipping its sleeps. It is not imitated if it does not end, or comes
// to anything that the machine lacks, since its outcome would then say nothing of the real one's.
func (m *Machine) FastForward(ctx context.Context, words []string, out io.Writer) (status int, imitated bool) {
	ctx, abandon := context.WithTimeout(ctx, fastForwardTime)
	defer abandon()
	streams := Streams{In: strings.NewReader(""), Out: out, Err: out}
	status = process{Streams: streams, machine: m, fastForward: &fastForward{abandon: abandon}}.start(ctx, words)
	return status, ctx.Err() == nil
}

// start goes through the shell, as some commands are its builtins.
func (p process) start(ctx context.Context, words []string) int {
	p.args = append([]string{"-c", `"$@"`, "sh"}, words...)
	status, _ := errors.AsType[interp.ExitStatus](p.run(ctx, "sh"))
	return int(status)
}

// run returns nil or an interp.ExitStatus.
func (p process) run(ctx context.Context, name string) error {
	known := commands()
	if known[name] == nil {
		names := slices.AppendSeq(slices.Clone(builtins), maps.Keys(known))
		slices.Sort(names)
		return p.refuse(name, fmt.Errorf("not found, or not in this form; this simulated container has %s", strings.Join(names, " ")))
	}
	err := known[name](ctx, p)
	if _, exited := errors.AsType[interp.ExitStatus](err); exited || err == nil {
		return err
	}
	if !errors.Is(err, syscall.EPIPE) && ctx.Err() == nil {
		fmt.Fprintf(p.Err, "%s: %v\n", name, err)
	}
	return interp.ExitStatus(1)
}

// callerOutput ends a script whose caller has gone, which a loop would otherwise never notice.
type callerOutput struct {
	out    io.Writer
	hangUp func()
}

func (o callerOutput) Write(data []byte) (int, error) {
	written, err := o.out.Write(data)
	if err != nil {
		o.hangUp()
	}
	return written, err
}

func (p process) println(text string) error {
	_, err := io.WriteString(p.Out, text+"\n")
	return err
}

// operands returns the arguments that are not options.
func (p process) operands() []string {
	return slices.DeleteFunc(slices.Clone(p.args), func(arg string) bool { return len(arg) > 1 && arg[0] == '-' })
}

func (p process) hasOption(letter string) bool {
	return slices.ContainsFunc(p.args, func(arg string) bool { return strings.HasPrefix(arg, "-") && strings.Contains(arg, letter) })
}
