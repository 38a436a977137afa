package generated

import (
	"cmp"
	"slices"

	"github.com/hubward/hubward/internal/limit"
)

// held is a recorded value at one of its marks.
type held struct {
	value *Value
	mark  *Mark
}

// recall gives calls the recorded values that were in their places. An object that the chart read back may have had a
// later value than the record, so a dormant one is for it only as a last resort.
func (s *settling) recall(lastResort bool) {
	type pairing struct {
		call *call
		held
		role     role
		nearness int
	}
	byPlace := s.Record.byPlace()
	var pairings []pairing
	for _, c := range s.open() {
		for _, at := range c.spans {
			for _, other := range byPlace[at.mark.Place] {
				if nearness, suits := c.nearness(at, other); suits && (lastResort || !other.value.Dormant || !s.isReadBack(at)) {
					pairings = append(pairings, pairing{c, other, at.role, nearness})
				}
			}
		}
	}
	slices.SortStableFunc(pairings, func(a, b pairing) int {
		return cmp.Or(cmp.Compare(b.role, a.role), cmp.Compare(b.nearness, a.nearness))
	})
	for _, p := range pairings {
		if !s.taken[p.mark] && cmp.Or(s.values[p.call], p.value) == p.value {
			s.values[p.call], s.taken[p.mark] = p.value, true
		}
	}
}

func (r Record) byPlace() map[Place][]held {
	byPlace := map[Place][]held{}
	for i := range r.Values {
		value := &r.Values[i]
		for j := range value.Marks {
			byPlace[value.Marks[j].Place] = append(byPlace[value.Marks[j].Place], held{value, &value.Marks[j]})
		}
	}
	return byPlace
}

// dormant returns the recorded values that the render has no place for, the latest first. A commit may bring it back.
func (s *settling) dormant() (dormant []Value) {
	filled := map[Mark]bool{}
	for _, c := range s.calls {
		for _, at := range c.spans {
			filled[at.mark] = true
		}
	}
	for _, value := range s.Record.Values {
		unused := !value.Passing
		for i, mark := range value.Marks {
			unused = unused && !s.taken[&value.Marks[i]] && !filled[mark]
		}
		if value.Dormant = true; unused && len(dormant) < limit.DormantValues {
			dormant = append(dormant, value)
		}
	}
	return dormant
}

// nearness says how well a recorded value's mark suits one of a call's spans.
func (c *call) nearness(at span, other held) (nearness int, suits bool) {
	value := other.value
	nearness = at.mark.nearness(*other.mark)
	// What a line had that went releases ago is not for another line: that may be another user's.
	if value.Dormant && nearness < sameLineStart || value.Function != c.Function && (!isText(value.Function) || !isText(c.Function)) {
		return 0, false
	}
	if value.Args == c.Args {
		nearness += 2
	}
	if !value.Dormant {
		nearness++
	}
	return nearness, true
}
