package argo

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/memo"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate/controlrepo"
	"github.com/hubward/hubward/internal/render/bundle"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const (
	defaultProject = "default"
	projectField   = "spec.project"
)

// projects are the AppProjects of one evaluation.
type projects struct {
	byName map[string]*project
	// hidden, if set, is the problem of a file or document that may define any other project.
	hidden *v1alpha1.Problem
	// undefined, if set, decides about the apps of any other project.
	undefined func(name string) error
	// controlURLs are those of a source that names no repo.
	controlURLs []string
	repos       memo.Cache[reposKey, *bundle.Repos]
	urlsHash    values.Hash
	bounds      memo.Cache[boundsKey, *bounds]
}

// ReadProjects takes in the AppProjects of an evaluation, and returns their errors. It comes before any app is finished.
func (c *Converter) ReadProjects(documents *controlrepo.Documents, config *controlrepo.Config) (problems []v1alpha1.Problem) {
	controlURLs := config.RepoURLs
	found := &projects{byName: map[string]*project{}, hidden: documents.HidesProjects, undefined: documents.Undefined,
		controlURLs: controlURLs, urlsHash: values.HashOf(strings.Join(controlURLs, " "))}
	if len(controlURLs) == 0 {
		found.controlURLs = []string{""}
	}
	for _, node := range documents.Projects {
		one, _ := c.compiledProjects.Get(node, func() (*project, error) { return compileProject(node), nil })
		if other := found.byName[one.name]; other != nil && one.err == nil {
			if other.err != nil || other.hash == one.hash {
				continue
			}
			one = &project{name: one.name, node: node, err: node.Errorf("duplicate AppProject name %q: the %s says otherwise", one.name, other)}
		}
		if one.err != nil {
			problem := node.Blame(one.err)
			problem.Message += documents.Origins[node].Note()
			problems = append(problems, problem)
		}
		if one.name != "" {
			found.byName[one.name] = one
		} else if found.hidden == nil {
			found.hidden = new(node.Blame(one.err))
		}
	}
	found.inheritGlobals(config.Globals)
	c.compiledProjects.Sweep()
	c.projects = found
	return problems
}

// find returns nil for a project that restricts nothing because it is not defined. In a repo that defines some,
// only the default one can be such: any other name may be a slip, or of a document that was lost.
func (all *projects) find(name string) (*project, error) {
	switch p := all.byName[name]; {
	case p != nil && p.lacksGlobal:
		return nil, p.err
	case p != nil && p.err != nil:
		return nil, document.FieldErrorf(projectField, "the %s has an error", p)
	case p != nil:
		return p, nil
	case all.hidden != nil:
		return nil, document.FieldErrorf(projectField, "it is not known what project %s allows, since %s cannot be read and may define it", name, all.hidden.File)
	case all.undefined != nil:
		return nil, all.undefined(name)
	case name != defaultProject && len(all.byName) > 0:
		return nil, document.FieldErrorf(projectField, "no AppProject named %q is in the files of appSets%s", name, values.SuggestIfLikely(name, maps.Keys(all.byName)))
	}
	return nil, nil
}

// fingerprint is equal for evaluations in which some projects have the same effect. It is false if one holds its apps.
func (all *projects) fingerprint(names []string) (hash values.Hash, usable bool) {
	for _, name := range names {
		p, err := all.find(name)
		if err != nil {
			return hash, false
		} else if p != nil {
			hash = hash.And(p.hash).And(all.urlsHash)
		}
	}
	return hash, true
}

// urlsOf returns the names of a source's repo.
func (all *projects) urlsOf(one appSource) []string {
	if one.RepoURL == "" {
		return all.controlURLs
	}
	return []string{one.RepoURL}
}

// reach returns what the apps of some templates may want on any cluster, if they all name one project outright.
func (all *projects) reach(templates []*document.Node, places *destinations) *v1alpha1.Permit {
	var names, namespaces []string
	for _, one := range templates {
		names = append(names, one.Get("spec", "project").Text())
		if namespace := one.Get("spec", "destination", "namespace").Text(); values.CheckNamespace(namespace) == nil {
			namespaces = append(namespaces, namespace)
		}
	}
	if names = slices.Compact(names); len(names) != 1 {
		return nil
	}
	p := all.byName[names[0]]
	if p == nil || p.err != nil || places.projects[p.name] {
		return nil
	}
	for _, one := range p.Destinations {
		if glob := one.Namespace.allowed(); glob != "" {
			namespaces = append(namespaces, glob)
		}
	}
	return unlessOpen(&v1alpha1.Permit{Namespaces: namespaces, ClusterResources: len(p.ClusterResourceWhitelist) > 0})
}

// confine bounds an app by its project and its cluster, or refuses it.
func (c *conversion) confine(to *place) error {
	spec := &c.from.Spec
	name := cmp.Or(spec.Project, defaultProject)
	p, err := c.projects.find(name)
	if err != nil {
		return err
	} else if p == nil && name != defaultProject {
		c.warnf(projectField, "no AppProject is %s, so project %s only groups apps; add its document to have it enforced", c.whereProjectsAre(), name)
	}
	namespace := spec.Destination.Namespace
	within := c.projects.boundsOf(p, to)
	c.project, c.Permit, c.Scope = name, within.permit, within.scopeWith(namespace)
	c.ReadsDocuments, c.Unrooted, c.Offered = to.isHome() && c.lineage.Rooted, to.isHome() && !c.lineage.Rooted, c.lineage.Offered
	if !to.covers(namespace) {
		return document.FieldErrorf("spec.destination.namespace", "%q is not among the cluster's %s.namespaces", namespace, extrasKey)
	} else if p == nil {
		return c.inherit(to)
	}
	if err := c.obey(p, within, to); err != nil {
		return err
	}
	if home := cmp.Or(c.owner.namespace, c.from.Metadata.Namespace); !p.allowsDocumentIn(home) {
		return document.FieldErrorf(projectField, "the document's namespace, %s, is not among the sourceNamespaces of the %s", home, p)
	}
	return c.inherit(to)
}

func (c *conversion) whereProjectsAre() string {
	if c.lineage.Rooted {
		return "known among the roots and what they make"
	}
	return "in the files of appSets"
}

// obey refuses an app for its destination or its sources, or for what a project asks and Hubward cannot do.
func (c *conversion) obey(p *project, within *bounds, to *place) error {
	namespace := c.from.Spec.Destination.Namespace
	if !within.allows(namespace) {
		return document.FieldErrorf("spec.destination", "namespace %q on this cluster is not among the destinations of the %s", namespace, p)
	}
	if err := c.checkRepos(p); err != nil {
		return err
	}
	for _, account := range p.DestinationServiceAccounts {
		if account.Server.fits(to.servers...) && account.Namespace.fits(namespace) {
			return document.FieldErrorf(projectField, "the %s has the app applied as %s, and destinationServiceAccounts are not supported: bound the app by the project's destinations and kinds instead",
				p, account.DefaultServiceAccount)
		}
	}
	return c.obeyWindows(p, to)
}

func (c *conversion) checkRepos(p *project) error {
	c.Repos = c.projects.reposWithin(c.Repos, p)
	field, sources := "spec.sources", c.from.Spec.Sources
	if one := c.from.Spec.Source; len(sources) == 0 && one != nil {
		field, sources = "spec.source", []appSource{*one}
	}
	for _, one := range sources {
		urls, repo := c.projects.urlsOf(one), "the control repo"
		if one.RepoURL != "" {
			repo = fmt.Sprintf("repo %q", withoutPassword(one.RepoURL))
		}
		if !p.allowsRepo(urls) {
			return document.FieldErrorf(field, "%s is not among the sourceRepos of the %s", repo, p)
		} else if one.Chart == "" && p.wantsSignatures(urls) {
			return document.FieldErrorf(field, "the %s wants signed commits of %s, and signatureKeys and sourceIntegrity are not supported", p, repo)
		}
	}
	return nil
}
