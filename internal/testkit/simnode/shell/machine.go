// Package shell imitates a container with a few Unix commands in it, on files kept in memory. It starts no
// program and touches no file of the host.
package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
)

// StatusNotFound is the exit status of a command or a syntax that is not imitated.
const StatusNotFound = 127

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
	machine := &Machine{env: map[string]string{"HOSTNAME": hostname}, log: log, files: newFiles()}
	maps.Copy(machine.env, env)
	machine.files.entries["/etc/hostname"] = file{content: []byte(hostname + "\n")}
	return machine
}

// process is one command being run.
type process struct {
	Streams
	machine *Machine
	args    []string
}

// exitError ends a command with that status and no message.
type exitError int

func (s exitError) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

type command func(context.Context, process) error

func commands() map[string]command {
	return map[string]command{
		"sh": runShell, "bash": runShell,
		"echo": echo, "env": env, "printenv": env, "hostname": hostname, "seq": seq, "sleep": sleep, "yes": yes,
		"cat": cat, "head": head, "sha256sum": sha256sum, "wc": wc,
		"ls": ls, "mkdir": mkdir, "rm": rm, "tar": runTar, "test": test,
		"true":  func(context.Context, process) error { return nil },
		"false": func(context.Context, process) error { return exitError(1) },
		"pwd":   func(_ context.Context, p process) error { return p.println("/") },
	}
}

// Exec runs a command for a caller outside the machine, and returns its exit status.
func (m *Machine) Exec(ctx context.Context, words []string, streams Streams) int {
	if streams.In == nil {
		streams.In = strings.NewReader("")
	}
	if streams.Out == nil {
		streams.Out = io.Discard
	}
	if streams.Terminal {
		screen := screen{streams.Out}
		streams.In, streams.Out, streams.Err = newKeyboard(streams.In, screen), screen, screen
	}
	if streams.Err == nil {
		streams.Err = io.Discard
	}
	return m.run(ctx, words, streams)
}

func (m *Machine) run(ctx context.Context, words []string, streams Streams) int {
	if len(words) == 0 {
		return 0
	}
	name, known := path.Base(words[0]), commands()
	if known[name] == nil {
		fmt.Fprintf(streams.Err, "%s: not found; this simulated container has %s\n",
			words[0], strings.Join(slices.Sorted(maps.Keys(known)), ", "))
		return StatusNotFound
	}

	err := known[name](ctx, process{Streams: streams, machine: m, args: words[1:]})
	if status, ok := errors.AsType[exitError](err); ok || err == nil {
		return int(status)
	}
	if !errors.Is(err, io.ErrClosedPipe) {
		fmt.Fprintf(streams.Err, "%s: %v\n", name, err)
	}
	return 1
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
