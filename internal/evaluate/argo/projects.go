package argo

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/memo"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate/controlrepo"
	"github.com/hubward/hubward/internal/evaluate/tenancy"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const (
	defaultProject = "default"
	projectField   = "spec.project"
)

// projects are the AppProjects of one evaluation.
type projects struct {
	byName map[string]*project
	// set has them as they are enforced, with the Projects.
	set    *tenancy.Set
	bounds memo.Cache[boundsKey, *bounds]
}

// Projects returns what ReadProjects last took in.
func (c *Converter) Projects() *tenancy.Set { return c.projects.set }

// ReadProjects takes in the projects of an evaluation, and returns their errors. It comes before any app is finished.
func (c *Converter) ReadProjects(documents *controlrepo.Documents, config *controlrepo.Config) (problems []v1alpha1.Problem) {
	set := documents.NewProjectSet(config)
	found := &projects{byName: map[string]*project{}, set: set}
	for _, node := range documents.Projects {
		one, _ := c.compiledProjects.Get(node, func() (*project, error) { return compileProject(node), nil })
		if other := found.byName[one.name]; other != nil && one.err == nil {
			if other.err != nil || other.hash == one.hash {
				continue
			}
			one = &project{name: one.name, node: node, err: node.Errorf("duplicate AppProject name %q: the %s says otherwise", one.name, other)}
		}
		if other := documents.Team(one.name); other != nil {
			one = &project{name: one.name, node: node, err: node.Errorf("duplicate project name %q: there is also the %s", one.name, other)}
		}
		if one.err != nil {
			problem := node.Blame(one.err)
			problem.Project = one.name
			problem.Message += documents.Origins[node].Note()
			problems = append(problems, problem)
		}
		if one.name != "" {
			found.byName[one.name] = one
		} else if set.Hidden == nil {
			set.Hidden = new(node.Blame(one.err))
		}
	}
	if len(found.byName)+len(config.Globals) > 0 {
		places := c.placesOf(documents.Clusters)
		found.enforce(places)
		found.inheritGlobals(config.Globals)
		found.enforce(places)
	}
	c.compiledProjects.Sweep()
	c.projects = found
	return problems
}

// enforce puts the AppProjects in the set.
func (all *projects) enforce(places *destinations) {
	for name, p := range all.byName {
		all.set.ByName[name] = &tenancy.Project{
			Kind: kindAppProject, Name: name, Node: p.node, Hash: p.hash, Err: p.err, Inherited: p.lacksGlobal, Repos: p.SourceRepos,
			Grant: func(cluster, namespace string) (tenancy.Grant, error) {
				return all.grant(p, places.byCluster[cluster], namespace)
			},
			Check: p.checkSignatures, Windows: p.windows(places),
		}
	}
}

func (p *project) checkSignatures(urls []string) error {
	if p.wantsSignatures(urls) {
		return fmt.Errorf("the %s wants signed commits of it, and signatureKeys and sourceIntegrity are not supported", p)
	}
	return nil
}

// find returns nil for a name that no AppProject has.
func (all *projects) find(name string) (*project, error) {
	if _, err := all.set.Find(name); err != nil {
		return nil, err
	}
	return all.byName[name], nil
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
		if glob := one.Namespace.Allowed(); glob != "" {
			namespaces = append(namespaces, glob)
		}
	}
	return tenancy.UnlessOpen(&v1alpha1.Permit{Namespaces: namespaces, ClusterResources: len(p.ClusterResourceWhitelist) > 0})
}

// confine bounds an app by its project, those of its parents and its cluster, or refuses it.
func (c *conversion) confine(cluster string, to *place) error {
	spec := &c.from.Spec
	name, namespace := cmp.Or(spec.Project, defaultProject), spec.Destination.Namespace
	p, err := c.projects.find(name)
	if err != nil {
		return err
	} else if c.projects.set.ByName[name] == nil && name != defaultProject {
		c.warnf(projectField, "no AppProject is %s, so project %s only groups apps; add its document to have it enforced", c.whereProjectsAre(), name)
	}
	within := c.projects.boundsOf(p, to)
	c.project, c.Scope = name, within.scopeWith(namespace)
	c.ReadsDocuments, c.Unrooted, c.Offered = to.isHome() && c.lineage.Rooted, to.isHome() && !c.lineage.Rooted, c.lineage.Offered
	if !to.covers(namespace) {
		return document.FieldErrorf("spec.destination.namespace", "%q is not among the cluster's %s.namespaces", namespace, extrasKey)
	}
	request := tenancy.Request{Project: name, Within: c.lineage.Within, Cluster: cluster, Namespace: namespace, Argo: true}
	if c.Admission, err = c.projects.set.Admit(request); err != nil {
		return err
	}
	if p == nil {
		c.Permit = tenancy.Both(c.Permit, within.permit)
	}
	if err := c.checkSources(); err != nil {
		return err
	}
	return c.obey(p)
}

func (c *conversion) whereProjectsAre() string {
	if c.lineage.Rooted {
		return "known among the roots and what they make"
	}
	return "in the files of appSets"
}

func (c *conversion) checkSources() error {
	field, written := "spec.sources", c.from.Spec.Sources
	if one := c.from.Spec.Source; len(written) == 0 && one != nil {
		field, written = "spec.source", []appSource{*one}
	}
	for _, one := range written {
		if err := c.CheckSource(field, one.RepoURL, one.Chart); err != nil {
			return err
		}
	}
	return nil
}

// obey refuses an app for what only an AppProject can ask. Its own may be nil.
func (c *conversion) obey(p *project) error {
	if home := cmp.Or(c.owner.namespace, c.from.Metadata.Namespace); p != nil && !p.allowsDocumentIn(home) {
		return document.FieldErrorf(projectField, "the document's namespace, %s, is not among the sourceNamespaces of the %s", home, p)
	}
	return nil
}
