package argo

import (
	"maps"
	"reflect"
	"slices"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/values"
)

// directiveKey holds a strategic merge patch's instruction for the map that it is in.
const directiveKey = "$patch"

// applyPatch applies a set's templatePatch, which cannot change the project.
func (c *compiled) applyPatch(app, row values.Map) (values.Map, error) {
	if c.patch == nil {
		return app, nil
	}
	text, err := c.patch.Render(row)
	if err != nil {
		return nil, err
	}
	patch, err := parseMap(values.Text(text))
	if err != nil {
		return nil, c.patch.Node.Errorf("templatePatch, once rendered: %v", err)
	}
	if spec, isMap := patch["spec"].(values.Map); isMap {
		delete(spec, "project")
	}
	// Finalizers are the one list of an Application that merges.
	if about, isMap := patch["metadata"].(values.Map); isMap {
		if added, isList := about["finalizers"].([]any); isList {
			earlier, _ := values.Lookup(app, "metadata.finalizers")
			kept, _ := earlier.([]any)
			about["finalizers"] = slices.Concat(kept, added)
		}
	}
	patched := mergePatch(app, patch)
	// Conversion warns of the strays.
	known, _ := withoutStrays(mergePatch(nil, patch), reflect.TypeFor[application]())
	if err := document.Decode(known, new(application)); err != nil {
		return nil, c.patch.Node.Errorf("templatePatch, once rendered: %v", err)
	}
	return patched, nil
}

// mergePatch merges maps, replaces anything else, and removes a key for a null. A library for JSON merge patches
// would not know the directives, and the one for strategic patches needs Argo CD's own Go types.
func mergePatch(base, patch values.Map) values.Map {
	merged := values.Map{}
	switch patch[directiveKey] {
	case "delete":
		return merged
	case "replace":
	default:
		maps.Copy(merged, base)
	}
	for key, value := range values.Without(patch, directiveKey) {
		if members, isMap := value.(values.Map); isMap {
			below, _ := merged[key].(values.Map)
			merged[key] = mergePatch(below, members)
		} else if value == nil {
			delete(merged, key)
		} else {
			merged[key] = value
		}
	}
	return merged
}
