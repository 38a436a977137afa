package apply

import (
	"maps"
	"slices"
	"strconv"

	"github.com/hubward/hubward/internal/kube/diff"
)

// list is a keyed list as the live object and both manifests have it.
type list struct {
	at             spot
	keys           listKeys
	live, previous []any
	// identities are those of the wanted items, and former those of the previous ones.
	identities, former []string
	// These go by identity: positions in the live list, the number of wanted items, the last of them, and the previous item.
	positions    map[string][]int
	counts, last map[string]int
	before       map[string]any
}

func newList(at spot, keys listKeys, wanted []any) list {
	l := list{at: at, keys: keys, counts: map[string]int{}, last: map[string]int{}, before: map[string]any{}}
	l.live, _ = at.live.([]any)
	l.previous, _ = at.previous.([]any)
	l.positions, l.identities, l.former = keys.group(l.live), keys.identify(wanted, l.live), keys.identify(l.previous, l.live)
	for index, identity := range l.identities {
		l.counts[identity]++
		l.last[identity] = index
	}
	for index, identity := range l.former {
		l.before[identity] = l.previous[index]
	}
	return l
}

// item returns the place of a live item that gets another position in the draft. Items that share a key share
// their owners too, so they have one pointer, and stay or go together.
func (l list) item(index, position int) spot {
	identity := l.keys.identity(l.live[index])
	where := extra{l.at.pointer.AppendToken(strconv.Itoa(l.positions[identity][0])), itemPath(l.at.path, position)}
	return spot{where, l.live[index], l.before[identity], l.at.owners.at(l.keys.elements[identity])}
}

// editedKeys returns the identities of the items whose key a person has changed, such as a port's number. To the API server one item
// has gone and another has come, so an apply would bring back the first and leave the second.
func (l list) editedKeys() (edited []string) {
	var byHand []int
	for index, item := range l.live {
		identity := l.keys.identity(item)
		owners := l.at.owners.at(l.keys.elements[identity])
		if l.counts[identity] == 0 && l.before[identity] == nil && owners.hold(rolePerson) && !owners.include(roleController) {
			byHand = append(byHand, index)
		}
	}
	for was, identity := range l.former {
		lost, isMap := l.previous[was].(map[string]any)
		if !isMap || l.positions[identity] != nil {
			continue
		}
		rest := maps.Clone(lost)
		maps.DeleteFunc(rest, func(name string, _ any) bool { return slices.Contains(l.keys.fields, name) })
		isAlike := func(index int) bool { return diff.Contains(l.live[index], rest) }
		at := slices.Index(byHand, was)
		if at < 0 || !isAlike(was) && l.at.pointer.LastToken() != "ports" {
			at = slices.IndexFunc(byHand, isAlike)
		}
		if at >= 0 {
			edited = append(edited, l.keys.identity(l.live[byHand[at]]))
			byHand = slices.Delete(byHand, at, at+1)
		}
	}
	return edited
}
