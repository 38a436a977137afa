package apply

import (
	"maps"
	"reflect"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/hubward/hubward/internal/kube/diff"
	"github.com/hubward/hubward/internal/kube/ignore"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// keepLiveValues fits wanted to the live object, so that an apply leaves alone what is ignored, what others have
// filled in and the blank keys that they dropped. It reports whether the result holds only as long as the object stays as it is.
func keepLiveValues(wanted map[string]any, live *unstructured.Unstructured, request Request) (bool, error) {
	open := yieldPlaceholders(wanted, live.Object)
	k, err := keepIgnored(wanted, live, request)
	if err == nil {
		err = yieldBlankKeys(wanted, live, request)
	}
	return open || k.tookLive, err
}

// Ignored returns where a manifest and the live object differ, and an apply would leave that as it is.
func Ignored(request Request, live *unstructured.Unstructured) (v1alpha1.IgnoredFields, error) {
	var wanted map[string]any
	if err := json.Unmarshal(request.Manifest, &wanted); err != nil {
		return v1alpha1.IgnoredFields{}, err
	}
	k, err := keepIgnored(wanted, live, request)
	return k.differences, err
}

// keeper decides about each ignored field of one object.
type keeper struct {
	// followsGit says that a field which differs from the previous manifest is applied. Without that manifest no change is known.
	followsGit  bool
	tookLive    bool
	differences v1alpha1.IgnoredFields
}

// keepIgnored gives wanted the live state of each field that the rules name in either of the two. It replaces only
// the members of wanted itself, so a shallow copy of that stays as it was.
func keepIgnored(wanted map[string]any, live *unstructured.Unstructured, request Request) (k keeper, err error) {
	if request.Ignore.IsEmpty() {
		return k, nil
	}
	inWanted, err := request.Ignore.Find(wanted)
	if err != nil {
		return k, err
	}
	inLive, err := ignoredIn(live, request.Ignore)
	if err != nil {
		return k, err
	}
	root := field{wanted: side{value: wanted, marks: ignore.Mark(inWanted)}, live: side{value: live.Object, marks: ignore.Mark(inLive)}, owners: ownersOf(live)}
	if k.followsGit = request.Ignore.FollowGit && request.Previous != nil; k.followsGit {
		if err := json.Unmarshal(request.Previous, &root.previous.value); err != nil {
			return k, err
		}
	}
	kept := k.members(root)
	clear(wanted)
	maps.Copy(wanted, kept)
	return k, nil
}

// side is what one object has at a place.
type side struct {
	value   any
	exists  bool
	pointer jsontext.Pointer
	marks   *ignore.Marks
}

func (s side) at(token string) side {
	value, exists := descend(s.value, token)
	return side{value, exists, s.pointer.AppendToken(token), s.marks.At(token)}
}

// field is one place as the manifest, the live object and the previous manifest have it.
type field struct {
	wanted, live, previous side
	owners                 owners
	// atomic says that it lies in a value which an apply replaces whole, with what others have put there.
	atomic bool
}

func (f field) isIgnored() bool { return f.wanted.marks.IsWhole() || f.live.marks.IsWhole() }

// hasChanged reports whether git has something new to say about a field.
func (k *keeper) hasChanged(f field) bool {
	return k.followsGit && !reflect.DeepEqual(f.wanted.value, f.previous.value)
}

// value returns what to apply of a field that the manifest has, if anything.
func (k *keeper) value(f field) (_ any, set bool) {
	_, isMap := f.wanted.value.(map[string]any)
	_, isLiveMap := f.live.value.(map[string]any)
	_, isList := f.wanted.value.([]any)
	switch keeps := f.isIgnored() && !k.hasChanged(f); {
	case f.wanted.marks == nil && f.live.marks == nil:
	case isMap && (isLiveMap || !f.isIgnored()):
		// Member by member, so that those of others do not become ours.
		return k.members(f), true
	case keeps:
		return k.keep(f)
	case isList:
		return k.items(f), true
	}
	return f.wanted.value, true
}

func (k *keeper) keep(f field) (_ any, set bool) {
	k.tookLive = true
	if !f.live.exists || !diff.Contains(f.live.value, f.wanted.value) {
		k.differences.Wanted = append(k.differences.Wanted, string(f.wanted.pointer))
		if f.live.exists {
			k.differences.Live = append(k.differences.Live, string(f.live.pointer))
		}
	}
	return f.live.value, f.live.exists
}

var agentLabel = jsontext.Pointer("/metadata/labels").AppendToken(LabelAgent)

func (k *keeper) members(f field) map[string]any {
	atomic := f.atomic || spot{extra: extra{pointer: f.live.pointer}, owners: f.owners}.isWhole()
	member := func(name string) field {
		return field{f.wanted.at(name), f.live.at(name), f.previous.at(name), f.owners.at("f:" + name), atomic}
	}
	wanted, _ := f.wanted.value.(map[string]any)
	live, _ := f.live.value.(map[string]any)
	kept := make(map[string]any, len(wanted))
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		if m := member(name); m.wanted.pointer == agentLabel {
			// Without it no watch would see the object.
			kept[name] = wanted[name]
		} else if value, set := k.value(m); set {
			kept[name] = value
		}
	}
	for name := range live {
		if m := member(name); !m.wanted.exists {
			if value, set := k.beyond(m); set {
				kept[name] = value
			}
		}
	}
	return kept
}

// beyond returns what to apply of a live field that the manifest lacks, lest the apply take away what is ignored.
func (k *keeper) beyond(f field) (_ any, set bool) {
	_, isMap := f.live.value.(map[string]any)
	switch {
	case f.live.marks == nil, !f.atomic && !f.owners.include(roleOurs):
	case jsontext.Pointer("/metadata").Contains(f.live.pointer), f.live.pointer == "/status":
		// The marks of the tool whose place Hubward has taken must go.
	case isMap && slices.Contains(collections, f.live.pointer.LastToken()):
		members := k.members(f)
		return members, len(members) > 0
	case f.isIgnored() && !k.hasChanged(f):
		k.tookLive = true
		return f.live.value, true
	}
	return nil, false
}
