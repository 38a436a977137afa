package release

import "slices"

// Owners has, for the name of an app, the projects that it was in when it left some cluster's evaluation, or left for
// another project. They are sorted. An agent's word on an app's project counts only as far as this bears it out.
type Owners map[string][]string

// Add notes that an app was in a project. It changes no list in place, as releases share those.
func (o Owners) Add(app, project string) {
	if at, found := slices.BinarySearch(o[app], project); !found {
		o[app] = slices.Insert(slices.Clone(o[app]), at, project)
	}
}

// Had reports whether an app is known to have been in a project.
func (o Owners) Had(app, project string) bool { return slices.Contains(o[app], project) }
