package apply

import (
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// keepLiveValues fits wanted to the live object, so that an apply leaves alone what is ignored and what others have
// filled in. It reports whether the result holds only as long as the object stays as it is.
func keepLiveValues(wanted, live map[string]any, pointers []string) bool {
	open := yieldPlaceholders(wanted, live)
	return keepIgnored(wanted, live, pointers) || open
}

// asStored returns the pointers as they apply to an object: what a Secret's manifest calls stringData is in its data.
func asStored(object map[string]any, pointers []string) []string {
	if len(pointers) == 0 || kindOf(object) != (schema.GroupKind{Kind: "Secret"}) {
		return pointers
	}
	stored := slices.Clone(pointers)
	for i, pointer := range pointers {
		if strings.HasPrefix(pointer+"/", "/stringData/") {
			stored[i] = "/data" + strings.TrimPrefix(pointer, "/stringData")
		}
	}
	return stored
}

// keepIgnored gives each field that a pointer names its live value, or removes it if the live object has
// none. Fields that wanted lacks stay out. It reports whether any pointer named something.
func keepIgnored(wanted, live map[string]any, pointers []string) (found bool) {
	for _, text := range asStored(wanted, pointers) {
		pointer := jsontext.Pointer(text)
		last := pointer.LastToken()
		parent, _ := resolve(wanted, pointer.Parent())
		ours, set := descend(parent, last)
		if !set {
			continue
		}
		found = true
		theirs, exists := resolve(live, pointer)
		switch parent := parent.(type) {
		case map[string]any:
			if parent[last] = sharedMembers(theirs, ours); !exists {
				delete(parent, last)
			}
		case []any:
			if index, _ := strconv.Atoi(last); exists {
				parent[index] = theirs
			}
		}
	}
	return found
}

// sharedMembers drops the members of a live map that the manifest never had, so that they do not become ours.
func sharedMembers(live, wanted any) any {
	liveMembers, isMap := live.(map[string]any)
	wantedMembers, bothMaps := wanted.(map[string]any)
	if !isMap || !bothMaps {
		return live
	}
	kept := map[string]any{}
	for name, value := range wantedMembers {
		if theirs, exists := liveMembers[name]; exists {
			kept[name] = sharedMembers(theirs, value)
		}
	}
	return kept
}

func resolve(value any, pointer jsontext.Pointer) (any, bool) {
	return descend(value, slices.Collect(pointer.Tokens())...)
}

func descend(value any, tokens ...string) (any, bool) {
	for _, token := range tokens {
		switch node := value.(type) {
		case map[string]any:
			var exists bool
			if value, exists = node[token]; !exists {
				return nil, false
			}
		case []any:
			index, err := strconv.Atoi(token)
			if err != nil || index < 0 || index >= len(node) {
				return nil, false
			}
			value = node[index]
		default:
			return nil, false
		}
	}
	return value, true
}
