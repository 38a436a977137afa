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
}

// AppSets reads every file that the config's patterns match.
func (l *Loader) AppSets(control filetree.Tree, config *Config, clusters *ClusterMap) *Documents {
	found := &Documents{}
	names := found.findFiles(control, config)
	l.refuseMisnamed(control, config, names, found)
	for _, name := range names {
		if name == ConfigFile || clusters.files[name] {
			continue
		}
		file, err := l.Documents.Load(control, name)
		if err != nil {
			found.Unreadable = append(found.Unreadable, inFile(name, err))
			if content, err := control.ReadFile(name); err != nil || bytes.Contains(content, []byte(kindAppProject)) {
				found.hideProjects()
			}
			continue
		}
		if file.Blank {
			found.Unreadable = append(found.Unreadable, document.Errorf(name, 1, "the file is blank; restore it, or delete it to remove the apps that it gave"))
			found.hideProjects()
		}
		for _, node := range file.Documents {
			for _, node := range node.Objects() {
				l.read(node, clusters, found)
			}
		}
	}
	if len(found.Sets) == 0 && len(found.Unreadable) == 0 {
		file, line := config.position("appSets")
		found.Warnings = append(found.Warnings, document.Warningf(file, line,
			"no AppSet or App is in %s, so no cluster has any app; removing all of a cluster's apps waits for approval", strings.Join(config.AppSets, ", ")))
	}
	found.refuseDuplicates()
	return found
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
	kinds := slices.Values([]string{v1alpha1.KindAppSet, v1alpha1.KindApp})
	return node.Blame(document.FieldErrorf("kind", "unknown kind %q of %s%s", kind, node.Get("apiVersion").Text(), values.Suggest(kind, kinds)))
}

// refuseDuplicates fails every set that shares its name, since nothing says which of them is meant.
func (d *Documents) refuseDuplicates() {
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
		err := set.Node.Blame(fmt.Errorf("duplicate AppSet name %q, also at %s:%d", set.Name, other.File, other.Line))
		d.Sets[at] = &AppSet{Name: set.Name, Node: other, Err: err, Permit: d.Sets[at].Permit}
		d.Sets[i] = &AppSet{Name: set.Name, Node: set.Node, Err: err, Permit: set.Permit}
	}
}
