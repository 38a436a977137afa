package changelog

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/event"
)

// Tracker is the last evaluation, and what it takes to see through its holds: an app that is held and comes back the
// same has not changed. It never changes.
type Tracker struct {
	result *evaluate.Result
	basis  *basis
	// held has, by cluster, what the held apps last were.
	held map[string][]*evaluate.App
	// since has the inputs at which the apps of each hold were last known.
	since map[holdKey]*basis
}

// basis is what an evaluation was made of.
type basis struct {
	pins  []byte
	reads *evaluate.Reads
	// commit is empty before the first evaluation.
	commit string
}

type holdKey struct{ appSet, app string }

// Fresh returns the tracker of a hub that has evaluated nothing.
func Fresh() *Tracker {
	return &Tracker{result: new(evaluate.Result), basis: &basis{reads: new(evaluate.Reads)}}
}

// Track returns the tracker that starts from an evaluation.
func Track(result *evaluate.Result, pins []byte) *Tracker {
	return &Tracker{result: result, basis: &basis{pins, result.Reads, result.Commit}}
}

// Next returns the tracker of the next evaluation, and what that changes. The change has only its parts, and may have none.
func (t *Tracker) Next(result *evaluate.Result, pins []byte, describe Describe) (*Tracker, *Change, map[string][]string) {
	if result.MapUnknown {
		return t, new(Change), nil
	}
	next := Track(result, pins)
	d := &differ{
		before: t, after: next, parts: map[partKey]*gathered{},
		blame: &blamer{now: next.basis, describe: describe, moves: map[*basis]*moves{}, known: map[blameKey]int{}},
	}
	change, lists := d.run()
	next.noteHolds(t)
	return next, change, lists
}

func (t *Tracker) noteHolds(before *Tracker) {
	t.since = map[holdKey]*basis{}
	note := func(holds []event.Hold) {
		for _, hold := range holds {
			t.since[holdKey{hold.AppSet, hold.App}] = before.basisOf(hold.AppSet, hold.App)
		}
	}
	note(t.result.Holds)
	for _, cluster := range t.result.Clusters {
		note(cluster.Holds)
	}
}

// basisOf returns the inputs at which an app that the evaluation lacks was last known, to be there or not to be.
func (t *Tracker) basisOf(appSet, app string) *basis {
	var blanket *basis
	// A hold on everything is for what could not be read, and a set that was found is not in that.
	if set := t.result.AppSets[appSet]; set == nil || set.Held {
		blanket = t.since[holdKey{}]
	}
	return cmp.Or(t.since[holdKey{appSet, app}], t.since[holdKey{appSet, ""}], blanket, t.basis)
}

// known returns a cluster's apps, the held ones too, sorted by name.
func (t *Tracker) known(cluster string) (apps []*evaluate.App) {
	if found := t.result.Clusters[cluster]; found != nil {
		apps = found.Apps
	}
	if held := t.held[cluster]; len(held) > 0 {
		apps = slices.Concat(apps, held)
		slices.SortFunc(apps, func(a, b *evaluate.App) int { return strings.Compare(a.Name, b.Name) })
	}
	return apps
}

// holds reports whether an app that the evaluation lacks on a cluster is only unknown.
func (t *Tracker) holds(cluster string, app *evaluate.App) bool {
	covers := func(hold event.Hold) bool {
		return hold.Covers(app.Name, app.AppSet) || hold.CoversProject(app.Project)
	}
	found := t.result.Clusters[cluster]
	return found != nil && (slices.ContainsFunc(t.result.Holds, covers) || slices.ContainsFunc(found.Holds, covers))
}

// Again returns the tracker of another evaluation of the same inputs.
func (t *Tracker) Again(result *evaluate.Result) *Tracker {
	again := *t
	if !result.MapUnknown {
		again.result = result
	}
	return &again
}
