package gitrepo

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/source/repoaccess"
	"github.com/hubward/hubward/internal/testkit/gittest"
)

type files = map[string]string

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func requireError(t *testing.T, err error, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if err == nil || !strings.Contains(err.Error(), phrase) {
			t.Fatalf("got the error %v, want one with %q", err, phrase)
		}
	}
}

func open(t testing.TB, url string, secret map[string]string) Repo {
	t.Helper()
	location, err := repoaccess.ParseGit(url, ".")
	must(t, err)
	return NewPool(t.TempDir(), gittest.Keyring(secret)).Open(location)
}

func latest(t testing.TB, repo Repo, revision string) (filetree.Tree, error) {
	refs, err := repo.Refs(t.Context())
	if err != nil {
		return nil, err
	}
	return repo.Tree(t.Context(), refs, revision)
}

func treeAt(t testing.TB, repo Repo, revision string) filetree.Tree {
	t.Helper()
	tree, err := latest(t, repo, revision)
	must(t, err)
	return tree
}

// contents reads every file below dir.
func contents(t testing.TB, tree filetree.Tree, dir string, into files) files {
	t.Helper()
	entries, err := tree.ReadDir(dir)
	must(t, err)
	for _, entry := range entries {
		name := path.Join(dir, entry.Name)
		if entry.Dir {
			contents(t, tree, name, into)
			continue
		}
		content, err := tree.ReadFile(name)
		must(t, err)
		into[name] = string(content)
	}
	return into
}

func requireFiles(t *testing.T, tree filetree.Tree, want files) {
	t.Helper()
	if diff := cmp.Diff(want, contents(t, tree, ".", files{})); diff != "" {
		t.Fatalf("commit %s (-want +got):\n%s", tree.Commit(), diff)
	}
}

// bothTrees runs a test on the latest commit and on the working tree, which must behave alike.
func bothTrees(t *testing.T, repo *gittest.Repo, test func(*testing.T, filetree.Tree)) {
	working, err := filetree.Dir(repo.Dir)
	must(t, err)
	t.Run("commit", func(t *testing.T) { test(t, treeAt(t, open(t, repo.Dir, nil), "")) })
	t.Run("working tree", func(t *testing.T) { test(t, working) })
}

func TestNoPathOrLinkLeadsOutOfTheRepo(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t)
	beside := filepath.Dir(repo.Dir)
	must(t, os.WriteFile(filepath.Join(beside, "outside"), []byte("MARKER"), 0o600))
	for name, target := range (files{
		"relative": "../outside", "absolute": filepath.Join(beside, "outside"), "parent": "..", "a/deep": "../../outside",
		"loop": "pool", "pool": "loop", "dangling": "nowhere", "a/base": "../base", "a/root": "..", "sly": "a/root/../outside",
	}) {
		repo.Symlink(name, target)
	}
	repo.Commit(files{"base/file": "inside"})

	bothTrees(t, repo, func(t *testing.T, tree filetree.Tree) {
		for _, name := range []string{
			"../outside", "a/../../outside", filepath.Join(beside, "outside"),
			"relative", "absolute", "parent/outside", "a/deep", "loop", "dangling", "sly",
		} {
			content, err := tree.ReadFile(name)
			requireError(t, err, name)
			if errors.Is(err, fs.ErrNotExist) || strings.Contains(string(content)+err.Error(), "MARKER") {
				t.Errorf("%s: got %q, %v", name, content, err)
			}
		}
		for _, name := range []string{"a/../base/file", "a/base/file", "a/root/base/file", "./base//file"} {
			if content, err := tree.ReadFile(name); string(content) != "inside" {
				t.Errorf("%s: got %q, %v", name, content, err)
			}
		}
		for _, name := range []string{"missing", "a/base/missing", "base/file/below", ".git/HEAD"} {
			if _, err := tree.Stat(name); !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("%s: got %v, want absence", name, err)
			}
		}
		entries, err := tree.ReadDir("a")
		must(t, err)
		if base, deep := entries[0], entries[1]; !base.Dir || !base.Link || base.Err != nil || deep.Err == nil {
			t.Errorf("a good link and a bad one are listed as %+v and %+v", base, deep)
		}
	})
}

func TestPointersSubmodulesAndHugeFilesDoNotPassForContent(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t)
	first := repo.Commit(files{
		"values.yaml": "version https://git-lfs.github.com/spec/v1\noid sha256:" + strings.Repeat("a", 64) + "\nsize 9\n",
		"huge":        strings.Repeat("x", limit.RepoFileBytes+1),
		"fine":        "fine",
	})
	must(t, os.MkdirAll(filepath.Join(repo.Dir, "apps", "web"), 0o755))
	repo.Git("update-index", "--add", "--cacheinfo", "160000,"+first+",apps/web")
	repo.Commit(nil)

	bothTrees(t, repo, func(t *testing.T, tree filetree.Tree) {
		_, err := tree.ReadFile("values.yaml")
		requireError(t, err, "values.yaml", "LFS")
		_, err = tree.ReadFile("huge")
		requireError(t, err, "huge", "limit")
		_, err = tree.ReadDir("apps/web")
		requireError(t, err, "apps/web", "submodule")
		_, err = tree.Stat("apps/web/Chart.yaml")
		requireError(t, err, "submodule")
		if entries, err := tree.ReadDir("apps"); err != nil || len(entries) != 1 || !entries[0].Dir {
			t.Errorf("the submodule is listed as %+v, %v", entries, err)
		}
		_, err = tree.ReadFile("fine")
		must(t, err)
	})
}

func TestAWorkingTreeHoldsWhatACommitWould(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t)
	repo.Commit(files{"build/tracked.log": "tracked before it was ignored", "sub/a": "a"})
	repo.Write(files{
		".gitignore": "\ufeff*.log\r\n# comment\nbuild/\n/top\n", "sub/.gitignore": "!keep.log\nlocal\n",
		"x.log": "", "build/out": "", "top": "", "sub/top": "kept", "sub/keep.log": "kept", "sub/local": "", "local": "kept",
		"only/ignored.log": "", "sub/deep/y.log": "", "new": "untracked",
	})
	must(t, os.MkdirAll(filepath.Join(repo.Dir, "empty", "nested"), 0o755))
	working, err := filetree.Dir(repo.Dir)
	must(t, err)
	below, err := filetree.Dir(filepath.Join(repo.Dir, "sub"))
	must(t, err)
	for _, name := range []string{"empty", "only"} {
		if _, err := working.Stat(name); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s, which git would not commit: %v", name, err)
		}
	}
	before, beforeBelow := contents(t, working, ".", files{}), contents(t, below, ".", files{})

	repo.Commit(nil)
	requireFiles(t, treeAt(t, open(t, repo.Dir, nil), ""), before)
	committedBelow, err := NewPool("", nil).OpenCheckout(filepath.Join(repo.Dir, "sub")).Resolve(t.Context(), "HEAD")
	must(t, err)
	requireFiles(t, committedBelow, beforeBelow)
}

func TestAnIDChangesExactlyWithContent(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t)
	repo.Symlink("linked/deep/link", "../../moving/file")
	first := repo.Commit(files{"still/file": "1", "moving/file": "1"})
	second := repo.Commit(files{"moving/file": "2"})
	opened := open(t, repo.Dir, nil)
	id := func(commit, name string) string {
		entry, err := treeAt(t, opened, commit).Stat(name)
		must(t, err)
		return entry.ID
	}
	if id(first, "still") == "" || id(first, "still") != id(second, "still") {
		t.Error("an unchanged directory has no lasting ID")
	}
	if id(first, "moving") == id(second, "moving") || id(first, "linked/deep/link") == id(second, "linked/deep/link") {
		t.Error("changed content kept its ID")
	}
	if id(first, "linked") != "" {
		t.Error("a directory with a link below it vouches for its content")
	}
}

func BenchmarkReadingAThousandFilesAfterASmallCommit(b *testing.B) {
	repo, all := gittest.New(b), files{}
	for i := range 1000 {
		all[fmt.Sprintf("apps/%d/%d.yaml", i/10, i)] = strings.Repeat(fmt.Sprintln("key:", i), 100)
	}
	repo.Commit(all)
	opened := open(b, repo.Dir, nil)
	contents(b, treeAt(b, opened, ""), ".", files{})
	for i := 0; b.Loop(); i++ {
		b.StopTimer()
		repo.Commit(files{"apps/0/0.yaml": fmt.Sprint(i)})
		b.StartTimer()
		contents(b, treeAt(b, opened, ""), ".", files{})
	}
}
