package wanted

import (
	"cmp"
	"slices"

	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/principal/internal/guard"
)

// Target is what one cluster is sent.
type Target struct {
	// Apps are sorted by name.
	Apps        []*evaluate.App
	Holds       []event.Hold
	GuardedSets []string
	Unlisted    bool
	// Unreleased has, for each app whose latest content a rollout has yet to bring here, the reason.
	Unreleased map[string]string
}

// Target returns what a cluster is to be sent. Before the first evaluation that is nothing, under a hold.
func (s *State) Target(name string) *Target {
	if !s.Evaluated() {
		return &Target{Holds: []event.Hold{{Reason: s.Outage()}}}
	}
	target := &Target{Holds: s.Result.Holds, GuardedSets: s.Release.Guarded[name]}
	cluster := s.Result.Clusters[name]
	if cluster == nil {
		target.Unlisted = !s.Result.MapUnknown
		return target
	}
	target.Apps = cluster.Apps
	target.Holds = slices.Concat(cluster.Holds, s.Result.Holds)
	for _, rollout := range s.Rollouts {
		rollout.gate(cluster, target)
	}
	return target
}

// App returns the app of that name, or nil.
func (t *Target) App(name string) *evaluate.App { return findApp(t.Apps, name) }

// Hold returns the hold that keeps an app which the target lacks, or nil.
func (t *Target) Hold(app, appSet string) *event.Hold { return findHold(t.Holds, app, appSet) }

// Equal reports whether two targets give the same snapshot.
func (t *Target) Equal(other *Target) bool {
	return t.Unlisted == other.Unlisted && sameApps(t.Apps, other.Apps) &&
		slices.Equal(t.Holds, other.Holds) && slices.Equal(t.GuardedSets, other.GuardedSets)
}

func sameApps(a, b []*evaluate.App) bool {
	return slices.EqualFunc(a, b, func(x, y *evaluate.App) bool { return x == y || x.Digest == y.Digest })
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

// Fates returns what becomes of each app that a cluster has: now, or once rollouts reach it.
func (s *State) Fates(name string) func(app, appSet string) guard.Fate {
	target := s.Target(name)
	latest := target
	if cluster := s.Cluster(name); cluster != nil && len(s.Rollouts) > 0 {
		latest = &Target{Apps: cluster.Apps, Holds: slices.Concat(cluster.Holds, s.Result.Holds)}
	}
	return func(app, appSet string) guard.Fate {
		if latest == target {
			return target.fate(app, appSet)
		}
		return max(target.fate(app, appSet), latest.fate(app, appSet))
	}
}

func (t *Target) fate(app, appSet string) guard.Fate {
	switch {
	case t.App(app) != nil:
		return guard.Stays
	case t.Hold(app, appSet) != nil:
		return guard.Unknown
	default:
		return guard.Goes
	}
}
