package window

import (
	"maps"
	"slices"

	"github.com/hubward/hubward/internal/data/values"
)

// Set is the windows of one evaluation. It never changes, and is nil if there are none.
type Set struct {
	// ByProject has under "" those of hubward.yaml.
	ByProject map[string][]*Window
	// OnlyArgo is true of the AppProjects that do not bind our own documents.
	OnlyArgo map[string]bool
	// Keys has each cluster's entry in the map.
	Keys map[string]values.Map
	// Lineages are those of the documents that apps of apps made.
	Lineages map[Document]Lineage
}

// Subject is an app on a cluster, as windows see it.
type Subject struct {
	Cluster, Name, AppSet, Project, Namespace string
	// Own says that it is known to be from one of our own documents.
	Own bool
}

// Document names an AppSet, or an App that stands alone.
type Document struct{ AppSet, App string }

// Lineage is what binds a child besides its own project.
type Lineage struct {
	// Within are the projects of the parents that it may not outdo.
	Within []string
	// Parents hand their windows down, since the child's document is their content.
	Parents []Subject
}

// All returns every window, those of hubward.yaml first.
func (s *Set) All() (all []*Window) {
	if s != nil {
		for _, project := range slices.Sorted(maps.Keys(s.ByProject)) {
			all = append(all, s.ByProject[project]...)
		}
	}
	return all
}

// For returns the windows that apply to an app.
func (s *Set) For(app Subject) (windows []*Window) {
	if s == nil {
		return nil
	}
	for _, w := range slices.Concat(s.scopes(nil, app, nil)...) {
		if !slices.Contains(windows, w) {
			windows = append(windows, w)
		}
	}
	return windows
}

// scope is those of one document's windows that apply to an app. Each scope must be open, so that no project's allow
// window undoes the platform's.
type scope = []*Window

// scopes appends those of an app. Strayed has, by window, the clusters that it covers in spite of its selector.
func (s *Set) scopes(scopes []scope, app Subject, strayed map[*Window][]string) []scope {
	add := func(project string, app Subject) {
		var applying scope
		for _, w := range s.ByProject[project] {
			if _, strays := slices.BinarySearch(strayed[w], app.Cluster); w.covers(app, s.Keys[app.Cluster], strays) {
				applying = append(applying, w)
			}
		}
		if applying != nil {
			scopes = append(scopes, applying)
		}
	}
	if add("", app); app.Project != "" && (!app.Own || !s.OnlyArgo[app.Project]) {
		add(app.Project, app)
	}
	document := Document{AppSet: app.AppSet}
	if app.AppSet == "" {
		document.App = app.Name
	}
	lineage := s.Lineages[document]
	for _, project := range lineage.Within {
		add(project, app)
	}
	for _, parent := range lineage.Parents {
		add(parent.Project, parent)
	}
	return scopes
}

// SameNamespaces reports whether a project's windows all take two namespaces alike.
func (s *Set) SameNamespaces(project, a, b string) bool {
	return !slices.ContainsFunc(s.ByProject[project], func(w *Window) bool { return w.Namespaces != nil && w.Namespaces(a) != w.Namespaces(b) })
}

// GoesByNamespace reports whether some window of a project does. The set may be nil.
func (s *Set) GoesByNamespace(project string) bool {
	return s != nil && slices.ContainsFunc(s.ByProject[project], func(w *Window) bool { return w.Namespaces != nil })
}
