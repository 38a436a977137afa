package controlrepo

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/data/pattern"
	"github.com/hubward/hubward/internal/evaluate/tenancy"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

var mentionsProject = regexp.MustCompile(`kind["']?\s*:\s*["']?Project\b`)

// readTeams finds the Projects before any other document is read, since they say which files are not the platform's.
func (l *Loader) readTeams(control filetree.Tree, names []string, config *Config, found *Documents) {
	for _, name := range names {
		if name == ConfigFile || found.Clusters.files[name] {
			continue
		}
		file, err := l.Documents.Load(control, name)
		if err != nil {
			content, _ := control.ReadFile(name)
			found.HasTeams = found.HasTeams || mentionsProject.Match(content)
			continue
		}
		for _, outer := range file.Documents {
			for _, node := range outer.Objects() {
				if isProject(node) {
					found.addTeam(compileProject(node, config, found.Clusters))
				}
			}
		}
	}
	for _, p := range found.Teams {
		if owner := found.teamOf(p.Node.File); owner != nil && p.Err == nil {
			p.Err = p.Node.Errorf("this file is among the documents of Project %s, and a team's file may have no Project", owner.Name)
		}
	}
}

func (d *Documents) addTeam(p *tenancy.Project) {
	d.HasTeams = true
	if other := d.Team(p.Name); other != nil {
		p.Err = cmp.Or[error](p.Err, p.Node.Errorf("duplicate Project name %q, also at %s:%d", p.Name, other.Node.File, other.Node.Line))
		// The files of both stay the team's, and either may have the wider bounds.
		other.Err, other.Team.Permit, other.Team.Clusters = cmp.Or(other.Err, p.Err), nil, d.Clusters.Clusters
		other.Team.Documents = append(other.Team.Documents, p.Team.Documents...)
		return
	}
	if d.Teams = append(d.Teams, p); p.Name == "" {
		d.Unreadable = append(d.Unreadable, p.Node.Blame(p.Err))
	}
}

// Team returns the Project of a name, or nil.
func (d *Documents) Team(name string) *tenancy.Project {
	if at := slices.IndexFunc(d.Teams, func(p *tenancy.Project) bool { return p.Name == name }); at >= 0 && name != "" {
		return d.Teams[at]
	}
	return nil
}

// teamOf returns a Project that has a file of the control repo among its documents, or nil.
func (d *Documents) teamOf(name string) *tenancy.Project {
	if at := slices.IndexFunc(d.Teams, func(p *tenancy.Project) bool { return p.Team.Lists(name) }); at >= 0 {
		return d.Teams[at]
	}
	return nil
}

// refuseTeamsFile reports whether a path that the platform's settings lead to is a team's, who would then be bound by nothing.
func (d *Documents) refuseTeamsFile(control filetree.Tree, name string) bool {
	if len(d.Teams) == 0 {
		return false
	}
	owner := d.teamOf(name)
	if target, err := filetree.RealPath(control, name); err == nil {
		owner = cmp.Or(owner, d.teamOf(target))
	}
	if owner != nil {
		problem := document.Errorf(name, 1, "both the documents of the %s and the appSets or roots of %s match this path; it can be only the team's or the platform's",
			owner, ConfigFile)
		problem.Project = owner.Name
		d.Unreadable, d.contested[name] = append(d.Unreadable, problem), true
	}
	return owner != nil
}

// NewProjectSet returns a set with the Projects, to which the AppProjects are yet to be added.
func (d *Documents) NewProjectSet(config *Config) *tenancy.Set {
	set := &tenancy.Set{
		ByName: map[string]*tenancy.Project{}, Hidden: d.HidesProjects, Undefined: d.Undefined,
		Strict: d.HasTeams || len(d.RemovedTeams) > 0, Removed: d.RemovedTeams, ControlURLs: config.RepoURLs,
	}
	if len(set.ControlURLs) == 0 {
		set.ControlURLs = []string{""}
	}
	if d.HasTeams && len(d.Unreadable) > 0 && len(d.Teams) == 0 {
		set.Hidden = cmp.Or(set.Hidden, &d.Unreadable[0])
	}
	for _, p := range d.Teams {
		if p.Name != "" {
			set.ByName[p.Name] = p
		} else {
			set.Hidden = cmp.Or(set.Hidden, new(p.Node.Blame(p.Err)))
		}
	}
	return set
}

// Layout says whose the parts of the control repo are, by the platform's documents so far.
func (d *Documents) Layout(config *Config, projectOf func(*document.Node) string) *tenancy.Layout {
	layout := &tenancy.Layout{Teams: d.Teams, Settings: append(slices.Sorted(maps.Keys(d.Clusters.files)), ConfigFile)}
	layout.Reserved = slices.DeleteFunc(slices.Concat(config.patterns, config.roots), func(one *pattern.Pattern) bool { return one == nil })
	layout.Claims.Unknown = len(d.Unreadable) > 0
	nodes := slices.Clone(d.Roots)
	for _, set := range d.Sets {
		if set.Team == nil && set.Node != nil {
			nodes = append(nodes, set.Node)
		}
	}
	for _, node := range nodes {
		layout.Claims.Add(node, projectOf(node), config.IsControl)
	}
	return layout
}

// TeamDocuments reads one entry of a Project's documents, in the tree that has them, into the team's own list.
func (l *Loader) TeamDocuments(tree filetree.Tree, p *tenancy.Project, some tenancy.Documents, platform, found *Documents) {
	matches, err := some.Pattern.Find(tree, pattern.Files)
	if err != nil {
		found.Unreadable = append(found.Unreadable, some.Node.Errorf("looking for the documents of Project %s in %s: %v", p.Name, some.Pattern, err))
	}
	var names []string
	for _, match := range matches {
		if document.IsDocument(match.Path) && !isTemplate(tree, match.Path) {
			names = append(names, match.Path)
		}
	}
	if len(names) == 0 && err == nil {
		found.Warnings = append(found.Warnings, some.Node.Warningf("the pattern %q of Project %s matches no .yaml, .yml or .json file", some.Pattern, p.Name))
	}
	l.refuseMisnamed(tree, []*pattern.Pattern{some.Pattern}, names, reading{foreign: true}, found)
	read := found.filesIn(some.Home)
	for _, name := range names {
		if read[name] || some.RepoURL == "" && !platform.isOnlyOf(p, tree, name, found) {
			continue
		}
		read[name] = true
		for _, node := range l.documentsOf(tree, name, reading{foreign: true}, found) {
			l.readForTeam(node, p, some.Home, platform.Clusters, found)
		}
	}
}

func (d *Documents) filesIn(home tenancy.Home) map[string]bool {
	if d.teamFiles == nil {
		d.teamFiles = map[tenancy.Home]map[string]bool{}
	}
	if d.teamFiles[home] == nil {
		d.teamFiles[home] = map[string]bool{}
	}
	return d.teamFiles[home]
}

// isTemplate reports whether a file is a chart's template, subchart or values, which may well be blank or no YAML.
func isTemplate(tree filetree.Tree, name string) bool {
	for dir := name; dir != "."; {
		dir = path.Dir(dir)
		if _, err := tree.Stat(path.Join(dir, "Chart.yaml")); err == nil {
			first, _, _ := strings.Cut(strings.TrimPrefix(name, dir+"/"), "/")
			return first == "templates" || first == "charts" || strings.HasPrefix(first, "values")
		}
	}
	return false
}

// isOnlyOf reports whether a file of the control repo is one team's alone. If not, it tells that team why, unless the
// file is in the folder of another within its own.
func (d *Documents) isOnlyOf(p *tenancy.Project, tree filetree.Tree, name string, found *Documents) bool {
	target, err := filetree.RealPath(tree, name)
	if err != nil {
		return true // Reading it says what is wrong.
	}
	var mistake string
	switch owners := tenancy.Owners(d.Teams, target); {
	case d.contested[name]:
		mistake = "the file is also matched by the platform's settings"
	case !slices.Contains(owners, p) && target != name:
		mistake = "the file is a symbolic link that leads out of the project's folders"
	case !slices.Contains(owners, p):
		return false
	case len(owners) > 1:
		mistake = "the file is in a folder of both Project " + owners[0].Name + " and Project " + owners[1].Name
	case target == ConfigFile || d.Clusters.files[target]:
		return false
	default:
		return true
	}
	found.Unreadable = append(found.Unreadable, document.Errorf(name, 1, "%s", mistake))
	return false
}

func (l *Loader) readForTeam(node *document.Node, p *tenancy.Project, home tenancy.Home, clusters *ClusterMap, found *Documents) {
	if group, kind := typeOf(node); isProject(node) || describesProject(node, group, kind) {
		found.Unreadable = append(found.Unreadable, node.Errorf(
			"a team's documents may have no %s: only the control repo's own appSets say what Project %s may do", cmp.Or(kind, v1alpha1.KindProject), p.Name))
		return
	}
	if node.IsList() && !slices.ContainsFunc(node.Items, DescribesApps) {
		return // It is a generator's rows, or a patch.
	}
	sets, warnings := len(found.Sets), len(found.Warnings)
	if l.read(node, clusters, found); len(found.Sets) > sets {
		found.Sets[sets] = found.Sets[sets].OfTeam(p, home)
	} else if node.Get("kind").Text() != v1alpha1.KindExecPlugin {
		// A team's folder also has its manifests and values, so that skipping those is no surprise.
		found.Warnings = found.Warnings[:warnings]
	}
}
