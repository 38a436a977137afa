package changelog

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/render/appspec"
)

// These keep a change small whatever the fleet. What passes them is known less exactly.
const (
	someNames = 5
	// mostApps is for one list, and the budgets are for all the lists of a change.
	mostApps      = 200
	appBudget     = 2000
	clusterBudget = 12000
	mostMarks     = 256
	markBudget    = 4096
)

// differ compares two evaluations.
type differ struct {
	before, after *Tracker
	blame         *blamer
	parts         map[partKey]*gathered
	lists         map[string][]string
}

type partKey struct {
	// app is set only for one with no AppSet.
	appSet, app, project string
	effect               Effect
	cause                int
}

type gathered struct {
	Part
	// apps and clusters are nil once they have proved too many to keep.
	apps     map[string]bool
	clusters []string
	count    int
}

func (d *differ) run() (*Change, map[string][]string) {
	clusters := slices.Sorted(maps.Keys(d.after.result.Clusters))
	for name := range d.before.result.Clusters {
		if d.after.result.Clusters[name] == nil {
			clusters = append(clusters, name)
		}
	}
	for _, cluster := range clusters {
		for was, now := range d.pairs(cluster) {
			if was != now {
				d.gather(cluster, was, now)
			}
		}
	}
	parts := slices.SortedFunc(maps.Values(d.parts), func(a, b *gathered) int {
		return cmp.Or(cmp.Compare(a.Key(), b.Key()), cmp.Compare(a.Project, b.Project), cmp.Compare(a.Effect, b.Effect), cmp.Compare(a.Cause, b.Cause))
	})
	change := &Change{Causes: d.blame.causes}
	d.noteExceptions(clusters, d.name(change, parts))
	for _, part := range parts {
		change.Parts = append(change.Parts, part.Part)
	}
	return change, d.lists
}

// pairs yields what each of a cluster's apps was and is. Either may be nil.
func (d *differ) pairs(cluster string) iter.Seq2[*evaluate.App, *evaluate.App] {
	return func(yield func(was, now *evaluate.App) bool) {
		before := d.before.known(cluster)
		var after []*evaluate.App
		if found := d.after.result.Clusters[cluster]; found != nil {
			after = found.Apps
		}
		for len(before)+len(after) > 0 {
			var was, now *evaluate.App
			switch {
			case len(before) > 0 && len(after) > 0 && (before[0] == after[0] || before[0].Name == after[0].Name):
				was, now, before, after = before[0], after[0], before[1:], after[1:]
			case len(after) == 0, len(before) > 0 && before[0].Name < after[0].Name:
				was, before = before[0], before[1:]
			default:
				now, after = after[0], after[1:]
			}
			if !yield(was, now) {
				return
			}
		}
	}
}

// classify returns the part that an app belongs to, which has no effect if the app has not changed.
func (d *differ) classify(cluster string, was, now *evaluate.App) (key partKey) {
	switch {
	case was == nil:
		key.effect = Added
	case now == nil && d.after.holds(cluster, was), now != nil && was.Digest == now.Digest:
		return key
	case now == nil:
		key.effect = Removed
	case !slices.Equal(was.Bundles, now.Bundles) || !appspec.SameContent(was.Spec, now.Spec):
		key.effect = Changed
	case was.AppSet != now.AppSet:
		key.effect = Moved
	default:
		key.effect = Retuned
	}
	app, since := cmp.Or(now, was), d.before.basis
	if was == nil || slices.Contains(d.before.held[cluster], was) {
		since = d.before.basisOf(app.AppSet, app.Name)
	}
	if key.appSet, key.project, key.cause = app.AppSet, app.Project, d.blame.of(since, was, now); app.AppSet == "" {
		key.app = app.Name
	}
	return key
}

func (d *differ) gather(cluster string, was, now *evaluate.App) {
	key := d.classify(cluster, was, now)
	if key.effect == "" {
		if now == nil {
			if d.after.held == nil {
				d.after.held = map[string][]*evaluate.App{}
			}
			d.after.held[cluster] = append(d.after.held[cluster], was)
		}
		return
	}
	name, part := cmp.Or(now, was).Name, d.parts[key]
	if part == nil {
		part = &gathered{apps: map[string]bool{}}
		part.Part = Part{AppSet: key.appSet, Project: key.project, Effect: key.effect, Cause: key.cause, Apps: Names{Some: []string{name}}}
		d.parts[key] = part
	}
	if part.apps[name], part.count = true, part.count+1; len(part.clusters) == 0 || part.clusters[len(part.clusters)-1] != cluster {
		part.clusters = append(part.clusters, cluster)
	}
}

// name gives the parts their names. It returns, by key, those whose names may take in apps that are not theirs.
func (d *differ) name(change *Change, parts []*gathered) map[string][]*gathered {
	inexact, places := map[string][]*gathered{}, map[digest.Digest]int{}
	appRoom, clusterRoom := appBudget, clusterBudget
	for _, part := range parts {
		exact := part.count == len(part.apps)*len(part.clusters)
		slices.Sort(part.clusters)
		id := digest.Of([]byte(strings.Join(part.clusters, "\n")))
		if _, known := places[id]; !known {
			places[id] = len(change.Places)
			change.Places = append(change.Places, d.keep(part.clusters, clusterBudget, &clusterRoom))
		}
		if part.Place = places[id]; change.Places[part.Place].IsOpen() {
			part.clusters, exact = nil, false
		}
		if part.Apps = d.keep(slices.Sorted(maps.Keys(part.apps)), mostApps, &appRoom); part.Apps.IsOpen() {
			part.apps, exact = nil, false
		}
		if part.Sparse = !exact; part.Sparse {
			inexact[part.Key()] = append(inexact[part.Key()], part)
		}
	}
	return inexact
}

func (d *differ) keep(names []string, most int, room *int) Names {
	kept := Names{Some: slices.Clone(names[:min(len(names), someNames)]), Count: len(names)}
	if len(names) <= someNames || len(names) > most {
		return kept
	}
	id := digest.Of([]byte(strings.Join(names, "\n"))).Short()
	if d.lists[id] == nil {
		if len(names) > *room {
			return kept
		} else if d.lists == nil {
			d.lists = map[string][]string{}
		}
		d.lists[id], *room = names, *room-len(names)
	}
	kept.List = id
	return kept
}

// noteExceptions marks the apps that a part's names take in, and that are not its own.
func (d *differ) noteExceptions(clusters []string, inexact map[string][]*gathered) {
	if len(inexact) == 0 {
		return
	}
	room := markBudget
	for _, cluster := range clusters {
		for was, now := range d.pairs(cluster) {
			app := cmp.Or(now, was)
			for _, part := range inexact[keyOf(app.AppSet, app.Name)] {
				if part.takesIn(cluster, app.Name) && d.parts[d.classify(cluster, was, now)] != part {
					part.except(mark(cluster, app.Name), &room)
				}
			}
		}
	}
}

func (g *gathered) takesIn(cluster, app string) bool {
	_, there := slices.BinarySearch(g.clusters, cluster)
	return !g.Vague && (there || g.clusters == nil) && (g.apps == nil || g.apps[app])
}

func (g *gathered) except(mark uint32, room *int) {
	if len(g.Except) == mostMarks || *room == 0 {
		g.Except, g.Vague = nil, true
		return
	}
	at, _ := slices.BinarySearch(g.Except, mark)
	g.Except, *room = slices.Insert(g.Except, at, mark), *room-1
}
