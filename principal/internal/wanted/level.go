package wanted

import (
	"cmp"
	"fmt"

	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/kube/hub"
)

// gateByLevel keeps from an older agent whatever it would misread. It returns the holds on apps that the hub cannot name.
func (s *State) gateByLevel(cluster string, agent *event.Hello, t *Targets) []event.Hold {
	outdated, onlyUpgrade := agent.Protocol < event.PreviousProtocol, upgrade(agent, "is too old to be sent anything but its own upgrade")
	for _, target := range t.Named() {
		switch app := target.Released; {
		case target.Withdrawn && target.Wanted.Manual && agent.Protocol < event.ManualRemovalProtocol:
			target.Gate, target.Withdrawn = nil, false
			t.put(target.shut(event.HoldLevel, upgrade(agent, "would remove this manual app without asking"), nil))
		case app == nil:
		case int(app.Level) > max(agent.Protocol, 1):
			t.put(target.shut(event.HoldLevel, upgrade(agent, "does not know a field that this app uses"), nil))
		case app.Namespace == cmp.Or(agent.Namespace, hub.DefaultNamespace):
			// It may be the agent's own upgrade.
		case outdated:
			t.put(target.shut(event.HoldLevel, onlyUpgrade, nil))
		case agent.Protocol < event.HealthProtocol && len(s.Result.Health) > 0:
			// Only the agent knows which kinds an app has.
			t.put(target.shut(event.HoldLevel, upgrade(agent, "would judge this app without the health rules of hubward.yaml"), nil))
		}
	}
	if agent.Protocol < event.ManualRemovalProtocol {
		for name, appSet := range s.Release.Manual[cluster] {
			if target := t.Of(name, appSet); target.Gate == nil && target.Wanted == nil {
				t.put(target.shut(event.HoldLevel, upgrade(agent, "would remove this manual app without asking"), nil))
			}
		}
	}
	if outdated {
		return []event.Hold{{Kind: event.HoldLevel, Reason: onlyUpgrade}}
	}
	return nil
}

func upgrade(agent *event.Hello, cause string) string {
	return fmt.Sprintf("upgrade the agent: version %.64s %s", agent.AgentVersion, cause)
}
