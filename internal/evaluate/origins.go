package evaluate

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/memo"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/internal/render/bundle"
)

// origins finds where the documents that an app renders are written.
type origins struct {
	// written has the documents of the manifests and of what Kustomize reads, by kind and name.
	written map[[2]string][]*document.Node
	// templates are a chart's files, by their path within it.
	templates bundle.Files
	lines     memo.Cache[[2]string, int]
}

func newOrigins(names []digest.Digest, bundles map[digest.Digest][]byte) *origins {
	o := &origins{written: map[[2]string][]*document.Node{}}
	for _, name := range names {
		files, _ := bundle.Unpack(bundles[name]) // They have just been rendered.
		o.templates = append(o.templates, files.In(bundle.AreaChart)...)
		for _, file := range slices.Concat(files.In(bundle.AreaManifests), files.In(bundle.AreaKustomize)) {
			if containsAny(file.Data, render.DocumentKinds...) {
				o.add(file)
			}
		}
	}
	return o
}

func (o *origins) add(file bundle.File) {
	documents, _ := document.Parse(file.Name, file.Data) // A file that does not parse only gives no position.
	for _, outer := range documents {
		for _, node := range outer.Objects() {
			key := [2]string{node.Get("kind").Text(), node.Get("metadata", "name").Text()}
			o.written[key] = append(o.written[key], node)
		}
	}
}

func containsAny(text []byte, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return bytes.Contains(text, []byte(word)) })
}

// read returns a rendered document, with each field at the best position that is known for it.
func (o *origins) read(made render.Document) (*document.Node, error) {
	parsed, err := document.Parse("document.json", made.JSON)
	if err != nil {
		return nil, err
	}
	node := parsed[0]
	kind := node.Get("kind").Text()
	for _, template := range o.templates {
		if made.File == template.Name || strings.HasSuffix(made.File, "/"+template.Name) {
			// The line that came with it is counted in the template's output.
			line, _ := o.lines.Get([2]string{made.File, kind}, func() (int, error) { return lineOfKind(template.Data, kind), nil })
			return placed(node, nil, made.File, line), nil
		}
	}
	if written := o.find(kind, node.Get("metadata", "name").Text(), made.File); written != nil {
		return placed(node, written, written.File, written.Line), nil
	}
	return placed(node, nil, made.File, max(made.Line, 1)), nil
}

func lineOfKind(template []byte, kind string) int {
	before, _, found := bytes.Cut(template, []byte("kind: "+kind))
	if !found {
		return 1
	}
	return bytes.Count(before, []byte("\n")) + 1
}

// find allows for the prefix and the suffix that a kustomization may have added to a name, and prefers a whole document to a patch.
func (o *origins) find(kind, name, file string) *document.Node {
	for length := min(len(name), longestDocumentName); length > 0; length-- {
		for start := 0; start+length <= min(len(name), longestDocumentName); start++ {
			if found := o.written[[2]string{kind, name[start : start+length]}]; len(found) > 0 {
				return slices.MaxFunc(found, func(a, b *document.Node) int { return fit(a, file) - fit(b, file) })
			}
		}
	}
	return nil
}

const longestDocumentName = 253

func fit(written *document.Node, file string) int {
	score := 0
	if spec := written.Get("spec"); spec != nil {
		score = len(spec.Fields)
	}
	if path.Clean(written.File) == path.Clean(file) {
		score += 100
	}
	return score
}

// placed returns a node with the positions that its fields have in written, and for the others that of what encloses them.
func placed(node, written *document.Node, file string, line int) *document.Node {
	moved := *node
	if moved.File, moved.Line = file, line; written != nil {
		moved.Line = written.Line
	}
	moved.Items, moved.Fields = slices.Clone(node.Items), slices.Clone(node.Fields)
	for i, item := range node.Items {
		var same *document.Node
		if written != nil && i < len(written.Items) {
			same = written.Items[i]
		}
		moved.Items[i] = placed(item, same, file, moved.Line)
	}
	for i := range moved.Fields {
		field := &moved.Fields[i]
		same := written.Get(field.Key)
		if field.Line = moved.Line; same != nil {
			field.Line = written.LineOf(field.Key)
		}
		field.Node = placed(field.Node, same, file, field.Line)
	}
	return &moved
}
