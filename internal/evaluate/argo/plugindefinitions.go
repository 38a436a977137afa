package argo

import (
	"bytes"
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/limit"
)

const kindPlugin = "ConfigManagementPlugin"

// pluginDefinition is a config management plugin as some file of the control repo sets it up.
type pluginDefinition struct {
	File, Name, Version string
	OnlyBuilds          bool
	// Discovers says that it takes sources that do not name it. Glob is its rule for that, unless a command decides.
	Discovers bool
	Glob      string
	// Text is set in place of all but File for a definition that cannot be read.
	Text string
}

// plugins finds the definitions in the control repo. It looks only once an app uses a plugin, and then only at what changed.
type plugins struct {
	// search returns those of the current evaluation, and their hash.
	search func() (*searchedEntry, error)
	last   *searchedEntry
}

// searchedEntry is a file or directory, with the definitions in or below it.
type searchedEntry struct {
	id          string
	definitions []pluginDefinition
	members     map[string]*searchedEntry
	// hash is set for the root alone.
	hash values.Hash
}

// ReadPlugins gives the control repo of an evaluation. It comes before any app is finished.
func (c *Converter) ReadPlugins(control filetree.Tree) {
	p := &c.plugins
	p.search = sync.OnceValues(func() (*searchedEntry, error) {
		root, err := searchEntry(control, ".", filetree.Entry{Dir: true}, p.last, 0)
		if err == nil {
			root.hash, p.last = values.HashOf(fmt.Sprintf("%#v", root.definitions)), root
		}
		return root, err
	})
}

func (p *plugins) definitions() ([]pluginDefinition, error) {
	root, err := p.search()
	if err != nil {
		return nil, err
	}
	return root.definitions, nil
}

// stands returns a test of whether the definitions are, in a later evaluation, what they are now.
func (p *plugins) stands() func() bool {
	var then values.Hash
	if root, err := p.search(); err == nil {
		then = root.hash
	}
	return func() bool {
		root, err := p.search()
		return err == nil && root.hash == then
	}
}

func searchEntry(tree filetree.Tree, name string, entry filetree.Entry, before *searchedEntry, depth int) (*searchedEntry, error) {
	if before = cmp.Or(before, &searchedEntry{}); entry.ID != "" && entry.ID == before.id {
		return before, nil
	}
	found := &searchedEntry{id: entry.ID}
	// What cannot be read, such as a submodule or a vast file, is as unknown as another repo, and is tried again next time.
	if !entry.Dir {
		data, err := tree.ReadFile(name)
		if found.definitions = definitionsInText(name, data); err != nil {
			found.id = ""
		}
		return found, nil
	} else if depth > limit.RepoDepth {
		return nil, fmt.Errorf("%q nests deeper than the limit of %d directories", name, limit.RepoDepth)
	}
	entries, err := tree.ReadDir(name)
	if err != nil {
		found.id = ""
	}
	found.members = map[string]*searchedEntry{}
	for _, member := range entries {
		if member.Link || member.Err != nil || !member.Dir && !document.IsDocument(member.Name) {
			continue
		}
		below, err := searchEntry(tree, path.Join(name, member.Name), member, before.members[member.Name], depth+1)
		if err != nil {
			return nil, err
		} else if below.id == "" {
			found.id = ""
		}
		found.members[member.Name], found.definitions = below, append(found.definitions, below.definitions...)
	}
	return found, nil
}

var (
	mayDefinePlugin = regexp.MustCompile(kindPlugin + `|configManagementPlugins|\bcmp["']?:`)
	templateLine    = regexp.MustCompile(`(?m)^[ \t]*\{\{.*\}\}[ \t]*$`)
	templateAction  = regexp.MustCompile(`\{\{.*?\}\}`)
	generateKey     = regexp.MustCompile(`(?m)^[^#\n]*\bgenerate["']?:`)
)

func definitionsInText(file string, text []byte) (found []pluginDefinition) {
	if !bytes.Contains(text, []byte("generate")) || !mayDefinePlugin.Match(text) || !generateKey.Match(text) {
		return nil
	}
	documents, err := document.Parse(file, text)
	if err != nil {
		// A chart's template may have one. Whatever an action gives is no command that we know.
		documents, err = document.Parse(file, templateAction.ReplaceAll(templateLine.ReplaceAll(text, nil), []byte("unknown")))
	}
	if err != nil {
		return []pluginDefinition{{File: file, Text: string(text)}}
	}
	for _, node := range documents {
		found = append(found, definitionsIn(file, "", node)...)
	}
	return found
}

// definitionsIn finds a plugin's own document, wherever it is embedded; the values of Argo CD's chart; and argocd-cm's old list.
func definitionsIn(file, key string, node *document.Node) (found []pluginDefinition) {
	text, isText := node.Value.(string)
	switch {
	case isText && key == "configManagementPlugins":
		documents, _ := document.Parse(file+".yaml", []byte(text))
		for _, list := range documents {
			for _, item := range list.Items {
				found = append(found, newDefinition(file, item.Get("name").Text(), item))
			}
		}
		return found
	case isText && strings.Contains(text, "\n"):
		return definitionsInText(file, []byte(text))
	case node.Get("kind").Text() == kindPlugin && node.Get("spec") != nil:
		return []pluginDefinition{newDefinition(file, node.Get("metadata", "name").Text(), node.Get("spec"))}
	case key == "cmp" && node.Get("plugins").Map() != nil:
		for _, field := range node.Get("plugins").Fields {
			found = append(found, newDefinition(file, field.Key, field.Node))
		}
		return found
	}
	for _, item := range node.Items {
		found = append(found, definitionsIn(file, "", item)...)
	}
	for _, field := range node.Fields {
		found = append(found, definitionsIn(file, field.Key, field.Node)...)
	}
	return found
}

func newDefinition(file, name string, spec *document.Node) pluginDefinition {
	discover := spec.Get("discover")
	glob := cmp.Or(discover.Get("fileName").Text(), discover.Get("find", "glob").Text())
	return pluginDefinition{
		File: file, Name: name, Version: spec.Get("version").Text(),
		OnlyBuilds: len(commandLine(spec.Get("init"))) == 0 && onlyBuilds(commandLine(spec.Get("generate"))),
		Discovers:  glob != "" || len(commandLine(discover.Get("find"))) > 0, Glob: glob,
	}
}

func commandLine(node *document.Node) (words []string) {
	for _, part := range slices.DeleteFunc([]*document.Node{node.Get("command"), node.Get("args")}, (*document.Node).IsNull) {
		for _, word := range part.Objects() {
			words = append(words, word.Text())
		}
	}
	return words
}
