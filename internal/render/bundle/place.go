package bundle

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/source"
)

// place is where files come from: a repo at a revision, or else a remote chart.
type place struct {
	name  placeName
	tree  filetree.Tree
	chart *source.Chart
	// rules are those of the app whose source this is.
	rules Rules
}

type placeName struct {
	url, revision, chart string
	// project keeps what was read with its Secrets, a chart's dependencies too, from other projects.
	project string
	// access is the key of the rules for remote links, where those are followed.
	access string
}

func (r *Round) place(ctx context.Context, name placeName) (place, error) {
	name.project = source.ProjectOf(ctx)
	found := place{name: name}
	var err error
	if name.chart != "" {
		found.chart, err = r.in.Chart(ctx, source.ChartRef{RepoURL: name.url, Name: name.chart, Version: name.revision})
	} else {
		found.tree, err = r.in.Repo(ctx, name.url, name.revision)
	}
	return found, err
}

// describe names a path of the place for people.
func (p place) describe(path string) string {
	if p.chart != nil {
		return "chart " + p.name.chart + " " + p.chart.Version
	}
	return strconv.Quote(path)
}

// id names the content at a path, or is empty where nothing can vouch for it.
func (p place) id(path string) (string, error) {
	if p.chart != nil {
		return p.chart.Digest, nil
	}
	entry, err := stat(p.tree, path)
	return entry.ID, err
}

// target returns what a path leads to, or the path itself where it leads nowhere.
func (p place) target(name string) string {
	if target, err := filetree.RealPath(p.tree, name); err == nil {
		return target
	}
	return name
}

// join resolves a name against a directory, without leaving the repo.
func join(dir, name string) (string, error) {
	joined := path.Join(dir, name)
	if path.IsAbs(name) || !fs.ValidPath(joined) || mountOf(joined) != mountOf(dir) {
		return "", fmt.Errorf("%q leads out of the repo", name)
	}
	return joined, nil
}

func within(dir, name string) bool {
	return dir == "." || name == dir || strings.HasPrefix(name, dir+"/")
}

// missingError is a path whose absence is confirmed.
type missingError struct{ path, nearest string }

func (e missingError) Unwrap() error { return fs.ErrNotExist }

func (e missingError) Error() string {
	if e.nearest == "" {
		return fmt.Sprintf("%q does not exist", e.path)
	}
	return fmt.Sprintf("%q does not exist; the nearest is %q", e.path, e.nearest)
}

// stat is Tree.Stat, with a suggestion for a path that is absent.
func stat(tree filetree.Tree, name string) (filetree.Entry, error) {
	entry, err := tree.Stat(name)
	if errors.Is(err, fs.ErrNotExist) {
		return entry, missingError{name, nearestPath(tree, name)}
	}
	return entry, err
}

// nearestPath follows a path, taking the most similar entry wherever a segment is absent.
func nearestPath(tree filetree.Tree, name string) string {
	found := ""
	for segment := range strings.SplitSeq(name, "/") {
		if _, err := tree.Stat(path.Join(found, segment)); err != nil {
			entries, _ := tree.ReadDir(path.Join(".", found))
			names := make([]string, len(entries))
			for i, entry := range entries {
				names[i] = entry.Name
			}
			if segment, _ = values.Nearest(segment, slices.Values(names)); segment == "" {
				break
			}
		}
		found = path.Join(found, segment)
	}
	return found
}

// exists reports whether a file is there. Only confirmed absence is false without an error.
func exists(tree filetree.Tree, name string) (bool, error) {
	entry, err := tree.Stat(name)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil && !entry.Dir, err
}
