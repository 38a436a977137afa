package evaluate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate/argo"
	"github.com/hubward/hubward/internal/evaluate/controlrepo"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const (
	kindApplication = "Application"
	kindAppProject  = "AppProject"
	// defaultHome is the namespace that Argo CD runs in unless the documents say otherwise.
	defaultHome = "argocd"
)

// member is one of Argo CD's documents, and how it came about.
type member struct {
	node                  *document.Node
	kind, namespace, name string
	lineage               argo.Lineage
	origin                controlrepo.Origin
	// depth counts the apps that it descends from. It is 0 for a root, and for what a root was replaced by.
	depth int
}

func newMember(node *document.Node) *member {
	name, _ := values.ScalarText(node.Get("metadata").Map()["name"])
	return &member{node: node, kind: node.Get("kind").Text(), namespace: node.Get("metadata", "namespace").Text(), name: name, lineage: argo.Lineage{Rooted: true}}
}

func (m *member) childName() childName {
	if m.kind == kindApplication {
		return childName{App: m.name}
	}
	return childName{AppSet: m.name}
}

func (m *member) readsGit() bool { return m.node.Get("spec", "source", "path") != nil }

// content is equal for documents that say the same, wherever they are.
func (m *member) content() digest.Digest {
	return digest.Of([]byte(values.JSON([]any{values.Without(m.node.Get("metadata").Map(), "namespace"), m.node.Map()["spec"]})))
}

// objectKey tells documents apart as an API server would.
type objectKey struct{ kind, namespace, name string }

func (d *discovery) keyOf(m *member) objectKey {
	return objectKey{m.kind, cmp.Or(m.namespace, d.home, defaultHome), m.name}
}

// failure is a hold that may hide an app of apps.
type failure struct {
	event.Hold
	likely bool
	// problem is nil for what is only pending, or is reported with the files.
	problem *v1alpha1.Problem
}

// pass is one walk from the roots down, with the AppProjects that the walk before it found.
type pass struct {
	*discovery
	// members make apps, and projects are AppProjects.
	members, projects []*member
	// parents are those whose documents are known, if only to be none, and troubled the others. Both are by name.
	parents, troubled map[string]*parent
	children          map[*parent][]*member
	given             map[childName]bool
	failures          []failure
	problems          []v1alpha1.Problem
	// replacements are by the index of a root.
	replacements map[int]*member
	// deferred are the projects that are not defined so far, and whose apps have not been looked into. It is true for a root's.
	deferred map[string]bool

	seen      map[objectKey][]*member
	rootIndex map[objectKey][]int
	made      int
}

// walk takes the documents of parents that a project binds last, so that they displace no other.
func (d *discovery) walk(ctx context.Context) *pass {
	p := &pass{
		discovery: d, parents: map[string]*parent{}, troubled: map[string]*parent{}, children: map[*parent][]*member{}, given: map[childName]bool{},
		replacements: map[int]*member{}, deferred: map[string]bool{}, seen: map[objectKey][]*member{}, failures: slices.Clone(d.lost),
	}
	for _, root := range d.directories {
		if p.note(root) {
			p.children[root] = d.rootMembers[root]
		}
	}
	var level, bound []*member
	for _, m := range slices.Concat(d.roots, d.founded) {
		if !d.withheld[m] {
			level = p.add(level, m)
		}
	}
	for len(level)+len(bound) > 0 && ctx.Err() == nil {
		var next []*member
		for _, found := range p.lookInto(ctx, level) {
			for _, m := range p.membersOf(found) {
				if len(m.lineage.Within) > 0 {
					bound = append(bound, m)
				} else {
					next = p.admit(next, m)
				}
			}
		}
		if len(next) == 0 {
			for _, m := range bound {
				next = p.admit(next, m)
			}
			bound = nil
		}
		level = next
	}
	return p
}

// add takes in a document, unless an equal one is there, and appends to level one that makes apps.
func (p *pass) add(level []*member, m *member) []*member {
	key := p.keyOf(m)
	if slices.ContainsFunc(p.seen[key], func(other *member) bool { return other.content() == m.content() }) {
		return level
	}
	if p.seen[key] = append(p.seen[key], m); m.kind == kindAppProject {
		p.projects = append(p.projects, m)
		return level
	}
	p.members, p.given[m.childName()] = append(p.members, m), true
	return append(level, m)
}

// admit is add for a document that a parent gave.
func (p *pass) admit(level []*member, m *member) []*member {
	key, maker := p.keyOf(m), m.origin[len(m.origin)-1]
	if p.rootIndex == nil {
		p.rootIndex = map[objectKey][]int{}
		for i, root := range p.roots {
			p.rootIndex[p.keyOf(root)] = append(p.rootIndex[p.keyOf(root)], i)
		}
	}
	roots := p.rootIndex[key]
	isRoot, isBound := len(roots) == 1, len(m.lineage.Within) > 0
	others := slices.Clip(p.seen[key])
	for _, i := range roots {
		others = append(others, p.roots[i])
	}
	switch {
	case isRoot && (!isBound || m.depth == 1 && m.childName() == (childName{App: maker.App})):
		p.replace(roots[0], m)
	case slices.ContainsFunc(others, func(other *member) bool { return other.content() == m.content() }):
	case isBound && m.kind == kindAppProject:
		p.refuse(m, "the parent is bound by AppProject %s, and so may not make an AppProject; make it in an app of an administrator's project", m.lineage.Within[0])
	case isBound && (slices.ContainsFunc(others, func(other *member) bool { return len(other.lineage.Within) == 0 }) || p.ownSets[m.childName().AppSet]):
		p.refuse(m, "the parent is bound by AppProject %s, and so may not make a %s whose name, %s, is taken", m.lineage.Within[0], m.kind, m.name)
	default:
		return p.add(level, m)
	}
	return level
}

func (p *pass) refuse(m *member, format string, args ...any) {
	problem := m.node.Errorf(format, args...)
	problem.Message += m.origin.Note()
	p.problems = append(p.problems, problem)
}

// replace notes that a parent overwrites a root, as its first sync does to the copy that was applied by hand.
func (p *pass) replace(index int, m *member) {
	root, replacement := p.roots[index], *m
	replacement.depth = 0
	if slices.ContainsFunc(m.origin, func(above v1alpha1.Parent) bool {
		return m.childName() == childName{App: above.App} || m.childName() == childName{AppSet: above.AppSet}
	}) {
		replacement.origin = p.written[index].origin // It descends from itself.
	}
	if replacement.lineage.Offered != "" {
		replacement.lineage.Offered = m.content().String()
	}
	if other := p.replacements[index]; other == nil {
		p.replacements[index] = &replacement
	} else if other.content() != m.content() {
		p.refuse(m, "%s %s, a root at %s:%d, is also made at %s:%d, differently", m.kind, m.name, root.node.File, root.node.Line, other.node.File, other.node.Line)
	}
}

// lookInto resolves some documents' apps on Argo CD's own cluster, and returns those that render documents.
func (p *pass) lookInto(ctx context.Context, level []*member) (found []*parent) {
	var probes []func() *parent
	for i, o := range p.outcomes(ctx, level) {
		m := level[i]
		p.noteHolds(m, o)
		for _, one := range o.placed {
			if project := one.app.Project; !p.argo.Defines(project) && !p.assumed[project] && !p.assumesAll {
				p.deferred[project] = p.deferred[project] || m.depth == 0
				continue
			}
			probes = append(probes, func() *parent { return p.probe(ctx, m, one) })
		}
	}
	found = make([]*parent, len(probes))
	var running errgroup.Group
	running.SetLimit(limit.ConcurrentAppSets)
	for i, probe := range probes {
		running.Go(func() error {
			found[i] = probe()
			return nil
		})
	}
	_ = running.Wait() // None fails.
	found = slices.DeleteFunc(found, func(one *parent) bool { return !p.note(one) || len(one.documents) == 0 })
	if p.home == "" {
		var documents []*document.Node
		for _, one := range found {
			if one.app.Permit == nil {
				documents = append(documents, one.documents...)
			}
		}
		p.home = homeOf(documents)
	}
	return found
}

func (p *pass) noteHolds(m *member, o *setOutcome) {
	for _, cluster := range append([]string{""}, p.homes...) {
		for _, hold := range o.holds.byCluster[cluster] {
			namespace, known := o.heldIn[hold.App]
			if !known {
				namespace = cmp.Or(m.node.Get("spec", "destination"), m.node.Get("spec", "template", "spec", "destination")).Get("namespace").Text()
			}
			failed := failure{Hold: hold, likely: p.looksLikeParent(m, namespace)}
			if at := slices.IndexFunc(o.problems.listed, func(problem v1alpha1.Problem) bool {
				return problem.Severity == v1alpha1.SeverityError && (hold.App == "" || problem.App == hold.App)
			}); at >= 0 {
				failed.problem = &o.problems.listed[at]
			}
			if hold.App == "" && hold.AppSet == "" && m.name != "" {
				failed.App, failed.AppSet = m.childName().App, m.childName().AppSet
			}
			p.failures = append(p.failures, failed)
		}
	}
}

// note takes in a parent, and reports whether its documents are known.
func (p *pass) note(one *parent) bool {
	if p.made += len(one.documents); one.from != nil && len(one.documents) > 0 {
		if one.from.depth >= limit.ParentDepth {
			one.err = fmt.Errorf("the apps of apps nest deeper than the limit of %d: does one make another like itself without end?", limit.ParentDepth)
		} else if p.made > limit.MadeDocuments {
			one.err = errTooManyDocuments
		}
	}
	if one.err == nil && !one.unread {
		p.parents[one.name()] = cmp.Or(p.parents[one.name()], one)
		return true
	}
	p.made -= len(one.documents)
	p.troubled[one.name()] = one
	if !one.unread && (one.from == nil || p.isParent(one)) {
		failed := failure{Hold: event.Hold{App: one.name(), AppSet: one.AppSet, Kind: event.HoldPending}, likely: true}
		if !errors.Is(one.err, source.ErrPending) {
			failed.Kind, failed.problem = event.HoldError, new(concerning(one.problem(), one.AppSet, identity{one.cluster, one.App}, nil))
			if one.from != nil {
				failed.problem.Project = projectOfSet(p.setOf(one.from).set)
			}
		}
		p.failures = append(p.failures, failed)
	}
	return false
}

// isParent reports whether an app that does not render has, or is to be taken to have, children.
func (p *pass) isParent(one *parent) bool {
	return len(one.documents) > 0 || errors.Is(one.err, errTooManyDocuments) || errors.Is(one.err, render.ErrParentReadsValues) ||
		p.remembered[one.name()] != nil || p.known.Partial && one.likely
}

// membersOf returns the documents of a parent that Argo CD would heed.
func (p *pass) membersOf(one *parent) (members []*member) {
	home := cmp.Or(p.home, defaultHome)
	lineage := one.from.lineage
	if project := one.app.Project; !slices.Contains(lineage.Within, project) && (len(lineage.Within) > 0 || p.argo.Binds(project, one.cluster, home)) {
		lineage.Within = append(slices.Clip(lineage.Within), project)
	}
	lineage.Keep = !one.prunes
	origin := append(slices.Clip(one.from.origin), one.Parent)
	for _, node := range one.documents {
		m := newMember(node)
		m.lineage, m.origin, m.depth = lineage, origin, one.from.depth+1
		if one.manual {
			m.lineage.Offered = digest.Of([]byte(lineage.Offered + m.content().String())).String()
		}
		if m.namespace == home || m.kind != kindAppProject && p.argo.Watches(m.namespace) {
			members = append(members, m)
			continue
		}
		warning := node.Warningf("%s %s is skipped: it is in namespace %s, and Argo CD reads only %s and the sourceNamespaces of its AppProjects",
			m.kind, m.name, m.namespace, home)
		warning.Message += origin.Note()
		p.problems = append(p.problems, warning)
	}
	p.children[one] = members
	if inSeveralWaves(members) {
		p.problems = append(p.problems, one.from.node.Warningf("the sync-waves of the apps that %s makes do not order them; dependsOn in an AppSet or App does", one.Parent))
	}
	return members
}

func inSeveralWaves(members []*member) bool {
	waves := map[string]bool{}
	for _, m := range members {
		if m.kind != kindAppProject {
			waves[cmp.Or(m.node.Get("metadata", "annotations", manifest.ArgoWave).Text(), "0")] = true
		}
	}
	return len(waves) > 1
}

// homeOf returns the namespace that some documents take for Argo CD's, or "" if none names one.
func homeOf(documents []*document.Node) string {
	votes := map[string]int{}
	for _, node := range documents {
		switch namespace := node.Get("metadata", "namespace").Text(); {
		case namespace == defaultHome:
			return namespace
		case namespace == "":
		case node.Get("kind").Text() == kindAppProject:
			votes[namespace] += len(documents) // It can be nowhere else.
		default:
			votes[namespace]++
		}
	}
	var home string
	for _, namespace := range slices.Sorted(maps.Keys(votes)) {
		if votes[namespace] > votes[home] {
			home = namespace
		}
	}
	return home
}

// lacking returns the children that no document gives now.
func (p *pass) lacking(children []child) []child {
	return slices.DeleteFunc(slices.Clone(children), func(one child) bool { return p.given[one.childName] })
}
