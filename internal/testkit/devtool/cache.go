package devtool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/gofrs/flock"
)

// ErrUnavailable says that the source of a tool's package lacks the tool, as envtest's lacks the controller manager.
var ErrUnavailable = errors.New("not available")

const (
	installedMark = ".installed"
	lockRetry     = 100 * time.Millisecond
)

// Path returns the tool's executable, installing it if need be.
func (t Tool) Path(ctx context.Context) (string, error) {
	if assets := os.Getenv("KUBEBUILDER_ASSETS"); t.asset && assets != "" {
		return t.within(assets)
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, "hubward-tools", cmp.Or(t.conda, t.Name)+"-"+t.Version)
	if err := t.ensure(ctx, dir); err != nil {
		return "", fmt.Errorf("installing %s %s: %w", t.Name, t.Version, err)
	}
	return t.within(filepath.Join(dir, "bin"))
}

// Require is Path for a test, which fails if the tool cannot be had.
func (t Tool) Require(test testing.TB) string {
	test.Helper()
	path, err := t.Path(test.Context())
	if err != nil {
		test.Fatal(err)
	}
	return path
}

func (t Tool) within(dir string) (string, error) {
	path := filepath.Join(dir, t.Name)
	if !exists(path) {
		return "", fmt.Errorf("%s is %w in %s; install micromamba and unset KUBEBUILDER_ASSETS, or put it there", t.Name, ErrUnavailable, dir)
	}
	return filepath.Abs(path)
}

func (t Tool) ensure(ctx context.Context, dir string) error {
	mark := filepath.Join(dir, installedMark)
	if exists(mark) {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(dir), 0o750); err != nil {
		return err
	}
	lock := flock.New(dir + ".lock")
	if _, err := lock.TryLockContext(ctx, lockRetry); err != nil {
		return err
	}
	defer lock.Close()
	if exists(mark) {
		return nil
	}

	installers := []installer{t.fallback}
	if _, err := exec.LookPath("micromamba"); err == nil && t.conda != "" {
		installers = []installer{condaForge, t.fallback}
	}
	var failures error
	for _, install := range installers {
		// An earlier try may have stopped halfway.
		if err := os.RemoveAll(dir); err != nil {
			return err
		}
		err := install(ctx, t, dir)
		if err == nil {
			return os.WriteFile(mark, nil, 0o600)
		}
		failures = errors.Join(failures, err)
	}
	return failures
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
