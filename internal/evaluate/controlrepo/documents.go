package controlrepo

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/data/pattern"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate/tenancy"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const kindAppProject = "AppProject"

// Converter reads a document that is not of Hubward's API group. It returns nothing for one that is none of
// its business. A set that it can name but not use has Err set.
type Converter func(node *document.Node, clusters *ClusterMap) (set *AppSet, warnings []v1alpha1.Problem)

// Documents are the AppSets and standalone Apps of a control repo.
type Documents struct {
	// Sets are in the order of their files.
	Sets     []*AppSet
	Warnings []v1alpha1.Problem
	// Unreadable has a problem for each file or document that might have held any app at all.
	Unreadable []v1alpha1.Problem
	// Projects are the documents that bound other documents' apps.
	Projects []*document.Node
	// HidesProjects, if set, is one of Unreadable that might have held such a document.
	HidesProjects *v1alpha1.Problem
	// Undefined, if set, says what holds the apps of a project that is not among Projects, if anything does.
	Undefined func(project string) error
	// Origins has those of the Projects that a parent made.
	Origins map[*document.Node]Origin

	// Clusters is the map that they were read with.
	Clusters *ClusterMap
	// Teams are the Projects. HasTeams is also true if one is in a file that cannot be read.
	Teams    []*tenancy.Project
	HasTeams bool
	// RemovedTeams are the Projects that an earlier evaluation had.
	RemovedTeams []string
	// contested are the files that are both the platform's and a team's. teamFiles are those that a team has read so far.
	contested map[string]bool
	teamFiles map[tenancy.Home]map[string]bool

	// Roots are Argo CD's documents in the files of a repo that has roots.
	Roots           []*document.Node
	RootDirectories []RootDirectory
}

// AppSets reads every file that the config's patterns match. With roots, it leaves Argo CD's documents unconverted.
func (l *Loader) AppSets(control filetree.Tree, config *Config, clusters *ClusterMap) *Documents {
	found := &Documents{Clusters: clusters, contested: map[string]bool{}}
	rooted := len(config.Roots) > 0
	// What merely lies in the default place is Argo CD's only if a root leads there.
	byChance := rooted && config.node.Get("spec", "appSets").IsNull()
	names := found.findFiles(control, config)
	l.readTeams(control, names, config, found)
	l.refuseMisnamed(control, config.patterns, names, reading{foreign: !byChance, mixed: byChance}, found)
	files := map[string]reading{}
	for _, name := range names {
		files[name] = reading{foreign: !byChance, mixed: byChance}
	}
	for _, name := range found.findRoots(control, config) {
		files[name] = reading{foreign: true, mixed: true}
	}
	found.RootDirectories = slices.DeleteFunc(found.RootDirectories, func(dir RootDirectory) bool { return found.refuseTeamsFile(control, dir.Path) })
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if name == ConfigFile || clusters.files[name] || found.refuseTeamsFile(control, name) {
			continue
		}
		for _, node := range l.documentsOf(control, name, files[name], found) {
			switch {
			case isProject(node):
			case rooted && isForeign(node):
				found.Roots = append(found.Roots, node)
			default:
				l.read(node, clusters, found)
			}
		}
	}
	if len(found.Sets)+len(found.Teams)+len(found.Unreadable) == 0 && !rooted {
		file, line := config.position("appSets")
		found.Warnings = append(found.Warnings, document.Warningf(file, line,
			"no AppSet or App is in %s, so no cluster has any app; removing all of a cluster's apps waits for approval", strings.Join(config.AppSets, ", ")))
	} else if len(found.Sets)+len(found.Teams)+len(found.Roots)+len(found.RootDirectories)+len(found.Unreadable) == 0 {
		found.Warnings = append(found.Warnings, document.Warningf(ConfigFile, config.RootsLine(),
			"no Application or ApplicationSet is in %s, so no cluster has any app; removing all of a cluster's apps waits for approval", strings.Join(config.Roots, ", ")))
	}
	if !rooted {
		found.RefuseDuplicates()
	}
	return found
}

// documentsOf returns the documents of a file that count.
func (l *Loader) documentsOf(control filetree.Tree, name string, how reading, found *Documents) (nodes []*document.Node) {
	file, err := l.Documents.Load(control, name)
	if err != nil {
		content, unread := control.ReadFile(name)
		if unread != nil || how.concerns(content) {
			found.Unreadable = append(found.Unreadable, inFile(name, err))
			if how.foreign && (unread != nil || bytes.Contains(content, []byte(kindAppProject))) {
				found.hideProjects()
			}
		}
		return nil
	}
	if file.Blank {
		found.Unreadable = append(found.Unreadable, document.Errorf(name, 1, "the file is blank; restore it, or delete it to remove the apps that it gave"))
		if how.foreign {
			found.hideProjects()
		}
	}
	for _, outer := range file.Documents {
		for _, node := range outer.Objects() {
			if how.takes(node) {
				nodes = append(nodes, node)
			}
		}
	}
	return nodes
}

func (d *Documents) findFiles(control filetree.Tree, config *Config) []string {
	names := map[string]bool{}
	file, line := config.position("appSets")
	for _, one := range config.patterns {
		matches, err := one.Find(control, pattern.Files)
		if err != nil {
			d.Unreadable = append(d.Unreadable, document.Errorf(file, line, "looking for AppSets in %s: %v", one, err))
			d.hideProjects()
		}
		matched := false
		for _, match := range matches {
			if document.IsDocument(match.Path) {
				names[match.Path], matched = true, true
			}
		}
		if !matched && err == nil && len(config.patterns) > 1 {
			d.Warnings = append(d.Warnings, document.Warningf(file, line, "the pattern %q matches no .yaml, .yml or .json file", one))
		}
	}
	return slices.Sorted(maps.Keys(names))
}

// read takes in one document. Skipping one that was meant to give apps would remove them, so that is an error.
func (l *Loader) read(node *document.Node, clusters *ClusterMap, found *Documents) {
	apiVersion, kind := node.Get("apiVersion").Text(), node.Get("kind").Text()
	group, _, _ := strings.Cut(apiVersion, "/")
	_, nearOurs := values.Nearest(group, slices.Values([]string{v1alpha1.Group}))
	switch {
	case describesProject(node, group, kind):
		found.Projects = append(found.Projects, node)
	case kind == v1alpha1.KindAppSet, kind == v1alpha1.KindApp && (nearOurs || apiVersion == "" || DescribesApps(node)):
		set, _ := l.sets.Get(node, func() (*AppSet, error) { return compileDocument(node), nil })
		found.Sets = append(found.Sets, set)
	case nearOurs && kind == v1alpha1.KindExecPlugin:
		found.warnf(node, "an ExecPlugin in the repo is ignored: the operator registers it with hubward plugin-server, or with --plugins")
	case nearOurs, node.Map() == nil, (apiVersion == "" || kind == "") && (node.Get("spec") != nil || node.Get("metadata") != nil):
		found.Unreadable = append(found.Unreadable, unknownKind(node, kind))
	case apiVersion == "" || kind == "":
		found.warnf(node, "the document lacks an apiVersion or a kind, and is skipped")
	default:
		set, warnings := l.Converter(node, clusters)
		found.Warnings = append(found.Warnings, warnings...)
		switch {
		case set != nil:
			found.Sets = append(found.Sets, set)
		case DescribesApps(node):
			found.Unreadable = append(found.Unreadable, unknownKind(node, kind))
		case len(warnings) == 0:
			found.warnf(node, "a document of kind %s is skipped here; only an app's source is applied", kind)
		}
	}
}

// DescribesApps knows an AppSet or an App by its spec, however its apiVersion and kind are written.
func DescribesApps(node *document.Node) bool {
	spec := node.Get("spec")
	return spec.Get("generators").IsList() || spec.Get("destination") != nil && (spec.Get("source") != nil || spec.Get("sources") != nil)
}

// describesProject knows an AppProject, also through a slip in its apiVersion or kind. Skipping it would free its apps.
func describesProject(node *document.Node, group, kind string) bool {
	_, nearGroup := values.Nearest(group, slices.Values([]string{"argoproj.io"}))
	_, nearKind := values.Nearest(kind, slices.Values([]string{kindAppProject}))
	return nearKind && (nearGroup || group == "") || node.Get("spec", "sourceRepos") != nil && node.Get("spec", "destinations") != nil
}

// hideProjects says that the last of Unreadable might have held a project.
func (d *Documents) hideProjects() {
	d.HidesProjects = cmp.Or(d.HidesProjects, new(d.Unreadable[len(d.Unreadable)-1]))
}

func (d *Documents) warnf(node *document.Node, format string, args ...any) {
	d.Warnings = append(d.Warnings, node.Warningf(format, args...))
}

func unknownKind(node *document.Node, kind string) v1alpha1.Problem {
	if node.Map() == nil {
		return node.Errorf("a document must be a map, not %s", values.Describe(node.Value))
	}
	if kind == "" || node.Get("apiVersion").IsNull() {
		if err := document.Decode(node.Without("spec", "metadata").Value, new(v1alpha1.App)); err != nil {
			return node.Blame(err)
		}
		return node.Errorf("the document needs both apiVersion and kind")
	}
	kinds := slices.Values([]string{v1alpha1.KindAppSet, v1alpha1.KindApp, v1alpha1.KindProject})
	return node.Blame(document.FieldErrorf("kind", "unknown kind %q of %s%s", kind, node.Get("apiVersion").Text(), values.Suggest(kind, kinds)))
}

// RefuseDuplicates fails every set that shares its name, since nothing says which of them is meant.
func (d *Documents) RefuseDuplicates() {
	first := map[string]int{}
	for i, set := range d.Sets {
		at, repeated := first[set.Name]
		if set.Name == "" {
			continue
		} else if !repeated {
			first[set.Name] = i
			continue
		}
		other := d.Sets[at].Node
		err := set.Node.Blame(fmt.Errorf("duplicate AppSet name %q, also at %s:%d%s", set.Name, other.File, other.Line, set.Origin.Note()))
		d.Sets[at] = &AppSet{Name: set.Name, Node: other, Err: err, Permit: d.Sets[at].Permit, Team: d.Sets[at].Team}
		d.Sets[i] = &AppSet{Name: set.Name, Node: set.Node, Err: err, Permit: set.Permit, Team: set.Team}
	}
}
