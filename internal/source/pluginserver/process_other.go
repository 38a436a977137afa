//go:build !unix

package pluginserver

import (
	"context"
	"os/exec"
)

// Without process groups, only the command itself is ended.

func isolate(*exec.Cmd) {}

func endGroup(int) {}

// ReapOrphans has nothing to do on this system.
func ReapOrphans(context.Context) {}
