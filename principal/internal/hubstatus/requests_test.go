package hubstatus

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/fleet"
)

func TestAnApprovalIsSentForItsPlanAndEndsWithIt(t *testing.T) {
	now := time.Now()
	status := func(sync v1alpha1.SyncState, plans ...v1alpha1.Plan) *event.Status {
		return &event.Status{Hub: "hub", Plans: plans, Apps: []v1alpha1.AppStatus{
			{Name: "other", Sync: v1alpha1.SyncPending}, {Name: "web", Sync: sync, Health: v1alpha1.HealthHealthy},
		}}
	}
	for name, c := range map[string]struct {
		status    *event.Status
		connected time.Duration
		fate      string
	}{
		"the plan waits":             {status(v1alpha1.SyncManual, v1alpha1.Plan{ID: "plan"}), time.Hour, "sent"},
		"the agent has no snapshot":  {new(event.Status), 0, "kept"},
		"it is still rendering":      {status(v1alpha1.SyncPending), 0, "kept"},
		"it has yet to plan a prune": {status(v1alpha1.SyncRemoving), 0, "kept"},
		"it never ends rendering":    {status(v1alpha1.SyncPending), time.Hour, "dropped"},
		"the change was reverted":    {status(v1alpha1.SyncApplied), 0, "dropped"},
		"another plan waits":         {status(v1alpha1.SyncManual, v1alpha1.Plan{ID: "later"}), 0, "dropped"},
	} {
		approval := v1alpha1.Approval{Plan: "plan", At: metav1.NewTime(now.Add(-time.Hour)), Unsent: true, Apps: []string{"web"}}
		fate := "dropped"
		for _, open := range openApprovals([]v1alpha1.Approval{approval}, &fleet.Report{Since: now.Add(-c.connected), Status: c.status}, now) {
			fate = map[bool]string{true: "kept", false: "sent"}[open.Unsent]
		}
		if fate != c.fate {
			t.Errorf("%s: the approval is %s, and should be %s", name, fate, c.fate)
		}
	}
}
