package wanted

import (
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/release"
)

func TestAnAgentIsNeverSentWhatItWouldMisread(t *testing.T) {
	state := &State{Release: release.New(), Result: evaluation("web/agent=1 web/new=1 web/plain=1")}
	state.Release.Manual = map[string]map[string]string{"prod": {"gone": "web"}}
	apps := state.Cluster("prod").Apps
	apps[0].Namespace, apps[1].Level = "fleet", event.Protocol

	for level, want := range map[int]string{
		event.Protocol:             "agent=1 new=1 plain=1",
		event.PreviousProtocol:     "agent=1 plain=1 web/gone? web/new?",
		event.PreviousProtocol - 1: "agent=1 web/gone? web/new? web/plain? /?",
	} {
		targets := state.Targets("prod", &event.Hello{Protocol: level, AgentVersion: "v0.9", Namespace: "fleet"})
		if got := describe(targets); got != want {
			t.Errorf("level %d is sent %q, want %q", level, got, want)
		}
		for _, hold := range targets.Holds {
			if hold.Kind != event.HoldLevel || !strings.HasPrefix(hold.Reason, "upgrade the agent: version v0.9") {
				t.Errorf("level %d has the hold %+v", level, hold)
			}
		}
	}
}

func TestAnAgentThatWouldOverlookHealthRulesGetsOnlyItsUpgrade(t *testing.T) {
	state := &State{Release: release.New(), Result: evaluation("web/agent=1 web/plain=1")}
	state.Cluster("prod").Apps[0].Namespace = "fleet"
	state.Result.Health = []v1alpha1.HealthRule{{Kind: "Kite", Healthy: "true"}}

	for level, want := range map[int]string{event.HealthProtocol: "agent=1 plain=1", event.HealthProtocol - 1: "agent=1 web/plain?"} {
		targets := state.Targets("prod", &event.Hello{Protocol: level, Namespace: "fleet"})
		if got := describe(targets); got != want {
			t.Errorf("level %d is sent %q, want %q", level, got, want)
		}
		if sent := state.Snapshot(targets).Health; len(sent) != 1 {
			t.Errorf("level %d is sent the rules %v", level, sent)
		}
	}
}
