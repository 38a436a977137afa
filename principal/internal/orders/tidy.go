package orders

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/hubward/hubward/internal/ops/wake"
)

// gatherFor lets the reports of many agents become one write.
const gatherFor = 200 * time.Millisecond

// Tidying configures Tidy.
type Tidying struct {
	Fleet func() Fleet
	// Reports and Records name the clusters whose reports and Cluster objects change. Map fires whenever the keys or apps of any may have.
	Reports, Records, Map *wake.Topic
	// Noted is told of the changes of each write.
	Noted func([]*Note)
}

// Tidy keeps the record in step with the clock and the fleet, until ctx ends. Only the leader runs it.
func (k *Keeper) Tidy(ctx context.Context, config Tidying) {
	some, all := wake.NewKeys(), wake.NewKeys()
	config.Reports.Subscribe(ctx, some)
	config.Records.Subscribe(ctx, some)
	k.Changes.Subscribe(ctx, some)
	config.Map.Subscribe(ctx, all)
	some.Add(config.Fleet().Names()...)
	all.Raise()
	var seen *Record
	for {
		everywhere := false
		select {
		case <-ctx.Done():
			return
		case <-some.Signal:
		case <-all.Signal:
			everywhere = true
			all.Drain()
		}
		if !wake.Pause(ctx, gatherFor) {
			return
		}
		book, fleet, clusters := k.Book(), config.Fleet(), some.Drain()
		// A new order may have been made by a replica that knew fewer clusters.
		if everywhere || book.record != seen {
			seen, clusters = book.record, book.concerned(fleet, clusters)
		}
		if err := k.tidy(ctx, config, clusters); err != nil && ctx.Err() == nil {
			k.config.Log.WithError(err).Warn("Cannot tidy the orders; trying again")
			wake.Pause(ctx, retryAfter)
			some.Add(clusters...)
		}
	}
}

// concerned adds to some clusters all that the book's orders may be about.
func (b *Book) concerned(fleet Fleet, clusters []string) []string {
	if clusters = slices.AppendSeq(clusters, maps.Keys(b.byCluster)); len(b.standing) > 0 {
		clusters = append(clusters, fleet.Names()...)
	}
	slices.Sort(clusters)
	return slices.Compact(clusters)
}

func (k *Keeper) tidy(ctx context.Context, config Tidying, clusters []string) error {
	book, fleet, now := k.Book(), config.Fleet(), time.Now()
	due := k.lost.Swap(false) || slices.ContainsFunc(clusters, func(cluster string) bool {
		reported := fleet.Obeying(cluster)
		return book.isBehind(reported, now) || len(book.amendments(fleet, cluster, reported, now)) > 0
	})
	if !due {
		return nil
	}
	var notes []*Note
	err := k.Edit(ctx, func(record *Record) error {
		notes = record.amend(config.Fleet(), clusters, time.Now())
		return nil
	})
	if err != nil {
		k.lost.Store(true)
		return err
	}
	if len(notes) > 0 {
		config.Noted(notes)
	}
	return nil
}
