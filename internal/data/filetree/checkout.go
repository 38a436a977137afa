package filetree

import (
	"bufio"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/gitignore"
	"github.com/go-git/go-git/v5/plumbing/format/index"
)

// GitDir returns the git directory of the checkout whose top is dir. In a linked worktree or a submodule,
// .git is a file that says where it is.
func GitDir(dir string) (string, bool) {
	dotGit := filepath.Join(dir, ".git")
	if info, err := os.Stat(dotGit); err != nil || info.IsDir() {
		return dotGit, err == nil
	}
	content, err := os.ReadFile(dotGit)
	target, found := strings.CutPrefix(strings.TrimSpace(string(content)), "gitdir: ")
	if !filepath.IsAbs(target) {
		target = filepath.Join(dir, target)
	}
	return target, err == nil && found
}

// FindCheckout returns the top of the checkout that holds an absolute path, and the slash-separated way
// down from it.
func FindCheckout(dir string) (top, below string, found bool) {
	for top, below = dir, "."; ; top, below = filepath.Dir(top), path.Join(filepath.Base(top), below) {
		if _, found := GitDir(top); found || filepath.Dir(top) == top {
			return top, below, found
		}
	}
}

// checkout is what git knows about a working tree. Its methods take paths relative to the tree's root.
type checkout struct {
	// prefix leads from the top of the checkout to the tree's root.
	prefix string
	// rules come from above the tree's root.
	rules []gitignore.Pattern
	// tracked has the index's entries and the directories above them.
	tracked map[string]filemode.FileMode
}

func readCheckout(root string) checkout {
	top, below, found := FindCheckout(root)
	if !found {
		return checkout{}
	}
	gitDir, _ := GitDir(top)
	c := checkout{rules: readRules(filepath.Join(gitDir, "info", "exclude"), nil), tracked: readIndex(gitDir)}
	for _, segment := range c.segments(below) {
		c.rules = append(c.rules, readRules(filepath.Join(top, c.prefix, ".gitignore"), c.segments("."))...)
		if c.ignores(c.rules, segment, true) && !c.tracks(segment) {
			// The tree only happens to lie in a checkout, in a place for scratch files.
			return checkout{}
		}
		c.prefix = path.Join(c.prefix, segment)
	}
	return c
}

func (c checkout) segments(name string) []string {
	if name = path.Join(c.prefix, name); name == "." {
		return nil
	}
	return strings.Split(name, "/")
}

func (c checkout) ignores(rules []gitignore.Pattern, name string, dir bool) bool {
	return len(rules) > 0 && gitignore.NewMatcher(rules).Match(c.segments(name), dir)
}

func (c checkout) tracks(name string) bool {
	return c.tracked[path.Join(c.prefix, name)] != filemode.Empty
}

func (c checkout) isSubmodule(name, onDisk string) bool {
	if mode := c.tracked[path.Join(c.prefix, name)]; mode != filemode.Empty {
		return mode == filemode.Submodule
	}
	_, nested := GitDir(onDisk)
	return nested
}

// readRules returns none for a file that cannot be read or is a link, as git does.
func readRules(file string, domain []string) []gitignore.Pattern {
	if info, err := os.Lstat(file); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	content, _ := os.ReadFile(file)
	var rules []gitignore.Pattern
	for line := range strings.Lines(strings.TrimPrefix(string(content), "\ufeff")) {
		if line = strings.TrimRight(line, "\r\n"); strings.TrimSpace(line) != "" && line[0] != '#' {
			rules = append(rules, gitignore.ParsePattern(line, domain))
		}
	}
	return rules
}

// readIndex returns what it can: a new checkout has no index, and go-git gives up at an extension that it
// does not know, by when it has the entries.
func readIndex(gitDir string) map[string]filemode.FileMode {
	file, err := os.Open(filepath.Join(gitDir, "index"))
	if err != nil {
		return nil
	}
	defer file.Close()
	var decoded index.Index
	_ = index.NewDecoder(bufio.NewReader(file)).Decode(&decoded)
	tracked := make(map[string]filemode.FileMode, len(decoded.Entries))
	for _, entry := range decoded.Entries {
		tracked[entry.Name] = entry.Mode
		for dir := path.Dir(entry.Name); tracked[dir] == filemode.Empty; dir = path.Dir(dir) {
			tracked[dir] = filemode.Dir
		}
	}
	return tracked
}
