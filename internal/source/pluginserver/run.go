// Package pluginserver runs exec plugins: in a sidecar that the principal reaches over a Unix socket, or in
// the process of an offline command. It tidies up after a command, and is not a sandbox.
package pluginserver

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
	"unicode/utf8"

	"k8s.io/client-go/util/retry"

	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/kube/mask"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/source/plugin"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// graceTime is how long a command has between TERM and KILL, and what it leaves behind has to close its output.
const graceTime = time.Second

var errTooMuchOutput = fmt.Errorf("it printed more than the limit of %d MiB", limit.PluginOutputBytes>>20)

// waiting is read-locked while os/exec waits for a child, whose exit status ReapOrphans must not take.
var waiting sync.RWMutex

// Run runs a command in a private copy of tree, as a child of this process, and returns its output.
func Run(ctx context.Context, command plugin.Command, tree filetree.Tree, call source.ExecCall) ([]byte, error) {
	input, err := encodeInput(tree, call)
	if err != nil {
		return nil, err
	}
	archive := streamArchive(tree)
	defer archive.Close()
	return runIn(ctx, command, archive, input)
}

func encodeInput(tree filetree.Tree, call source.ExecCall) ([]byte, error) {
	encoded, err := json.Marshal(struct {
		AppSet string          `json:"appSet"`
		Commit string          `json:"commit"`
		Input  plugin.Input    `json:"input"`
		Row    v1alpha1.Values `json:"row"`
	}{call.AppSet, tree.Commit(), plugin.Input{Parameters: plugin.OrEmpty(call.Parameters)}, plugin.OrEmpty(call.Row)})
	return append(encoded, '\n'), err
}

func runIn(ctx context.Context, command plugin.Command, archive io.Reader, input []byte) ([]byte, error) {
	private, err := os.MkdirTemp("", "hubward-exec-")
	if err != nil {
		return nil, err
	}
	defer removeAll(private)
	checkout, home := filepath.Join(private, "repo"), filepath.Join(private, "home")
	if err := errors.Join(os.Mkdir(home, 0o700), os.Mkdir(checkout, 0o700)); err != nil {
		return nil, err
	}
	if err := unpack(archive, checkout); err != nil {
		return nil, fmt.Errorf("copying the repo: %w", err)
	}

	ctx, cancel := context.WithTimeoutCause(ctx, command.Timeout, fmt.Errorf("timed out: it did not finish within %s", command.Timeout))
	defer cancel()
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	output, complaints := &cappedBuffer{overflow: func() { abort(errTooMuchOutput) }}, &tailBuffer{}
	err = execute(func() *exec.Cmd {
		process := exec.CommandContext(ctx, command.Args[0], command.Args[1:]...) // The operator registered it.
		process.Dir, process.Env = checkout, environment(command, home)
		process.Stdin, process.Stdout, process.Stderr = bytes.NewReader(input), output, complaints
		return process
	})
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if err = checkResult(output.content, err); err != nil {
		// The private paths differ at each run, and would make the same failure look new.
		text := strings.NewReplacer(checkout+string(filepath.Separator), "", checkout, ".", home, "~").Replace(err.Error() + complaints.lastLines())
		return nil, errors.New(mask.Text(text, slices.Collect(maps.Values(command.Env))...))
	}
	return output.content, nil
}

func environment(command plugin.Command, home string) []string {
	// The command is found by this process's PATH, and needs the same to find its own tools.
	variables := []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "TMPDIR=" + home, "LANG=C.UTF-8"}
	for name, value := range command.Env {
		variables = append(variables, name+"="+value)
	}
	return variables
}

// execute runs a command in a process group of its own, and leaves nothing of that group.
func execute(prepare func() *exec.Cmd) error {
	waiting.RLock()
	defer waiting.RUnlock()
	var process *exec.Cmd
	// Another run's fork can hold a script that we just wrote open for a moment: https://go.dev/issue/22315
	busy := func(err error) bool { return errors.Is(err, syscall.ETXTBSY) }
	err := retry.OnError(retry.DefaultBackoff, busy, func() error {
		process = prepare()
		process.WaitDelay = graceTime
		isolate(process)
		return process.Start()
	})
	if err != nil {
		return fmt.Errorf("it cannot be started: %w", err)
	}
	defer endGroup(process.Process.Pid)
	return process.Wait()
}

func checkResult(output []byte, err error) error {
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case exited:
		return fmt.Errorf("it ended with %s", exit.ProcessState)
	case errors.Is(err, exec.ErrWaitDelay):
		// JSON shows by itself that it is whole. YAML that was cut short would pass for fewer rows.
		if !json.Valid(output) {
			return errors.New("it left a process that holds its output open, so that may not be whole")
		}
	case err != nil:
		return err
	case len(bytes.TrimSpace(output)) == 0:
		return errors.New("it printed nothing; for no rows it must print []")
	}
	if !utf8.Valid(output) {
		return errors.New("its output is not UTF-8")
	}
	return nil
}

// removeAll also removes what a command has made read-only, as Go's module cache does.
func removeAll(dir string) {
	if os.RemoveAll(dir) == nil {
		return
	}
	// Whatever still cannot be removed is left in the temporary directory.
	_ = filepath.WalkDir(dir, func(name string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(name, 0o700)
		}
		return nil
	})
	_ = os.RemoveAll(dir)
}
