package history

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/changelog"
)

// records are all the hub's logs at one moment.
type records struct {
	changes *changelog.Log
	books   []*book
}

func (s *Store) read(ctx context.Context, query Query) (*records, error) {
	all := &records{books: make([]*book, len(s.journals))}
	var reading errgroup.Group
	for i, kind := range slices.Sorted(maps.Keys(s.journals)) {
		reading.Go(func() (err error) { all.books[i], _, err = s.journals[kind].read(ctx); return err })
	}
	reading.Go(func() (err error) { all.changes, err = s.Changes(ctx, query.Fleet.State.Release); return err })
	return all, reading.Wait()
}

// entries returns the actions, events and writes that a query keeps.
func (r *records) entries(v *sight) []v1alpha1.HistoryEntry {
	entries := []v1alpha1.HistoryEntry{}
	for _, one := range r.books {
		for i := range slices.Backward(one.Entries) {
			if shown := v.entry(&one.Entries[i]); shown != nil {
				entries = append(entries, *shown)
			}
		}
	}
	return entries
}

// dropped reports whether some log has lost an entry since a time.
func (r *records) dropped(since time.Time) bool {
	return r.changes.Dropped.After(since) || slices.ContainsFunc(r.books, func(one *book) bool { return one.Dropped.After(since) })
}

// Timeline returns what has happened. Undone hand edits are the agents' to tell, and are in it where the query is about few enough.
func (s *Store) Timeline(ctx context.Context, query Query, ask AskHistory) (*v1alpha1.Timeline, error) {
	all, err := s.read(ctx, query)
	if err != nil {
		return nil, err
	}
	v := newSight(query)
	timeline := &v1alpha1.Timeline{Entries: all.entries(v), Incomplete: all.dropped(query.Since)}
	for _, change := range slices.Backward(all.changes.Changes) {
		timeline.Entries = append(timeline.Entries, changeEntries(change, v.parts(all.changes, change))...)
	}

	var asked []placement
	for _, cluster := range query.Fleet.Names() {
		chosen := v.picks(cluster) && (v.seesWhole(cluster) && !v.narrowsApps() || v.census().clusters[cluster])
		if chosen && query.Fleet.Roster.Connection(cluster) != v1alpha1.ConnectionNotJoined {
			asked = append(asked, placement{cluster: cluster})
		}
	}
	if len(asked) > limit.HistoryAgents {
		timeline.Unknown = fmt.Sprintf("hand edits that were undone are shown only for up to %d clusters at once", limit.HistoryAgents)
	} else {
		pasts := askAgents(ctx, query.Fleet, ask, asked, timelinePatience)
		timeline.Entries = append(timeline.Entries, v.repairs(pasts)...)
		timeline.Unknown = missing("the hand edits that were undone", pasts)
	}
	sortEntries(timeline.Entries)
	timeline.Unmatched = v.unmatched
	return timeline, nil
}

func sortEntries(entries []v1alpha1.HistoryEntry) {
	slices.SortStableFunc(entries, func(a, b v1alpha1.HistoryEntry) int { return b.At.Compare(a.At.Time) })
}
