package notify

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/summary"
)

// platform is the audience of hubward.yaml's receivers. Every other is a project.
const platform = ""

// survey keeps what is wrong in the fleet. A report costs it that one cluster.
type survey struct {
	view    summary.Fleet
	sources sources
	// audiences are those that have a receiver.
	audiences sets.Set[string]
	// clusters has none that is heard from and healthy.
	clusters map[string]*sighting
	// mistakes are by audience, and rollouts by AppSet.
	mistakes map[string][]*finding
	rollouts map[string]*course
	outage   *finding
	// pending says that the hub has yet to learn of some apps.
	pending bool
}

// sighting is what is amiss on one cluster.
type sighting struct {
	// heard says that its agent is connected, and has said which apps it has.
	heard bool
	// findings are by audience.
	findings map[string][]*finding
	// lapsed are the earlier findings of apps that are being tried again, whose time goes on counting.
	lapsed   map[string][]*finding
	laggards []laggard
}

// laggard is an app that is not Healthy.
type laggard struct {
	name string
	origin
	// works says that what the cluster has does work, though it is not what is wanted.
	works bool
}

func newSurvey(sources sources) *survey {
	return &survey{sources: sources, clusters: map[string]*sighting{}, rollouts: map[string]*course{}}
}

// update takes the clusters whose reports, records or targets have changed. Any other that was well still is.
func (s *survey) update(view summary.Fleet, audiences sets.Set[string], changed []string, now time.Time) {
	before, sameAudiences := s.view.State, audiences.Equal(s.audiences)
	s.view, s.audiences = view, audiences
	if !sameAudiences {
		clear(s.rollouts)
		changed = view.Names()
	}
	if view.State != before || !sameAudiences {
		changed = slices.AppendSeq(changed, maps.Keys(s.clusters))
		s.pending = view.IsPending(new(summary.Filter))
		s.noteOutage(now)
		s.noteMistakes(before, now)
		s.noteRollouts(now)
	}
	slices.Sort(changed)
	for _, name := range slices.Compact(changed) {
		if seen := s.look(name, now); seen != nil {
			s.clusters[name] = seen
		} else {
			delete(s.clusters, name)
		}
	}
}

// findings returns all that an audience may see, but for orders.
func (s *survey) findings(audience string) []*finding {
	all := slices.Clone(s.mistakes[audience])
	if s.outage != nil && audience == platform {
		all = append(all, s.outage)
	}
	for _, appSet := range slices.Sorted(maps.Keys(s.rollouts)) {
		if f := s.rollouts[appSet].findings[audience]; f != nil {
			all = append(all, f)
		}
	}
	fleetWide := len(all)
	for _, seen := range s.clusters {
		all = append(all, seen.findings[audience]...)
	}
	slices.SortStableFunc(all[fleetWide:], func(a, b *finding) int { return cmp.Compare(a.cluster, b.cluster) })
	return all
}

func (s *survey) look(name string, now time.Time) *sighting {
	if !s.view.Has(name) {
		return nil
	}
	earlier := cmp.Or(s.clusters[name], new(sighting))
	connection := s.view.Roster.Connection(name)
	if connection != v1alpha1.ConnectionConnected || !s.view.Roster.Get(name).KnowsItsApps() {
		return s.lookAtUnheard(name, connection, earlier, now)
	}
	cluster := s.view.Cluster(name, nil)
	seen := &sighting{heard: true}
	s.noteFindings(seen, earlier, platform, cluster, now)
	teams := sets.New[string]()
	for i := range cluster.All {
		app := &cluster.All[i]
		if app.Verdict.State == v1alpha1.AppHealthy {
			continue
		}
		seen.laggards = append(seen.laggards, laggard{app.Name, originOf(app), app.Verdict.Released == v1alpha1.AppHealthy || app.Verdict.State == v1alpha1.AppDrifted})
		if classOf(app) != "" || len(cluster.Plans)+len(earlier.findings)+len(earlier.lapsed) > 0 {
			owners := s.view.OwnersOf(app)
			teams.Insert(owners.Latest, owners.Running)
		}
	}
	for project := range teams.Delete(platform).Intersection(s.audiences) {
		if part := s.view.ClusterFor(name, teamOf(project)); part != nil {
			s.noteFindings(seen, earlier, project, part, now)
		}
	}
	if len(seen.laggards)+len(seen.findings[platform]) == 0 {
		return nil
	}
	return seen
}

// noteFindings takes the cluster as an audience sees it.
func (s *survey) noteFindings(seen, earlier *sighting, audience string, cluster *summary.Cluster, now time.Time) {
	before := slices.Concat(earlier.lapsed[audience], earlier.findings[audience])
	found := s.findingsOn(cluster, before, now)
	lapsed := slices.DeleteFunc(before, func(f *finding) bool {
		app := cluster.App(f.app)
		return f.class != classFailure || app == nil || app.Verdict.State != v1alpha1.AppPending && app.Verdict.State != v1alpha1.AppProgressing
	})
	seen.findings, seen.lapsed = with(seen.findings, audience, found), with(seen.lapsed, audience, lapsed)
}

// with makes the map only if there is something to put in it.
func with(all map[string][]*finding, audience string, some []*finding) map[string][]*finding {
	if len(some) == 0 {
		return all
	} else if all == nil {
		all = map[string][]*finding{}
	}
	all[audience] = some
	return all
}

func teamOf(project string) *summary.Team {
	return &summary.Team{Projects: map[string]bool{project: true}}
}

func (s *survey) lookAtUnheard(name string, connection v1alpha1.Connection, earlier *sighting, now time.Time) *sighting {
	listed := s.view.State.Cluster(name)
	if connection != v1alpha1.ConnectionDisconnected || listed == nil && s.view.KnowsMap() {
		return new(sighting)
	}
	offline := []*finding{{class: classOffline, cluster: name, causes: []string{"cluster " + name}, links: []string{offlineLink}, since: now}}
	if was := earlier.findings[platform]; len(was) > 0 && was[0].class == classOffline {
		offline = was
	}
	seen := &sighting{findings: map[string][]*finding{platform: offline}}
	if listed != nil {
		for _, app := range listed.Apps {
			if s.audiences.Has(app.Project) {
				seen.findings[app.Project] = offline
			}
		}
	}
	return seen
}

func originOf(app *summary.App) origin {
	from := origin{project: app.Project, appSet: app.AppSet}
	if app.Wanted != nil {
		from.reads = app.Wanted.Reads
	}
	return from
}

// classOf returns nothing for an app that needs nobody, and for one that a mistake holds, which is told as that.
func classOf(app *summary.App) class {
	switch state := app.Verdict.State; {
	case app.Withheld:
	case state == v1alpha1.AppFailed, state == v1alpha1.AppDegraded:
		return classFailure
	case state == v1alpha1.AppHeld && (!app.Held() || app.Gate.Kind == event.HoldLevel):
		return classHold
	case state == v1alpha1.AppDrifted:
		return classDrift
	}
	return ""
}

// findingsOn takes what was found there the last time.
func (s *survey) findingsOn(cluster *summary.Cluster, earlier []*finding, now time.Time) (found []*finding) {
	type place struct {
		class class
		app   string
	}
	before := make(map[place]*finding, len(earlier))
	for _, f := range earlier {
		before[place{f.class, f.app}] = f
	}
	add := func(class class, app *summary.App, message string) {
		found = append(found, s.findingOf(class, cluster.Name, app, message, before[place{class, app.Name}], now))
	}
	for i := range cluster.All {
		if app := &cluster.All[i]; classOf(app) != "" {
			add(classOf(app), app, app.Verdict.Message)
		}
	}
	for _, plan := range cluster.Plans {
		if plan.Approval != nil {
			continue
		}
		message := strings.Join(plan.Reasons[:min(len(plan.Reasons), 1)], "")
		if len(plan.Apps) == 0 {
			add(classPlan, new(summary.App), message)
		}
		for _, name := range plan.Apps {
			app := new(summary.App)
			app.Name = name
			add(classPlan, cmp.Or(cluster.App(name), app), message)
		}
	}
	return found
}

func (s *survey) findingOf(class class, cluster string, app *summary.App, message string, before *finding, now time.Time) *finding {
	f := &finding{class: class, origin: originOf(app), cluster: cluster, app: app.Name, message: message, since: now, earlier: app.Gate != nil}
	if app.Released != nil {
		f.content = app.Released.Digest
	}
	if before != nil && before.content == f.content {
		f.since, f.blame = before.since, before.blame
	} else if app.Gate == nil && class != classDrift {
		// Behind a gate, the last change is not what the cluster has.
		f.blame = s.blame(cluster, app.Name)
	}
	if before != nil && before.message == message {
		f.causes = before.causes
	} else {
		f.causes = causesOf(message, cluster, app.Name)
	}
	if r := s.view.State.Rollout(app.AppSet); class == classFailure && app.Gate == nil && r != nil && r.Progress.Active() && r.Alters(cluster, app.Name) {
		f.rollout = &stage{Episode: r.Progress.StartedAt.UnixMilli()}
		f.links = f.rollout.links()
	}
	return f
}

func (s *survey) blame(cluster, app string) func() change {
	return sync.OnceValue(func() change { return s.sources.change(cluster, app) })
}

func (s stage) links() []string { return []string{"rollout " + strconv.FormatInt(s.Episode, 10)} }

func (s *survey) knows(class class) bool {
	switch class {
	case classOutage:
		return s.view.State.Evaluated() && s.sources.hasPolled()
	case classMistake:
		return s.view.KnowsMap() && !s.pending
	case classSuspension, classPin:
		return s.view.KnowsMap() && s.view.Roster.Orders.Book().Trouble == ""
	default:
		return s.view.KnowsMap()
	}
}

func (s *survey) isWell(class class, cluster string, apps sets.Set[string]) bool {
	seen := s.clusters[cluster]
	switch {
	case seen == nil:
		return true
	case !seen.heard:
		// Nobody is waiting for a cluster that has left the map.
		return s.view.State.Cluster(cluster) == nil
	case class == classOffline, class == classPlan:
		return true
	}
	return !slices.ContainsFunc(seen.laggards, func(app laggard) bool { return !app.works && apps.Has(app.name) })
}
