//go:build unix

package pluginserver

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"
)

func isolate(process *exec.Cmd) {
	process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	process.Cancel = func() error { return syscall.Kill(-process.Process.Pid, syscall.SIGTERM) }
}

// endGroup kills what is left of a group, and reaps those that have become this process's children.
func endGroup(group int) {
	for err := syscall.Kill(-group, syscall.SIGKILL); err == nil || errors.Is(err, syscall.EINTR); {
		_, err = syscall.Wait4(-group, nil, 0, nil)
	}
}

// ReapOrphans does an init process's duty until ctx ends, for processes that left their command's group. It
// is for a process that starts no children but through this package.
func ReapOrphans(ctx context.Context) {
	exits := make(chan os.Signal, 1)
	signal.Notify(exits, syscall.SIGCHLD)
	defer signal.Stop(exits)
	var retry <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-exits:
		case <-retry:
		}
		if !waiting.TryLock() {
			retry = time.After(graceTime)
			continue
		}
		for reaped := 1; reaped > 0; {
			reaped, _ = syscall.Wait4(-1, nil, syscall.WNOHANG, nil)
		}
		waiting.Unlock()
	}
}
