package apply

import (
	"slices"
	"strconv"

	"github.com/hubward/hubward/internal/kube/diff"
	"github.com/hubward/hubward/internal/kube/ignore"
)

// items decides about a list that has ignored items or fields. They are paired with the live ones, which may have
// another order, so that no item gets the values of another.
func (k *keeper) items(f field) []any {
	wanted, _ := f.wanted.value.([]any)
	live, _ := f.live.value.([]any)
	keys, keyed := f.owners.keys()
	if !keyed && areNamed(wanted) {
		keys.fields = []string{"name"}
	} else if !keyed && f.isIgnored() {
		// Git has changed a list whose items cannot be told apart.
		return wanted
	}
	p := pairing{keys: keys, byPlace: !keyed && keys.fields == nil}
	item := func(ours, theirs, before int) field {
		one := field{wanted: f.wanted.item(ours), live: f.live.item(theirs), previous: f.previous.item(before), atomic: f.atomic || !keyed}
		if one.live.exists {
			one.owners = f.owners.at(keys.elements[keys.identity(one.live.value)])
		}
		return one
	}

	kept, paired := make([]any, 0, len(wanted)), make([]bool, len(live))
	inLive, inPrevious := p.pair(f.wanted, f.live), p.pair(f.wanted, f.previous)
	for index := range wanted {
		one := item(index, inLive[index], inPrevious[index])
		if one.live.exists {
			paired[inLive[index]] = true
		} else if !one.isIgnored() {
			// An item is made whole, as an object is.
			kept = append(kept, wanted[index])
			continue
		}
		if value, set := k.value(one); set {
			kept = append(kept, value)
		}
	}
	wasWanted := slices.Repeat([]int{unpaired}, len(live))
	for before, index := range p.pairAlike(f.previous, f.live) {
		if index != unpaired {
			wasWanted[index] = before
		}
	}
	for index := range live {
		one := item(unpaired, index, wasWanted[index])
		if paired[index] || !p.namesItem(one.live.marks) || k.hasChanged(one) {
			continue
		}
		k.differences.Live = append(k.differences.Live, string(one.live.pointer))
		if value, set := k.beyond(one); set {
			kept = slices.Insert(kept, min(index, len(kept)), value)
		}
	}
	return kept
}

const unpaired = -1

func (s side) item(index int) side {
	if index == unpaired {
		return side{}
	}
	return s.at(strconv.Itoa(index))
}

func areNamed(items []any) bool {
	return len(items) > 0 && !slices.ContainsFunc(items, func(item any) bool {
		name, _ := descend(item, "name")
		return name == nil
	})
}

// pairing finds the same item in two lists.
type pairing struct {
	keys listKeys
	// byPlace says that the items have no keys.
	byPlace bool
}

// comparedItems bounds the search for a keyless item that has moved, which would otherwise take quadratic time.
const comparedItems = 200

// pair returns, for each item of the manifest's list, its index in another list or unpaired.
func (p pairing) pair(wanted, other side) []int {
	pairs := p.pairAlike(wanted, other)
	others, _ := other.value.([]any)
	taken := make([]bool, len(others))
	for _, at := range pairs {
		if at != unpaired {
			taken[at] = true
		}
	}
	next := 0
	for index, at := range pairs {
		switch {
		case at != unpaired:
		case p.byPlace:
			// What is left has been edited. An item that is ignored whole has been added, unless the same holds of the manifest's.
			for next < len(others) && (taken[next] || other.item(next).marks.IsWhole() && !wanted.item(index).marks.IsWhole()) {
				next++
			}
			if next < len(others) && (other.marks == nil || other.item(next).marks.IsWhole() == wanted.item(index).marks.IsWhole()) {
				pairs[index], taken[next] = next, true
			}
		case index < len(others) && !taken[index] && p.namesItem(wanted.item(index).marks) && p.namesItem(other.item(index).marks):
			// The key itself is ignored, and others have changed it.
			pairs[index] = index
		}
	}
	return pairs
}

// pairAlike pairs the items that have the same key or, without keys, agree in all that is not ignored.
func (p pairing) pairAlike(one, other side) []int {
	items, _ := one.value.([]any)
	others, _ := other.value.([]any)
	pairs := slices.Repeat([]int{unpaired}, len(items))
	if !p.byPlace {
		positions := p.keys.group(others)
		for index, identity := range p.keys.identify(items, others) {
			if left := positions[identity]; len(left) > 0 {
				pairs[index], positions[identity] = left[0], left[1:]
			}
		}
		return pairs
	}
	free := make([]int, len(others))
	for index := range free {
		free[index] = index
	}
	for index, item := range items {
		if members, isMap := item.(map[string]any); isMap && !one.item(index).marks.IsWhole() {
			item = one.item(index).marks.Without(members)
		}
		if at := slices.IndexFunc(free[:min(len(free), comparedItems)], func(at int) bool { return diff.Contains(others[at], item) }); at >= 0 {
			pairs[index] = free[at]
			free = slices.Delete(free, at, at+1)
		}
	}
	return pairs
}

// namesItem reports whether the marks are on a whole item, or on its key.
func (p pairing) namesItem(marks *ignore.Marks) bool {
	return marks.IsWhole() || slices.ContainsFunc(p.keys.fields, func(name string) bool { return marks.At(name).IsWhole() })
}
