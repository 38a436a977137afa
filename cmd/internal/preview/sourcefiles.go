package preview

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/hubward/hubward/cmd/internal/kubeschema"
	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/internal/render/bundle"
)

// sourceFiles finds where an app's fields are written. It reads nothing until it is asked, and is for one goroutine.
type sourceFiles struct {
	spec []byte
	all  func() bundle.Files
	// objects has those of each file that has been parsed, by their kind.
	objects map[*byte]map[string][]*document.Node
}

func newSourceFiles(fleet *evaluate.Result, app *evaluate.App) *sourceFiles {
	return &sourceFiles{spec: app.Spec, objects: map[*byte]map[string][]*document.Node{}, all: sync.OnceValue(func() (all bundle.Files) {
		// The app has rendered, so that none of this fails.
		if spec, err := appspec.Decode(app.Spec); err == nil {
			for _, name := range spec.Bundles() {
				files, _ := bundle.Unpack(fleet.Bundles[name])
				all = append(all, files...)
			}
		}
		return all
	})}
}

// mention reports whether git has a text unencrypted.
func (s *sourceFiles) mention(text string) bool {
	return bytes.Contains(s.spec, []byte(text)) ||
		slices.ContainsFunc(s.all(), func(file bundle.File) bool { return bytes.Contains(file.Data, []byte(text)) })
}

// locate returns the file and the line of a fault, or as much of them as is certain.
func (s *sourceFiles) locate(key manifest.Key, place render.Place, fault kubeschema.Fault) (file string, line int) {
	if place.Line == 0 {
		return s.inKustomization(key, place, fault)
	}
	isManifest := false
	for _, one := range s.all().In(bundle.AreaManifests) {
		if one.Name == place.File {
			if line, isManifest = s.lineIn(one, key, place, fault.Path), true; line > 0 {
				return place.File, line
			}
		}
	}
	if isManifest {
		return place.File, place.Line
	}
	// Of a chart's and a subchart's template with one name, the path ends in both.
	var template bundle.File
	for _, one := range s.all().In(bundle.AreaChart) {
		if strings.HasSuffix("/"+place.File, "/"+one.Name) && len(one.Name) > len(template.Name) {
			template = one
		}
	}
	if !bytes.Contains(template.Data, []byte("{{")) || strings.Contains("/"+template.Name, "/crds/") {
		return place.File, s.lineIn(template, key, place, fault.Path)
	} else if fault.Cause == kubeschema.CauseUnknown || fault.Cause == kubeschema.CauseAPI && len(fault.Path) > 0 {
		return place.File, onlyLineWith(template.Data, fault.Path[len(fault.Path)-1].Key)
	}
	return place.File, 0
}

func (s *sourceFiles) objectsIn(file bundle.File, kind string) []*document.Node {
	if len(file.Data) == 0 {
		return nil
	}
	id := &file.Data[0]
	if s.objects[id] == nil {
		s.objects[id] = map[string][]*document.Node{}
		documents, _ := document.Parse(file.Name, file.Data) // The caller has a coarser place.
		for _, parsed := range documents {
			for _, object := range parsed.Objects() {
				s.objects[id][object.Get("kind").Text()] = append(s.objects[id][object.Get("kind").Text()], object)
			}
		}
	}
	return s.objects[id][kind]
}

func nameOf(object *document.Node) string {
	if name := object.Get("metadata", "name").Text(); name != "" {
		return name
	}
	return object.Get("metadata", "generateName").Text()
}

// lineIn looks into a file that has the object as it is. Of namesakes, it takes the first from the object's document on.
func (s *sourceFiles) lineIn(file bundle.File, key manifest.Key, place render.Place, path kubeschema.Path) int {
	for _, object := range s.objectsIn(file, key.Kind) {
		if namespace := object.Get("metadata", "namespace").Text(); object.Line < place.Line || nameOf(object) != key.Name ||
			namespace != "" && key.Namespace != "" && namespace != key.Namespace {
			continue
		}
		keys := make([]string, len(path))
		for i, step := range path {
			if keys[i] = step.Key; step.IsIndex {
				keys[i] = strconv.Itoa(step.Index)
			}
		}
		return object.LineOf(keys...)
	}
	return 0
}

// onlyLineWith returns the line of a template that sets a key, unless there are several.
func onlyLineWith(template []byte, key string) (found int) {
	number := 0
	for line := range bytes.Lines(template) {
		if number++; bytes.HasPrefix(bytes.TrimLeft(line, " -"), []byte(key+":")) {
			if found != 0 {
				return 0
			}
			found = number
		}
	}
	return found
}

// inKustomization looks for the resource or the patch that has the fault. Kustomize may have added to its name.
func (s *sourceFiles) inKustomization(key manifest.Key, place render.Place, fault kubeschema.Fault) (file string, line int) {
	file, longest := place.File, 0
	for _, one := range slices.Concat(s.all().In(bundle.AreaManifests), s.all().In(bundle.AreaKustomize)) {
		if !document.IsDocument(one.Name) || bundle.IsVendored(one.Name) {
			continue
		}
		for _, object := range s.objectsIn(one, key.Kind) {
			if name := nameOf(object); len(name) > longest && strings.Contains(key.Name, name) {
				if at := lineOfFault(object, object.Line, fault.Path, fault); at > 0 {
					file, line, longest = one.Name, at, len(name)
				}
			}
		}
	}
	return file, line
}

// lineOfFault follows the rest of a fault's path from a node, and gives 0 unless the fault is there.
func lineOfFault(node *document.Node, line int, rest kubeschema.Path, fault kubeschema.Fault) int {
	switch {
	case node == nil:
		return 0
	case len(rest) == 0:
		if isScalar := node.Map() == nil && !node.IsList(); isScalar && fault.Value != nil && node.Text() != fmt.Sprint(fault.Value) {
			return 0
		}
		return line
	case len(rest) == 1 && fault.Cause == kubeschema.CauseMissing:
		return line
	case !rest[0].IsIndex:
		return lineOfFault(node.Get(rest[0].Key), node.LineOf(rest[0].Key), rest[1:], fault)
	}
	// A patch may have moved the item, so those from its position on are only tried first.
	from := min(rest[0].Index, len(node.Items))
	for _, items := range [][]*document.Node{node.Items[from:], node.Items[:from]} {
		for _, item := range items {
			if at := lineOfFault(item, item.Line, rest[1:], fault); at > 0 {
				return at
			}
		}
	}
	return 0
}
