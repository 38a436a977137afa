package bundle

import (
	"cmp"
	"errors"
	"fmt"
	"path"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/internal/source"
)

// builder gathers the files of one part, and notes what the part depends on.
type builder struct {
	place
	fetchChart func(source.ChartRef) (*source.Chart, error)
	root       string
	made       part
	files      map[string][]byte
	confined   bool
	// realDirs has what each directory that confines a file leads to.
	realDirs     map[string]string
	relink       relinking
	remotesAsked int

	visited int
	size    uint64
}

func build(from place, fetchChart func(source.ChartRef) (*source.Chart, error), what task) (part, error) {
	b := &builder{place: from, fetchChart: fetchChart, root: what.Path, files: map[string][]byte{}, confined: what.Confined, realDirs: map[string]string{}}
	b.relink = newRelinking()
	if err := b.fill(what); err == nil && b.relink.waiting == nil {
		b.sealLinks()
	} else if err = cmp.Or(err, b.relink.waiting); errors.Is(err, source.ErrNotFetched) {
		b.made.Incomplete = true
	} else {
		return part{}, err
	}
	made := b.made
	// What an encrypted file mentions cannot be seen.
	made.Mentions.Repeats = made.Mentions.Repeats || len(made.Encrypted) > 0
	for _, data := range b.files {
		made.Mentions = made.Mentions.Or(appspec.MentionsIn(manifest.UTF8(data)))
	}
	var err error
	made.Data, err = encode(b.files)
	made.Digest = digest.Of(made.Data)
	return made, err
}

func (b *builder) add(area Area, name string, data []byte) { b.files[string(area)+name] = data }

// stat must come before reading a path that may lie outside the root, for the cache to notice its changes.
func (b *builder) stat(name string) (filetree.Entry, error) {
	entry, err := stat(b.tree, name)
	if !within(b.root, name) {
		if b.made.Outside == nil {
			b.made.Outside = map[string]string{}
		}
		b.made.Outside[name] = entry.ID
	}
	return entry, err
}

func (b *builder) read(name string) ([]byte, error) {
	data, err := b.tree.ReadFile(name)
	if err != nil {
		return nil, err
	}
	if document.IsBlank(data) {
		b.made.Blank = append(b.made.Blank, name)
	}
	return data, b.spend(len(data))
}

func (b *builder) spend(size int) error {
	b.size += uint64(max(size, 0))
	return checkSize(b.visited, b.size)
}

func (b *builder) fetch(ref source.ChartRef) (*source.Chart, error) {
	fetched, err := b.fetchChart(ref)
	if err != nil {
		return nil, err
	}
	if b.made.Charts == nil {
		b.made.Charts = map[source.ChartRef]string{}
	}
	b.made.Charts[ref] = fetched.Digest
	return fetched, nil
}

// walk returns the files below dir, relative to it, that want accepts and whose directories it accepts.
func (b *builder) walk(dir string, want func(name string, entry filetree.Entry) bool) ([]string, error) {
	var names []string
	var descend func(below string, depth int) error
	descend = func(below string, depth int) error {
		if depth > limit.SourceDepth {
			return fmt.Errorf("%q nests deeper than the limit of %d directories: is there a link to a parent?", dir, limit.SourceDepth)
		}
		entries, err := b.tree.ReadDir(path.Join(dir, below))
		if err != nil {
			return err
		}
		for _, entry := range entries {
			name := path.Join(below, entry.Name)
			if !want(name, entry) {
				continue
			}
			b.visited++
			switch err = b.spend(0); {
			case err != nil:
			case entry.Err != nil:
				err = entry.Err
			case entry.Dir:
				err = descend(name, depth+1)
			default:
				names = append(names, name)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	err := descend("", 0)
	return names, err
}
