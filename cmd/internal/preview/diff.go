package preview

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/data/memo"
	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/evaluate/rollout"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/kube/mask"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/internal/render/appsecrets"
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
	Waves   []string       `json:"waves,omitempty"`
	Objects []ObjectChange `json:"objects,omitempty"`
	// Reason says why the action is unknown.
	Reason string `json:"reason,omitempty"`
}

// Difference is how the manifests of a fleet differ between two evaluations.
type Difference struct {
	Changes []Change `json:"changes"`
	// Problems are those of rendering the new side.
	Problems []v1alpha1.Problem `json:"problems"`
}

// pair is an app on both sides, either of which may lack it.
type pair struct {
	cluster    string
	base, head *evaluate.App
	comparison
}

type comparison struct {
	objects  []ObjectChange
	unknown  string
	problems []v1alpha1.Problem
}

func (p *pair) app() *evaluate.App { return cmp.Or(p.head, p.base) }

// Diff renders each selected app whose spec differs between base and head, and groups identical changes.
func Diff(ctx context.Context, base, head *evaluate.Result, options Options) (Difference, error) {
	pairs := changedPairs(base, head, options.Selection)
	var alike memo.Cache[[2]digest.Digest, comparison]
	var chance render.Chance
	err := options.forEach(ctx, len(pairs), func(i int) {
		p := pairs[i]
		before, baseErr := newJob(base, p.base)
		after, err := newJob(head, p.head)
		if err = cmp.Or(err, baseErr); err == nil && before.key != after.key {
			held := p.unknown
			p.comparison, err = alike.Get([2]digest.Digest{before.key, after.key}, func() (comparison, error) {
				var secrets mask.Secrets
				addInputs(&secrets, base.Clusters[p.cluster], before)
				addInputs(&secrets, head.Clusters[p.cluster], after)
				return compare(ctx, before, after, options, &chance, &secrets)
			})
			p.unknown = cmp.Or(held, p.unknown)
		}
		if err != nil {
			p.unknown, p.problems = "it does not render", problemsOf(nil, err)
		}
	})
	if err != nil {
		return Difference{}, err
	}
	var found report
	for _, p := range pairs {
		found.add(head, Placed{p.cluster, p.app()}, p.problems...)
	}
	changes := group(pairs)
	for i := range changes {
		changes[i].Waves = wavesOf(cmp.Or(head.AppSets[changes[i].AppSet], base.AppSets[changes[i].AppSet]), changes[i].Clusters)
	}
	return Difference{changes, found.problems()}, nil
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

// addInputs adds the secrets among an app's values and its cluster's keys, which a chart may put under any name.
func addInputs(secrets *mask.Secrets, cluster *evaluate.Cluster, of job) {
	if cluster == nil || of.spec == nil {
		return
	}
	secrets.AddObject(cluster.Keys)
	appsecrets.Add(secrets, of.spec, of.bundles)
}

func compare(ctx context.Context, before, after job, options Options, chance *render.Chance, secrets *mask.Secrets) (comparison, error) {
	newer, err := after.render(ctx, options, chance)
	if err != nil {
		return comparison{}, err
	}
	compared := comparison{problems: problemsOf(newer, nil)}
	// A failure at the base is no error: this may be the very change that mends it.
	if older, failure := before.render(ctx, options, chance); failure != nil {
		compared.unknown = "it does not render at the base"
	} else {
		compared.objects, err = compareObjects(withHooks(older), withHooks(newer), secrets)
	}
	return compared, err
}

// group lists each object's change once, and joins those of an app that reach the same clusters.
func group(pairs []*pair) []Change {
	type heading struct {
		app, appSet, reason string
		action              Action
	}
	type item struct {
		heading
		object ObjectChange
	}
	var order []item
	clusters := map[item][]string{}
	for _, p := range pairs {
		title, objects := heading{app: p.app().Name, appSet: p.app().AppSet, action: Changed}, p.objects
		switch {
		case p.unknown != "":
			title.action, title.reason, objects = Unknown, p.unknown, []ObjectChange{{}}
		case p.base == nil:
			title.action = Added
		case p.head == nil:
			title.action = Removed
		}
		for _, object := range objects {
			one := item{title, object}
			if clusters[one] == nil {
				order = append(order, one)
			}
			clusters[one] = append(clusters[one], p.cluster)
		}
	}

	type reach struct {
		heading
		clusters string
	}
	changes, position := []Change{}, map[reach]int{}
	for _, one := range order {
		key := reach{one.heading, strings.Join(clusters[one], "\n")}
		if _, started := position[key]; !started {
			position[key] = len(changes)
			changes = append(changes, Change{App: one.app, AppSet: one.appSet, Action: one.action, Reason: one.reason, Clusters: clusters[one]})
		}
		if change := &changes[position[key]]; one.action != Unknown {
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
