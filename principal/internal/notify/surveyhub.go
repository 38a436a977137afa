package notify

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/summary"
	"github.com/hubward/hubward/principal/internal/wanted"
)

func (s *survey) noteOutage(now time.Time) {
	state, before := s.view.State, s.outage
	if s.outage = nil; state.Trouble == "" && state.Refusal() == nil && (state.Release == nil || state.Release.RepoError == "") {
		return
	}
	s.outage = &finding{class: classOutage, title: "The control repo is not followed", message: state.Outage(), causes: []string{"outage"}, since: now}
	if before != nil {
		s.outage.since = before.since
	}
	if refusal := state.Refusal(); refusal != nil {
		s.outage.blame = func() change { return change{commit: s.sources.commit("", "", refusal.Commit)} }
	}
}

// noteMistakes takes the state before, which is nil at first.
func (s *survey) noteMistakes(before *wanted.State, now time.Time) {
	earlier := s.mistakes
	if s.mistakes = map[string][]*finding{}; !s.view.State.Evaluated() {
		return
	}
	all := slices.DeleteFunc(slices.Clone(s.view.State.Result.Problems), func(problem v1alpha1.Problem) bool {
		return problem.Severity != v1alpha1.SeverityError || problem.Omitted > 0
	})
	for audience := range s.audiences {
		problems, known := all, map[string]*finding{}
		if audience != platform && len(all) > 0 {
			problems = s.view.ProblemsFor(teamOf(audience), all)
		}
		for _, f := range earlier[audience] {
			known[f.causes[0]] = f
		}
		for _, problem := range problems {
			f := &finding{
				class: classMistake, origin: origin{project: cmp.Or(problem.Project, audience), appSet: problem.AppSet}, cluster: problem.Cluster, app: problem.App,
				title: "An error holds apps as they are", message: problem.Error(), since: now,
				// The line is left out, as it moves with any edit.
				causes: causesOf(problem.File+" "+problem.Message, problem.Cluster, problem.App), links: []string{"file " + problem.Project + " " + problem.File},
			}
			if was := known[f.causes[0]]; was != nil {
				f.since, f.blame, f.links = was.since, was.blame, was.links
			} else {
				s.blameMistake(f, audience, before, now)
			}
			s.mistakes[audience] = append(s.mistakes[audience], f)
		}
	}
}

// blameMistake finds the commit that came with it. With none, as when a plugin fails, it blames nobody.
func (s *survey) blameMistake(f *finding, audience string, before *wanted.State, now time.Time) {
	readings := readingsOf(s.view.State.Result.Reads, audience, f.origin, f.cluster, f.app)
	blame := func(reading evaluate.Reading, at time.Time) {
		f.links = append(f.links, "commit "+reading.Commit)
		f.blame = sync.OnceValue(func() change { return change{s.sources.commit(reading.URL, reading.Project, reading.Commit), at} })
	}
	if before == nil || !before.Evaluated() {
		if audience == platform && s.view.State.Result.MapUnknown {
			blame(readings[0], time.Time{})
		}
		return
	}
	// The app's own repos are the likelier.
	for _, reading := range slices.Backward(readings) {
		if was, made := before.Result.Reads.Of(reading.Read, reading.Project); made && was.Commit != "" && was.Commit != reading.Commit {
			blame(reading, now)
			return
		}
	}
}

// readingsOf returns the commits that an app comes from, that of the control tree first. A team gets none of the platform's other repos.
func readingsOf(reads *evaluate.Reads, audience string, from origin, cluster, app string) (readings []evaluate.Reading) {
	add := func(project string, some []evaluate.Read) {
		for _, read := range some {
			if reading, made := reads.Of(read, project); made && (reading.Commit != "" || read == evaluate.Read{}) && !slices.Contains(readings, reading) {
				readings = append(readings, reading)
			}
		}
	}
	if add("", []evaluate.Read{{}}); audience == platform {
		add("", reads.By[evaluate.Reader{}])
	}
	for _, reader := range []evaluate.Reader{{Project: from.project}, {Through: from.project}, {AppSet: from.appSet}, {Cluster: cluster, App: app}} {
		if reader != (evaluate.Reader{}) {
			add(from.project, reads.By[reader])
		}
	}
	if from.reads != nil {
		add(from.project, from.reads.All)
	}
	return readings
}

// orders are few, and end with time alone, so they are not kept.
func (s *survey) orders(audience string, now time.Time) (found []*finding) {
	for _, order := range s.view.Roster.Orders.Book().All(now) {
		clusters := order.Names()
		if audience != platform {
			clusters = slices.DeleteFunc(clusters, func(cluster string) bool { return !s.concernsTeam(audience, cluster, order.App) })
		}
		if len(clusters) > 0 {
			found = append(found, orderFinding(order.Order, clusters))
		}
	}
	return found
}

// concernsTeam reports whether an app on a cluster is a project's or, with no app, whether any is.
func (s *survey) concernsTeam(project, cluster, app string) bool {
	if app != "" {
		return s.view.ProjectOf(cluster, app) == project
	}
	listed := s.view.State.Cluster(cluster)
	return listed != nil && slices.ContainsFunc(listed.Apps, func(app *evaluate.App) bool { return app.Project == project })
}

func orderFinding(order v1alpha1.Order, clusters []string) *finding {
	f := &finding{class: classSuspension, app: order.App, message: order.Reason, causes: []string{order.ID}, since: order.At.Time, where: clusters, named: clusters}
	place := clusters[0]
	if len(clusters) > 1 {
		place = fmt.Sprintf("%d clusters", len(clusters))
	}
	if order.App != "" {
		place = order.App + " on " + place
	}
	if f.title = order.By + " has suspended " + place; order.Kind == v1alpha1.OrderPin {
		f.class, f.title = classPin, order.By+" has rolled back "+place
	}
	if order.Until != nil {
		f.title += " until " + order.Until.UTC().Format("2006-01-02 15:04 MST")
	}
	return f
}

// keysOf returns a cluster's entry in the map, or nil.
func keysOf(view summary.Fleet, cluster string) v1alpha1.Values {
	if listed := view.State.Cluster(cluster); listed != nil {
		return listed.Keys
	}
	return nil
}
