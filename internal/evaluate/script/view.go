package script

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/data/memo"
	"github.com/hubward/hubward/internal/data/pattern"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/limit"
)

// bytesPerLookup is about how much of a file is read in the time that it takes to find one.
const bytesPerLookup = 256

// View is the files and clusters that some documents' scripts see, in one evaluation. It is safe for concurrent use.
type View struct {
	*Round
	name     string
	tree     filetree.Tree
	clusters func() string
	steps    int64

	facts    memo.Cache[query, fact]
	sessions memo.Cache[string, *sessionEnd]
}

// View takes a name that is the same for the same documents in each evaluation. A cluster whose entry has an error is nil.
func (r *Round) View(name string, tree filetree.Tree, clusters func() map[string]values.Map) *View {
	encoded := sync.OnceValue(func() string { return values.JSON(clusters()) })
	return &View{Round: r, name: name, tree: tree, clusters: encoded, steps: limit.ScriptSteps}
}

// fact is what is kept of a reply.
type fact struct {
	hash           values.Hash
	lookups        int
	blank, unended bool
	failed         bool
}

type fileKey struct{ path, id string }

func (v *View) fact(asked query) fact {
	return v.remember(asked, func() fact {
		_, known := v.ask(asked)
		return known
	})
}

func (v *View) answer(asked query) (reply, fact) {
	answer, known := v.ask(asked)
	return answer, v.remember(asked, func() fact { return known })
}

// remember finds a fact once for the view, and that of a file once for its content.
func (v *View) remember(asked query, find func() fact) fact {
	known, _ := v.facts.Get(asked, func() (fact, error) {
		if asked.About != aFile {
			return find(), nil
		}
		entry, err := v.tree.Stat(asked.Name)
		if err != nil || entry.ID == "" {
			return find(), nil
		}
		key := fileKey{asked.Name, entry.ID}
		found, _ := v.cache.files.Get(key, func() (fact, error) { return find(), nil })
		if found.failed {
			v.cache.files.Forget(key)
		}
		return found, nil
	})
	return known
}

func (v *View) ask(asked query) (answer reply, known fact) {
	var err error
	tree := &watchedTree{Tree: v.tree}
	switch asked.About {
	case aFile:
		answer.Text, known, err = readText(v.tree, asked.Name)
	case aPath:
		_, err = tree.Stat(asked.Name)
		if answer.Found = err == nil; errors.Is(err, fs.ErrNotExist) {
			err = nil
		}
	case aPattern:
		answer.Paths, err = glob(tree, asked.Name)
	case theClusters:
		answer.Text = v.clusters()
	}
	if errors.Is(err, fs.ErrNotExist) {
		answer = reply{Err: asked.Name + " does not exist; paths start at the root of the repo"}
	} else if err != nil {
		answer = reply{Err: err.Error()}
	}
	known.hash = values.HashOf([]any{answer.Text, answer.Found, strings.Join(answer.Paths, "\x00"), answer.Err})
	known.lookups, known.failed = known.lookups+tree.lookups, err != nil
	return answer, known
}

func readText(tree filetree.Tree, name string) (string, fact, error) {
	content, err := tree.ReadFile(name)
	known := fact{lookups: 1 + len(content)/bytesPerLookup}
	if err != nil {
		return "", known, err
	} else if len(content) > limit.ScriptTextBytes {
		return "", known, fmt.Errorf("%s is over the limit of %d MiB for a file that a script reads", name, limit.ScriptTextBytes>>20)
	}
	known.blank, known.unended = document.IsBlank(content), document.IsUnended(content)
	text, err := document.CleanText(name, content)
	return string(text), known, err
}

// glob finds files and directories, or for a pattern that ends in a slash only directories.
func glob(tree filetree.Tree, text string) ([]string, error) {
	parsed, err := pattern.Parse(text)
	if err != nil {
		return nil, err
	}
	kinds := []pattern.Kind{pattern.Directories, pattern.Files}
	if strings.HasSuffix(text, "/") {
		kinds = kinds[:1]
	}
	var paths []string
	for _, kind := range kinds {
		matches, err := parsed.Find(tree, kind)
		if err != nil {
			return nil, err
		}
		for _, match := range matches {
			if match.Err != nil {
				return nil, match.Err
			}
			paths = append(paths, match.Path)
		}
	}
	slices.Sort(paths)
	return paths, nil
}

// watchedTree counts the entries that are looked at, and keeps a team from learning what is in another's folder.
type watchedTree struct {
	filetree.Tree
	lookups int
}

func (t *watchedTree) Stat(name string) (filetree.Entry, error) {
	t.lookups++
	if fenced, is := t.Tree.(interface{ CheckVisible(name string) error }); is {
		if err := fenced.CheckVisible(name); err != nil {
			return filetree.Entry{}, err
		}
	}
	return t.Tree.Stat(name)
}

func (t *watchedTree) ReadDir(name string) ([]filetree.Entry, error) {
	entries, err := t.Tree.ReadDir(name)
	t.lookups += 1 + len(entries)
	return entries, err
}
