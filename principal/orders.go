package principal

import (
	"context"
	"time"

	"github.com/sirupsen/logrus"

	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/kube/secretstore"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/history"
	"github.com/hubward/hubward/principal/internal/orders"
	"github.com/hubward/hubward/principal/internal/summary"
	"github.com/hubward/hubward/principal/internal/wanted"
)

func (p *parts) newOrders(ctx context.Context) *orders.Keeper {
	return orders.NewKeeper(ctx, orders.Config{
		Store: secretstore.New(p.hub.Kube.CoreV1().Secrets(p.hub.Namespace), storeName), Secrets: p.caches.Secrets,
		Clusters: &p.roster.Changes, Log: p.config.Log,
	})
}

func (p *parts) ordersOf(state *wanted.State, cluster string, reported *event.Orders) (sent *event.Orders, forgot bool) {
	return summary.Fleet{State: state, Roster: p.roster}.OrdersFor(cluster, reported, time.Now())
}

func (p *parts) tidyOrders(ctx context.Context) {
	p.roster.Orders.Tidy(ctx, orders.Tidying{
		Fleet: func() orders.Fleet { return p.view() }, Reports: &p.roster.Changes, Records: &p.records, Map: &p.feed.Changes,
		Noted: func(notes []*orders.Note) { p.recordTidying(ctx, notes) },
	})
}

func (p *parts) recordTidying(ctx context.Context, notes []*orders.Note) {
	entries := make([]history.Entry, len(notes))
	for i, note := range notes {
		action, message := note.Words()
		entries[i] = history.Entry{Kind: v1alpha1.EntryEvent, Action: action, Message: message, Brief: message, Projects: note.Projects, Clusters: note.Clusters}
		if note.Order.App != "" {
			entries[i].Apps = []string{note.Order.App}
		}
		p.config.Log.WithFields(logrus.Fields{"order": note.Order.ID, "app": note.Order.App, "clusters": len(note.Clusters), "cause": note.Cause}).Info("Changed an order")
	}
	if err := p.history.Record(ctx, entries...); err != nil && ctx.Err() == nil {
		p.config.Log.WithError(err).Warn("Cannot put a change of the orders in the history")
	}
}
