package changelog

import (
	"cmp"
	"slices"
	"time"

	"github.com/hubward/hubward/internal/data/digest"
)

// Answer is what the log can say to a question of yes or no.
type Answer int

// The answers, in rising order.
const (
	No Answer = iota
	Maybe
	Yes
)

// Touches reports whether a part is about an app of its AppSet that was on a cluster at the time.
func (l *Log) Touches(change *Change, part *Part, cluster, app string) Answer {
	answer := min(l.has(part.Apps, app), l.has(change.Places[part.Place], cluster))
	if _, excepted := slices.BinarySearch(part.Except, mark(cluster, app)); excepted {
		return No
	} else if part.Vague {
		return min(answer, Maybe)
	}
	return answer
}

func (l *Log) has(names Names, name string) Answer {
	known := l.All(names)
	switch at, found := slices.BinarySearch(known, name); {
	case found:
		return Yes
	case at < len(known) || len(known) == names.Count:
		return No
	case names.IsOpen():
		return Yes
	}
	return Maybe
}

// Index finds the changes of one AppSet or App.
type Index struct {
	*Log
	// parts are by key, the oldest first.
	parts map[string][]placed
	// eras has that of each change.
	eras []int
}

type placed struct {
	change *Change
	part   *Part
	// era counts the gaps up to the change.
	era int
}

// NewIndex takes a pass over the log.
func NewIndex(log *Log) *Index {
	x, era := &Index{Log: log, parts: map[string][]placed{}, eras: make([]int, len(log.Changes))}, 0
	for at, change := range log.Changes {
		if change.Gap {
			era++
		}
		x.eras[at] = era
		for i := range change.Parts {
			key := change.Parts[i].Key()
			x.parts[key] = append(x.parts[key], placed{change, &change.Parts[i], era})
		}
	}
	return x
}

// Origin is what brought an app its content, and a change whose inputs give that.
type Origin struct {
	Cause
	Change uint64
}

// Origin returns that of what an app was on a cluster as of a change or, with removed, that of its removal.
func (x *Index) Origin(cluster, app, appSet string, asOf uint64, removed bool) Origin {
	at, found := slices.BinarySearchFunc(x.Changes, asOf, func(change *Change, id uint64) int { return cmp.Compare(change.ID, id) })
	if !found {
		return Origin{}
	}
	unknown := Origin{Change: asOf}
	var doubted *Change
	for _, one := range slices.Backward(x.parts[keyOf(appSet, app)]) {
		// Another part of a doubted change may be sure of the app.
		if one.era < x.eras[at] || doubted != nil && one.change != doubted {
			break
		} else if one.change.ID > asOf || one.part.Effect == Retuned {
			continue
		}
		switch x.Touches(one.change, one.part, cluster, app) {
		case No:
		case Maybe:
			doubted = one.change
		case Yes:
			if one.part.Effect == Moved || removed != (one.part.Effect == Removed) {
				return unknown
			}
			return Origin{one.change.Causes[one.part.Cause], one.change.ID}
		}
	}
	return unknown
}

// AsOf returns the latest change that an evaluation includes, by the digest of its inputs. That is zero unless the
// evaluation brought a change or came just before one, as that of a rollout's earlier content has.
func (x *Index) AsOf(pins digest.Digest) uint64 {
	for at, change := range slices.Backward(x.Changes) {
		switch {
		case change.Pins == pins:
			return change.ID
		case change.Before == pins && at > 0 && !change.Gap:
			return x.Changes[at-1].ID
		}
	}
	return 0
}

// LastOf returns what brought an AppSet's last change up to some time, if that is known.
func (x *Index) LastOf(appSet string, until time.Time) Cause {
	for _, one := range slices.Backward(x.parts[appSet]) {
		if !one.change.At.After(until) && one.era == x.eras[len(x.eras)-1] {
			return one.change.Causes[one.part.Cause]
		}
	}
	return Cause{}
}
