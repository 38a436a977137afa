// Package gittest makes temporary git repos for tests, with the real git, and serves them on loopback.
package gittest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Repo is a checkout on branch main. Its methods fail the test when git does.
type Repo struct {
	Dir string
	t   testing.TB
}

// New returns a repo with no commit yet.
func New(t testing.TB) *Repo {
	t.Helper()
	repo := &Repo{Dir: t.TempDir(), t: t}
	repo.Git("init", "--quiet", "--template=", "--initial-branch=main")
	return repo
}

// Git runs git in the repo and returns its output, trimmed.
func (r *Repo) Git(args ...string) string {
	r.t.Helper()
	command := exec.Command("git", args...)
	command.Dir, command.Env = r.Dir, environment()
	var complaints strings.Builder
	command.Stderr = &complaints
	output, err := command.Output()
	r.must(err, "git "+strings.Join(args, " ")+": "+complaints.String())
	return strings.TrimSpace(string(output))
}

// Write writes files, by path, without committing them. Those that start with #! are executable.
func (r *Repo) Write(files map[string]string) {
	r.t.Helper()
	for name, content := range files {
		mode := os.FileMode(0o644)
		if strings.HasPrefix(content, "#!") {
			mode = 0o755
		}
		r.must(os.WriteFile(r.prepare(name), []byte(content), mode), name)
	}
}

// Symlink makes a symbolic link without committing it.
func (r *Repo) Symlink(name, target string) {
	r.t.Helper()
	r.must(os.Symlink(target, r.prepare(name)), name)
}

// Commit writes files, commits them with every other change in the checkout, and returns the commit's hash.
func (r *Repo) Commit(files map[string]string) string {
	r.t.Helper()
	r.Write(files)
	r.Git("add", "--all")
	r.Git("commit", "--quiet", "--allow-empty", "--message=Change the fleet")
	return r.Head()
}

// Remove commits the removal of files or directories, and returns the commit's hash.
func (r *Repo) Remove(paths ...string) string {
	r.t.Helper()
	r.Git(append([]string{"rm", "-r", "--quiet", "--"}, paths...)...)
	return r.Commit(nil)
}

// CopyFrom writes a directory's files into the checkout without committing them.
func (r *Repo) CopyFrom(dir string) {
	r.t.Helper()
	r.must(os.CopyFS(r.Dir, os.DirFS(dir)), "copying "+dir)
}

// Head returns the hash of the commit that is checked out.
func (r *Repo) Head() string {
	r.t.Helper()
	return r.Git("rev-parse", "HEAD")
}

func (r *Repo) prepare(name string) string {
	r.t.Helper()
	file := filepath.Join(r.Dir, filepath.FromSlash(name))
	r.must(os.MkdirAll(filepath.Dir(file), 0o755), name)
	return file
}

func (r *Repo) must(err error, what string) {
	r.t.Helper()
	if err != nil {
		r.t.Fatalf("%s: %v", what, err)
	}
}

// environment keeps the developer's own git settings out, and git from leaving work running in the background.
func environment() []string {
	return []string{
		"PATH=" + os.Getenv("PATH"),
		"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1",
		"GIT_CONFIG_COUNT=2",
		"GIT_CONFIG_KEY_0=maintenance.auto", "GIT_CONFIG_VALUE_0=false",
		"GIT_CONFIG_KEY_1=gc.auto", "GIT_CONFIG_VALUE_1=0",
		"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.test",
		"GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.test",
	}
}
