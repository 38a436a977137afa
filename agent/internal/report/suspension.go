package report

import (
	"strings"

	"github.com/hubward/hubward/agent/internal/model"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// noteSuspension names the suspension that the agent obeys, and keeps content that waits from hiding drift.
func noteSuspension(c *model.Cluster, a *model.App, status *v1alpha1.AppStatus) {
	if a.Suspension != nil && c.Obeys(a.Suspension.ID) {
		status.Suspension = a.Suspension.ID
	}
	if a.Frozen && a.Suspension == nil && (status.Sync == v1alpha1.SyncApplied || status.Sync == v1alpha1.SyncDrifted || status.Sync == v1alpha1.SyncPending) {
		status.Sync, status.Message = v1alpha1.SyncPending, a.Frost()
	} else if a.WasSuspended && a.Drifted != "" && status.Sync != v1alpha1.SyncDrifted {
		status.Message = strings.TrimPrefix(status.Message+"; "+a.Drifted, "; ")
	}
}
