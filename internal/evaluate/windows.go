package evaluate

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate/controlrepo"
	"github.com/hubward/hubward/internal/evaluate/tenancy"
	"github.com/hubward/hubward/internal/evaluate/window"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Subject returns the app as windows see it.
func (a *App) Subject(cluster string) window.Subject {
	return window.Subject{Cluster: cluster, Name: a.Name, AppSet: a.AppSet, Project: a.Project, Namespace: a.Namespace, Own: !a.FromArgo}
}

// addWindows gathers the windows of hubward.yaml and the projects, once every set has been added.
func (f *fleet) addWindows(r *round, config *controlrepo.Config, sets []*controlrepo.AppSet) {
	projects := r.projects().ByName
	set := &window.Set{ByProject: windowsByProject(projects)}
	if len(config.Schedules) > 0 {
		set.ByProject[""] = config.Schedules
	}
	if len(set.ByProject) == 0 {
		return
	}
	set.OnlyArgo = map[string]bool{}
	for name, p := range projects {
		set.OnlyArgo[name] = p.Team == nil && (name == defaultProject || !r.projects().Strict)
	}
	set.Keys = make(map[string]values.Map, len(f.result.Clusters))
	for name, cluster := range f.result.Clusters {
		set.Keys[name] = cluster.Keys
	}
	if r.parentage != nil {
		set.Lineages = r.parentage.lineages(sets)
	}
	f.result.Windows = set

	f.checkWindows(config.Node(), config.Schedules)
	for _, name := range slices.Sorted(maps.Keys(projects)) {
		if p := projects[name]; p.Team != nil {
			f.checkWindows(p.Node, p.Windows)
			continue
		}
		for _, w := range projects[name].Windows {
			if w.Project == name && w.Clusters == nil && w.Apps == nil && w.Namespaces == nil {
				f.warnOfWindow(w, w.Line, "it has no applications, namespaces or clusters, and so applies to no app")
			}
		}
	}
}

// windowsByProject gives a project whose windows cannot be read one that is closed, since its error holds no removal.
func windowsByProject(projects map[string]*tenancy.Project) map[string][]*window.Window {
	mentions := func(p *tenancy.Project) bool {
		return slices.ContainsFunc(slices.Collect(maps.Keys(p.Node.Get("spec").Map())), func(key string) bool {
			return strings.Contains(strings.ToLower(key), "window")
		})
	}
	byProject := map[string][]*window.Window{}
	for name, p := range projects {
		switch {
		case p.Err != nil && (mentions(p) || p.Inherited && slices.ContainsFunc(slices.Collect(maps.Values(projects)), mentions)):
			byProject[name] = []*window.Window{window.Unreadable(name, p.Node.File, p.Node.Line)}
		case len(p.Windows) > 0:
			byProject[name] = p.Windows
		}
	}
	return byProject
}

func (p *pass) lineages(sets []*controlrepo.AppSet) map[window.Document]window.Lineage {
	lineages := map[window.Document]window.Lineage{}
	for _, set := range sets {
		lineage := window.Lineage{Within: set.Within}
		for _, above := range set.Origin {
			if one := p.parents[above.App]; one != nil && one.app != nil {
				lineage.Parents = append(lineage.Parents, one.app.Subject(one.cluster))
			}
		}
		key := window.Document{AppSet: set.Name}
		if set.Standalone != nil {
			key = window.Document{App: set.Node.Get("metadata", "name").Text()}
		}
		if len(lineage.Within)+len(lineage.Parents) > 0 {
			lineages[key] = lineage
		}
	}
	return lineages
}

// checkWindows warns of the selectors and patterns of one of our own documents that miss.
func (f *fleet) checkWindows(owner *document.Node, windows []*window.Window) {
	for i, w := range windows {
		at := []string{"spec", "windows", strconv.Itoa(i)}
		var written v1alpha1.Window
		_ = document.Decode(owner.Get(at...).Value, &written) // It has been compiled.
		if written.Clusters != nil {
			f.checkWindowClusters(w, written, owner.LineOf(append(at, "clusters")...))
		}
		// An evaluation of a part cannot tell.
		if len(f.opts.Clusters)+len(f.opts.AppSets)+len(f.opts.Projects) == 0 {
			for _, pattern := range f.unmatched(w.Project, written.Apps) {
				f.warnOfWindow(w, owner.LineOf(append(at, "apps")...), strconv.Quote(pattern)+" matches no app")
			}
		}
	}
}

func (f *fleet) checkWindowClusters(w *window.Window, written v1alpha1.Window, line int) {
	selector, _ := values.NewSelector(written.Clusters)
	matched, missed, miss := false, "", ""
	for name, cluster := range f.result.Clusters {
		if selector.Matches(cluster.Keys) || f.broken[name] {
			matched = true
		} else if near := selector.NearMiss(cluster.Keys); near != "" && (missed == "" || name < missed) {
			missed, miss = name, near
		}
	}
	if missed != "" {
		f.warnOfWindow(w, line, "it does not have cluster "+missed+", whose "+miss)
	} else if !matched {
		f.warnOfWindow(w, line, "its selector matches no cluster")
	}
}

// unmatched returns the patterns that fit no app of a project or, with none, of the fleet.
func (f *fleet) unmatched(project string, patterns []string) []string {
	patterns = slices.DeleteFunc(slices.Clone(patterns), func(pattern string) bool { return pattern == "*" })
	tried := map[string]bool{}
	for _, placed := range f.placed {
		for i := 0; i < len(placed) && len(patterns) > 0; i++ {
			if app := placed[i].app; (project == "" || app.Project == project) && !tried[app.Name] {
				tried[app.Name] = true
				patterns = slices.DeleteFunc(patterns, func(pattern string) bool { return controlrepo.FitsApp(pattern, app.Name) })
			}
		}
	}
	return patterns
}

func (f *fleet) warnOfWindow(w *window.Window, line int, message string) {
	warning := document.Warningf(w.File, line, "window %s: %s", w, message)
	warning.Project = w.Project
	f.problems.add(warning)
}
