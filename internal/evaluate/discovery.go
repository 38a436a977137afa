package evaluate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/memo"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate/argo"
	"github.com/hubward/hubward/internal/evaluate/controlrepo"
	"github.com/hubward/hubward/internal/evaluate/tenancy"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// errParentUnknown holds an app for what is reported as its cause's own problem.
var errParentUnknown = errors.New("it is not known what the app's project allows, since an app of apps that may define it has an error")

// discovery finds all of Argo CD's documents from the roots, before any app is resolved in earnest. An app's project
// decides what it may render, and may itself be rendered, so it walks until nothing changes.
type discovery struct {
	opts   Options
	argo   *argo.Converter
	prober *prober
	// round resolves only the apps of homes, which are Argo CD's own cluster. Its namespace there is home, once that is known.
	round *round
	homes []string
	home  string
	// fetching finds files anywhere, and nearby at any revision of the control repo.
	fetching, nearby *fileFinder
	config           *controlrepo.Config
	clusters         *controlrepo.ClusterMap
	files            *controlrepo.Documents
	ownSets          map[string]bool

	// known is from the last evaluation, and remembered has its broods by name.
	known      *family
	remembered map[string]*brood

	directories []*parent
	rootMembers map[*parent][]*member
	// written are the roots as the repo has them, and roots as their parents leave them.
	written, roots []*member
	// replaced counts how often each has changed.
	replaced []int
	rootApps int

	// assumed are the projects whose apps are looked into though they are not defined, and founded those that then were.
	assumed    map[string]bool
	assumesAll bool
	founded    []*member
	// strict is nil while more projects may come to light, and then has what holds the apps of one that has not.
	strict *undefinedProjects
	// lost are the failures that may hide children. They stand even once the failing parent is itself held. causes are their errors.
	lost   []failure
	causes []v1alpha1.Problem
	// withheld are the roots that an unknown parent had replaced, so that their files must not come back into force.
	withheld map[*member]bool

	sets map[setKey]*converting
	// earlier are the rows of the last evaluation, and rows those of this.
	earlier, rows map[values.Hash]rowApps
	// epoch counts the changes of the projects.
	epoch    int
	rendered memo.Cache[digest.Digest, *offspring]

	mu          sync.Mutex
	draws       map[string][]render.Draw
	unavailable error
}

type setKey struct {
	node    *document.Node
	lineage values.Hash
	origin  string
}

// converting is a document as a set, with what it came to on Argo CD's own cluster at some epoch.
type converting struct {
	set      *controlrepo.AppSet
	warnings []v1alpha1.Problem
	outcome  *setOutcome
	epoch    int
}

// undefinedProjects decides about the apps of a project that no document defines.
type undefinedProjects struct {
	// named are those that an unknown parent gave before. Any other but the default one goes by rest.
	named map[string]error
	rest  error
	// someDefined stays true though the apps that gave them come to be held.
	someDefined bool
}

func (u *undefinedProjects) of(name string) error {
	switch {
	case u == nil:
		return nil
	case u.named[name] != nil, name == defaultProject:
		return u.named[name]
	case u.rest == nil && u.someDefined:
		return document.FieldErrorf("spec.project", "no AppProject named %q is among the roots, or is made by their apps", name)
	}
	return u.rest
}

// discover returns the last walk. Its only errors are those of Evaluate.
func (e *Evaluator) discover(ctx context.Context, r *round, config *controlrepo.Config, clusters *controlrepo.ClusterMap, files *controlrepo.Documents) (*pass, error) {
	d := &discovery{
		opts: r.opts, argo: &e.argo, prober: &e.prober, homes: e.argo.Homes(clusters), config: config, clusters: clusters, files: files,
		ownSets: map[string]bool{}, known: readFamily(r.opts.Family), remembered: map[string]*brood{}, rootMembers: map[*parent][]*member{},
		assumed: map[string]bool{defaultProject: true}, sets: map[setKey]*converting{}, earlier: e.scouted, rows: map[values.Hash]rowApps{},
		draws: map[string][]render.Draw{}, withheld: map[*member]bool{},
	}
	d.prepare(e, r)
	d.readRoots(ctx)
	p := d.settle(ctx)
	e.scouted = d.rows
	return p, cmp.Or(ctx.Err(), d.unavailable, d.round.files.packer.Err(), d.fetching.packer.Err(), d.nearby.packer.Err())
}

func (d *discovery) prepare(e *Evaluator, r *round) {
	// The empty name is no cluster's, and keeps an empty list from meaning all.
	opts := Options{LocalOnly: r.opts.LocalOnly, Workers: r.opts.Workers, Clusters: append([]string{""}, d.homes...)}
	inputs := r.files.inputs
	d.round = &round{opts: opts, clusters: r.clusters, env: r.env, layers: r.layers, projects: r.projects, reads: r.reads, files: newFileFinder(e.packer, inputs, opts), scouting: true}
	if d.fetching, d.nearby = d.round.files, d.round.files; opts.LocalOnly {
		opts.LocalOnly = false
		d.fetching, d.nearby = newFileFinder(e.packer, inputs, opts), newFileFinder(e.packer, inputs.onlyControlRepo(), opts)
	}
	if len(d.files.Teams) > 0 {
		layout := d.files.Layout(d.config, projectOf)
		d.round.files.layout, d.fetching.layout, d.nearby.layout = layout, layout, layout
	}
	for _, set := range d.files.Sets {
		d.ownSets[set.Name] = set.Name != ""
	}
	for i := range d.known.Broods {
		d.remembered[d.known.Broods[i].Parent] = &d.known.Broods[i]
	}
}

func (d *discovery) readRoots(ctx context.Context) {
	for _, node := range d.files.Roots {
		d.written = append(d.written, newMember(node))
	}
	for _, dir := range d.files.RootDirectories {
		root := d.probeRoot(ctx, dir)
		for _, node := range root.documents {
			m := newMember(node)
			m.origin = controlrepo.Origin{root.Parent}
			d.rootMembers[root] = append(d.rootMembers[root], m)
		}
		d.directories, d.written = append(d.directories, root), append(d.written, d.rootMembers[root]...)
	}
	var nodes []*document.Node
	for _, m := range d.written {
		if nodes = append(nodes, m.node); m.kind != kindAppProject {
			d.rootApps++
		}
	}
	d.home, d.roots, d.replaced = homeOf(nodes), slices.Clone(d.written), make([]int, len(d.written))
}

// settle walks until the projects stand, and then takes one further step at a time. Each trusts more than the one before.
func (d *discovery) settle(ctx context.Context) *pass {
	if d.hasLostHome() {
		return d.abandon(document.Errorf(controlrepo.ConfigFile, d.config.RootsLine(),
			"the roots have an app of apps, and no cluster is Argo CD's own any more: give its entry the server https://kubernetes.default.svc"))
	}
	projects := slices.DeleteFunc(slices.Clone(d.roots), func(m *member) bool { return m.kind != kindAppProject })
	var p *pass
	for range limit.ParentPasses {
		d.readProjects(projects)
		p = d.walk(ctx)
		d.found(p)
		same := slices.EqualFunc(projects, p.projects, func(a, b *member) bool { return a.node == b.node })
		if ctx.Err() != nil || same && !d.assume(p) && !d.replaceRoots(p) && !d.tighten(p) {
			return p
		}
		projects = p.projects
	}
	return d.unsettled(p)
}

// readProjects returns the projects' errors.
func (d *discovery) readProjects(projects []*member) []v1alpha1.Problem {
	documents := *d.files
	documents.Undefined, documents.Origins = d.strict.of, map[*document.Node]controlrepo.Origin{}
	for _, m := range projects {
		documents.Projects, documents.Origins[m.node] = append(slices.Clip(documents.Projects), m.node), m.origin
	}
	d.epoch++
	return d.argo.ReadProjects(&documents, d.config)
}

// found keeps an assumed project once it is defined, even if it then refuses the app that made it.
func (d *discovery) found(p *pass) {
	for _, m := range p.projects {
		isKept := func(other *member) bool { return other.kind == kindAppProject && other.name == m.name }
		if (d.assumed[m.name] || d.assumesAll && p.usedByParent(m.name)) && !slices.ContainsFunc(slices.Concat(d.roots, d.founded), isKept) {
			d.founded = append(d.founded, m)
		}
	}
}

func (p *pass) usedByParent(project string) bool {
	for one := range p.children {
		if one.from != nil && one.app.Project == project && !p.argo.Defines(project) {
			return true
		}
	}
	return false
}

// assume looks into the apps whose project is still undefined, if they are roots or no project is defined at all: a root
// often makes its own project. It leaves out what an unknown parent may define.
func (d *discovery) assume(p *pass) (changed bool) {
	if d.strict != nil {
		return false
	}
	undefined := d.undefined(p)
	if len(p.projects) == 0 && undefined.rest == nil && len(undefined.named) == 0 && len(p.deferred) > 0 {
		d.assumesAll = true
		return true
	}
	undefined.someDefined = false
	for project, ofRoot := range p.deferred {
		if (ofRoot || d.opts.LocalOnly && p.hasUnread()) && undefined.of(project) == nil {
			d.assumed[project], changed = true, true
		}
	}
	return changed
}

func (d *discovery) replaceRoots(p *pass) (changed bool) {
	for index, m := range p.replacements {
		if root := d.roots[index]; d.replaced[index] == 0 || root.content() != m.content() || root.lineage.Hash() != m.lineage.Hash() {
			d.roots[index], changed = m, true
			d.replaced[index]++
		}
	}
	return changed
}

// tighten holds the apps whose project is undefined or unknown.
func (d *discovery) tighten(p *pass) (changed bool) {
	before, now := cmp.Or(d.strict, &undefinedProjects{}), d.undefined(p)
	maps.Copy(now.named, before.named)
	now.rest, now.someDefined = cmp.Or(before.rest, now.rest), now.someDefined || before.someDefined
	d.strict = now
	held := d.known.heldBy(p.holds(), p)
	for _, failed := range p.failures {
		hides := d.hidesStrangers(failed) || strings.HasPrefix(failed.App, rootPrefix) ||
			slices.ContainsFunc(held, func(b heldBrood) bool { return b.cause == failed.Hold })
		if hides && !slices.ContainsFunc(d.lost, func(other failure) bool { return other.App == failed.App && other.AppSet == failed.AppSet }) {
			if d.lost = append(d.lost, failed); failed.problem != nil {
				d.causes = append(d.causes, *failed.problem)
			}
		}
	}
	return d.withholdRoots(held) || len(now.named) != len(before.named) || (now.rest == nil) != (before.rest == nil) || now.someDefined != before.someDefined
}

func (d *discovery) withholdRoots(held []heldBrood) (changed bool) {
	children, projects := map[childName]bool{}, map[string]bool{}
	for _, b := range held {
		if strings.HasPrefix(b.Parent, rootPrefix) {
			continue
		}
		for _, one := range b.Children {
			children[one.childName] = children[one.childName] || one.childName != b.asName()
		}
		for _, name := range b.Projects {
			projects[name] = true
		}
	}
	for i, m := range d.roots {
		given := m.kind == kindAppProject && projects[m.name] || m.kind != kindAppProject && children[m.childName()]
		if given && d.replaced[i] == 0 && !d.withheld[m] {
			d.withheld[m], changed = true, true
		}
	}
	return changed
}

// hasLostHome reports whether a slip in the map would have a parent applied as it is, and its children removed.
func (d *discovery) hasLostHome() bool {
	return len(d.homes) == 0 && slices.ContainsFunc(d.known.Broods, func(b brood) bool {
		return slices.ContainsFunc(d.roots, func(m *member) bool { return m.kind != kindAppProject && m.childName() == b.asName() })
	})
}

func (d *discovery) undefined(p *pass) *undefinedProjects {
	// What was not fetched may define any.
	u := &undefinedProjects{named: map[string]error{}, someDefined: len(p.projects) > 0 && !p.hasUnread()}
	errorOf := func(hold event.Hold) error {
		if hold.Kind == event.HoldPending {
			return source.ErrPending
		}
		return errParentUnknown
	}
	for _, b := range d.known.heldBy(p.holds(), p) {
		for _, name := range b.Projects {
			u.named[name] = errorOf(b.cause)
		}
	}
	if at := slices.IndexFunc(p.failures, d.hidesStrangers); at >= 0 {
		u.rest = errorOf(p.failures[at].Hold)
	}
	return u
}

// hidesStrangers reports whether a failure may hide children that no evaluation has seen.
func (d *discovery) hidesStrangers(failed failure) bool {
	return d.known.Partial && (failed.likely || failed.Kind == event.HoldPending) && d.remembered[failed.App] == nil
}

func (p *pass) holds() (holds []event.Hold) {
	for _, failed := range p.failures {
		holds = append(holds, failed.Hold)
	}
	if len(p.files.Unreadable) > 0 {
		holds = append(holds, event.Hold{Kind: event.HoldError})
	}
	return holds
}

func (p *pass) hasUnread() bool {
	for _, one := range p.troubled {
		if one.unread && one.likely {
			return true
		}
	}
	return false
}

// unsettled gives no document at all, since any one walk may have trusted what the next would not.
func (d *discovery) unsettled(last *pass) *pass {
	problem := document.Errorf(controlrepo.ConfigFile, d.config.RootsLine(),
		"the apps of apps do not settle: an AppProject that they make refuses the app that makes it, or two of one name differ")
	for index, root := range d.written {
		if d.replaced[index] > limit.ParentDepth {
			problem = root.node.Errorf("%s %s does not settle: each version of it makes another", root.kind, root.name)
		}
	}
	d.causes = append(d.causes, d.readProjects(last.projects)...)
	return d.abandon(problem)
}

// abandon holds every app of Argo CD's documents.
func (d *discovery) abandon(problem v1alpha1.Problem) *pass {
	d.files.Unreadable = append(d.files.Unreadable, problem)
	return &pass{discovery: d}
}

// setOf converts a document once in an evaluation.
func (d *discovery) setOf(m *member) *converting {
	key := setKey{m.node, m.lineage.Hash(), fmt.Sprint(m.origin)}
	if d.sets[key] == nil {
		set, warnings := d.argo.ConvertUnder(m.node, d.clusters, m.lineage)
		set.Origin = m.origin
		for _, name := range m.lineage.Within {
			// What a team's app renders is that team's writing.
			if p := d.files.Team(name); p != nil && set.Team == nil {
				set = set.OfTeam(p, tenancy.Home{})
			}
		}
		d.sets[key] = &converting{set: set, warnings: warnings}
	}
	return d.sets[key]
}

// outcomes resolves documents again only where the projects may have changed what they come to.
func (d *discovery) outcomes(ctx context.Context, members []*member) []*setOutcome {
	all := make([]*converting, len(members))
	var running errgroup.Group
	running.SetLimit(limit.ConcurrentAppSets)
	for i, m := range members {
		c := d.setOf(m)
		if all[i] = c; c.epoch == d.epoch || c.outcome != nil && d.stands(ctx, c.outcome) {
			continue
		}
		earlier := d.rows[c.set.Hash]
		if c.epoch = d.epoch; earlier == nil {
			earlier = d.earlier[c.set.Hash]
		}
		running.Go(func() error {
			c.outcome = d.round.evaluateSet(ctx, c.set, earlier)
			return nil
		})
	}
	_ = running.Wait() // None fails.
	outcomes := make([]*setOutcome, len(all))
	for i, c := range all {
		outcomes[i], d.rows[c.set.Hash] = c.outcome, c.outcome.resolved
	}
	return outcomes
}

func (d *discovery) stands(ctx context.Context, o *setOutcome) bool {
	return len(o.holds.byCluster) == 0 && !slices.ContainsFunc(o.placed, func(one placement) bool {
		return !d.round.isStillAdmitted(o.set, one.resolved) || !one.converted.stands(source.WithProject(ctx, one.app.Project), d.round.files.of(one.app.Project))
	})
}
