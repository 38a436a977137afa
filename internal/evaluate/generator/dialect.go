package generator

import (
	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/data/pattern"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate/template"
)

// Dialect is all that differs between the kinds of document whose generators run here. Its functions are called
// concurrently, and change no argument.
type Dialect struct {
	// Name is equal for dialects that make the same row of a cluster.
	Name string

	// Fields compiles the fields of a generator that has a row so far, and Values every generator's values.
	Fields, Values template.Dialect
	// Interpolate, if set, takes the place of Fields. It puts the row so far into a generator, which is then compiled anew.
	Interpolate func(kind string, spec *document.Node, outer values.Map) (*document.Node, error)

	// Content gives the keys for a map from outside the document, as in a file or a plugin's answer.
	Content func(item *document.Node) (values.Map, error)
	// Element gives the keys for one of a list's elements.
	Element func(element values.Map) (values.Map, error)
	// ElementsYAML gives the items of a list's elementsYaml, whose values are their keys.
	ElementsYAML func(documents *document.Cache, text string) ([]*document.Node, error)
	// Cluster describes an entry of the cluster map.
	Cluster func(name string, cluster *Cluster) ClusterRow
	// Glob reads a git generator's pattern.
	Glob func(tree filetree.Tree, kind pattern.Kind, text string) (*Glob, error)

	// WithPath, WithInput and WithValues add to a row's keys those for a path, a plugin's input and rendered values.
	WithPath   func(keys values.Map, path Path) values.Map
	WithInput  func(keys, parameters values.Map) values.Map
	WithValues func(keys, rendered values.Map) values.Map

	// Texts, if set, gives the value for a list of strings. Without it a row has no such key.
	Texts func([]string) any

	// Labels gives what a selector sees of a row.
	Labels func(keys values.Map) values.Map
	// MergeKey gives a row's value for a merge key, as text that is equal for values that match.
	MergeKey func(keys values.Map, key string) (text string, exists bool)
	// Overlay gives what a template sees of two rows, Cross the row of a matrix, and Override the row of a merge.
	Overlay, Override func(base, over values.Map) values.Map
	Cross             func(base, over values.Map) (values.Map, error)

	// AllOrNothing makes one failed row fail its whole generator. Only a broken cluster is still left out alone.
	AllOrNothing bool
	// SortsPaths orders a git generator's rows by path, rather than by the pattern that found them.
	SortsPaths bool
	// FirstDocument reads only that of a file, and takes a null in it for an empty map.
	FirstDocument bool
	// TagsFirst lets a tag in a range such as 1.x win over a branch of that name.
	TagsFirst bool
	// QuietMerge gives no warning for a row that matches none of a merge's first generator.
	QuietMerge bool
}

// ClusterRow is a cluster as a dialect sees it.
type ClusterRow struct {
	Keys    values.Map
	Origins []Origin
	// Labels, if set, are what the selector inside a clusters generator sees.
	Labels values.Map
	// Unselectable clusters are left out by any such selector that is not empty.
	Unselectable bool
}

// Glob is a pattern over the files or the directories of one tree.
type Glob struct {
	Text string
	// Names are those of its captures, sorted.
	Names []string
	Find  func() ([]pattern.Match, error)
	// Excludes reports whether the pattern covers a path that another has found.
	Excludes func(path string) bool
	// Warning, if set, ends the sentence "the pattern …" with what may surprise about it.
	Warning string
}
