package verdict

import (
	"strings"
	"testing"
	"time"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/orders"
	"github.com/hubward/hubward/principal/internal/wanted"
)

func TestAnOrderCountsOnceObeyedAndHidesNothing(t *testing.T) {
	app := &evaluate.App{Name: "web", Digest: digest.Of([]byte("latest"))}
	latest, earlier := app.Digest.String(), digest.Of([]byte("earlier")).String()
	open := wanted.Target{Name: "web", Wanted: app, Released: app}
	held := func(kind event.HoldKind) wanted.Target {
		return wanted.Target{Name: "web", Gate: &event.Hold{Kind: kind, Reason: "no repo"}}
	}
	known := map[string]v1alpha1.Order{
		"app":   {Kind: v1alpha1.OrderSuspension, App: "web"},
		"whole": {Kind: v1alpha1.OrderSuspension},
		"other": {Kind: v1alpha1.OrderSuspension, App: "db"},
		"pin":   {Kind: v1alpha1.OrderPin, App: "web"},
	}
	type status = v1alpha1.AppStatus
	pinned := func(s *status) { s.Pin, s.Received, s.Applied = "pin", earlier, earlier }
	for name, c := range map[string]struct {
		orders string
		target wanted.Target
		edit   func(*status)
		state  v1alpha1.AppState
		says   string
	}{
		"another app's":         {"other", open, func(*status) {}, v1alpha1.AppHealthy, ""},
		"asked for":             {"app", open, func(*status) {}, v1alpha1.AppPending, "a suspension was asked for by oncall (hot fix)"},
		"obeyed":                {"app", open, func(s *status) { s.Suspension = "app" }, v1alpha1.AppSuspended, "suspended by oncall (hot fix)"},
		"the cluster's":         {"whole", open, func(s *status) { s.Suspension = "whole" }, v1alpha1.AppSuspended, "the cluster is suspended"},
		"resumed":               {"", open, func(s *status) { s.Suspension = "app" }, v1alpha1.AppPending, "still obeys"},
		"drifted":               {"app", open, func(s *status) { s.Suspension, s.Sync, s.Message = "app", v1alpha1.SyncDrifted, "edited" }, v1alpha1.AppSuspended, "(hot fix); edited"},
		"failed":                {"app", open, func(s *status) { s.Suspension, s.Sync, s.Message = "app", v1alpha1.SyncFailed, "bad" }, v1alpha1.AppFailed, "bad; suspended"},
		"ill on old content":    {"app", open, func(s *status) { s.Suspension, s.Applied, s.Health = "app", earlier, v1alpha1.HealthDegraded }, v1alpha1.AppDegraded, "suspended"},
		"to be removed":         {"app", wanted.Target{Name: "web"}, func(s *status) { s.Suspension = "app" }, v1alpha1.AppSuspended, "no longer wanted"},
		"nothing evaluated":     {"app", held(event.HoldPending), func(s *status) { s.Suspension = "app" }, v1alpha1.AppSuspended, "suspended"},
		"held for an error":     {"app", held(event.HoldError), func(s *status) { s.Suspension = "app" }, v1alpha1.AppHeld, "no repo; suspended"},
		"pin asked for":         {"pin", open, func(*status) {}, v1alpha1.AppPending, "a rollback was asked for"},
		"pinned":                {"pin", open, pinned, v1alpha1.AppPinned, "rolled back by oncall"},
		"pinned with no repo":   {"pin", held(event.HoldPending), pinned, v1alpha1.AppPinned, "rolled back"},
		"pinned and removed":    {"pin", wanted.Target{Name: "web"}, pinned, v1alpha1.AppPinned, "rolled back"},
		"pin on its way":        {"pin", open, func(s *status) { s.Pin, s.Received = "pin", earlier }, v1alpha1.AppPending, "rolled back"},
		"pinned and ill":        {"pin", open, func(s *status) { pinned(s); s.Health = v1alpha1.HealthDegraded }, v1alpha1.AppDegraded, "rolled back"},
		"nothing to go back to": {"pin", open, func(s *status) { s.Pin, s.Sync, s.Message = "pin", v1alpha1.SyncHeld, "none" }, v1alpha1.AppHeld, "none; rolled back"},
		"pin resumed":           {"", open, pinned, v1alpha1.AppPending, "still obeys"},
		"both":                  {"app pin", open, func(s *status) { pinned(s); s.Suspension = "app" }, v1alpha1.AppSuspended, "(hot fix); rolled back"},
	} {
		record := new(orders.Record)
		for id := range strings.FieldsSeq(c.orders) {
			order := &orders.Order{Order: known[id], Clusters: map[string]orders.Cover{"east": {}}}
			order.ID, order.By, order.Reason = id, "oncall", "hot fix"
			record.Orders = append(record.Orders, order)
		}
		set := orders.Open(record).On("east", time.Now())
		reported := &status{Name: "web", Received: latest, Applied: latest, Sync: v1alpha1.SyncApplied, Health: v1alpha1.HealthHealthy}
		c.edit(reported)

		v := Under(set, c.target, reported, true)
		if v.State != c.state || !strings.Contains(v.Message, c.says) {
			t.Errorf("%s: got %s, %q", name, v.State, v.Message)
		}
		var counts v1alpha1.AppCounts
		if v.Count(&counts); reported.Pin != "" && counts.Applied > 0 || c.state != v1alpha1.AppHealthy && counts.Healthy > 0 {
			t.Errorf("%s is counted as %+v", name, counts)
		}
		if offline := Under(set, c.target, reported, false); offline.State != v1alpha1.AppUnknown && offline.State != v1alpha1.AppHeld {
			t.Errorf("%s, offline: got %s", name, offline.State)
		}
	}
}
