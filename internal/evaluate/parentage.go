package evaluate

import (
	"cmp"
	"maps"
	"slices"

	"github.com/hubward/hubward/internal/evaluate/controlrepo"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// addTo makes the documents that were found part of the repo's, and returns their problems.
func (p *pass) addTo(documents *controlrepo.Documents) []v1alpha1.Problem {
	problems := slices.Concat(p.problems, p.readProjects(p.projects))
	for _, m := range p.members {
		c := p.setOf(m)
		documents.Sets = append(documents.Sets, c.set)
		for _, warning := range c.warnings {
			warning.Message += m.origin.Note()
			problems = append(problems, warning)
		}
	}
	documents.RefuseDuplicates()
	for _, root := range p.directories {
		if root.err == nil && len(root.documents) == 0 {
			root.err = errNoDocuments
			documents.Unreadable = append(documents.Unreadable, root.problem())
		}
	}
	return problems
}

// sift takes from a set's apps the parents that have nothing to apply, and holds those that do not render.
func (r *round) sift(o *setOutcome) {
	p := r.parentage
	if p == nil || o.set.Finish == nil {
		return
	}
	o.placed = slices.DeleteFunc(o.placed, func(one placement) bool {
		found := cmp.Or(p.troubled[one.app.Name], p.parents[one.app.Name])
		if found == nil || found.cluster != one.cluster || p.setOf(found.from).set != o.set {
			return false
		}
		failed := found.err != nil && !found.unread && p.isParent(found)
		switch {
		case failed:
			r.fail(o, &job{set: o.set, row: one.row, id: identity{one.cluster, one.app.Name}, scope: one.app.Permit, err: found.problem()})
		case found.err != nil && (found.likely || !found.unread):
			warning := found.problem()
			warning.Severity, warning.Message = v1alpha1.SeverityWarning, "if the app makes other apps, they are left out: "+warning.Message
			o.problems.add(concerning(warning, o.set.Name, identity{one.cluster, one.app.Name}, nil))
		}
		return failed || found.unlisted
	})
}

// conclude holds what the parents that are unknown may have made, and leaves word for the next evaluation.
func (f *fleet) conclude(p *pass, outcomes []*setOutcome) {
	held := p.known.heldBy(p.holds(), p)
	f.holdChildren(held, p)
	f.result.Parents = p.documentsByParent()
	next := &family{Partial: p.known.Partial && len(p.files.Unreadable) > 0, Draws: map[string][]render.Draw{}}
	for _, failed := range p.failures {
		if p.hidesStrangers(failed) {
			next.Partial = true
			f.holdEverywhere(strangersHold(failed))
		}
	}
	f.reportCauses(p)
	orphans, from := p.known.orphaned(held, p)
	next.Orphans = f.doubtOrphans(slices.Concat(p.known.Orphans, orphans), p)
	next.Broods = p.broods(outcomes)
	for _, b := range held {
		next.Broods = append(next.Broods, b.brood)
		if drawn := p.known.Draws[b.Parent]; len(drawn) > 0 {
			next.Draws[b.Parent] = drawn
		}
	}
	maps.Copy(next.Draws, p.draws)
	f.result.Family = next.encode()

	recalled := family{Partial: p.known.Partial, Broods: from, Orphans: p.known.Orphans, Draws: next.Draws}
	if len(p.failures)+len(p.troubled)+len(p.files.Unreadable) > 0 {
		recalled.Broods = p.known.Broods
	} else {
		recalled.Partial = false // It made no difference, and the same inputs are to give the same pins.
	}
	f.result.Recalled = recalled.encode()
}

func (p *pass) documentsByParent() map[string][]manifest.Key {
	all := map[string][]manifest.Key{}
	for name, one := range p.parents {
		if one.unlisted {
			all[name] = nil
		}
		for _, node := range one.documents {
			key := p.keyOf(newMember(node))
			all[name] = append(all[name], manifest.Key{Group: "argoproj.io", Kind: key.kind, Namespace: key.namespace, Name: key.name})
		}
	}
	return all
}

func strangersHold(failed failure) event.Hold {
	if failed.Kind == event.HoldPending {
		return event.Hold{Kind: failed.Kind, Reason: waitingReason}
	}
	what := "AppSet " + failed.AppSet
	if failed.App != "" {
		what = describeParent(failed.App)
	}
	return event.Hold{Kind: failed.Kind, Reason: what + " has an error, which `hubward validate` shows, and it is not known which apps it makes"}
}

// reportCauses lists the errors of parents that would otherwise not be, though they may hide an app that was asked for.
func (f *fleet) reportCauses(p *pass) {
	placed := map[string]bool{}
	for _, some := range f.placed {
		for i := 0; i < len(some) && len(f.opts.Apps) > 0; i++ {
			placed[some[i].app.Name] = true
		}
	}
	if len(f.opts.Apps) > 0 && !slices.ContainsFunc(f.opts.Apps, func(name string) bool { return !placed[name] }) {
		return
	}
	for _, cause := range p.causes {
		if cause.Cluster != "" && !f.opts.wantsCluster(cause.Cluster) || !f.opts.listsProblemsOf(cause.App) {
			cause.Cluster, cause.App, cause.AppSet = "", "", ""
		} else if slices.ContainsFunc(f.problems.listed, func(listed v1alpha1.Problem) bool {
			return listed.Severity == cause.Severity && listed.App == cause.App && placeOf(listed) == placeOf(cause)
		}) {
			continue
		}
		f.problems.add(cause)
	}
}

// broods returns what each parent has given.
func (p *pass) broods(outcomes []*setOutcome) (broods []brood) {
	byName := map[childName]child{}
	for _, o := range outcomes {
		if o.set.Node != nil {
			name := newMember(o.set.Node).childName()
			one := o.asChild(name)
			if other, repeated := byName[name]; repeated {
				one = child{childName: name, Everywhere: other.Everywhere || one.Everywhere, Clusters: slices.Concat(other.Clusters, one.Clusters)}
			}
			byName[name] = one
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.parents)) {
		one := p.parents[name]
		b := brood{Parent: name, AppSet: one.AppSet, Keeps: one.keeps}
		for _, m := range p.children[one] {
			// A project that was refused must not come to hold others' apps.
			if given, found := byName[m.childName()]; m.kind == kindAppProject && len(m.lineage.Within) == 0 {
				b.Projects = append(b.Projects, m.name)
			} else if found && m.kind != kindAppProject {
				b.Children = append(b.Children, given)
			}
		}
		if len(b.Projects)+len(b.Children) > 0 {
			broods = append(broods, b)
		}
	}
	return broods
}

// dropUsurpers takes away each app of a bound parent that has the name of an app which no project so binds.
func (f *fleet) dropUsurpers(cluster *Cluster, placed []placement) []placement {
	if !slices.ContainsFunc(placed, func(one placement) bool { return one.isBound() }) {
		return placed
	}
	free := map[string]bool{}
	for _, one := range placed {
		free[one.app.Name] = free[one.app.Name] || !one.isBound()
	}
	return slices.DeleteFunc(placed, func(one placement) bool {
		if !one.isBound() || !free[one.app.Name] {
			return false
		}
		problem := one.set.Node.Errorf("the name %s is taken on cluster %s, so this app is left out%s", one.app.Name, cluster.Name, one.set.Origin.Note())
		f.problems.add(concerning(problem, one.set.Name, identity{cluster: cluster.Name}, nil))
		return true
	})
}

func (p placement) isBound() bool { return len(p.set.Within) > 0 }
