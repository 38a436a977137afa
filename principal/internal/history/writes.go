package history

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/ops/wake"
	"github.com/hubward/hubward/internal/resourceproxy"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/summary"
)

const (
	// A write waits gatherWrites for others, and batches are at least spaceWrites apart.
	gatherWrites = 300 * time.Millisecond
	spaceWrites  = 2 * time.Second
	// Past mostPending objects in one batch their names are left out, and past twice that the requests.
	mostPending    = 1000
	ownersPatience = 2 * time.Second
)

// Writes gathers those that pass the proxy, which so never waits for the history.
type Writes struct {
	store *Store
	view  func() summary.Fleet
	noted wake.Signal

	mu sync.Mutex
	// pending has writes without their times.
	pending map[resourceproxy.Write]tally
}

type tally struct {
	first, last time.Time
	requests    int
}

// AskOwners puts resourceproxy.AskOwners to a cluster.
type AskOwners func(ctx context.Context, cluster string, query resourceproxy.OwnersQuery) (*resourceproxy.OwnersReply, error)

// NewWrites starts nothing.
func NewWrites(store *Store, view func() summary.Fleet) *Writes {
	return &Writes{store: store, view: view, noted: wake.NewSignal(), pending: map[resourceproxy.Write]tally{}}
}

// Note never blocks.
func (w *Writes) Note(write resourceproxy.Write) {
	at, object := write.At, &write.Object
	for _, text := range []*string{&write.As, &write.Subresource, &object.Group, &object.Resource, &object.Namespace, &object.Name} {
		*text = limit.OneLine(*text, limit.HistoryTextBytes)
	}
	write.At = time.Time{}
	w.mu.Lock()
	defer w.mu.Unlock()
	if _, known := w.pending[write]; !known && len(w.pending) >= mostPending {
		object.Name = ""
	}
	sum, known := w.pending[write]
	if known || len(w.pending) < 2*mostPending {
		w.pending[write] = tally{cmp.Or(sum.first, at), at, sum.requests + 1}
	}
	w.noted.Raise()
}

// Run records writes until stop is closed, and then those that are left.
func (w *Writes) Run(ctx context.Context, stop <-chan struct{}, ask AskOwners) {
	var unrecorded []Entry
	for stopping := false; !stopping; wake.Pause(ctx, spaceWrites) {
		select {
		case <-w.noted:
			wake.Pause(ctx, gatherWrites)
		case <-stop:
			stopping = true
		}
		unrecorded = append(first(unrecorded, mostPending), w.take(ctx, ask)...)
		if err := w.store.Record(ctx, unrecorded...); err == nil {
			unrecorded = nil
		} else if w.store.Log.WithError(err).Warn("Cannot put writes through the proxy in the history"); ctx.Err() == nil {
			w.noted.Raise()
		}
	}
}

// take returns the entries of the pending writes, the oldest first.
func (w *Writes) take(ctx context.Context, ask AskOwners) []Entry {
	w.mu.Lock()
	pending := w.pending
	w.pending = map[resourceproxy.Write]tally{}
	w.mu.Unlock()

	byCluster := map[string][]resourceproxy.Write{}
	for write := range pending {
		byCluster[write.Cluster] = append(byCluster[write.Cluster], write)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), ownersPatience)
	defer cancel()
	var asking errgroup.Group
	asking.SetLimit(limit.HistoryAgents)
	found := make([][]Entry, len(byCluster))
	for i, cluster := range slices.Collect(maps.Keys(byCluster)) {
		asking.Go(func() error { found[i] = w.entries(ctx, ask, byCluster[cluster], pending); return nil })
	}
	_ = asking.Wait() // None fails.
	entries := slices.Concat(found...)
	slices.SortFunc(entries, func(a, b Entry) int { return a.At.Compare(b.At) })
	return entries
}

// entries are those of one cluster's writes. They name no app if its agent does not say.
func (w *Writes) entries(ctx context.Context, ask AskOwners, writes []resourceproxy.Write, tallies map[resourceproxy.Write]tally) (entries []Entry) {
	var query resourceproxy.OwnersQuery
	for _, write := range writes {
		query.Objects = append(query.Objects, write.Object)
	}
	owners, view := make([]resourceproxy.Owner, len(writes)), w.view()
	if reply, err := ask(ctx, writes[0].Cluster, query); err == nil {
		copy(owners, reply.Owners)
	}
	cluster := view.Cluster(writes[0].Cluster, nil)
	for i, write := range writes {
		entry := entryOf(write, tallies[write], owners[i])
		if app := cluster.App(owners[i].App); app != nil {
			entry.Apps, entry.AppSet, entry.Projects = []string{app.Name}, app.AppSet, []string{view.OwnersOf(app).Running}
		}
		entries = append(entries, entry)
	}
	return entries
}

func entryOf(write resourceproxy.Write, sum tally, owner resourceproxy.Owner) Entry {
	shown := func(masked, plain string) string { return limit.OneLine(cmp.Or(masked, plain), limit.HistoryTextBytes) }
	objects := &Objects{
		Resource:  strings.TrimSuffix(strings.TrimSuffix(write.Object.Resource+"."+write.Object.Group, ".")+"/"+write.Subresource, "/"),
		Namespace: shown(owner.Namespace, write.Object.Namespace), Requests: sum.requests, Since: sum.first.UTC(),
	}
	if write.Object.Name != "" {
		objects.Names = []string{shown(owner.Name, write.Object.Name)}
	}
	entry := Entry{Kind: v1alpha1.EntryWrite, At: sum.last, Action: write.Verb, By: write.By, Clusters: []string{write.Cluster}, Objects: objects}
	if write.As != "" {
		entry.By += " as " + write.As
	}
	return entry
}

func (o *Objects) describe(verb string) string {
	text := strings.TrimSpace(fmt.Sprintf("%s %s %s", verb, o.Resource, strings.Join(o.Names, ", ")))
	if o.More {
		text += " and others"
	}
	if o.Namespace != "" {
		text += " in " + o.Namespace
	}
	if o.Requests > max(1, len(o.Names)) {
		text += fmt.Sprintf(" (%d requests)", o.Requests)
	}
	return text
}
