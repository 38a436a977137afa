package wanted

import (
	"cmp"
	"maps"
	"slices"

	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/event"
)

// Targets are those of one cluster, and what its agent is sent for them.
type Targets struct {
	// Apps are the released ones, sorted by name.
	Apps        []*evaluate.App
	Holds       []event.Hold
	GuardedSets []string
	Unlisted    bool
	Uncounted   bool
	// Doubts are by AppSet.
	Doubts map[string][]string

	// wanted is sorted by name. Most apps have no gate, so only those that do have a Target of their own.
	wanted []*evaluate.App
	gated  map[string]Target
	// emptied is the release's.
	emptied []string
	// shutter is nil unless some window is closed. follows says that another gate goes by what the agent reports.
	shutter *shutter
	follows bool
}

// Targets returns a cluster's, windows and forced syncs aside: TargetsOn has those. Before the first evaluation that is nothing, under a hold.
// The agent is nil if none has said what it understands.
func (s *State) Targets(cluster string, agent *event.Hello) *Targets {
	return s.targets(cluster, agent, s.Rollouts, nil)
}

// Eventual returns the targets that a cluster will have once every rollout has reached it.
func (s *State) Eventual(cluster string, agent *event.Hello) *Targets {
	return s.targets(cluster, agent, nil, nil)
}

// TargetsBehind returns the targets that a cluster will have once every rollout but one has reached it.
func (s *State) TargetsBehind(r *Rollout, cluster string, agent *event.Hello) *Targets {
	return s.targets(cluster, agent, []*Rollout{r}, nil)
}

func (s *State) targets(name string, agent *event.Hello, rollouts []*Rollout, on *Standing) *Targets {
	if !s.Evaluated() {
		return &Targets{Holds: []event.Hold{{Kind: event.HoldPending, Reason: s.Outage()}}}
	}
	t := &Targets{Holds: slices.Clip(s.Result.Holds), GuardedSets: s.Release.Guarded[name], Uncounted: len(s.Release.Uncounted) > 0}
	cluster := s.Result.Clusters[name]
	if cluster == nil {
		t.Unlisted = !s.Result.MapUnknown
		s.gateByWindows(name, on, t)
		t.release()
		t.holdForWindows()
		return t
	}
	t.wanted, t.Holds = cluster.Apps, slices.Concat(cluster.Holds, s.Result.Holds)
	s.doubt(name, t)
	var broad []event.Hold
	for _, rollout := range rollouts {
		broad = append(broad, rollout.gate(name, t)...)
		s.gateStopped(rollout, name, on, t)
	}
	broad = s.passWaves(on, t, broad)
	if agent != nil && agent.Protocol < event.Protocol {
		broad = append(broad, s.gateByLevel(name, agent, t)...)
	}
	if agent != nil && agent.Protocol < event.DoubtProtocol {
		broad = append(broad, s.gateByDoubts(name, agent, t)...)
	}
	s.gateByWindows(name, on, t)
	t.release()
	t.Holds = append(t.Holds, broad...)
	t.holdForWindows()
	return t
}

// Of returns an app's target. The AppSet is the one that the cluster knows it by, for an app that is not wanted.
func (t *Targets) Of(name, appSet string) Target {
	if target, found := t.gated[name]; found {
		return target
	}
	if app := findApp(t.wanted, name); app != nil {
		return open(app)
	}
	target := Target{Name: name, AppSet: appSet, Gate: findHold(t.Holds, name, appSet)}
	if target.Gate != nil {
		target.Project = target.Gate.Project
	}
	return target
}

// Named returns the target of every app that the hub can name, sorted. A cluster may report others.
func (t *Targets) Named() []Target {
	named := make([]Target, 0, len(t.wanted))
	for _, app := range t.wanted {
		if _, gated := t.gated[app.Name]; !gated {
			named = append(named, open(app))
		}
	}
	ungated := len(named)
	named = slices.AppendSeq(named, maps.Values(t.gated))
	for _, hold := range t.Holds {
		if hold.App != "" {
			named = append(named, t.Of(hold.App, hold.AppSet))
		}
	}
	if len(named) == ungated {
		return named
	}
	slices.SortStableFunc(named, func(a, b Target) int { return cmp.Compare(a.Name, b.Name) })
	return slices.CompactFunc(named, func(a, b Target) bool { return a.Name == b.Name })
}

// Equal reports whether two clusters' targets give the same snapshot.
func (t *Targets) Equal(other *Targets) bool {
	same := func(a, b *evaluate.App) bool {
		return (a == b || a.Digest == b.Digest) && slices.Equal(t.doubtsOf(a), other.doubtsOf(b))
	}
	return t.Unlisted == other.Unlisted && t.Uncounted == other.Uncounted && slices.EqualFunc(t.Apps, other.Apps, same) &&
		slices.EqualFunc(t.Holds, other.Holds, event.Hold.Equal) && slices.Equal(t.GuardedSets, other.GuardedSets) &&
		maps.EqualFunc(t.Doubts, other.Doubts, slices.Equal)
}

func open(app *evaluate.App) Target {
	return Target{Name: app.Name, AppSet: app.AppSet, Project: app.Project, Wanted: app, Released: app}
}

// put keeps what a gate has made of a target.
func (t *Targets) put(target Target) {
	if target.Gate == nil {
		return
	}
	if t.gated == nil {
		t.gated = map[string]Target{}
	}
	t.gated[target.Name] = target
}

// release works out what is sent, once every gate has had its say.
func (t *Targets) release() {
	if t.Apps = t.wanted; len(t.gated) == 0 {
		return
	}
	t.Apps = make([]*evaluate.App, 0, len(t.wanted))
	for _, target := range t.Named() {
		switch {
		case target.Released != nil:
			t.Apps = append(t.Apps, target.Released)
		case target.Withdrawn:
		case target.Wanted != nil || target.Removed() || target.Gate.App == "":
			// A hold on a whole set is repeated by name, since the agent may know the app by another set.
			hold := *target.Gate
			hold.App = target.Name
			t.Holds = append(t.Holds, hold)
		}
	}
}

func findApp(sorted []*evaluate.App, name string) *evaluate.App {
	index, found := slices.BinarySearchFunc(sorted, name, func(app *evaluate.App, name string) int { return cmp.Compare(app.Name, name) })
	if !found {
		return nil
	}
	return sorted[index]
}

func findHold(holds []event.Hold, app, appSet string) *event.Hold {
	for i := range holds {
		if holds[i].Covers(app, appSet) {
			return &holds[i]
		}
	}
	return nil
}
