package stream

import (
	"slices"

	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/fleet"
	"github.com/hubward/hubward/principal/internal/wanted"
)

// origins says what brought the contents and removals that may be new to the agent. Sent is the session's last snapshot, or nil.
func (s *sender) origins(state *wanted.State, targets, sent *wanted.Targets) []event.Origin {
	if s.server.config.Origins == nil || s.agent.Protocol < event.Protocol {
		return nil
	}
	return s.server.config.Origins(state, s.cluster, newTo(&fleet.Report{Status: s.reported.Load()}, targets, sent))
}

func newTo(report *fleet.Report, targets, sent *wanted.Targets) (news []wanted.Target) {
	for _, app := range targets.Apps {
		reported := report.App(app.Name)
		// The commit that ends a pin may bring the very content that is pinned.
		isNew := reported == nil || !app.Digest.Is(reported.Received) || isPinned(report.Status, app.Name)
		if !isNew && sent != nil {
			// The report may be older than other content that has been sent since.
			before := (wanted.Share{Apps: sent.Apps}).App(app.Name)
			isNew = before == nil || before.Digest != app.Digest
		}
		if isNew {
			news = append(news, targets.Of(app.Name, app.AppSet))
		}
	}
	for _, app := range report.Apps() {
		if target := targets.Of(app.Name, app.AppSet); app.Sync != v1alpha1.SyncRemoving && target.Released == nil && target.Gate == nil {
			news = append(news, target)
		}
	}
	return news
}

func isPinned(status *event.Status, app string) bool {
	return status.Orders != nil && slices.ContainsFunc(status.Orders.Orders, func(order event.Order) bool { return order.Pin != nil && order.App == app })
}
