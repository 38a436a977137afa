package apply

import (
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/kubernetes/scheme"
)

// A blank value in a map is an empty one to Helm and to a server-side apply, while a client-side apply drops its key.
// Only the live object tells which it has had, and to change that would restart pods.

// hasBlankKeys reports whether a manifest has a blank value in a map, so that its apply depends on the live object.
func hasBlankKeys(manifest []byte) bool {
	if !hasBlanks(manifest) {
		return false
	}
	wanted, err := decodeNormalized(manifest)
	return err == nil && blanksOf(wanted, nil, nil).drop()
}

// yieldBlankKeys takes out of wanted the blank keys that the live object lacks, but for those that a commit has just brought.
func yieldBlankKeys(wanted map[string]any, live *unstructured.Unstructured, request Request) error {
	if !hasBlanks(request.Manifest) {
		return nil
	}
	var previous map[string]any
	if request.Previous != nil && request.UID == live.GetUID() && !request.takesOver {
		if err := json.Unmarshal(request.Previous, &previous); err != nil {
			return err
		}
	}
	blanksOf(wanted, live.Object, previous).drop()
	return nil
}

// blanks is one place as the manifest, the live object and the previous manifest have it.
type blanks struct {
	wanted, live, previous any
	// hasLive and hasPrevious say that there is such an object at all.
	hasLive, hasPrevious bool
	// droppable is false where a null may be a value, as it may in a custom resource outside labels and annotations.
	droppable bool
}

func blanksOf(wanted, live, previous map[string]any) blanks {
	builtIn := scheme.Scheme.Recognizes((&unstructured.Unstructured{Object: wanted}).GroupVersionKind())
	return blanks{wanted: wanted, live: live, previous: previous, hasLive: live != nil, hasPrevious: previous != nil, droppable: builtIn}
}

// drop removes the blank keys at and below the place that are not to be added, and reports whether there were any.
func (b blanks) drop() (dropped bool) {
	if items, isList := b.wanted.([]any); isList {
		live, previous := byName(b.live), byName(b.previous)
		for index, item := range items {
			below, name := b, itemName(item, index)
			// An item that the object lacks is made as a create would make it.
			if below.wanted, below.live, below.previous = item, live[name], previous[name]; below.live != nil || !b.hasLive {
				dropped = below.drop() || dropped
			}
		}
	}
	members, _ := b.wanted.(map[string]any)
	for name, member := range members {
		live, isLive := descend(b.live, name)
		previous, wasThere := descend(b.previous, name)
		if member != nil {
			below := b
			below.wanted, below.live, below.previous = member, live, previous
			below.droppable = b.droppable || name == "labels" || name == "annotations"
			dropped = below.drop() || dropped
		} else if isNew := b.hasPrevious && (!wasThere || previous != nil); b.droppable && !isLive && !isNew {
			delete(members, name)
			dropped = true
		}
	}
	return dropped
}

func byName(list any) map[string]any {
	items, _ := list.([]any)
	named := make(map[string]any, len(items))
	for index, item := range items {
		named[itemName(item, index)] = item
	}
	return named
}

// itemName pairs the items of lists: by name, as for containers, and else by position.
func itemName(item any, index int) string {
	value, _ := descend(item, "name")
	if name, isNamed := value.(string); isNamed {
		return "name " + name
	}
	return strconv.Itoa(index)
}
