package evaluate

import (
	"context"
	"errors"
	"maps"
	"runtime"
	"slices"
	"sync"

	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate/controlrepo"
	"github.com/hubward/hubward/internal/evaluate/generator"
	"github.com/hubward/hubward/internal/evaluate/template"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Rows are resolved this many at a time, so that the errors of a million bad ones are never in memory together.
const batchRows = 2048

// setOutcome is what one AppSet came to.
type setOutcome struct {
	set      *controlrepo.AppSet
	placed   []placement
	resolved rowApps
	waves    map[string]int
	problems problemList
	holds    holdList
	doubts   doubts
	// scope is that of its holds.
	scope  *v1alpha1.Permit
	budget budget
	// heldIn has the destination namespace of each app that failed, while scouting.
	heldIn map[string]string
	pulls  []PullRequestApp
}

// placement is an app on its way to its cluster.
type placement struct {
	*resolved
	set      *controlrepo.AppSet
	row      *generator.Row
	template *template.Tree
}

func (r *round) evaluateSet(ctx context.Context, set *controlrepo.AppSet, earlier rowApps) *setOutcome {
	o := &setOutcome{set: set, scope: set.Scope(), resolved: make(rowApps, len(earlier)), placed: make([]placement, 0, len(earlier))}
	o.problems.project = projectOfSet(set)
	if t := r.teams[ownerOf(set)]; t != nil {
		o.budget.shared = &t.spent
	}
	r = r.within(ctx, set)
	switch {
	case set.Err != nil:
		r.fail(o, &job{set: set, err: set.Err})
	case set.Standalone != nil:
		r.resolveBatch(ctx, o, []job{{set: set}}, earlier)
	default:
		batch := make([]job, 0, min(batchRows, len(earlier)))
		for i, rows := range r.generate(ctx, o) {
			for some := range slices.Chunk(rows, batchRows) {
				batch = batch[:0]
				for _, row := range some {
					batch = append(batch, job{set: set, template: set.Templates[i], row: row, generator: i})
				}
				r.resolveBatch(ctx, o, batch, earlier)
			}
		}
	}
	if err := o.budget.err(); err != nil {
		o = &setOutcome{set: set, scope: o.scope, resolved: o.resolved, problems: problemList{project: o.problems.project}}
		r.fail(o, &job{set: set, err: set.Node.Blame(err)})
	}
	if r.sift(o); set.Rollout != nil && !r.scouting {
		r.assignWaves(o)
		if set.Rollout.ByApps {
			r.orderSteps(o)
		}
	}
	return o
}

func (r *round) generate(ctx context.Context, o *setOutcome) [][]*generator.Row {
	var mu sync.Mutex
	var warnings, nearMisses []v1alpha1.Problem
	ctx = readingFor(asProjectOf(ctx, o.set), Reader{AppSet: o.set.Name})
	rows := r.env.Rows(ctx, o.set.Name, o.set.Generators, generator.Observer{
		Note: r.observer.notesOf(o.set), ProjectSteps: o.budget.projectSteps(),
		Warn: func(warning v1alpha1.Problem) {
			mu.Lock()
			defer mu.Unlock()
			warnings = append(warnings, warning)
		},
		Blank: func(file source.File) {
			mu.Lock()
			defer mu.Unlock()
			file.Project = source.ProjectOf(ctx)
			file.RepoURL, file.Revision = o.set.Home.Resolve(file.RepoURL, file.Revision)
			o.doubts.addBlank(r.files.inputs.canonicalFile(file)).readBy(o.set.Name, "")
		},
		NearMiss: func(cluster string, warning v1alpha1.Problem) {
			mu.Lock()
			defer mu.Unlock()
			warning.Cluster = cluster
			nearMisses = append(nearMisses, warning)
			o.doubts.addNearMisses(o.set.Name, cluster, limit.Clip(warning.Message, limit.MessageBytes))
		},
	})
	slices.SortStableFunc(nearMisses, compareProblems)
	for _, warning := range nearMisses {
		if warning.Cluster == "" || r.opts.wantsCluster(warning.Cluster) {
			o.problems.add(concerning(warning, o.set.Name, identity{cluster: warning.Cluster}, nil))
		}
	}
	// For a set of short-lived environments, having none is the normal state.
	if !o.set.Ephemeral {
		slices.SortStableFunc(warnings, compareProblems)
		o.warn(warnings...)
	}
	return rows
}

func (o *setOutcome) warn(warnings ...v1alpha1.Problem) {
	for _, warning := range warnings {
		warning.Message += o.set.Origin.Note()
		o.problems.add(concerning(warning, o.set.Name, identity{}, nil))
	}
}

func (r *round) resolveBatch(ctx context.Context, o *setOutcome, batch []job, earlier rowApps) {
	var fresh []*job
	for i := range batch {
		j := &batch[i]
		if known := earlier[j.key()]; known == elsewhere {
			o.resolved[j.key()] = elsewhere
			continue
		} else if known != nil && known.stands(r.layers) {
			// A set that was too costly before is found so again without running it.
			if j.cost = known.cost; known.app != nil && r.reusable(ctx, o.set, known) {
				j.resolved = known
			}
			o.budget.spend(j, cost{})
		}
		if j.resolved == nil {
			fresh = append(fresh, j)
		}
	}
	var working sync.WaitGroup
	for share := range slices.Chunk(fresh, len(fresh)/runtime.GOMAXPROCS(0)+1) {
		working.Go(func() {
			for i := 0; i < len(share) && ctx.Err() == nil && o.budget.err() == nil; i++ {
				counted := share[i].cost
				r.resolve(ctx, share[i])
				o.budget.spend(share[i], counted)
			}
		})
	}
	working.Wait()

	for i := range batch {
		o.notePullRequests(&batch[i])
		if j := &batch[i]; j.resolved != nil {
			o.resolved[j.key()] = j.resolved
			o.placed = append(o.placed, placement{j.resolved, o.set, j.row, j.template})
			o.noteBlank(j.resolved)
			if foreign := j.resolved.converted; foreign != nil && len(foreign.warnings) > 0 {
				o.warn(foreign.warningsAt(j.node())...)
			}
		} else if j.err != nil {
			r.fail(o, j)
		} else if r.scouting && r.clusters[j.id.cluster] != nil {
			o.resolved[j.key()] = elsewhere
		}
		// Layers that could not be opened are not known, and so cannot be seen to change.
		if j := &batch[i]; j.resolved == nil && j.cost.excess() > 0 && len(j.cost.layers) == len(o.set.Layers) {
			o.resolved[j.key()] = &resolved{cost: j.cost}
		}
	}
}

// fail reports a job's error, and holds as little as is safe: the app on its cluster, else the set on that cluster,
// else the set everywhere, which for a set with no name is every app.
func (r *round) fail(o *setOutcome, j *job) {
	id := j.id
	if r.clusters[id.cluster] == nil {
		id.cluster = ""
	}
	kind, reason := event.HoldError, j.err.Error()
	if problem, isProblem := errors.AsType[v1alpha1.Problem](j.err); isProblem {
		if id.cluster == "" && j.id.cluster != "" && len(o.problems.listed) < limit.ProblemsPerLine {
			problem.Message += values.SuggestIfLikely(j.id.cluster, maps.Keys(r.clusters))
		}
		if problem.Message += o.set.Origin.Note(); r.opts.listsProblemsOf(id.app) {
			o.problems.add(concerning(problem, o.set.Name, id, j.row))
		}
		// A hold on every cluster must not tell them all what one cluster's keys are.
		if keys, _ := j.row.Keys(); id.cluster == "" && (keys[generator.ClusterKey] != nil || o.set.Finish != nil && len(keys) > 0) {
			problem.Message = "a row has an error, which `hubward apps` shows"
			reason = problem.Error()
		}
	} else if errors.Is(j.err, source.ErrPending) {
		kind, reason = event.HoldPending, waitingReason
	}
	hold := event.Hold{AppSet: o.set.Name, Kind: kind, Project: o.problems.project, Permit: o.scope, Reason: reason}
	if id.cluster != "" || o.set.Standalone != nil {
		hold.App = id.app
	}
	if id.cluster != "" && j.scope != nil {
		hold.Permit = j.scope
	}
	// Of a project that is there, but has an error, not even the bounds are known.
	if p := r.projects().ByName[hold.Project]; hold.Permit == nil && p != nil && p.Team != nil && p.Err == nil {
		hold.Permit = p.Team.Permit
	}
	if r.scouting && j.namespace != nil {
		if o.heldIn == nil {
			o.heldIn = map[string]string{}
		}
		o.heldIn[hold.App] = *j.namespace
	}
	o.holds.add(id.cluster, hold)
}
