package tenancy

import (
	"path"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/pattern"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate/generator"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Team is what a Project has beyond an AppProject. One with an error has as much as could be read.
type Team struct {
	Documents []Documents
	// Clusters are the team's, with those whose entries have errors. NearMisses says of others why they only just are not.
	Clusters   map[string]*generator.Cluster
	NearMisses map[string]string
	Permit     *v1alpha1.Permit
	Plugins    []string
	// CheckServices are those that the checks of its waves may ask.
	CheckServices []string
	// ReadsControl says that the control repo is among its repos. SourcePaths, if any, are all that it may read there
	// outside its folders.
	ReadsControl bool
	SourcePaths  []*pattern.Pattern

	Notifications []v1alpha1.Notification
}

// Home is the repo and revision that a team's document is read from. The zero value is the control tree.
type Home struct{ RepoURL, Revision string }

// Documents are some of a team's files.
type Documents struct {
	Home
	// Node is the entry in the Project.
	Node    *document.Node
	Pattern *pattern.Pattern
	// folder matches all that is the team's along with the files, and depth counts its segments.
	folder *pattern.Pattern
	depth  int
}

// NewDocuments takes the directory of a pattern that ends in a wildcard for the team's folder.
func NewDocuments(home Home, text string, node *document.Node) (Documents, error) {
	files, err := pattern.Parse(text)
	if err != nil {
		return Documents{}, err
	}
	found := Documents{Home: home, Node: node, Pattern: files, folder: files}
	dir := strings.Trim(path.Clean(text), "/")
	for strings.HasPrefix(path.Base(dir), "*") {
		dir = path.Dir(dir)
	}
	if found.depth = strings.Count(dir, "/") + 1; dir != "." {
		// Cutting a choice in braces leaves no pattern, and then only the files are the team's.
		if folder, err := pattern.Parse(dir + "/**"); err == nil {
			found.folder = folder
		}
	}
	return found, nil
}

// Lists reports whether a file of the control repo is one of the team's documents.
func (t *Team) Lists(name string) bool {
	return slices.ContainsFunc(t.Documents, func(some Documents) bool { return some.RepoURL == "" && matches(some.Pattern, name) })
}

// depthAt returns that of the team's innermost folder in the control repo which has a path, or 0.
func (t *Team) depthAt(name string) (depth int) {
	for _, some := range t.Documents {
		if some.RepoURL == "" && matches(some.folder, name) {
			depth = max(depth, some.depth)
		}
	}
	return depth
}

// Owners returns the Projects whose folder is the innermost that has a path of the control repo.
func Owners(teams []*Project, name string) (owners []*Project) {
	deepest := 1
	for _, p := range teams {
		if depth := p.Team.depthAt(name); depth > deepest {
			deepest, owners = depth, []*Project{p}
		} else if depth == deepest {
			owners = append(owners, p)
		}
	}
	return owners
}

func matches(one *pattern.Pattern, name string) bool {
	_, matched := one.Match(name)
	return matched
}

// Adopt puts a rendered app, in either dialect, in a team's project. Its sources that name no repo get the document's own.
func (p *Project) Adopt(app values.Map, home Home) (values.Map, error) {
	spec, isMap := app["spec"].(values.Map)
	if !isMap {
		return app, nil // Decoding says what is wrong.
	}
	if named := spec["project"]; named != nil && values.Text(named) != "" && values.Text(named) != Default && values.Text(named) != p.Name {
		return app, document.FieldErrorf(projectField, "the document belongs to Project %s, and so cannot put an app in project %s", p.Name, values.JSON(named))
	}
	spec = values.With(spec, "project", p.Name)
	if home != (Home{}) {
		if spec["source"] != nil {
			spec["source"] = home.claim(spec["source"])
		}
		if listed, isList := spec["sources"].([]any); isList {
			sources := make([]any, len(listed))
			for i, one := range listed {
				sources[i] = home.claim(one)
			}
			spec["sources"] = sources
		}
	}
	return values.With(app, "spec", spec), nil
}

func (h Home) claim(written any) any {
	one, isMap := written.(values.Map)
	isBlank := func(key string) bool { return one[key] == nil || one[key] == "" }
	if !isMap || !isBlank("repoURL") || !isBlank("chart") {
		return written
	}
	claimed := values.With(one, "repoURL", h.RepoURL)
	if isBlank("targetRevision") {
		claimed["targetRevision"] = h.Revision
	}
	return claimed
}

// Resolve returns what a document in this home means by a repo and a revision.
func (h Home) Resolve(url, revision string) (string, string) {
	if url == "" && revision == "" {
		return h.RepoURL, h.Revision
	} else if url == "" {
		return h.RepoURL, revision
	}
	return url, revision
}
