// Package forecast is the command's part of diff --live: which apps unmerged content would change, and one grouped
// answer from what each cluster says of them. It does no I/O.
package forecast

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/hubward/hubward/cmd/internal/preview"
	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Sides are what a candidate is found from.
type Sides struct {
	Fleet *v1alpha1.PlanBase
	// Base is nil to compare with what the fleet runs.
	Base, Head *evaluate.Result
	preview.Selection
	// Emptied names, in order, the files that the change leaves blank or cuts off.
	Emptied []string
}

// Candidate is what the new side changes.
type Candidate struct {
	Sides
	// changes are in order of cluster and app.
	changes []*change
	// unseen are the holds, on every cluster, that cover no app which is known by name.
	unseen []event.Hold
	listed map[string]map[string]*v1alpha1.PlanBaseApp
}

// change is an app on a cluster that is new, different, gone or unknown. With no name it is all that a hold may hide there.
type change struct {
	cluster, name string
	// before is nil for a new app, and after for one that goes or is held.
	before *v1alpha1.PlanBaseApp
	after  *evaluate.App
	// unchecked says why it is not sent, if it is not.
	unchecked *v1alpha1.Finding
}

func (c *change) appSet() string {
	if c.after != nil {
		return c.after.AppSet
	} else if c.before != nil {
		return c.before.AppSet
	}
	return ""
}

func (c *change) isHeld() bool { return c.unchecked != nil && c.unchecked.Cause == v1alpha1.CauseHeld }

func unchecked(cause v1alpha1.Cause, format string, args ...any) *v1alpha1.Finding {
	return &v1alpha1.Finding{Cause: cause, Message: fmt.Sprintf(format, args...)}
}

// Find compares the sides by their specs, and renders nothing.
func Find(sides Sides) *Candidate {
	c := &Candidate{Sides: sides, listed: map[string]map[string]*v1alpha1.PlanBaseApp{}}
	for _, cluster := range sides.Fleet.Clusters {
		c.listed[cluster.Name] = make(map[string]*v1alpha1.PlanBaseApp, len(cluster.Apps))
		for i := range cluster.Apps {
			c.listed[cluster.Name][cluster.Apps[i].Name] = &cluster.Apps[i]
		}
	}
	clusters := slices.AppendSeq(slices.Collect(maps.Keys(c.listed)), maps.Keys(c.Head.Clusters))
	if c.Base != nil {
		clusters = slices.AppendSeq(clusters, maps.Keys(c.Base.Clusters))
	}
	slices.Sort(clusters)
	for _, cluster := range slices.Compact(clusters) {
		if c.HasCluster(cluster) {
			c.changes = append(c.changes, c.changesOn(cluster)...)
		}
	}
	for _, hold := range c.Head.Holds {
		if c.isUnseen(hold, c.changes) {
			c.unseen = append(c.unseen, hold)
		}
	}
	return c
}

// before returns the apps to compare a cluster's with, by name. Running is the digest to compare. The fleet's apps stand
// in for those that the base holds.
func (c *Candidate) before(cluster string) map[string]*v1alpha1.PlanBaseApp {
	if c.Base == nil {
		return maps.Clone(c.listed[cluster])
	}
	apps, held := map[string]*v1alpha1.PlanBaseApp{}, holdsOn(c.Base, cluster)
	for name, app := range c.listed[cluster] {
		if held.on(app) != nil {
			apps[name] = app
		}
	}
	for _, app := range appsOn(c.Base, cluster) {
		apps[app.Name] = &v1alpha1.PlanBaseApp{Name: app.Name, AppSet: app.AppSet, Project: app.Project, Namespace: app.Namespace, Running: app.Digest.String()}
	}
	return apps
}

func (c *Candidate) changesOn(cluster string) (changes []*change) {
	before, held := c.before(cluster), holdsOn(c.Head, cluster)
	for _, app := range appsOn(c.Head, cluster) {
		had := before[app.Name]
		delete(before, app.Name)
		if (had == nil || !app.Digest.Is(had.Running)) && (c.Has(app.Name, app.Project) || had != nil && c.Has(app.Name, had.Project)) {
			changes = append(changes, &change{cluster: cluster, name: app.Name, before: had, after: app, unchecked: unsendable(app)})
		}
	}
	for name, had := range before {
		if c.Has(name, had.Project) {
			changes = append(changes, &change{cluster: cluster, name: name, before: had, unchecked: unremovable(held, had)})
		}
	}
	if its := c.Head.Clusters[cluster]; its != nil {
		for _, hold := range its.Holds {
			if before[hold.App] == nil && c.isUnseen(hold, changes) {
				changes = append(changes, &change{cluster: cluster, name: hold.App, unchecked: heldBy(hold)})
			}
		}
	}
	if c.listed[cluster] == nil && !c.Fleet.AnyCluster {
		for _, one := range changes {
			one.unchecked = cmp.Or(one.unchecked, unchecked(v1alpha1.CausePermission, "you may not plan on this cluster"))
		}
	}
	slices.SortStableFunc(changes, func(a, b *change) int { return cmp.Compare(a.name, b.name) })
	return changes
}

func unsendable(app *evaluate.App) *v1alpha1.Finding {
	if app.Incomplete {
		return unchecked(v1alpha1.CausePermission, "it moves to project %s, which is not among those that were chosen", app.Project)
	} else if len(app.Spec) > limit.LiveDiffSpecBytes {
		return unchecked(v1alpha1.CauseLimit, "with its values it is over the limit of %d MiB for a plan", limit.LiveDiffSpecBytes>>20)
	}
	return nil
}

// unremovable says why an app that the new side lacks is not known to go, or is nil.
func unremovable(held holds, app *v1alpha1.PlanBaseApp) *v1alpha1.Finding {
	if hold := held.on(app); hold != nil {
		return heldBy(*hold)
	}
	// The hub may be able to evaluate what cannot be here, and find the app in it.
	for _, hold := range held.broad {
		if app.Namespace == "" || render.Permits(hold.Permit, app.Namespace) == nil {
			return unchecked(v1alpha1.CauseHeld, "it is removed, unless it has moved to documents that cannot be evaluated here: %s", hold.Reason)
		}
	}
	return nil
}

// isUnseen reports whether a hold is selected, and none of some changes stands for it.
func (c *Candidate) isUnseen(hold event.Hold, changes []*change) bool {
	if len(c.Apps) > 0 && !slices.Contains(c.Apps, hold.App) {
		return false
	}
	if hold.Project != "" && len(c.Projects) > 0 && !slices.Contains(c.Projects, hold.Project) {
		return false
	}
	return !slices.ContainsFunc(changes, func(one *change) bool { return one.isHeld() && one.before != nil && covers(hold, one.before) })
}

func heldBy(hold event.Hold) *v1alpha1.Finding {
	return unchecked(v1alpha1.CauseHeld, "it cannot be evaluated here: %s", hold.Reason)
}

func covers(hold event.Hold, app *v1alpha1.PlanBaseApp) bool {
	return hold.Covers(app.Name, app.AppSet) || hold.CoversProject(cmp.Or(app.Project, hold.Project))
}

// holds are those of one side on one cluster.
type holds struct {
	byApp map[string]*event.Hold
	// broad are those that name no app.
	broad []*event.Hold
}

func holdsOn(side *evaluate.Result, cluster string) holds {
	found := holds{byApp: map[string]*event.Hold{}}
	for _, list := range [][]event.Hold{cmp.Or(side.Clusters[cluster], new(evaluate.Cluster)).Holds, side.Holds} {
		for i := range list {
			if hold := &list[i]; hold.App == "" {
				found.broad = append(found.broad, hold)
			} else {
				found.byApp[hold.App] = hold
			}
		}
	}
	return found
}

// on returns the hold that keeps an app if the side lacks it, or nil.
func (h holds) on(app *v1alpha1.PlanBaseApp) *event.Hold {
	if at := slices.IndexFunc(h.broad, func(hold *event.Hold) bool { return covers(*hold, app) }); at >= 0 {
		return cmp.Or(h.byApp[app.Name], h.broad[at])
	}
	return h.byApp[app.Name]
}

func appsOn(side *evaluate.Result, cluster string) []*evaluate.App {
	if its := side.Clusters[cluster]; its != nil {
		return its.Apps
	}
	return nil
}

// Changes lists the apps as diff does, without their objects.
func (c *Candidate) Changes() []preview.Change {
	type key struct {
		app, appSet string
		action      preview.Action
	}
	changes, position := []preview.Change{}, map[key]int{}
	for _, one := range c.changes {
		listed := preview.Change{App: one.name, AppSet: one.appSet(), Action: preview.Changed}
		switch {
		case one.name == "":
			continue
		case one.isHeld():
			listed.Action, listed.Reason = preview.Unknown, "it is held, and stays as it is"
		case one.after == nil:
			listed.Action = preview.Removed
		case one.before == nil:
			listed.Action = preview.Added
		}
		same := key{listed.App, listed.AppSet, listed.Action}
		if _, started := position[same]; !started {
			position[same], changes = len(changes), append(changes, listed)
		}
		changes[position[same]].Clusters = append(changes[position[same]].Clusters, one.cluster)
	}
	slices.SortStableFunc(changes, func(a, b preview.Change) int { return cmp.Compare(a.App, b.App) })
	return changes
}

// byCluster returns the changes of each cluster in turn.
func (c *Candidate) byCluster() (clusters [][]*change) {
	start := 0
	for i, one := range c.changes {
		if i+1 == len(c.changes) || c.changes[i+1].cluster != one.cluster {
			clusters, start = append(clusters, c.changes[start:i+1]), i+1
		}
	}
	return clusters
}
