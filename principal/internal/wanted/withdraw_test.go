package wanted

import (
	"testing"

	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func TestAnAbortWithdrawsANewAppOnlyWhereNothingIsInDoubt(t *testing.T) {
	for name, test := range map[string]struct {
		completed *Content
		brought   string
		level     int
		want      string
	}{
		"known to be new":             {contentOf("web/a=1"), "prod", event.Protocol, "a=1"},
		"new only elsewhere":          {contentOf("web/a=1"), "other", event.Protocol, "a=1 web/b?"},
		"held before":                 {contentOf("web/a=1 web/b?"), "prod", event.Protocol, "a=1 web/b? web/?"},
		"the earlier content is lost": {nil, "prod", event.Protocol, "web/a? web/b? web/?"},
		"manual, on an old agent":     {contentOf("web/a=1"), "prod", 1, "a=1 web/b?"},
	} {
		state := unreleased(test.completed, "web/a=2 web/b=1")
		state.Result.Clusters["prod"].Apps[1].Manual = true
		progress := state.Rollouts[0].Progress
		progress.Phase, progress.Brought = v1alpha1.RolloutAborted, []string{test.brought}
		if got := describe(state.Targets("prod", &event.Hello{Protocol: test.level})); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}
