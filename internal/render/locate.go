package render

import (
	"bytes"
	"errors"
	"strings"

	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/render/bundle"
)

// locate returns where an object's faulty label or annotation is written, which for a chart or a kustomization may be
// in another file than its own. For any other error, or if no file has it, it returns the object's place.
func (r *renderer) locate(object manifest.Located, err error) (file string, line int) {
	mistake, isKey := errors.AsType[*manifest.KeyError](err)
	if !isKey {
		return object.File, object.Line
	}
	value := object.Object.GetAnnotations()[mistake.Key]
	file, line = object.File, object.Line
	found := false
	for _, packed := range r.Spec.Sources {
		files, _ := r.unpack(packed.Bundles)
		for _, area := range []bundle.Area{bundle.AreaManifests, bundle.AreaChart, bundle.AreaValues, bundle.AreaKustomize} {
			for _, one := range files.In(area) {
				own := one.Name == object.File || area == bundle.AreaChart && strings.HasSuffix(object.File, "/"+one.Name)
				at := lineWith(manifest.UTF8(one.Data), mistake.Key, value, object.Line)
				switch {
				case at == 0:
				case own:
					return object.File, at
				case !found && (area == bundle.AreaValues || area == bundle.AreaKustomize):
					file, line, found = one.Name, at, true
				}
			}
		}
	}
	return file, line
}

// lineWith returns the first line from start on that sets a key to a value, or else the last before it, or 0.
func lineWith(data []byte, key, value string, start int) (found int) {
	number := 0
	for line := range bytes.Lines(data) {
		number++
		_, rest, named := strings.Cut(string(line), key)
		if named && strings.HasPrefix(strings.TrimLeft(rest, `"' `), ":") && strings.Contains(rest, value) {
			if found = number; number >= start {
				break
			}
		}
	}
	return found
}
