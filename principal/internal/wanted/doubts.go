package wanted

import (
	"maps"
	"slices"

	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/event"
)

// doubt notes what looks like a slip in a cluster's inputs. The agent does the asking, as it alone knows what a change deletes.
func (s *State) doubt(cluster string, t *Targets) {
	t.Doubts, t.emptied = s.Result.NearMisses(cluster), s.Release.Emptied
	if t.Doubts == nil {
		t.Doubts = s.Result.Emptied(cluster, t.emptied)
		return
	}
	for appSet, reasons := range s.Result.Emptied(cluster, t.emptied) {
		t.Doubts[appSet] = append(t.Doubts[appSet], reasons...)
	}
}

// doubtsOf returns those that go with a released app. Earlier content has none, or the agent would take them for settled.
func (t *Targets) doubtsOf(app *evaluate.App) []string {
	if _, gated := t.gated[app.Name]; gated || t.Doubts == nil && t.emptied == nil {
		return nil
	}
	return slices.Concat(t.Doubts[app.AppSet], app.Emptied(t.emptied))
}

// gateByDoubts stands in for an agent that would overlook them. It returns the holds on apps that the hub cannot name.
func (s *State) gateByDoubts(cluster string, agent *event.Hello, t *Targets) (broad []event.Hold) {
	emptied := s.Result.Emptied(cluster, t.emptied)
	for _, app := range t.wanted {
		if doubts := slices.Concat(emptied[app.AppSet], app.Emptied(t.emptied)); len(doubts) > 0 {
			t.put(t.Of(app.Name, app.AppSet).shut(event.HoldLevel, upgrade(agent, "would delete without asking, though "+doubts[0]), nil))
		}
	}
	if len(t.Doubts) > 0 {
		t.GuardedSets = slices.Concat(t.GuardedSets, slices.Sorted(maps.Keys(t.Doubts)))
	}
	if t.Uncounted {
		broad = append(broad, event.Hold{Kind: event.HoldLevel, Reason: upgrade(agent, "would remove apps before the hub has counted the fleet's again")})
	}
	return broad
}
