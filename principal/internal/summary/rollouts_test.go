package summary

import (
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate/rollout"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func TestOneWhoMayNotSeeEveryClusterHearsOfARollbackAndNotOfItsCause(t *testing.T) {
	progress := rollout.New()
	progress.Rollback = &v1alpha1.AutomaticRollback{Wave: "canary", Cause: "hush failed"}
	progress.EarlierRollbacks = []v1alpha1.AutomaticRollback{*progress.Rollback}
	progress.Checks = []v1alpha1.CheckStatus{{Cluster: "hush"}}
	status := progress.Status("web", nil)
	Fleet{}.trimRollout(status, nil, nil, true)
	if shown := values.JSON(status); strings.Contains(shown, "hush") || status.Rollback == nil {
		t.Errorf("they see %s", shown)
	}
	if progress.Rollback.Cause == "" || progress.EarlierRollbacks[0].Cause == "" {
		t.Errorf("the release has lost its causes: %+v", progress)
	}
}
