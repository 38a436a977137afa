package controlrepo

import (
	"bytes"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/data/pattern"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// RootDirectory is a chart or a kustomization that Argo CD starts from, and the line of hubward.yaml that names it.
type RootDirectory struct {
	Path string
	Line int
}

// Origin is the chain of parents that made a document, from the root down. It is empty for one in a file of its own.
type Origin []v1alpha1.Parent

// Note returns words that name the nearest parent, to follow a message.
func (o Origin) Note() string {
	if len(o) == 0 {
		return ""
	}
	return fmt.Sprintf("; the document is made by %s", o[len(o)-1])
}

// reading says what counts in a file.
type reading struct {
	// foreign says that Argo CD's documents do, and mixed that the file may well have documents of any other kind.
	foreign, mixed bool
}

// concerns reports whether a file that does not parse might have had a document that counts.
func (r reading) concerns(content []byte) bool {
	return !r.mixed || bytes.Contains(content, []byte(v1alpha1.APIVersion)) || r.foreign && bytes.Contains(content, []byte(render.DocumentGroup+"/"))
}

// takes reports whether a document is for the loader, be it through a slip in its type.
func (r reading) takes(node *document.Node) bool {
	if !r.mixed {
		return true
	}
	group, kind := typeOf(node)
	if _, nearOurs := values.Nearest(group, slices.Values([]string{v1alpha1.Group})); nearOurs {
		return kind == v1alpha1.KindAppSet || kind == v1alpha1.KindApp || DescribesApps(node)
	}
	describes := DescribesApps(node) || describesProject(node, group, kind)
	return kind == v1alpha1.KindAppSet || r.foreign && (describes || isForeign(node))
}

func typeOf(node *document.Node) (group, kind string) {
	group, _, _ = strings.Cut(node.Get("apiVersion").Text(), "/")
	return group, node.Get("kind").Text()
}

func isForeign(node *document.Node) bool {
	group, kind := typeOf(node)
	return group == render.DocumentGroup && slices.Contains(render.DocumentKinds, kind)
}

// findRoots notes the directories among the roots, and returns the files.
func (d *Documents) findRoots(control filetree.Tree, config *Config) (files []string) {
	for i, one := range config.roots {
		file, line := config.position("roots", strconv.Itoa(i))
		names, dirs, err := matchRoot(control, one)
		if err == nil && len(names)+len(dirs) == 0 {
			err = errors.New("it matches no .yaml, .yml or .json file, no chart and no kustomization")
		}
		if err != nil {
			d.Unreadable = append(d.Unreadable, document.Errorf(file, line, "the root %q: %v", config.Roots[i], err))
			d.hideProjects()
		}
		files = append(files, names...)
		for _, dir := range dirs {
			if !slices.ContainsFunc(d.RootDirectories, func(other RootDirectory) bool { return other.Path == dir }) {
				d.RootDirectories = append(d.RootDirectories, RootDirectory{dir, line})
			}
		}
	}
	return files
}

// matchRoot takes a pattern for one of files if it matches any. A directory that is not to be rendered stands for its files.
func matchRoot(control filetree.Tree, root *pattern.Pattern) (files, rendered []string, err error) {
	dirs := []pattern.Match{{Path: "."}}
	if root != nil {
		matches, err := root.Find(control, pattern.Files)
		for _, match := range matches {
			if document.IsDocument(match.Path) {
				files = append(files, match.Path)
			}
		}
		if err != nil || len(files) > 0 {
			return files, nil, err
		}
		if dirs, err = root.Find(control, pattern.Directories); err != nil {
			return nil, nil, err
		}
	}
	for _, dir := range dirs {
		entries, err := control.ReadDir(dir.Path)
		if err != nil {
			return nil, nil, err
		}
		if slices.ContainsFunc(entries, saysHowToRender) {
			rendered = append(rendered, dir.Path)
			continue
		}
		for _, entry := range entries {
			if !entry.Dir && document.IsDocument(entry.Name) {
				files = append(files, path.Join(dir.Path, entry.Name))
			}
		}
	}
	return files, rendered, nil
}

func saysHowToRender(entry filetree.Entry) bool {
	return entry.Name == "Chart.yaml" || slices.Contains(konfig.RecognizedKustomizationFileNames(), entry.Name)
}

// parseRoots gives nil for the repo's top directory, which no pattern matches.
func (c *Config) parseRoots() error {
	for i, text := range c.Roots {
		field := "spec.roots." + strconv.Itoa(i)
		if text == "" {
			return document.FieldErrorf(field, `it is empty; "." is the top of the repo`)
		}
		var parsed *pattern.Pattern
		if text = path.Clean(text); text != "." {
			var err error
			if parsed, err = pattern.Parse(text); err != nil {
				return document.FieldErrorf(field, "%v", err)
			}
		}
		c.roots = append(c.roots, parsed)
	}
	return nil
}

// RootsLine returns the line of hubward.yaml that has the roots.
func (c *Config) RootsLine() int {
	_, line := c.position("roots")
	return line
}
