package apply

import (
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/internal/kube/diff"
)

// merge is what a whole object is drafted from. It does no I/O, and changes none of its inputs.
type merge struct {
	live *unstructured.Unstructured
	// wanted is the manifest, and previous the one that was applied before it, if that is known.
	wanted, previous map[string]any
	// ignore has JSON pointers to what is never taken from others.
	ignore []jsontext.Pointer
	// repairs says that the live object has not had the manifest since others changed it.
	repairs bool
}

// draft is the live object as the manifest would have it.
type draft struct {
	object map[string]any
	// extras are what it has beyond the manifest, and could do without.
	extras []extra
	// hasStrays says that it lacks something which a server-side apply would leave behind.
	hasStrays bool
}

// extra is a part of the live object that the manifest does not have.
type extra struct {
	// pointer is its place in the live object, and path that in the draft.
	pointer jsontext.Pointer
	path    string
}

// spot is one place in the object, with what each party has there.
type spot struct {
	extra
	live, previous any
	owners         owners
}

type drafter struct {
	merge
	draft
	without []jsontext.Pointer
	// moved says that the kind's version has changed. If the old one has gone, so has the record of what was ours.
	moved bool
}

// without returns the draft that lacks some extras.
func (m merge) without(pointers []jsontext.Pointer) draft {
	d := drafter{merge: m, without: pointers, moved: m.previous != nil && m.previous["apiVersion"] != m.wanted["apiVersion"]}
	d.object = d.members(spot{live: m.live.Object, previous: m.previous, owners: ownersOf(m.live)}, m.wanted)
	return d.draft
}

func (p spot) member(name string) spot {
	live, _ := descend(p.live, name)
	previous, _ := descend(p.previous, name)
	return spot{extra{p.pointer.AppendToken(name), memberPath(p.path, name)}, live, previous, p.owners.at("f:" + name)}
}

// isWhole reports whether the map at a place is only ever replaced whole. Labels that were applied empty look so too.
func (p spot) isWhole() bool {
	name := p.pointer.LastToken()
	return len(p.owners) > 0 && !p.owners.divide() && name != "labels" && name != "annotations"
}

func (d *drafter) value(at spot, wanted any) any {
	switch wanted := wanted.(type) {
	case nil:
		// A blank takes away what is there, as under kubectl apply, unless a controller has put it there.
		if at.owners.include(roleController) || d.isIgnored(at) {
			if value, stays := d.leftover(at, false); stays {
				return value
			}
		}
		d.hasStrays = d.hasStrays || at.live != nil && at.owners.include(rolePerson)
	case map[string]any:
		if _, isMap := at.live.(map[string]any); isMap && !at.isWhole() {
			return d.members(at, wanted)
		}
	case []any:
		if keys, keyed := at.owners.keys(); keyed {
			return d.items(at, keys, wanted)
		}
	}
	return wanted
}

// members merges a map. One that has left the manifest is nil.
func (d *drafter) members(at spot, wanted map[string]any) map[string]any {
	live, _ := at.live.(map[string]any)
	merged, changes := make(map[string]any, len(live)), false
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		merged[name] = d.value(at.member(name), wanted[name])
		changes = changes || isReplaced(live[name], wanted[name])
	}
	for _, name := range slices.Sorted(maps.Keys(live)) {
		member := at.member(name)
		if _, isWanted := wanted[name]; isWanted {
			continue
		}
		if wanted == nil && d.goesWith(at, member) {
			d.hasStrays = d.hasStrays || member.owners.include(rolePerson)
			continue
		}
		if value, stays := d.leftover(member, changes); stays {
			merged[name] = value
		}
	}
	return merged
}

// collections are the maps whose members have nothing to do with each other.
var collections = []string{"metadata", "labels", "annotations", "data", "binaryData"}

// goesWith reports whether a member goes with a map that has left the manifest. Its defaults do, and so does what
// a person has made of it, such as another handler for a probe.
func (d *drafter) goesWith(parent, member spot) bool {
	if d.isIgnored(member) || member.owners.include(roleController) ||
		slices.Contains(collections, parent.pointer.LastToken()) || slices.Contains(collections, member.pointer.LastToken()) {
		return false
	}
	return len(member.owners) == 0 || parent.previous != nil
}

// isReplaced reports whether a member is new, or is a scalar with a new value.
func isReplaced(live, wanted any) bool {
	switch wanted.(type) {
	case map[string]any, []any:
		return live == nil
	}
	return !diff.Contains(live, wanted)
}

// items merges a keyed list, in the manifest's order. Others' items stay behind the item that they followed.
func (d *drafter) items(at spot, keys listKeys, wanted []any) []any {
	l := newList(at, keys, wanted)
	changes := slices.ContainsFunc(l.identities, func(identity string) bool { return l.positions[identity] == nil })
	var edited []string
	if d.repairs {
		edited = l.editedKeys()
		d.hasStrays = d.hasStrays || len(edited) > 0
	}
	merged := make([]any, 0, len(wanted))
	addOthers := func(from int) {
		for index := from; index < len(l.live) && l.counts[keys.identity(l.live[index])] == 0; index++ {
			if item := l.item(index, len(merged)); !slices.Contains(edited, keys.identity(item.live)) && d.staysWhole(item, changes) {
				merged = append(merged, item.live)
			}
		}
	}
	addOthers(0)
	for index, item := range wanted {
		identity := l.identities[index]
		positions := l.positions[identity]
		// Items that share a key cannot be paired, so they are taken as they are.
		if len(positions) == 1 && l.counts[identity] == 1 {
			item = d.value(l.item(positions[0], len(merged)), item)
		}
		merged = append(merged, item)
		for _, position := range positions {
			if l.last[identity] == index {
				addOthers(position + 1)
			}
		}
	}
	return merged
}

// leftover returns what stays of a member that the manifest lacks. The manifest changes one of its neighbours if contested.
func (d *drafter) leftover(at spot, contested bool) (_ any, stays bool) {
	if !d.wasOurs(at) || !at.owners.divide() {
		return at.live, d.staysWhole(at, contested)
	}
	if keys, keyed := at.owners.keys(); keyed {
		items := d.items(at, keys, nil)
		return items, len(items) > 0
	}
	members := d.members(at, nil)
	d.hasStrays = d.hasStrays || len(members) == 0 && at.owners.hold(rolePerson)
	return members, len(members) > 0
}

// wasOurs reports whether an earlier manifest had the place, even if a person has taken it over since.
func (d *drafter) wasOurs(at spot) bool {
	return at.owners.include(roleOurs) || at.previous != nil && !d.isIgnored(at) && (d.moved || len(at.owners) == 0 || at.owners.include(rolePerson))
}

// staysWhole decides about a value or list item that the manifest lacks.
func (d *drafter) staysWhole(at spot, contested bool) bool {
	if d.wasOurs(at) && !at.owners.hold(roleController) && (!at.owners.hold(rolePerson) || !d.isIgnored(at)) {
		d.hasStrays = d.hasStrays || at.owners.hold(rolePerson) || d.moved && !at.owners.include(roleOurs)
		return false
	}
	if slices.Contains(d.without, at.pointer) {
		return false
	}
	// Metadata and data never give way, and a controller's field only to a change beside it, as in a forced apply.
	top, _, _ := strings.Cut(at.path, ".")
	if !d.isIgnored(at) && !slices.Contains(collections, top) && (contested || !at.owners.include(roleController)) {
		d.extras = append(d.extras, at.extra)
	}
	return true
}

// isIgnored reports whether a place is, holds or lies in what is ignored.
func (d *drafter) isIgnored(at spot) bool {
	return slices.ContainsFunc(d.ignore, func(other jsontext.Pointer) bool {
		return at.pointer.Contains(other) || other.Contains(at.pointer)
	})
}
