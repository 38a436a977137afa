package preview

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/evaluate/rollout"
	"github.com/hubward/hubward/internal/evaluate/window"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Action is what happens to an app or an object.
type Action string

// The actions. Only an app can be Unknown: it is held or does not render, on one side or both.
const (
	Added   Action = "added"
	Changed Action = "changed"
	Removed Action = "removed"
	Unknown Action = "unknown"
)

// Change is one change to an app, and every cluster that gets it.
type Change struct {
	App      string   `json:"app"`
	AppSet   string   `json:"appSet,omitempty"`
	Action   Action   `json:"action"`
	Clusters []string `json:"clusters"`
	// Waves are those of the AppSet's rollout that have any of the clusters, in order.
	Waves []string `json:"waves,omitempty"`
	// Windows are those that apply to the app on any of the clusters.
	Windows []window.Description `json:"windows,omitempty"`
	Objects []ObjectChange       `json:"objects,omitempty"`
	// Reason says why the action is unknown.
	Reason string `json:"reason,omitempty"`
	// Note says what else comes with the change, such as the hooks that it runs.
	Note string `json:"note,omitempty"`
}

// Difference is how a fleet differs between two evaluations.
type Difference struct {
	Policy  []PolicyChange `json:"policy"`
	Changes []Change       `json:"changes"`
	// SameObjects are the apps whose new files or values render as the old ones do. They still pass through a rollout.
	SameObjects []PolicyChange `json:"sameObjects"`
	// Problems are those of rendering the new side.
	Problems []v1alpha1.Problem `json:"problems"`
}

// Empty reports whether nothing is listed but problems.
func (d Difference) Empty() bool { return len(d.Policy)+len(d.Changes)+len(d.SameObjects) == 0 }

// Side is an evaluation, and what it was made from.
type Side struct {
	*evaluate.Result
	Control filetree.Tree
	Inputs  source.Inputs
}

// pair is an app on both sides, either of which may lack it.
type pair struct {
	cluster    string
	base, head *evaluate.App
	// jobs are equal for pairs that render alike.
	jobs [2]digest.Digest
	comparison
	specChange
	// stays says that the app is removed, and its objects are not.
	stays bool
}

type comparison struct {
	objects []ObjectChange
	// edits are set only in a fleet that has waves.
	edits []fieldEdit
	hooks string
	// encrypted names the encrypted values that changed.
	encrypted string
	unknown   string
	problems  []v1alpha1.Problem
}

func (p *pair) app() *evaluate.App { return cmp.Or(p.head, p.base) }

// Diff compares the policy of two sides, renders each selected app whose content differs, and groups identical changes.
func Diff(ctx context.Context, base, head Side, options Options) (Difference, error) {
	pairs := changedPairs(base.Result, head.Result, options.Selection)
	options.sealed = true
	apps := appComparison{base: base.Result, head: head.Result, options: options, waved: hasWaves(base.Result) || hasWaves(head.Result)}
	err := options.ForEach(ctx, len(pairs), func(i int) {
		if err := apps.compare(ctx, pairs[i]); err != nil {
			pairs[i].unknown, pairs[i].problems = "it does not render", problemsOf(nil, err)
		}
	})
	if err != nil {
		return Difference{}, err
	}
	var found report
	var policy, same policyList
	for _, p := range pairs {
		found.add(head.Result, Placed{p.cluster, p.app()}, p.problems...)
		p.addTo(&policy, &same)
	}
	if err := (waveComparison{base.Result, head.Result, options}).warn(ctx, pairs, &found); err != nil {
		return Difference{}, err
	}
	addDoubts(ctx, base, head, pairs, &policy)
	extent := newExtent(options.Selection, base.Result, head.Result)
	if err := (&fleetComparison{base, head, options.Selection, extent, &policy}).run(); err != nil {
		return Difference{}, err
	}
	changes := group(pairs)
	addWindows(base.Result, head.Result, pairs, changes, &policy)
	for i := range changes {
		changes[i].Waves = wavesOf(cmp.Or(head.AppSets[changes[i].AppSet], base.AppSets[changes[i].AppSet]), changes[i].Clusters)
	}
	return Difference{policy.changes(extent), changes, same.changes(extent), found.problems()}, nil
}

func (p *pair) addTo(policy, same *policyList) {
	app := p.app()
	if len(p.policy) > 0 {
		about := subject{KindApp, Changed, app.AppSet, "changed"}
		if p.base == nil {
			about.action, about.summary = Added, "new, and differs from the defaults"
		}
		policy.add(about, app.Name, p.cluster, p.policy...)
	}
	if p.newInputs && len(p.objects) == 0 && p.unknown == "" && p.encrypted == "" {
		same.add(subject{KindInputs, Changed, app.AppSet, "new files or values give the same objects"}, app.Name, p.cluster, p.places...)
	}
}

// changedPairs returns, by cluster and name, the apps whose specs are not the same on both sides.
func changedPairs(base, head *evaluate.Result, selection Selection) []*pair {
	type identity struct{ cluster, app string }
	all := map[identity]*pair{}
	for _, app := range selection.In(base) {
		all[identity{app.Cluster, app.Name}] = &pair{cluster: app.Cluster, base: app.App}
	}
	for _, app := range selection.In(head) {
		id := identity{app.Cluster, app.Name}
		switch p := all[id]; {
		case p == nil:
			all[id] = &pair{cluster: app.Cluster, head: app.App}
		case p.base.Digest == app.Digest:
			delete(all, id)
		default:
			p.head = app.App
		}
	}
	pairs := slices.SortedFunc(maps.Values(all), func(a, b *pair) int {
		return cmp.Or(cmp.Compare(a.cluster, b.cluster), cmp.Compare(a.app().Name, b.app().Name))
	})
	for _, p := range pairs {
		if p.head == nil && isHeld(head, p.cluster, p.base) {
			p.unknown = "it is held, and stays as it is"
		} else if p.base == nil && isHeld(base, p.cluster, p.head) {
			p.unknown = "it is held at the base"
		}
	}
	return pairs
}

func isHeld(fleet *evaluate.Result, cluster string, app *evaluate.App) bool {
	covers := func(hold event.Hold) bool { return hold.Covers(app.Name, app.AppSet) }
	its := fleet.Clusters[cluster]
	return fleet.MapUnknown || slices.ContainsFunc(fleet.Holds, covers) || its != nil && slices.ContainsFunc(its.Holds, covers)
}

// group lists each object's change once, and joins those of an app that reach the same clusters.
func group(pairs []*pair) []Change {
	type heading struct {
		app, appSet, reason, note string
		action                    Action
	}
	type item struct {
		heading
		object ObjectChange
	}
	var order []item
	clusters := map[item][]string{}
	for _, p := range pairs {
		title, objects := heading{app: p.app().Name, appSet: p.app().AppSet, note: strings.TrimSpace(p.encrypted + " " + p.hooks), action: Changed}, p.objects
		switch {
		case p.unknown != "":
			title.action, title.reason, title.note, objects = Unknown, p.unknown, "", nil
		case p.base == nil:
			title.action = Added
		case p.stays:
			title.action, title.note = Removed, "The app's policy leaves these objects on the cluster."
		case p.head == nil:
			title.action = Removed
		}
		if len(objects) == 0 && (title.action != Changed || p.encrypted != "") {
			objects = []ObjectChange{{}}
		}
		for _, object := range objects {
			one := item{title, object}
			if clusters[one] == nil {
				order = append(order, one)
			}
			clusters[one] = append(clusters[one], p.cluster)
		}
	}

	type reached struct {
		heading
		clusters string
	}
	changes, position := []Change{}, map[reached]int{}
	for _, one := range order {
		key := reached{one.heading, strings.Join(clusters[one], "\n")}
		if _, started := position[key]; !started {
			position[key] = len(changes)
			changes = append(changes, Change{App: one.app, AppSet: one.appSet, Action: one.action, Reason: one.reason, Note: one.note, Clusters: clusters[one]})
		}
		if change := &changes[position[key]]; one.object != (ObjectChange{}) {
			change.Objects = append(change.Objects, one.object)
		}
	}
	slices.SortStableFunc(changes, func(a, b Change) int {
		return cmp.Or(cmp.Compare(a.App, b.App), cmp.Compare(len(b.Clusters), len(a.Clusters)))
	})
	return changes
}

func wavesOf(set *evaluate.AppSet, clusters []string) []string {
	if set == nil || set.Rollout == nil {
		return nil
	}
	touched := map[int]bool{}
	for _, cluster := range clusters {
		if wave, placed := set.Wave[cluster]; placed {
			touched[wave] = true
		}
	}
	var names []string
	for i, wave := range rollout.Waves(*set.Rollout) {
		if touched[i] {
			names = append(names, wave.Name)
		}
	}
	return names
}

func hasWaves(fleet *evaluate.Result) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(fleet.AppSets)), func(set *evaluate.AppSet) bool { return set.Rollout != nil })
}
