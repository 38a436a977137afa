package devtool

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
)

// Root is the top of the clone that the process started in, found before any test can change directory.
// Outside a clone it is empty.
var Root = findRoot()

func findRoot() string {
	dir, err := os.Getwd()
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if exists(filepath.Join(dir, "go.mod")) {
			return dir
		}
	}
	return ""
}

// Go returns a go command that runs in Root without cgo, as the product is built, even under a test with -race.
func Go(ctx context.Context, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, "go", args...)
	command.Dir = Root
	command.Env = append(command.Environ(), "CGO_ENABLED=0")
	return command
}
