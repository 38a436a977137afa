package summary

import (
	"slices"
	"strings"
	"sync"

	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/principal/internal/wanted"
)

// Choice is the apps that a filter picks, at one moment. It also says which holds may hide more of them: an app that
// could not be evaluated has no name or project to match, and must not pass for one that is not wanted.
type Choice struct {
	filter *Filter
	fleet  Fleet
	// team, if set, is all that the person may see of the clusters that the choice is for.
	team *Team
	// census takes a pass over the fleet, which only a hold calls for.
	census func() *census
}

// census is what is known of the fleet's apps, be it from the control repo or from the agents.
type census struct {
	// picked has each AppSet of which some app is known, and says whether the filter picks one.
	picked map[string]bool
	// missing says that the filter gives the name of an app that is nowhere.
	missing bool
}

// choose returns nil for a filter that picks every app. The team is nil for clusters that the person sees whole.
func (f Fleet) choose(filter *Filter, team *Team) *Choice {
	if !filter.narrowsApps() && team == nil {
		return nil
	}
	return &Choice{filter: filter, fleet: f, team: team, census: sync.OnceValue(func() *census { return f.takeCensus(filter, team) })}
}

func (f Fleet) takeCensus(filter *Filter, team *Team) *census {
	c := &census{picked: map[string]bool{}}
	missing := slices.DeleteFunc(slices.Clone(filter.Apps), isGlob)
	note := func(name, appSet, project string) {
		visible := team == nil || team.Projects[project]
		c.picked[appSet] = c.picked[appSet] || visible && Matches(filter.Apps, name) && Matches(filter.Projects, project)
		missing = slices.DeleteFunc(missing, func(other string) bool { return visible && other == name })
	}
	for _, name := range f.Names() {
		if cluster := f.State.Cluster(name); cluster != nil {
			for _, app := range cluster.Apps {
				note(app.Name, app.AppSet, app.Project)
			}
		}
		reported := f.Roster.Get(name).Apps()
		for i := range reported {
			// An agent knows no project of an app that it has only been told to hold.
			if reported[i].Project != "" {
				note(reported[i].Name, reported[i].AppSet, reported[i].Project)
			}
		}
	}
	c.missing = len(missing) > 0
	return c
}

func isGlob(pattern string) bool { return strings.ContainsAny(pattern, `*?[\`) }

func (c *Choice) byProject() bool { return len(c.filter.Projects) > 0 || c.team != nil }

func (c *Choice) picks(project string) bool {
	return Matches(c.filter.Projects, project) && (c.team == nil || c.team.Projects[project])
}

func (c *Choice) keeps(cluster string, app *App) bool {
	return c.matches(app) && c.filter.Source.keeps(cluster, app)
}

func (c *Choice) matches(app *App) bool {
	if !Matches(c.filter.Apps, app.Name) || !Matches(c.filter.AppSets, app.AppSet) {
		return false
	}
	if c.team != nil {
		owners := c.fleet.viewersOf(app)
		return c.picks(owners.Latest) || c.picks(owners.Running)
	}
	if Matches(c.filter.Projects, app.Project) {
		return true
	}
	if app.Wanted != nil || app.Removed() {
		return false
	}
	// It could not be evaluated, and may be meant for another project than the one that it has had.
	return app.Gate.Project != "" && Matches(c.filter.Projects, app.Gate.Project) || app.Project == "" && c.mayBeIn(app.AppSet)
}

// hiddenBy reports whether a hold may keep some chosen app unknown. Local says that the hold is one cluster's own.
// The choice may be nil.
func (c *Choice) hiddenBy(hold event.Hold, local bool) bool {
	switch {
	case hold.App != "" || hold.Kind == event.HoldRollout || hold.Kind == event.HoldWindow:
		// The apps that such a hold keeps are all known by name.
		return false
	case c == nil:
		return true
	case hold.Kind == event.HoldLevel, c.filter.Source.rulesOut(hold):
		return false
	case hold.AppSet != "":
		return Matches(c.filter.AppSets, hold.AppSet) && c.mayBeAmong(hold.AppSet, hold.Project)
	case hold.Project != "" && !c.picks(hold.Project):
		return false
	case local:
		return true
	}
	// It is for a file that cannot be read, and an AppSet that was found is not in that.
	state := c.fleet.State
	unfound := func(appSet string) bool {
		return !state.Evaluated() || state.Result.AppSets[appSet] == nil || c.team != nil && c.fleet.hidesSet(c.team, appSet)
	}
	return (len(c.filter.AppSets) == 0 || slices.ContainsFunc(c.filter.AppSets, unfound)) && c.isOpen()
}

// mayBeAmong is mayBeIn for the apps of an error, whose project may be known.
func (c *Choice) mayBeAmong(appSet, project string) bool {
	switch {
	case project == "" || !c.byProject():
		return c.mayBeIn(appSet)
	case c.picks(project):
		return c.isOpen() || c.mayBeIn(appSet)
	}
	// The set may be on its way from a chosen project to that one.
	return appSet != "" && c.census().picked[appSet]
}

// mayBeIn reports whether an AppSet may have apps of the chosen names and projects, by those that it is known to have
// and by the project that it names.
func (c *Choice) mayBeIn(appSet string) bool {
	if len(c.filter.Apps) == 0 && !c.byProject() {
		return true
	}
	picked, known := c.census().picked[appSet]
	if picked {
		return true
	}
	if state := c.fleet.State; c.byProject() && state.Evaluated() && state.Result.AppSets[appSet] != nil {
		if set := state.Result.AppSets[appSet]; set.AnyProject || set.Project != "" {
			return (set.AnyProject || c.picks(set.Project)) && c.isOpen()
		}
	}
	return c.census().missing || (!known || appSet == "") && c.isOpen()
}

// isOpen reports whether the filter may pick apps that nobody has heard of.
func (c *Choice) isOpen() bool {
	return len(c.filter.Apps) == 0 || slices.ContainsFunc(c.filter.Apps, isGlob) || c.census().missing
}

// firstHiding returns the first of some holds that may keep a chosen app unknown, or nil. The choice may be nil.
func (c *Choice) firstHiding(holds []event.Hold, local bool) *event.Hold {
	for i := range holds {
		if c.hiddenBy(holds[i], local) {
			return &holds[i]
		}
	}
	return nil
}

// firstUnlisted returns a hold on an app that may be a chosen one, and that the cluster's chosen apps lack: its name
// is also another project's, or its project or its sources are not known. The choice may be nil.
func (c *Choice) firstUnlisted(holds []event.Hold, cluster *Cluster) *event.Hold {
	if c == nil || !c.byProject() && c.filter.Source == nil {
		return nil
	}
	for i, hold := range holds {
		if hold.App == "" || cluster.App(hold.App) != nil || !Matches(c.filter.Apps, hold.App) || !Matches(c.filter.AppSets, hold.AppSet) {
			continue
		}
		inProject := !c.byProject() || hold.Project != "" && c.picks(hold.Project) ||
			hold.Project == "" && c.isNew(cluster.Name, hold.App) && c.mayBeIn(hold.AppSet)
		if inProject && c.filter.Source.mayBeHeldBy(cluster.Name, hold) {
			return &holds[i]
		}
	}
	return nil
}

func (c *Choice) isNew(cluster, app string) bool {
	reported := c.fleet.Roster.Get(cluster).App(app)
	return reported == nil || reported.Project == ""
}

// concerning notes the rollouts that have to do with a cluster's chosen apps.
func (f Fleet) concerning(filter *Filter, cluster *Cluster, rollouts map[*wanted.Rollout]bool) {
	// Among the apps of one AppSet, a change to others is no news of those that were asked for.
	byApp := len(filter.Apps)+len(filter.Projects) > 0
	for i := range cluster.All {
		app := &cluster.All[i]
		if app.KeptBy != nil {
			rollouts[app.KeptBy] = true
		}
		if r := f.State.Rollout(app.AppSet); r != nil && !rollouts[r] {
			rollouts[r] = !byApp || !r.Progress.Active() || r.Alters(cluster.Name, app.Name)
		}
	}
}
