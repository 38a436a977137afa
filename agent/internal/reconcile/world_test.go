package reconcile

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/sirupsen/logrus"
	logtest "github.com/sirupsen/logrus/hooks/test"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/internal/render/bundle"
	"github.com/hubward/hubward/internal/testkit/bundletest"
	"github.com/hubward/hubward/internal/testkit/testcluster"
	"github.com/hubward/hubward/internal/testkit/wait"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func TestMain(m *testing.M) { testcluster.Main(m) }

// world is one test's agent, and a stand-in for its principal. The API server is real and runs no controllers,
// so tests write the status of workloads themselves. In manifests, $ns is the apps' namespace.
type world struct {
	t       testing.TB
	ns      string
	agentNS string
	admin   dynamic.Interface
	cluster *rest.Config
	log     *logrus.Logger
	logged  *logtest.Hook
	*agent
	// version and render are those of the next agent to start.
	version string
	render  func(context.Context, render.Request) (*render.Result, error)

	// next is what the next commit delivers, apart from its apps.
	next event.Snapshot
	// doubts go with every app.
	doubts []string
	apps   map[string]digest.Digest
	blobs  sync.Map
}

// agent is one process of an agent.
type agent struct {
	*Reconciler
	wire *wire
	stop func()
}

// newWorld returns a world whose agent is running.
func newWorld(t *testing.T) *world {
	t.Parallel()
	w := emptyWorld(t)
	w.start()
	return w
}

func emptyWorld(t testing.TB) *world {
	w := &world{
		t: t, ns: testcluster.Namespace(t), agentNS: testcluster.Namespace(t), cluster: testcluster.Config(t), render: render.App,
		apps: map[string]digest.Digest{}, next: event.Snapshot{Hub: "hub", Guard: v1alpha1.DeletionGuard{MinApps: 5, Percent: 50}},
	}
	w.admin = dynamic.NewForConfigOrDie(w.cluster)
	w.log, w.logged = logtest.NewNullLogger()
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(w.logText())
		}
	})
	return w
}

func (w *world) logText() string {
	var text strings.Builder
	for _, entry := range w.logged.AllEntries() {
		fmt.Fprintln(&text, entry.Time.Format("05.000"), entry.Message, entry.Data)
	}
	return text.String()
}

// start starts an agent that has heard nothing from the principal yet.
func (w *world) start() {
	wire, cluster := &wire{}, rest.CopyConfig(w.cluster)
	cluster.Wrap(wire.wrap)
	reconciler, err := New(Config{Cluster: cluster, Namespace: w.agentNS, Fetch: w.fetch, Render: w.render, Version: w.version, Log: w.log})
	must(w.t, err)
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { reconciler.Run(ctx) })
	w.agent = &agent{Reconciler: reconciler, wire: wire, stop: func() { cancel(); running.Wait() }}
	w.t.Cleanup(w.stop)
}

// kill stops the agent as SIGKILL would: nothing more that it sends arrives.
func (w *world) kill() {
	w.wire.cut()
	w.stop()
}

func (w *world) restart() {
	w.kill()
	w.start()
}

func (w *world) fetch(_ context.Context, name digest.Digest) ([]byte, error) {
	if blob, found := w.blobs.Load(name); found {
		return blob.([]byte), nil
	}
	return nil, fmt.Errorf("no blob %s", name.Short())
}

// option changes an app's spec.
type option func(*appspec.Spec)

func manual(s *appspec.Spec)     { s.App.Spec.SyncPolicy.Manual = new(true) }
func noSelfHeal(s *appspec.Spec) { s.App.Spec.SyncPolicy.SelfHeal = new(false) }
func noPrune(s *appspec.Spec)    { s.App.Spec.SyncPolicy.Prune = new(false) }
func allowEmpty(s *appspec.Spec) { s.App.Spec.SyncPolicy.AllowEmpty = new(true) }
func ephemeral(s *appspec.Spec)  { s.Ephemeral = true }

func exclusive(s *appspec.Spec) { s.Exclusive = true }

func into(namespace string) option {
	return func(s *appspec.Spec) { s.App.Spec.Destination.Namespace = namespace }
}

func after(apps ...string) option { return func(s *appspec.Spec) { s.App.Spec.DependsOn = apps } }

// set makes an app of plain manifests.
func (w *world) set(name, manifests string, options ...option) {
	w.setFiles(name, map[string]string{"objects.yaml": manifests}, options...)
}

// chart makes an app of a chart with one template.
func (w *world) chart(name, template string, options ...option) {
	w.setFiles(name, map[string]string{"Chart.yaml": chartFile, "templates/objects.yaml": template}, options...)
}

const chartFile = "{apiVersion: v2, name: chart, version: 1.0.0}"

func (w *world) setFiles(name string, files map[string]string, options ...option) {
	w.t.Helper()
	tree := map[string]string{}
	for file, content := range files {
		tree["app/"+file] = w.expand(content)
	}
	spec := &appspec.Spec{AppSet: "set"}
	spec.App.Metadata.Name = name
	spec.App.Spec = v1alpha1.AppSpec{Destination: v1alpha1.Destination{Namespace: w.ns}, Source: &v1alpha1.Source{Path: "app"}}
	for _, change := range options {
		change(spec)
	}
	packed, err := bundle.NewPacker().Begin(bundletest.Control(filetree.Files(tree))).Pack(w.t.Context(), spec.App.Spec.AllSources())
	must(w.t, err)
	for name, content := range packed.Bundles {
		w.blobs.Store(name, content)
	}
	spec.Sources = packed.Sources
	encoded, err := spec.Encode()
	must(w.t, err)
	w.apps[name] = digest.Of(encoded)
	w.blobs.Store(w.apps[name], encoded)
}

func (w *world) expand(text string) string { return strings.ReplaceAll(text, "$ns", w.ns) }

// setMany makes an app of one ConfigMap for each name.
func (w *world) setMany(names ...string) {
	for _, name := range names {
		w.set(name, configMap(name, "1"))
	}
}

func (w *world) remove(names ...string) {
	for _, name := range names {
		delete(w.apps, name)
	}
}

// hold has later snapshots hold an app rather than name it.
func (w *world) hold(name string) {
	w.remove(name)
	w.next.Holds = []event.Hold{{App: name}}
}

func (w *world) snapshot() *event.Snapshot {
	w.next.Sequence++
	snapshot := w.next
	for _, name := range slices.Sorted(maps.Keys(w.apps)) {
		snapshot.Apps = append(snapshot.Apps, event.AppRef{Name: name, Digest: w.apps[name], Doubts: w.doubts})
	}
	return &snapshot
}

// commit delivers the apps as they are now.
func (w *world) commit() { w.Deliver(w.snapshot()) }

// converge commits, and waits until every app is applied and every removed one is gone.
func (w *world) converge() *event.Status {
	w.t.Helper()
	w.commit()
	return w.waitStatus("every app to be applied", w.isConverged)
}

func (w *world) isConverged(status *event.Status) bool {
	return len(status.Apps) == len(w.apps) && !slices.ContainsFunc(status.Apps, func(app v1alpha1.AppStatus) bool {
		return app.Sync != v1alpha1.SyncApplied || app.Applied != w.apps[app.Name].String()
	})
}

// waitStatus waits for a status that acknowledges the last commit and is as wanted.
func (w *world) waitStatus(what string, wanted func(*event.Status) bool) (status *event.Status) {
	w.t.Helper()
	wait.For(w.t, what, func() error {
		if status = w.Status(); status == nil || status.Sequence != w.next.Sequence || !wanted(status) {
			return fmt.Errorf("the status is %+v", status)
		}
		return nil
	})
	return status
}

// waitApp waits until an app is in a state, with all the phrases somewhere in its status.
func (w *world) waitApp(name string, sync v1alpha1.SyncState, phrases ...string) (app v1alpha1.AppStatus) {
	w.t.Helper()
	w.waitStatus(fmt.Sprintf("app %s to be %s with %q", name, sync, phrases), func(status *event.Status) bool {
		app = appOf(status, name)
		return app.Sync == sync && hasAll(fmt.Sprint(app), phrases)
	})
	return app
}

// waitPlan waits for a plan of that many objects, with all the phrases in its reasons.
func (w *world) waitPlan(objects int, phrases ...string) (plan v1alpha1.Plan) {
	w.t.Helper()
	w.waitStatus(fmt.Sprintf("a plan of %d objects with %q", objects, phrases), func(status *event.Status) bool {
		return slices.ContainsFunc(status.Plans, func(candidate v1alpha1.Plan) bool {
			plan = candidate
			return plan.ObjectCount == objects && hasAll(strings.Join(plan.Reasons, "\n"), phrases)
		})
	})
	return plan
}

func (w *world) approve(plan v1alpha1.Plan) {
	w.next.Approvals = append(slices.Clone(w.next.Approvals), plan.ID)
}

// requestSync has later snapshots carry a new sync request for an app.
func (w *world) requestSync(app string) {
	w.next.Syncs = []v1alpha1.SyncRequest{{App: app, Token: int64(w.next.Sequence) + 1}}
}

func appOf(status *event.Status, name string) v1alpha1.AppStatus {
	for _, app := range status.Apps {
		if app.Name == name {
			return app
		}
	}
	return v1alpha1.AppStatus{}
}

func hasAll(text string, phrases []string) bool {
	return !slices.ContainsFunc(phrases, func(phrase string) bool { return !strings.Contains(text, phrase) })
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
