package summary

import (
	"cmp"
	"maps"
	"slices"

	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/source/repoaccess"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Source narrows a status to the apps that one git repo concerns: those with files from it, and those that its
// documents or rows make. It is for one status, in which it notes the readings that the person's apps rest on.
type Source struct {
	fleet Fleet
	reads *evaluate.Reads
	repo  repoaccess.Location
	// isRepo is by URL, and only, unless it is nil, has the readings that count.
	isRepo map[string]bool
	only   map[evaluate.Reading]bool
	// everything are the readings that concern every app.
	everything []evaluate.Reading
	// projects are those that are known to read the repo.
	projects map[string]bool
	used     map[evaluate.Reading]bool
}

// Source returns the Source for a filter, by all the repo's readings or only some. The state must have been evaluated.
func (f Fleet) Source(repo repoaccess.Location, filter *Filter, only map[evaluate.Reading]bool) *Source {
	s := &Source{
		fleet: f, reads: f.State.Result.Reads, repo: repo, only: only,
		isRepo: map[string]bool{}, projects: map[string]bool{}, used: map[evaluate.Reading]bool{},
	}
	sees := func(project string) bool {
		return filter.Visible == nil || filter.Team != nil && filter.Team.Projects[project]
	}
	for reader, reads := range s.reads.By {
		if reader.App != "" {
			continue
		}
		project := cmp.Or(reader.Project, reader.Through, f.projectOfSet(reader.AppSet))
		readings := s.among(reads, project)
		switch {
		case len(readings) == 0:
		case reader.Project+reader.AppSet == "":
			// Everybody may know of the control repo.
			s.everything = append(s.everything, slices.DeleteFunc(readings, func(one evaluate.Reading) bool { return one.URL != "" && !sees(project) })...)
		default:
			s.projects[project] = true
			// These count before they have made an app.
			if sees(project) && (project == "" || Matches(filter.Projects, project)) && (reader.AppSet == "" || Matches(filter.AppSets, reader.AppSet)) {
				s.use(readings)
			}
		}
	}
	s.use(s.everything)
	s.noteAppsProjects()
	return s
}

func (s *Source) noteAppsProjects() {
	for _, cluster := range s.fleet.State.Result.Clusters {
		for _, app := range cluster.Apps {
			if app.Reads != nil && !s.projects[app.Project] && len(s.among(app.Reads.All, app.Project)) > 0 {
				s.projects[app.Project] = true
			}
		}
	}
}

// among returns what came of those of a project's reads that are of the repo, and that count.
func (s *Source) among(reads []evaluate.Read, project string) (readings []evaluate.Reading) {
	for _, read := range reads {
		if !s.names(read.URL) {
			continue
		}
		if reading, made := s.reads.Of(read, project); made && (s.only == nil || s.only[reading]) {
			readings = append(readings, reading)
		}
	}
	return readings
}

func (s *Source) names(url string) bool {
	if _, known := s.isRepo[url]; !known {
		spellings := []string{url}
		if url == "" {
			spellings = s.reads.ControlURLs
		}
		s.isRepo[url] = slices.ContainsFunc(spellings, func(spelling string) bool {
			location, err := repoaccess.ParseGit(spelling, ".")
			return err == nil && location.IsSameRepo(s.repo)
		})
	}
	return s.isRepo[url]
}

func (s *Source) use(readings []evaluate.Reading) {
	for _, reading := range readings {
		s.used[reading] = true
	}
}

// Used returns the readings that the status rested on, in order.
func (s *Source) Used() []evaluate.Reading {
	return slices.SortedFunc(maps.Keys(s.used), func(a, b evaluate.Reading) int {
		return cmp.Or(cmp.Compare(a.Revision, b.Revision), cmp.Compare(a.URL, b.URL), cmp.Compare(a.Project, b.Project))
	})
}

// making returns the readings that decide which apps a project or an AppSet has, and those of an app that failed.
func (s *Source) making(project, appSet, cluster, app string) (readings []evaluate.Reading) {
	for _, reader := range []evaluate.Reader{{Project: project}, {AppSet: appSet}, {Cluster: cluster, App: app}} {
		if reader != (evaluate.Reader{}) {
			readings = append(readings, s.among(s.reads.By[reader], project)...)
		}
	}
	return readings
}

// keeps reports whether the repo concerns an app. The source may be nil.
func (s *Source) keeps(cluster string, app *App) bool {
	if s == nil {
		return true
	}
	readings := s.making(app.Project, app.AppSet, cluster, app.Name)
	// A team that an app is leaving is not told where its new owner reads it from.
	if app.Wanted != nil && app.Wanted.Reads != nil && app.Wanted.Project == app.Project {
		readings = append(readings, s.among(app.Wanted.Reads.All, app.Project)...)
	}
	s.use(readings)
	return len(readings)+len(s.everything) > 0
}

// rulesOut reports whether a hold is about other projects than those which read the repo. The source may be nil.
func (s *Source) rulesOut(hold event.Hold) bool {
	return s != nil && len(s.everything) == 0 && len(s.projects) > 0 && hold.Project != "" && !s.projects[hold.Project]
}

// mayBeHeldBy reports whether the repo may concern the app of a hold. The source may be nil.
func (s *Source) mayBeHeldBy(cluster string, hold event.Hold) bool {
	if s.concerns(v1alpha1.Problem{Project: hold.Project, AppSet: hold.AppSet, Cluster: cluster, App: hold.App}) {
		return true
	}
	_, known := s.reads.By[evaluate.Reader{Cluster: cluster, App: hold.App}]
	return !known && !s.rulesOut(hold)
}

// concerns reports whether a problem may come from the repo. The source may be nil.
func (s *Source) concerns(problem v1alpha1.Problem) bool {
	return s == nil || len(s.everything)+len(s.making(problem.Project, problem.AppSet, problem.Cluster, problem.App)) > 0
}

// IsPending reports whether the hub has yet to learn of some apps that a filter may choose.
func (f Fleet) IsPending(filter *Filter) bool {
	if !f.State.Evaluated() {
		return true
	}
	mayHide := func(hold event.Hold) bool {
		isChosen := hold.Project == "" || Matches(filter.Projects, hold.Project) && (filter.Team == nil || filter.Team.Projects[hold.Project])
		return hold.Kind == event.HoldPending && isChosen
	}
	for _, cluster := range f.State.Result.Clusters {
		if slices.ContainsFunc(cluster.Holds, mayHide) {
			return true
		}
	}
	return slices.ContainsFunc(f.State.Result.Holds, mayHide)
}
