package filetree

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/limit"
)

var errTooManyNames = fmt.Errorf("the search for symbolic links is over the limit of %d files and directories", limit.PatternSteps)

// Links has the paths of a tree's symbolic links, by the real path of what they lead to.
type Links map[string][]string

// FindLinks finds every link that can be followed. It passes over what cannot be listed, as no path leads through that.
func FindLinks(tree Tree) (Links, error) {
	links, steps := Links{}, 0
	for dirs := []string{"."}; len(dirs) > 0; dirs = dirs[1:] {
		entries, _ := tree.ReadDir(dirs[0])
		if steps += len(entries); steps > limit.PatternSteps {
			return nil, errTooManyNames
		}
		for _, entry := range entries {
			name := path.Join(dirs[0], entry.Name)
			if entry.Link {
				if target, err := RealPath(tree, name); err == nil {
					links[target] = append(links[target], name)
				}
			} else if entry.Dir && entry.ID == "" && entry.Name != ".git" {
				dirs = append(dirs, name)
			}
		}
	}
	return links, nil
}

// Names returns a real path, and then the others that lead to the same file without passing twice through a directory.
func (l Links) Names(target string) ([]string, error) {
	var names []string
	steps := 0
	var climb func(at, below string, passed []string)
	climb = func(at, below string, passed []string) {
		if steps++; at == "." {
			names = append(names, strings.TrimPrefix(below, "/"))
		} else if !slices.Contains(passed, at) && steps <= limit.PatternSteps {
			for _, name := range append([]string{at}, l[at]...) {
				climb(path.Dir(name), "/"+path.Base(name)+below, append(passed, at))
			}
		}
	}
	if climb(target, "", nil); steps > limit.PatternSteps {
		return nil, errTooManyNames
	}
	return names, nil
}
