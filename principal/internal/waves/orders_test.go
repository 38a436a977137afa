package waves

import (
	"strings"
	"testing"
	"time"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/evaluate/rollout"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/fleet"
	"github.com/hubward/hubward/principal/internal/orders"
	"github.com/hubward/hubward/principal/internal/wanted"
)

func TestAClusterUnderAnOrderIsNeitherDoneNorPassedOver(t *testing.T) {
	app := &evaluate.App{Name: "web", Digest: digest.Of([]byte("latest"))}
	earlier := &evaluate.App{Name: "web", Digest: digest.Of([]byte("earlier"))}
	targets := []wanted.Target{{Name: "web", Wanted: app, Released: app}}
	for name, c := range map[string]struct {
		kind   v1alpha1.OrderKind
		has    *evaluate.App
		health v1alpha1.Health
		state  rollout.State
		back   bool
	}{
		"suspended on the change":    {v1alpha1.OrderSuspension, app, v1alpha1.HealthHealthy, rollout.Held, false},
		"suspended and ill of it":    {v1alpha1.OrderSuspension, app, v1alpha1.HealthDegraded, rollout.Failed, false},
		"pinned":                     {v1alpha1.OrderPin, earlier, v1alpha1.HealthHealthy, rollout.Held, true},
		"ill of the content it pins": {v1alpha1.OrderPin, earlier, v1alpha1.HealthDegraded, rollout.Held, true},
	} {
		order := orders.New(c.kind, "web", "oncall", "hot fix", time.Now())
		order.Clusters["east"] = orders.Cover{}
		set := orders.Open(&orders.Record{Orders: []*orders.Order{order}}).On("east", time.Now())
		status := v1alpha1.AppStatus{Name: "web", Received: c.has.Digest.String(), Applied: c.has.Digest.String(), Sync: v1alpha1.SyncApplied, Health: c.health}
		if c.kind == v1alpha1.OrderPin {
			status.Pin = order.ID
		} else {
			status.Suspension = order.ID
		}
		report := &fleet.Report{Status: &event.Status{Apps: []v1alpha1.AppStatus{status}}}

		var member rollout.Member
		if judge(&member, targets, wanted.Share{}, report, set); member.State != c.state || !strings.Contains(member.Reason, "by oncall (hot fix)") {
			t.Errorf("%s: got %+v", name, member)
		}
		member.State = rollout.Offline
		if holdOffline(&member, targets, set); member.State != rollout.Held {
			t.Errorf("%s, offline: got %+v", name, member)
		}
		aborted := wanted.Target{Name: "web", Wanted: app, Released: earlier, Gate: &event.Hold{Kind: event.HoldRollout}}
		if got := returnOf(aborted, earlier, report, set); got.Back != c.back || got.Moving {
			t.Errorf("%s, after an abort: got %+v", name, got)
		}
	}
}
