package child_test

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/testkit/child"
)

// That children die with a killed parent is tested on the demo, in test/e2e.

func started(t *testing.T, script string) *child.Process {
	t.Helper()
	process := &child.Process{Name: "the script", Path: "/bin/sh", Args: []string{"-c", script}, LogFile: filepath.Join(t.TempDir(), "log")}
	if err := process.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(process.Kill)
	return process
}

func TestAwaitExplainsAnEarlyExit(t *testing.T) {
	err := started(t, "echo no such flag; exit 3").Await(t.Context(), func(context.Context) error { return errors.New("not ready") })
	if err == nil || !strings.Contains(err.Error(), "exit status 3") || !strings.Contains(err.Error(), "no such flag") {
		t.Fatalf("got %v, want the exit status and the log", err)
	}
}

func TestAProcessRunsOnceAtATime(t *testing.T) {
	process := started(t, "exec sleep 60")
	first := process.PID()
	if process.Start() == nil {
		t.Fatal("a second run started beside the first")
	}
	process.Kill()
	if err := process.Start(); err != nil || !process.Running() || process.PID() == first {
		t.Fatalf("after a restart: error %v, running %v, PID %d", err, process.Running(), process.PID())
	}
}
