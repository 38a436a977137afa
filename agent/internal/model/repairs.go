package model

import (
	"slices"
	"strings"
	"time"

	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/limit"
)

const (
	// sameFight is how soon after a repair another of the same manager's edits is part of it, and so costs no write.
	sameFight    = time.Hour
	repairFields = 5
)

// Undone is what one repair has put right.
type Undone struct {
	// Fields are paths, and Managers those that had set them.
	Fields, Managers []string
	Deleted          bool
}

// NoteRepair records that a hand edit was undone. No manager has more than half of the entries, so that one which
// fights over many objects flushes nothing.
func (a *App) NoteRepair(object state.Ref, undone Undone, now time.Time) {
	if len(undone.Fields) == 0 && !undone.Deleted {
		return
	}
	next := state.Repair{
		Object: a.Public(object.String()), By: limit.Clip(strings.Join(undone.Managers, " or "), limit.HistoryTextBytes),
		Deleted: undone.Deleted, At: now.UTC().Truncate(time.Second), Project: a.Latest().Project,
	}
	if a.IsSensitive() {
		// A key may be made from a secret.
		undone.Fields = nil
	}
	all := slices.Clone(a.Repairs())
	at, goesOn := placeOfRepair(all, next)
	if goesOn {
		earlier := all[at]
		if earlier.At = next.At; earlier.Object != next.Object || earlier.Deleted != next.Deleted {
			earlier.Others, undone.Fields = true, nil
		}
		next = earlier
	}
	next.Count, next.Fields = next.Count+1, slices.Clip(next.Fields)
	for _, field := range undone.Fields {
		if field = limit.Clip(field, limit.HistoryTextBytes); !slices.Contains(next.Fields, field) {
			next.Fields = append(next.Fields, field)
		}
	}
	if len(next.Fields) > repairFields {
		next.Fields, next.MoreFields = slices.Clone(next.Fields[:repairFields]), true
	}
	if at >= 0 {
		all = slices.Delete(all, at, at+1)
	}
	all = append(all, next)
	if a.chronicle.repairs = all; !goesOn {
		a.History.Repairs, a.Unsaved = a.chronicle.repairs, true
	}
}

// Repairs returns the hand edits that were undone, the oldest first. The caller must not change them.
func (a *App) Repairs() []state.Repair {
	if a.chronicle.repairs != nil {
		return a.chronicle.repairs
	}
	return a.History.Repairs
}

// placeOfRepair returns the entry that a repair goes on from or takes the place of, or -1.
func placeOfRepair(all []state.Repair, next state.Repair) (at int, goesOn bool) {
	var own []int
	for i, earlier := range all {
		if earlier.By != next.By {
			continue
		}
		if earlier.Object == next.Object && earlier.Deleted == next.Deleted && next.At.Sub(earlier.At) < sameFight {
			return i, true
		}
		own = append(own, i)
	}
	switch crowds := len(own) >= limit.HistoryRepairs/2; {
	case crowds && next.At.Sub(all[own[0]].At) < sameFight:
		return own[len(own)-1], true
	case crowds:
		return own[0], false
	case len(all) >= limit.HistoryRepairs:
		return 0, false
	}
	return -1, false
}
