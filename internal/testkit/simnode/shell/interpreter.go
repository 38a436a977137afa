package shell

import (
	"bytes"
	"context"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"
)

// builtins are those of the interpreter's own commands that go only through our handlers. Others, such as cd, type
// and eval, reach the host. Its echo writes word by word, which would break up a line of the log.
var builtins = []string{":", "[", "break", "continue", "exit", "false", "set", "shift", "test", "true", "unset"}

// hostTests are the operators of test for which the interpreter asks the host.
var hostTests = []string{"-r", "-w", "-x", "-O", "-G"}

// newRunner returns an interpreter whose every command and file is the machine's.
func (p process) newRunner(params []string) (*interp.Runner, error) {
	runner, err := interp.New(
		// The option for this would look the directory up on the host.
		func(runner *interp.Runner) error { runner.Dir = "/"; return nil },
		// Some names under the first TMPDIR that the interpreter sees bypass the open handler. None exists under this one.
		interp.Env(expand.ListEnviron("TMPDIR="+os.DevNull)),
		// Given an input, it would read ahead of the commands. They get p.In instead, unless theirs is redirected.
		interp.StdIO(nil, p.Out, p.Err),
		interp.Params(params...),
		interp.CallHandler(p.route),
		interp.ExecHandlers(func(interp.ExecHandlerFunc) interp.ExecHandlerFunc { return p.exec }),
		interp.OpenHandler(p.machine.open),
		interp.StatHandler(func(_ context.Context, name string, _ bool) (fs.FileInfo, error) { return p.machine.files.stat(name) }),
		interp.ReadDirHandler2(func(_ context.Context, name string) ([]fs.DirEntry, error) { return p.machine.files.list(name) }),
	)
	if err != nil {
		return nil, err
	}
	runner.Reset()
	runner.Env = expand.ListEnviron(p.machine.environ()...)
	runner.Reset()
	return runner, nil
}

// route gives a path to each command that is not to run as a builtin, so that the interpreter passes it to exec.
func (p process) route(_ context.Context, words []string) ([]string, error) {
	if p.fastForward != nil && p.fastForward.commands.Add(1) > fastForwardCommands {
		p.fastForward.abandon()
	}
	name := path.Base(words[0])
	asksHost := (name == "test" || name == "[") && slices.ContainsFunc(words, func(word string) bool { return slices.Contains(hostTests, word) })
	if !slices.Contains(builtins, name) || asksHost {
		name = "/bin/" + name
	}
	return append([]string{name}, words[1:]...), nil
}

func (p process) exec(ctx context.Context, words []string) error {
	call := interp.HandlerCtx(ctx)
	if call.Stdin != nil {
		p.In, p.Terminal = call.Stdin, false
	}
	p.Out, p.Err, p.args = call.Stdout, call.Stderr, words[1:]
	return p.run(ctx, path.Base(words[0]))
}

// redirection is a file that is open one way.
type redirection struct {
	io.Reader
	io.Writer
}

func (redirection) Close() error { return nil }

func (m *Machine) open(ctx context.Context, name string, flags int, _ fs.FileMode) (io.ReadWriteCloser, error) {
	opened := redirection{Reader: bytes.NewReader(nil), Writer: io.Discard}
	var err error
	switch {
	case name == "/dev/null":
	case name == "/dev/stderr":
		opened.Writer = interp.HandlerCtx(ctx).Stderr
	case name == "/proc/1/fd/1":
		opened.Writer = m.log
	case flags&os.O_WRONLY != 0:
		opened.Writer, err = m.files.open(name, flags&os.O_APPEND != 0)
	default:
		opened.Reader, err = m.files.read(name)
	}
	if err != nil {
		// Any other type of error would end the script.
		return nil, &fs.PathError{Op: "sh:", Path: name, Err: err}
	}
	return opened, nil
}
