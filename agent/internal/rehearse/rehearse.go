// Package rehearse says what unmerged content would do to the cluster. The agent's own planner works on a fork of the
// model, and each write that it asks for is sent as a dry run. Where a real pass would stop, for a person or a refusal,
// that is noted and the rehearsal goes on, so that one answer has all of it.
//
// Names and texts come only from blind renders, as package build makes them.
package rehearse

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/hubward/hubward/agent/internal/access"
	"github.com/hubward/hubward/agent/internal/build"
	"github.com/hubward/hubward/agent/internal/execute"
	"github.com/hubward/hubward/agent/internal/kinds"
	"github.com/hubward/hubward/agent/internal/model"
	"github.com/hubward/hubward/agent/internal/plan"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/kube/apistatus"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/internal/resourceproxy"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// buildsAtOnce keeps two workers busy while the agent prepares what they have rendered.
const buildsAtOnce = 3

var errNotGiven = errors.New("the question does not have all of the app's files")

// Config is what a rehearsal needs. Cluster is a dry run's access, and the builder and the executor have no other.
type Config struct {
	Cluster  *access.Cluster
	Builder  *build.Builder
	Executor *execute.Executor
	Kinds    *kinds.Catalog
	// WithModel lends the real model, which is only read.
	WithModel func(func(*model.Cluster))
}

// rehearsal is the work on one question.
type rehearsal struct {
	Config
	query    resourceproxy.PlanQuery
	view     *kinds.View
	requests *semaphore.Weighted
	// now stands still, so that nothing is tried again unless the rehearsal says so.
	now time.Time

	// mu guards all below, and is never held during a request.
	mu      sync.Mutex
	fork    *model.Cluster
	world   *world
	apps    map[string]*app
	altered alterations
	// hasUnchecked says that it is not known what some changed app would have.
	hasUnchecked bool
	// woken says that the fork has asked for something to be planned again.
	woken bool
	// prunerStops are why the last plan to prune went no further.
	prunerStops []plan.Step
	// originals are the cluster's apps as they were, only to be read, and unwanted what was left behind even then.
	originals map[string]*model.App
	unwanted  []state.Retained
}

// app is one that the question is about.
type app struct {
	name string
	// ref is zero for one that is removed.
	ref       event.AppRef
	candidate *build.Candidate
	objection *build.ObjectionError
	// had are the objects that it had applied, and that no other app had.
	had      []state.Ref
	outcomes map[outcomeKey]*outcome
	// stops are why its last pass went no further, and failures what the planner has refused in any.
	stops, failures []plan.Step
	// gated says that all of it waits for a person, and waiting which objects do.
	gated   bool
	waiting map[manifest.Key]bool
	// unlike says in what the dry runs of its blind manifests have differed from those of the real ones.
	unlike struct{ verdicts, warnings, demand, pods, holdings bool }
	// warned says that the API server has warned of a real one.
	warned bool
	// left are the volumes that would outlast its StatefulSets.
	left []state.Ref
	v1alpha1.AppPlan
}

func (a *app) isRemoved() bool { return a.ref.Digest.IsZero() }

// isRehearsed reports whether the fork is told of the app's change.
func (a *app) isRehearsed() bool { return a.objection == nil || a.objection.Refuses }

// Answer rehearses until ctx ends. What it has not got to by then is not checked.
func Answer(ctx context.Context, config Config, query resourceproxy.PlanQuery) (*resourceproxy.PlanReply, error) {
	r := &rehearsal{
		Config: config, query: query, view: config.Kinds.View(), now: time.Now(),
		requests: semaphore.NewWeighted(limit.DryRunRequests), apps: map[string]*app{}, originals: map[string]*model.App{},
	}
	present := r.begin()
	if present == nil {
		return nil, apistatus.Errorf(http.StatusServiceUnavailable, "the agent has had no snapshot since it started")
	}
	r.build(ctx)
	r.suppose(present)
	r.run(ctx)
	r.checkHoldings()
	r.checkQuotas(ctx)
	return r.reply(ctx.Err() != nil), nil
}

// begin forks the model, and returns the snapshot that it had.
func (r *rehearsal) begin() (present *event.Snapshot) {
	for _, name := range r.query.Removed {
		r.apps[name] = &app{name: name}
	}
	for _, ref := range r.query.Apps {
		r.apps[ref.Name] = &app{name: ref.Name, ref: ref}
	}
	r.world = newWorld(r.view)
	r.WithModel(func(actual *model.Cluster) {
		present = actual.Snapshot
		r.fork, r.world.seen = actual.Fork(r.world.config(actual.Config, func(string) { r.woken = true }))
		for name, a := range r.apps {
			a.Notes = restraints(actual, name)
		}
	})
	for name, a := range r.fork.Apps {
		r.originals[name] = a.Anticipating(&build.Result{})
	}
	r.unwanted = r.fork.Unwanted()
	for name, a := range r.apps {
		a.outcomes, a.waiting = map[outcomeKey]*outcome{}, map[manifest.Key]bool{}
		if r.isForeign(name) {
			a.objection, a.Notes = errForeignApp, nil
		}
		for _, entry := range r.fork.AppOrStranger(name).Inventory.Sorted() {
			if entry.IsApplied() && len(r.fork.Claims.On(entry.Key())) == 1 {
				a.had = append(a.had, entry.Ref)
			}
		}
	}
	return present
}

var errForeignApp = &build.ObjectionError{Cause: v1alpha1.CausePermission, Message: "the app is, or would be, in a project that you may not plan for"}

// isForeign reports whether the cluster has an app in a project that the asker may not see.
func (r *rehearsal) isForeign(name string) bool {
	a := r.originals[name]
	if a == nil || a.Latest() == nil && a.Policy.Project == "" {
		return false
	}
	return !r.maySee(a.Policy.Project) || a.Applied != nil && !r.maySee(a.Applied.Project)
}

func (r *rehearsal) maySee(project string) bool {
	return len(r.query.Projects) == 0 || slices.Contains(r.query.Projects, cmp.Or(project, "default"))
}

// restraints says what the rehearsal sets aside, and a merge would not.
func restraints(actual *model.Cluster, name string) (notes []string) {
	if actual.OrderOf(v1alpha1.OrderSuspension, name) != nil {
		notes = append(notes, "the app is suspended, so none of this happens until hubward resume")
	}
	if actual.OrderOf(v1alpha1.OrderPin, name) != nil {
		notes = append(notes, "the app is rolled back, so none of this happens until hubward resume, or a commit that ends the rollback")
	}
	if a := actual.Apps[name]; a != nil && a.Window {
		notes = append(notes, "a window is closed for the app now")
	}
	return notes
}

// build renders the changed apps. Nothing else uses the fork meanwhile.
func (r *rehearsal) build(ctx context.Context) {
	blobs := make(map[digest.Digest][]byte, len(r.query.Blobs))
	for _, blob := range r.query.Blobs {
		blobs[digest.Of(blob)] = blob
	}
	fetch := func(_ context.Context, name digest.Digest) ([]byte, error) {
		if blob, given := blobs[name]; given {
			return blob, nil
		}
		return nil, errNotGiven
	}
	var builds errgroup.Group
	builds.SetLimit(buildsAtOnce)
	room := semaphore.NewWeighted(limit.DryRunBytes)
	for _, a := range r.sorted() {
		if a.isRemoved() || a.objection != nil {
			continue
		} else if !r.mayPlan(blobs[a.ref.Digest]) {
			a.objection = errForeignApp
			continue
		}
		request := r.fork.AppOrStranger(a.name).BuildRequest(build.Follow)
		request.Digest, request.Fetch = a.ref.Digest, fetch
		builds.Go(func() error {
			switch a.candidate, a.objection = r.Builder.Try(ctx, request); {
			case ctx.Err() != nil:
				a.candidate, a.objection = nil, &build.ObjectionError{Cause: v1alpha1.CauseLimit, Message: outOfTime}
			case !room.TryAcquire(sizeOf(a.candidate)):
				message := fmt.Sprintf("the manifests of the changed apps are over the limit of %d MiB for one cluster", limit.DryRunBytes>>20)
				a.candidate, a.objection = nil, &build.ObjectionError{Cause: v1alpha1.CauseLimit, Message: message}
			}
			return nil
		})
	}
	_ = builds.Wait() // Each app has its own outcome.
}

// mayPlan leaves a spec that cannot be read to the build, which says why.
func (r *rehearsal) mayPlan(encoded []byte) bool {
	if len(r.query.Projects) == 0 {
		return true
	}
	spec, err := appspec.Decode(encoded)
	return err != nil || r.maySee(spec.App.Spec.Project)
}

func sizeOf(candidate *build.Candidate) (size int64) {
	for _, object := range objectsOf(candidate) {
		size += int64(len(object.Manifest))
	}
	return size
}

// objectsOf returns a release's objects, and its hooks'.
func objectsOf(candidate *build.Candidate) []state.Object {
	objects := slices.Clip(candidate.Objects)
	for i := range candidate.Hooks {
		objects = append(objects, candidate.Hooks[i].Object)
	}
	return objects
}

func (r *rehearsal) sorted() []*app {
	return slices.SortedFunc(maps.Values(r.apps), func(a, b *app) int { return cmp.Compare(a.name, b.name) })
}

// suppose tells the fork of the change, and gives each app its render as one that has just ended.
func (r *rehearsal) suppose(present *event.Snapshot) {
	q := &r.query
	change := model.Supposition{Snapshot: event.Snapshot{GuardedSets: q.GuardedSets, Doubts: q.Doubts, Holds: q.Holds, Unlisted: q.Unlisted}}
	if q.Guard != nil {
		change.Guard = *q.Guard
	}
	for _, a := range r.sorted() {
		switch r.doubtFailure(a); {
		case !a.isRehearsed():
			r.hasUnchecked = r.hasUnchecked || !a.isRemoved()
		case a.isRemoved():
			change.Removed = append(change.Removed, a.name)
			r.altered.add(&build.Candidate{Result: &build.Result{}}, r.fork.AppOrStranger(a.name).Inventory)
		default:
			if change.Apps = append(change.Apps, a.ref); a.objection == nil {
				r.altered.add(a.candidate, r.fork.AppOrStranger(a.name).Inventory)
			}
		}
	}
	r.fork.Suppose(present, change)
	for _, ref := range change.Apps {
		a := r.apps[ref.Name]
		job := &model.Job{Request: build.Request{Mode: build.Follow}, Result: a.candidate.Result, Informed: true, Cancel: func() {}}
		if a.objection != nil {
			job.Err = errors.New(a.objection.Message)
		}
		// Each of these could have the app rendered again.
		job.Result.Capabilities, job.Result.LookedUp, job.Result.Generated.RenewAt = "", false, time.Time{}
		r.fork.Apps[a.name].Job = job
	}
}

// doubtFailure takes back the refusal of a render that may only lack what a new app is to bring.
func (r *rehearsal) doubtFailure(a *app) {
	if a.objection == nil || a.objection.Cause != v1alpha1.CauseRender {
		return
	}
	if name := r.newDependency(a); name != "" {
		message := fmt.Sprintf("it does not render before app %s, which the change creates, is there: %s", name, a.objection.Message)
		a.objection = &build.ObjectionError{Cause: v1alpha1.CauseCreated, Message: message}
	}
}

// newDependency returns an app that the change creates and that a built one depends on, or "".
func (r *rehearsal) newDependency(a *app) string {
	for _, name := range a.candidate.DependsOn {
		if r.apps[name] != nil && r.originals[name] == nil {
			return name
		}
	}
	return ""
}
