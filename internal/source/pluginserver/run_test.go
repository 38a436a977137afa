//go:build unix

package pluginserver

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/source/plugin"
	"github.com/hubward/hubward/internal/testkit/gittest"
	"github.com/hubward/hubward/internal/testkit/wait"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

var call = source.ExecCall{AppSet: "vms", Name: "assemble", Parameters: v1alpha1.Values{"PATH": "/steered"}}

func shell(script string) plugin.Command {
	return plugin.Command{Args: []string{"sh", "-c", script}, Timeout: wait.Patience}
}

func run(t *testing.T, command plugin.Command, tree filetree.Tree) (string, error) {
	if tree == nil {
		tree = filetree.Files(nil)
	}
	output, err := Run(t.Context(), command, tree, call)
	return string(output), err
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func requireFailure(t *testing.T, err error, phrase string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), phrase) {
		t.Errorf("got %v, want an error with %q", err, phrase)
	}
}

// waitEnded waits for the end of the process whose ID a script wrote to a file.
func waitEnded(t *testing.T, pidFile string) {
	t.Helper()
	wait.For(t, "the process to end", func() error {
		pid, err := os.ReadFile(pidFile)
		if err != nil {
			return err
		}
		// A zombie has ended; reaping it is then the business of this machine's init.
		if state, err := exec.Command("ps", "-o", "stat=", "-p", strings.TrimSpace(string(pid))).Output(); err == nil && state[0] != 'Z' {
			return fmt.Errorf("its state is %s", state)
		}
		return nil
	})
}

func TestACommandGetsItsInputOnStandardInputAndACleanEnvironment(t *testing.T) {
	t.Setenv("HUBWARD_TOKEN", "MARKER")
	command := shell("cat; env")
	command.Env = map[string]string{"REGION": "north"}
	output, err := run(t, command, nil)
	must(t, err)
	input, variables, _ := strings.Cut(output, "\n")
	if want := `{"appSet":"vms","commit":"","input":{"parameters":{"PATH":"/steered"}},"row":{}}`; input != want {
		t.Errorf("the input is %s, want %s", input, want)
	}
	if strings.Contains(variables, "MARKER") || strings.Contains(variables, "/steered") || !strings.Contains(variables, "REGION=north") {
		t.Errorf("the environment is\n%s", variables)
	}
}

func TestEachRunHasAPrivateCopyOfTheTree(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t)
	repo.Write(map[string]string{
		"data/a": "content", "pointer": "version https://git-lfs.github.com/spec/v1\noid sha256:abc\nsize 1\n",
		"tools/run": "#!/bin/sh\npwd; cat deep/link/a; cat pointer outside 2>/dev/null; echo spoilt > data/a; chmod 500 data\n",
	})
	outside := filepath.Join(t.TempDir(), "outside")
	must(t, os.WriteFile(outside, []byte("MARKER"), 0o600))
	repo.Symlink("outside", outside)
	repo.Symlink("deep/link", "../data")
	tree, err := filetree.Dir(repo.Dir)
	must(t, err)
	for range 2 {
		output, err := run(t, plugin.Command{Args: []string{"tools/run"}, Timeout: wait.Patience}, tree)
		must(t, err)
		dir, read, _ := strings.Cut(output, "\n")
		if _, err := os.Stat(dir); read != "content" || err == nil {
			t.Errorf("the command read %q, and looking for its copy afterwards gives %v", read, err)
		}
	}
}

func TestAFailedCommandGivesNoRows(t *testing.T) {
	t.Parallel()
	for script, phrase := range map[string]string{
		"false | cat":                               "printed nothing",
		"echo '- a: 1'; echo '- a: 2'; exit 1":      "exit status 1",
		"echo '[]'; kill -9 $$":                     "killed",
		"seq 10000 >&2; echo the cause >&2; exit 3": "10000\nthe cause",
		`echo "$PWD/tool: $API_KEY" >&2; exit 1`:    "ends: tool: ***",
		`echo "in $PWD, $HOME/log" >&2; exit 1`:     "ends: in ., ~/log",
		`printf '\377'`:                             "UTF-8",
		"yes":                                       "limit",
		"echo '- a: 1'; sleep 60 &":                 "holds its output open",
	} {
		command := shell(script)
		command.Env = map[string]string{"API_KEY": "MARKER"}
		output, err := run(t, command, nil)
		if requireFailure(t, err, phrase); output != "" {
			t.Errorf("%s: got the output %.40q", script, output)
		}
	}
	_, err := run(t, plugin.Command{Args: []string{"tools/absent"}, Timeout: time.Second}, nil)
	requireFailure(t, err, "cannot be started")
}

func TestACommandLeavesNoProcessBehind(t *testing.T) {
	t.Parallel()
	pidFile := filepath.Join(t.TempDir(), "background")
	if output, err := run(t, shell("sleep 600 & echo $! > "+pidFile+"; echo '[]'"), nil); output != "[]\n" {
		t.Errorf("got %q, %v", output, err)
	}
	waitEnded(t, pidFile)

	pidFile += "-stubborn"
	stubborn := shell("trap '' TERM; sleep 600 & echo $! > " + pidFile + "; echo '[]'; wait")
	stubborn.Timeout = 2 * time.Second
	_, err := run(t, stubborn, nil)
	requireFailure(t, err, "did not finish within 2s")
	waitEnded(t, pidFile)
}
