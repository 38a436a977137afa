package gitrepo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/testkit/gittest"
	"github.com/hubward/hubward/internal/testkit/wait"
)

func TestEveryKindOfLocalRepoIsRead(t *testing.T) {
	t.Parallel()
	repo, elsewhere := gittest.New(t), t.TempDir()
	repo.Commit(files{"a": "main"})
	repo.Git("clone", "-q", "--bare", ".", elsewhere+"/bare.git")
	repo.Git("clone", "-q", "--shared", ".", elsewhere+"/borrowing")
	repo.Git("worktree", "add", "-q", "-b", "side", elsewhere+"/worktree")
	repo.Git("-C", elsewhere+"/worktree", "mv", "a", "b")
	repo.Git("-C", elsewhere+"/worktree", "commit", "-qm", "Move")
	for _, url := range []string{repo.Dir, repo.Dir + "/.git", "file://" + repo.Dir, elsewhere + "/bare.git", elsewhere + "/borrowing"} {
		requireFiles(t, treeAt(t, open(t, url, nil), ""), files{"a": "main"})
	}
	requireFiles(t, treeAt(t, open(t, elsewhere+"/worktree", nil), ""), files{"b": "main"})

	_, err := latest(t, open(t, elsewhere, nil), "main")
	if requireError(t, err, "no git repo"); errors.Is(err, source.ErrNoRevision) {
		t.Error("a missing repo passes for a missing revision")
	}
}

func TestACommitStaysReadableThroughGarbageCollection(t *testing.T) {
	t.Parallel()
	repo, want := gittest.New(t), files{}
	opened := open(t, repo.Dir, nil)
	for round := range 3 {
		for i := range 30 {
			want[fmt.Sprintf("%d/%d", i%5, i)] = fmt.Sprint(round, i)
		}
		repo.Commit(want)
		tree := treeAt(t, opened, "")
		var readers sync.WaitGroup
		repo.Git("gc", "-q", "--prune=now")
		for name, content := range want {
			readers.Go(func() {
				if got, err := tree.ReadFile(name); string(got) != content {
					t.Errorf("%s: got %q, %v", name, got, err)
				}
			})
		}
		repo.Git("repack", "-adfq")
		readers.Wait()
	}
}

func TestALockFileIsNotABranch(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t)
	repo.Commit(nil)
	repo.Git("branch", "feature/x")
	repo.Git("pack-refs", "--all")
	moved := repo.Commit(nil)
	repo.Write(files{".git/refs/heads/main.lock": ""})
	refs, err := open(t, repo.Dir, nil).Refs(t.Context())
	must(t, err)
	if got := refs.Branches(); len(got) != 2 || got[0].Name != "feature/x" || got[1] != (source.Branch{Name: "main", Commit: moved}) {
		t.Errorf("the branches are %v", got)
	}
}

func TestACheckoutResolvesRevisionsAsGitDoes(t *testing.T) {
	t.Parallel()
	origin, clone := gittest.New(t), t.TempDir()
	first := origin.Commit(files{"a": "1"})
	origin.Git("tag", "-am", "First", "v1")
	origin.Git("branch", "old")
	origin.Commit(files{"a": "2"})
	origin.Commit(files{"a": "3"})
	origin.Git("clone", "-q", ".", clone)
	checkout := NewPool("", nil).OpenCheckout(clone)
	for _, revision := range []string{"HEAD", "@", "HEAD~1", "HEAD^", "main~1^", "v1", "v1^{commit}", "origin", "origin/old", "origin/main~2", first, first[:7]} {
		tree, err := checkout.Resolve(t.Context(), revision)
		if want := origin.Git("-C", clone, "rev-parse", revision+"^{commit}"); err != nil || tree.Commit() != want {
			t.Errorf("%s: got %v, %v; want %s", revision, tree, err, want)
		}
	}
	requireFiles(t, treeAt(t, checkout, "old"), files{"a": "1"})
	for _, revision := range []string{"HEAD~9", "nope", "abcdef0"} {
		if _, err := checkout.Resolve(t.Context(), revision); !errors.Is(err, source.ErrNoRevision) {
			t.Errorf("%s: got %v", revision, err)
		}
	}
}

func TestWatchTellsOfEveryMoveOfARef(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t)
	repo.Commit(nil)
	opened := open(t, repo.Dir, nil)
	var seen atomic.Value
	ctx, cancel := context.WithCancel(t.Context())
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer cancel()
	watcher.Go(func() {
		Watch(ctx, repo.Dir, func() {
			tree, err := latest(t, opened, "")
			if err != nil {
				seen.Store("unreadable")
			} else {
				seen.Store(tree.Commit())
			}
		})
	})
	notices := func(want string) {
		t.Helper()
		wait.For(t, "the watch to see "+want, func() error {
			if seen.Load() != want {
				return fmt.Errorf("it saw %v", seen.Load())
			}
			return nil
		})
	}
	notices(repo.Head())
	notices(repo.Commit(nil))
	repo.Git("switch", "-qc", "deeply/nested/branch")
	notices(repo.Commit(nil))
	repo.Git("gc", "-q")
	notices(repo.Commit(nil))
	away := filepath.Join(t.TempDir(), "away")
	must(t, os.Rename(repo.Dir, away))
	notices("unreadable")
	must(t, os.Rename(away, repo.Dir))
	notices(repo.Head())
	notices(repo.Commit(nil))
}
