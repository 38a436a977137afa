package source

import "strings"

// RepoAlias returns the name in @NAME or alias:NAME, by which a chart's dependency may mean a repository.
func RepoAlias(repoURL string) (name string, isAlias bool) {
	if name, isAlias = strings.CutPrefix(repoURL, "@"); !isAlias {
		name, isAlias = strings.CutPrefix(repoURL, "alias:")
	}
	return name, isAlias && name != ""
}
