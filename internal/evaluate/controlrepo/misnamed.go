package controlrepo

import (
	"maps"
	"path"
	"slices"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/data/pattern"
)

// refuseMisnamed takes for unreadable each file of apps or projects that is left out only for a slip in its extension.
// The names of the files that are read are sorted.
func (l *Loader) refuseMisnamed(control filetree.Tree, patterns []*pattern.Pattern, read []string, how reading, found *Documents) {
	misnamed := findMisnamed(control, patterns, read)
	for _, name := range slices.Sorted(maps.Keys(misnamed)) {
		content, err := control.ReadFile(name)
		if err != nil || !how.concerns(content) {
			continue
		}
		file, err := l.Documents.Parse(misnamed[name], content)
		if err != nil {
			continue
		}
		if apps, projects := describedIn(file); apps || projects {
			found.Unreadable = append(found.Unreadable, document.Errorf(name, 0,
				"the file describes apps or a project, and is not read under this name; did you mean %q? To leave it out, end its name in .disabled", path.Base(misnamed[name])))
			if projects {
				found.hideProjects()
			}
		}
	}
}

// findMisnamed maps files that are not read to the names under which they would be.
func findMisnamed(control filetree.Tree, patterns []*pattern.Pattern, read []string) map[string]string {
	isRead := func(name string) bool {
		_, found := slices.BinarySearch(read, name)
		return found
	}
	misnamed := map[string]string{}
	for _, one := range patterns {
		// What the pattern itself has found stands, even if this wider search fails.
		matches, _ := one.Siblings().Find(control, pattern.Files)
		for _, match := range matches {
			if isRead(match.Path) {
				continue
			}
			for _, meant := range document.MeantNames(match.Path) {
				// A pattern may well choose between a.yaml and a.yml.
				if _, fits := one.Match(meant); fits && (!isRead(meant) || !document.IsDocument(match.Path)) {
					misnamed[match.Path] = meant
					break
				}
			}
		}
	}
	return misnamed
}

func describedIn(file *document.File) (apps, projects bool) {
	for _, node := range file.Documents {
		for _, node := range node.Objects() {
			apps = apps || DescribesApps(node)
			projects = projects || isProject(node) || describesProject(node, path.Dir(node.Get("apiVersion").Text()), node.Get("kind").Text())
		}
	}
	return apps, projects
}
