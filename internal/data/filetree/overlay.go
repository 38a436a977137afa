package filetree

import (
	"path"
	"slices"
	"strings"
)

// Overlay returns a tree in which each file and directory at the top of upper takes the place of that name in base.
func Overlay(base, upper Tree) Tree { return overlay{base, upper} }

type overlay struct{ base, upper Tree }

func (o overlay) layerOf(name string) Tree {
	top, _, _ := strings.Cut(path.Clean(name), "/")
	if _, err := o.upper.Stat(top); err == nil && top != "." {
		return o.upper
	}
	return o.base
}

func (o overlay) Commit() string { return o.base.Commit() }

func (o overlay) ReadFile(name string) ([]byte, error) { return o.layerOf(name).ReadFile(name) }

func (o overlay) Stat(name string) (Entry, error) {
	entry, err := o.layerOf(name).Stat(name)
	if path.Clean(name) == "." {
		entry.ID = ""
	}
	return entry, err
}

func (o overlay) ReadDir(name string) ([]Entry, error) {
	entries, err := o.layerOf(name).ReadDir(name)
	if err != nil || path.Clean(name) != "." {
		return entries, err
	}
	above, err := o.upper.ReadDir(".")
	entries = slices.Concat(above, entries)
	slices.SortStableFunc(entries, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
	return slices.CompactFunc(entries, func(a, b Entry) bool { return a.Name == b.Name }), err
}
