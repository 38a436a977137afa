package chartrepo

import (
	"bytes"
	"fmt"
	"io"
	"regexp"
	"slices"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/hubward/hubward/internal/limit"
)

// standIn is the tag of what an alias points to until it is linked to its anchor in another piece.
const standIn = "!elsewhere"

var (
	// These find every anchor and alias, and some text that only looks like one.
	anchorForm = regexp.MustCompile(`(?:^|[\s\[{,:])&([\w-]{1,128})`)
	aliasForm  = regexp.MustCompile(`\*([\w-]+)`)
	// yamlPlace is where in a piece the parser found an error, which would pass for a line of the index.
	yamlPlace = regexp.MustCompile(`^yaml: (unmarshal errors:\s*)?|line \d+: `)

	// usedKeys are those of a chartVersion, and the one that merges them in.
	usedKeys = []string{"version", "urls", "digest", "<<"}

	errTooManyAnchors = fmt.Errorf("its YAML anchors are over the limit of %d values, or of %d MiB to read again",
		limit.ChartIndexAnchors, limit.AliasedBytes>>20)
)

// anchors resolves aliases between the pieces of an index. It keeps only where each anchor is, and reads that piece
// again if a version, URL or digest depends on it.
type anchors struct {
	content io.ReaderAt
	// pieces has, by name and in order, the pieces that seem to set an anchor.
	pieces map[string][]*piece
	// values has what those that were read did set, or nil.
	values map[anchor]*yaml.Node
	// noted counts pieces, kept the nodes in values, and reread the bytes that those came from.
	noted, kept int
	reread      int64
}

type anchor struct {
	name string
	in   *piece
}

func newAnchors(content io.ReaderAt) *anchors {
	return &anchors{content: content, pieces: map[string][]*piece{}, values: map[anchor]*yaml.Node{}}
}

// note takes a line of a piece. Going over the limit fails only a chart that needs an anchor.
func (a *anchors) note(line []byte, in *piece) {
	if bytes.IndexByte(line, '&') < 0 || a.noted > limit.ChartIndexAnchors {
		return
	}
	for _, found := range anchorForm.FindAllSubmatch(line, limit.ChartIndexAnchors+1-a.noted) {
		name := string(found[1])
		a.pieces[name] = append(a.pieces[name], in)
		a.noted++
	}
}

// parse returns a piece's content, in which each alias to another piece points to a stand-in.
func (a *anchors) parse(p *piece) (*yaml.Node, error) {
	if p.end-p.start > limit.ChartIndexEntryBytes {
		return nil, p.explain(errEntryTooLarge)
	}
	text := make([]byte, p.end-p.start)
	if _, err := a.content.ReadAt(text, p.start); err != nil {
		return nil, err
	}
	document := bytes.NewBufferString("- [")
	declared := map[string]bool{}
	for _, found := range aliasForm.FindAllSubmatch(text, -1) {
		if name := string(found[1]); !declared[name] {
			declared[name] = true
			fmt.Fprintf(document, "&%s %s '', ", name, standIn)
		}
	}
	document.WriteString("]\n-\n")
	for line := range bytes.Lines(text) {
		document.WriteByte(' ')
		document.Write(line)
	}
	var parsed yaml.Node
	if err := yaml.Unmarshal(document.Bytes(), &parsed); err != nil {
		return nil, p.explain(err)
	}
	return parsed.Content[0].Content[1], nil
}

// link drops from a node of a piece what no chartVersion has, and points the aliases that remain to their anchors.
// The nodes of an anchor's value are kept, and so are counted.
func (a *anchors) link(root *yaml.Node, in *piece, isKept bool) error {
	var outward []*yaml.Node
	visited := map[*yaml.Node]bool{}
	for pending := []*yaml.Node{root}; len(pending) > 0; {
		node := pending[len(pending)-1]
		if pending = pending[:len(pending)-1]; visited[node] {
			continue
		}
		visited[node] = true
		switch {
		case node.Kind == yaml.AliasNode && node.Alias.Tag == standIn:
			outward = append(outward, node)
		case node.Kind == yaml.AliasNode:
			pending = append(pending, node.Alias)
		case node.Kind == yaml.MappingNode:
			node.Content = usedPairs(node.Content)
		}
		pending = append(pending, node.Content...)
	}
	if isKept {
		a.kept += len(visited)
	}
	for _, alias := range outward {
		value, err := a.find(alias.Value, in)
		if err != nil {
			return err
		}
		alias.Alias = value
	}
	return nil
}

func usedPairs(content []*yaml.Node) (used []*yaml.Node) {
	for pair := range slices.Chunk(content, 2) {
		if slices.Contains(usedKeys, pair[0].Value) {
			used = append(used, pair...)
		}
	}
	return used
}

// find returns the value of the last anchor of a name that comes before a piece.
func (a *anchors) find(name string, before *piece) (*yaml.Node, error) {
	pieces := a.pieces[name]
	earlier := sort.Search(len(pieces), func(i int) bool { return pieces[i].start >= before.start })
	for _, in := range slices.Backward(pieces[:earlier]) {
		if max(a.noted, a.kept) > limit.ChartIndexAnchors || a.reread > limit.AliasedBytes {
			return nil, errTooManyAnchors
		}
		a.reread++ // Passing over what only looked like an anchor is work too.
		if value, err := a.valueOf(anchor{name, in}); value != nil || err != nil {
			return value, err
		}
	}
	if a.noted > limit.ChartIndexAnchors {
		return nil, errTooManyAnchors
	}
	return nil, before.explain(fmt.Errorf("the alias *%s has no anchor", name))
}

func (a *anchors) valueOf(wanted anchor) (*yaml.Node, error) {
	if value, known := a.values[wanted]; known {
		return value, nil
	}
	a.reread += wanted.in.end - wanted.in.start
	content, err := a.parse(wanted.in)
	if err != nil {
		return nil, err
	}
	value := lastAnchored(content, wanted.name)
	if a.values[wanted] = value; value == nil {
		return nil, nil
	}
	return value, a.link(value, wanted.in, true)
}

func lastAnchored(node *yaml.Node, name string) *yaml.Node {
	for _, child := range slices.Backward(node.Content) {
		if found := lastAnchored(child, name); found != nil {
			return found
		}
	}
	if node.Anchor == name {
		return node
	}
	return nil
}

func (p *piece) explain(err error) error {
	return fmt.Errorf("the entry at line %d: %s", p.line, strings.Join(strings.Fields(yamlPlace.ReplaceAllString(err.Error(), "")), " "))
}
