package main

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/hubward/hubward/internal/testkit/devtool"
)

// copyRepo makes target a git repo whose head, which it returns, has the files of source as they are now.
// If source is the top of a git repo, its history and branches come along, but not its hooks or settings.
func copyRepo(ctx context.Context, source, target string) (commit string, err error) {
	if source, err = resolve(source); err != nil {
		return "", err
	}
	if info, err := os.Stat(source); err != nil || !info.IsDir() {
		return "", fmt.Errorf("%s is not a directory", source)
	}
	if err := os.Mkdir(target, 0o750); err != nil {
		return "", err
	}
	if target, err = resolve(target); err != nil {
		return "", err
	}
	if err := copyFiles(source, target); err != nil {
		return "", err
	}

	git := func(args ...string) (string, error) {
		return devtool.Output(exec.CommandContext(ctx, "git", append([]string{"-C", target}, args...)...))
	}
	steps := [][]string{{"init", "--quiet", "--initial-branch=main"}}
	if _, err := os.Stat(filepath.Join(source, ".git")); err == nil {
		steps = [][]string{
			{"clone", "--quiet", "--bare", "--no-hardlinks", source, ".git"},
			{"config", "core.bare", "false"},
			{"remote", "remove", "origin"},
		}
	}
	steps = append(steps,
		// Commits here must work for someone who has never set git up, or who signs with a hardware key.
		[]string{"config", "user.name", "Hubward demo"},
		[]string{"config", "user.email", "demo@example.test"},
		[]string{"config", "commit.gpgSign", "false"},
		[]string{"reset", "--quiet"},
		[]string{"add", "--all"},
		[]string{"commit", "--quiet", "--allow-empty", "--no-verify", "--message=Start the demo"},
		[]string{"rev-parse", "HEAD"},
	)
	for _, step := range steps {
		if commit, err = git(step...); err != nil {
			return "", err
		}
	}
	return commit, nil
}

func resolve(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

func copyFiles(source, target string) error {
	return filepath.WalkDir(source, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == source {
			return err
		}
		// The demo's own directory may lie within the source.
		if entry.IsDir() && (entry.Name() == ".git" || path == filepath.Dir(target)) {
			return fs.SkipDir
		}
		relative, err := filepath.Rel(source, path)
		if err != nil || entry.Name() == ".git" {
			return err
		}
		return copyEntry(path, filepath.Join(target, relative))
	})
}

func copyEntry(from, to string) error {
	info, err := os.Lstat(from)
	switch {
	case err != nil:
		return err
	case info.IsDir():
		return os.Mkdir(to, 0o750)
	case info.Mode()&fs.ModeSymlink != 0:
		destination, err := os.Readlink(from)
		if err != nil {
			return err
		}
		return os.Symlink(destination, to)
	case !info.Mode().IsRegular():
		return nil // Git has no place for sockets and the like.
	}
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return os.WriteFile(to, content, info.Mode().Perm()|0o600)
}
