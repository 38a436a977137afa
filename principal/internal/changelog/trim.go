package changelog

import (
	"slices"
	"sync"

	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/limit"
)

// listedNames bounds the long lists of a whole log. The older changes are left with their first few names.
const listedNames = 3 * clusterBudget

// Trimmed returns what is to be kept of a log. What goes is always the oldest of its AppSet, so that no later change
// of an app can be missed where an earlier one is found.
// The latest evaluation says which AppSets and Apps are gone, and may be nil.
func (l *Log) Trimmed(latest *evaluate.Result) *Log {
	trimmed, counts := &Log{Dropped: l.Dropped}, map[string]int{}
	live := sync.OnceValue(func() map[string]bool { return liveKeys(latest) })
	room := limit.HistorySetChanges
	for at, change := range slices.Backward(l.Changes) {
		var parts []Part
		full := len(trimmed.Changes) == limit.HistoryChanges || room <= 0
		if !full {
			parts = keptParts(change, counts)
			if l.Changes[len(l.Changes)-1].At.Sub(change.At) > limit.HistoryGoneTime && live() != nil {
				parts = slices.DeleteFunc(parts, func(part Part) bool { return !live()[part.Key()] })
			}
			room -= len(parts)
		}
		if len(parts) < len(change.Parts) && change.At.After(trimmed.Dropped) {
			trimmed.Dropped = change.At
		}
		if full {
			break
		}
		// A gap goes on saying that earlier origins may be outdated.
		if len(parts) > 0 || change.Gap || at == len(l.Changes)-1 {
			kept := *change
			if kept.Parts = parts; len(parts) == 0 {
				kept.Causes, kept.Places = nil, nil
			}
			trimmed.Changes = append(trimmed.Changes, &kept)
		}
	}
	slices.Reverse(trimmed.Changes)
	trimmed.keepLists(l.Lists)
	return trimmed
}

// liveKeys returns nil if a hold may hide some.
func liveKeys(result *evaluate.Result) map[string]bool {
	if result == nil || result.MapUnknown || slices.ContainsFunc(result.Holds, func(hold event.Hold) bool { return hold.App+hold.AppSet == "" }) {
		return nil
	}
	keys := map[string]bool{}
	for name := range result.AppSets {
		keys[name] = true
	}
	for _, cluster := range result.Clusters {
		for _, app := range cluster.Apps {
			if app.AppSet == "" {
				keys[keyOf("", app.Name)] = true
			}
		}
		for _, hold := range cluster.Holds {
			keys[keyOf(hold.AppSet, hold.App)] = true
		}
	}
	return keys
}

// keptParts counts a change against each of its logs, and returns its parts in those that have room.
func keptParts(change *Change, counts map[string]int) (parts []Part) {
	counted := map[string]bool{}
	for _, part := range change.Parts {
		key := part.Key()
		if !counted[key] {
			counted[key] = true
			counts[key]++
		}
		if counts[key] <= limit.HistoryRevisions {
			parts = append(parts, part)
		}
	}
	return parts
}

// Since returns the changes after one, with just their lists.
func (l *Log) Since(id uint64) *Log {
	later := new(Log)
	for _, change := range l.Changes {
		if change.ID > id {
			later.Changes = append(later.Changes, change)
		}
	}
	later.keepLists(l.Lists)
	return later
}

func (l *Log) keepLists(lists map[string][]string) {
	room := listedNames
	keep := func(names Names) {
		if list := lists[names.List]; list != nil && l.Lists[names.List] == nil && len(list) <= room {
			if l.Lists == nil {
				l.Lists = map[string][]string{}
			}
			l.Lists[names.List], room = list, room-len(list)
		}
	}
	for _, change := range slices.Backward(l.Changes) {
		for _, part := range change.Parts {
			keep(change.Places[part.Place])
			keep(part.Apps)
		}
	}
}
