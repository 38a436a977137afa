// Package released builds Hubward's earlier releases from the repo's own history, for the tests of upgrades.
package released

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/hubward/hubward/internal/testkit/devtool"
)

const lockRetry = 100 * time.Millisecond

// Release is a commit that people run.
type Release struct {
	// Version is what its build reports.
	Version string
	Commit  string
}

// All lists the releases, oldest first.
func All() []Release {
	return []Release{
		{"release-1", "a43bd44ff06082162e805ff459a9e94fc3045d22"},
	}
}

// Build is a release that is ready to run.
type Build struct {
	Release
	// Binary is its hubward executable, and CRDs the directory of its definitions.
	Binary, CRDs string
}

// Build returns the release from the user's cache, after making it from a clone's history if need be.
func (r Release) Build(ctx context.Context, clone string) (*Build, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return nil, err
	}
	dir := filepath.Join(cache, "hubward-tools", "hubward-"+r.Version+"-"+r.Commit)
	if err := r.ensure(ctx, clone, dir); err != nil {
		return nil, fmt.Errorf("building %s: %w", r.Version, err)
	}
	return &Build{Release: r, Binary: filepath.Join(dir, "bin", "hubward"), CRDs: filepath.Join(dir, "install", "crds")}, nil
}

func (r Release) ensure(ctx context.Context, clone, dir string) error {
	if err := os.MkdirAll(filepath.Dir(dir), 0o750); err != nil {
		return err
	}
	lock := flock.New(dir + ".lock")
	if _, err := lock.TryLockContext(ctx, lockRetry); err != nil {
		return err
	}
	defer lock.Close()
	if _, err := os.Stat(dir); err == nil {
		return nil
	}

	// An earlier try may have stopped halfway.
	draft := dir + ".draft"
	if err := os.RemoveAll(draft); err != nil {
		return err
	}
	if err := r.export(ctx, clone, draft); err != nil {
		return err
	}
	// The release's own Makefile knows how to stamp its version.
	if _, err := devtool.Output(exec.CommandContext(ctx, "make", "-C", draft, "build", "VERSION="+r.Version)); err != nil {
		return err
	}
	return os.Rename(draft, dir)
}

// export writes the commit's files into a new directory.
func (r Release) export(ctx context.Context, clone, dir string) error {
	if _, err := devtool.Output(exec.CommandContext(ctx, "git", "-C", clone, "cat-file", "-e", r.Commit+"^{commit}")); err != nil {
		return fmt.Errorf("the history of %s lacks commit %.7s; in a shallow clone, run `git fetch --unshallow`: %w", clone, r.Commit, err)
	}
	if err := os.Mkdir(dir, 0o750); err != nil {
		return err
	}
	archive := filepath.Join(dir, "source.tar")
	if _, err := devtool.Output(exec.CommandContext(ctx, "git", "-C", clone, "archive", "--output", archive, r.Commit)); err != nil {
		return err
	}
	if _, err := devtool.Output(exec.CommandContext(ctx, "tar", "-xf", archive, "-C", dir)); err != nil {
		return err
	}
	return os.Remove(archive)
}
