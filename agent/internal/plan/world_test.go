package plan

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sirupsen/logrus"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hubward/hubward/agent/internal/argocd"
	"github.com/hubward/hubward/agent/internal/build"
	"github.com/hubward/hubward/agent/internal/live"
	"github.com/hubward/hubward/agent/internal/model"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func TestMain(m *testing.M) {
	// A flag on the command line still overrides it.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// spec is what an app renders to.
type spec struct {
	Objects []state.Object
	Hooks   []state.Hook
	Policy  state.Policy
	Permit  *v1alpha1.Permit
	Broken  bool
}

var kindGroups = map[string]string{
	"Deployment": "apps", "StatefulSet": "apps", "Job": "batch", "Toy": "toys.test", "CustomResourceDefinition": state.CRDKind.Group,
	"Workflow": "argoproj.io", "ExternalSecret": "external-secrets.io",
}

// object reads "Kind/namespace/name=content", where the namespace may be empty and the content left out.
func object(text string) state.Object {
	path, content, _ := strings.Cut(text, "=")
	parts := strings.Split(path, "/")
	o := state.Object{Ref: state.Ref{Group: kindGroups[parts[0]], Version: "v1", Kind: parts[0], Namespace: parts[1], Name: parts[2]}}
	o.Manifest = fmt.Appendf(nil, `{"apiVersion":"v1","kind":%q,"metadata":{"name":%q},"content":%q}`, o.Kind, o.Name, content)
	o.Hash, o.Order = digest.Of(o.Manifest), state.OrderOf(o.Ref, manifest.Directives{})
	return o
}

func app(objects ...string) spec {
	s := spec{Policy: state.Policy{Prune: true, SelfHeal: true}}
	for _, text := range objects {
		s.Objects = append(s.Objects, object(text))
	}
	return s
}

func (s spec) hook(text string, phases ...render.Phase) spec {
	s.Hooks = append(s.Hooks, state.Hook{Object: object(text), Phases: phases})
	return s
}

func (s spec) with(change func(*spec)) spec {
	change(&s)
	return s
}

func manual(s *spec) { s.Policy.Manual = true }
func broken(s *spec) { s.Broken = true }

// tester is what testing.T and rapid.T share.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
}

// world is the planner's inputs and a note of what its steps would have done. It knows nothing of Kubernetes: what an API
// server makes of the steps is tested in package reconcile.
type world struct {
	t        tester
	now      time.Time
	apps     map[string]spec
	specs    map[digest.Digest]spec
	snapshot event.Snapshot
	// doubts go with every app.
	doubts  []string
	objects map[manifest.Key]*Reading
	// owners have a volume, and refusals answer applies until the object has been deleted.
	owners   map[types.UID]bool
	refusals map[manifest.Key]error
	argo     *argocd.Applications
	made     int
	trace    []string
	// check is called before each step has its effect.
	check func(*Step)

	// written is what a kill leaves of queued.
	queued, written             map[string][]byte
	queuedOrders, writtenOrders event.Orders
	issued, durable             state.Ticket

	// shelf has each app's kept release, and shelved counts the writes to it.
	shelf   map[string]*state.Kept
	shelved int

	cluster *model.Cluster
	woken   map[string]bool
	passes  map[string]*running
}

type running struct {
	*Pass
	steps []Step
}

func newWorld(t tester) *world {
	w := &world{
		t: t, now: time.Unix(1e9, 0), apps: map[string]spec{}, specs: map[digest.Digest]spec{}, objects: map[manifest.Key]*Reading{},
		owners: map[types.UID]bool{}, refusals: map[manifest.Key]error{}, written: map[string][]byte{}, check: func(*Step) {},
		shelf:    map[string]*state.Kept{},
		snapshot: event.Snapshot{Guard: v1alpha1.DeletionGuard{MinApps: 5, Percent: 50}},
	}
	w.restart()
	return w
}

func (w *world) encode(value any) []byte {
	encoded, err := json.Marshal(value)
	if err != nil {
		w.t.Fatalf("%v", err)
	}
	return encoded
}

func (w *world) stored() *state.Stored {
	stored := &state.Stored{Apps: map[string]*state.App{}, Orders: w.writtenOrders}
	for name, encoded := range w.written {
		stored.Apps[name] = &state.App{}
		if err := json.Unmarshal(encoded, stored.Apps[name]); err != nil {
			w.t.Fatalf("%v", err)
		}
	}
	return stored
}

// restart is a kill and a start. The new agent has not heard from the principal.
func (w *world) restart() {
	log := logrus.New()
	log.SetOutput(io.Discard)
	w.queued, w.durable, w.woken, w.passes = maps.Clone(w.written), w.issued, map[string]bool{}, map[string]*running{}
	w.queuedOrders = w.writtenOrders
	w.cluster = model.Restore(model.Config{Agent: "hubward", Store: w, Shelf: w, Live: w, Log: log, Wake: func(key string) { w.woken[key] = true }}, w.stored())
	w.cluster.WakeAll()
}

func (w *world) PutApp(name string, app *state.App) state.Ticket {
	w.queued[name], w.issued = w.encode(app), w.issued+1
	return w.issued
}
func (w *world) PutOrders(orders event.Orders) state.Ticket {
	w.queuedOrders, w.issued = orders, w.issued+1
	return w.issued
}
func (w *world) DropApp(name string)              { delete(w.queued, name) }
func (w *world) PutFormer(string, *state.History) {}
func (w *world) DropFormer(string)                {}
func (w *world) PutRetained([]state.Retained)     {}
func (w *world) SetPosition(state.Position)       {}
func (w *world) Durable(ticket state.Ticket) bool { return ticket <= w.durable }
func (w *world) Blockers() state.Blockers         { return nil }
func (w *world) flush() {
	w.written, w.writtenOrders, w.durable = maps.Clone(w.queued), w.queuedOrders, w.issued
}

func (w *world) Get(ref state.Ref) model.Observed {
	reading := w.read(ref.Key())
	return model.Observed{Object: reading.Object, Exists: reading.Exists, Synced: true}
}
func (w *world) Last(manifest.Key) (live.Object, bool) { return live.Object{}, false }
func (w *world) Capabilities() string                  { return "" }
func (w *world) Definition(kind schema.GroupKind) string {
	return strings.ToLower(kind.Kind) + "s." + kind.Group
}

func (w *world) Of(uid types.UID) string {
	if w.owners[uid] {
		return "owns PersistentVolumeClaim data"
	}
	return ""
}

func (w *world) read(key manifest.Key) Reading {
	if reading := w.objects[key]; reading != nil {
		return *reading
	}
	return Reading{}
}

func (w *world) at(text string) *Reading { return w.objects[object(text).Key()] }

func (w *world) commit() {
	w.snapshot.Sequence++
	snapshot := w.snapshot
	for _, name := range slices.Sorted(maps.Keys(w.apps)) {
		id := digest.Of(append(w.encode(w.apps[name]), name...))
		w.specs[id], snapshot.Apps = w.apps[name], append(snapshot.Apps, event.AppRef{Name: name, Digest: id, Doubts: w.doubts})
	}
	w.cluster.Accept(&snapshot)
}

func (w *world) plans() []v1alpha1.Plan {
	plans := slices.Clone(w.cluster.Pruning.Plans)
	for _, a := range w.cluster.Apps {
		plans = append(plans, a.Plans()...)
	}
	return plans
}

func (w *world) approveAll() {
	w.snapshot.Approvals = nil
	for _, plan := range w.plans() {
		w.snapshot.Approvals = append(w.snapshot.Approvals, plan.ID)
	}
}

// ready returns the keys that have something to do.
func (w *world) ready() []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(w.woken)), maps.Keys(w.passes))
	slices.Sort(keys)
	return slices.Compact(keys)
}

// advance makes one plan for a key, or carries out one step of its last plan.
func (w *world) advance(key string) {
	run := w.passes[key]
	switch {
	case run == nil:
		delete(w.woken, key)
		if pass := NewPass(w.cluster, key); pass != nil {
			w.passes[key] = &running{Pass: pass}
		}
	case len(run.steps) > 0:
		step := &run.steps[0]
		if run.steps = run.steps[1:]; step.Action == Render {
			w.render(step)
		} else if run.Begin(step) {
			run.Record(step, w.do(step), w.now)
		}
	default:
		if run.steps = run.Next(w.now); run.steps == nil {
			_, _ = run.End() // The test sets the clock, and reads errors from the model.
			delete(w.passes, key)
		} else if job := run.steps[0].Job; job != nil {
			job.Cancel = func() {}
		}
	}
}

// settle runs until nothing is left to do, and returns the steps that changed the cluster.
func (w *world) settle() []string {
	w.t.Helper()
	w.trace = nil
	for turn := 0; len(w.ready()) > 0; turn++ {
		if keys := w.ready(); turn < 10_000 {
			w.advance(keys[turn%len(keys)])
		} else {
			w.t.Fatalf("%q never come to rest", keys)
		}
	}
	w.flush()
	return w.trace
}

func (w *world) render(step *Step) {
	job, s := step.Job, w.specs[step.Job.Request.Digest]
	job.Result = &build.Result{Permit: s.Permit}
	job.Result.Content = state.Content{Digest: job.Request.Digest, ContentID: job.Request.Digest, Policy: s.Policy, Hooks: s.Hooks, Revision: 1}
	job.Result.Objects = slices.SortedStableFunc(slices.Values(s.Objects), func(a, b state.Object) int { return state.ApplyOrder(&a, &b) })
	if job.Request.Applied != nil {
		job.Result.Revision = job.Request.Applied.Revision + 1
	}
	goBack(job)
	if w.woken[step.App.Name] = true; s.Broken {
		job.Err = errors.New("a typo")
	}
}

func (w *world) do(step *Step) Result {
	if step.Reason == "" {
		w.t.Fatalf("a step to %s has no reason", step.Action)
	}
	w.check(step)
	switch step.Action {
	case Store:
		w.flush()
	case FindApplications:
		return Result{Applications: w.argo}
	case FindVolumes:
		return Result{Volumes: w}
	case Compare:
		return Result{Differs: true}
	case Read, ReadNamespace:
		return Result{Object: w.read(step.Object.Key())}
	case Apply, RunHook, CreateNamespace, Delete:
		return w.write(step)
	}
	return Result{}
}

func (w *world) write(step *Step) Result {
	key := step.Object.Key()
	if err := w.refusals[key]; err != nil && step.Action == Apply {
		return Result{Err: err}
	}
	w.trace = append(w.trace, fmt.Sprintf("%s %s: %s", step.Action, step.Object.Name, step.Reason))
	defer func() { w.cluster.ObjectChanged(key, w.objects[key] != nil) }()
	if step.Action == Delete {
		if ref, uid := step.Clearance.Object(); ref.Key() != key || uid == "" {
			w.t.Fatalf("%s is deleted with a clearance for %s", key, ref)
		} else if w.read(key).UID == uid {
			delete(w.objects, key)
			delete(w.refusals, key)
		}
		return Result{}
	}
	if w.objects[key] == nil {
		w.made++
		w.objects[key] = &Reading{Exists: true, Written: true, Object: live.Object{UID: types.UID(fmt.Sprint("uid-", w.made))}}
		if w.objects[key].Health = v1alpha1.HealthHealthy; slices.Contains([]string{"Job", "Deployment", "Workflow", "ExternalSecret"}, key.Kind) {
			w.objects[key].Health = v1alpha1.HealthProgressing
		}
	}
	written := w.objects[key]
	written.Argo = nil
	written.Fingerprint, written.IsHook, written.Mark = fingerprint(step.Object), step.Action == RunHook, step.Mark
	return Result{Object: *written}
}

func fingerprint(o *state.Object) (sum uint64) {
	for _, b := range o.Hash[:8] {
		sum = sum<<8 | uint64(b)
	}
	return sum
}

// edit changes an object as someone else would, or deletes it for a nil change.
func (w *world) edit(key manifest.Key, change func(*Reading)) {
	if change == nil {
		delete(w.objects, key)
	} else if reading := w.objects[key]; reading != nil {
		change(reading)
	}
	w.cluster.ObjectChanged(key, w.objects[key] != nil)
}

func drifted(r *Reading) { r.Fingerprint, r.ResourceVersion = r.Fingerprint+1, r.ResourceVersion+"1" }
func healthy(r *Reading) { r.Health = v1alpha1.HealthHealthy }
func failed(r *Reading)  { r.Health, r.Message = v1alpha1.HealthDegraded, "it crashed" }

func (*world) In(string) []state.Ref { return nil }

func (*world) ByKind() map[schema.GroupKind]string { return nil }
