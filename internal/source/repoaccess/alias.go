package repoaccess

import (
	"fmt"

	"github.com/hubward/hubward/internal/source"
)

// LocateChart is ParseChart for a project, and for a text that may be an alias of the repository in one of its Secrets.
func (k Keyring) LocateChart(text, project string) (Location, error) {
	if alias, isAlias := source.RepoAlias(text); isAlias {
		var found registration
		for _, one := range k.longestFirst {
			if one.alias == alias && (one.project == project || one.project == "" && found.alias == "") {
				found = one
			}
		}
		if found.alias == "" {
			return Location{}, fmt.Errorf("no repository Secret that this app may use has the name %q: write the repository's URL instead", alias)
		}
		text = found.url
	}
	location, err := ParseChart(text)
	return location.In(project), err
}
