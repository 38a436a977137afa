package plan

import (
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/agent/internal/model"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func (w *world) Put(app string, release *state.Kept, _ bool) {
	w.shelf[app], w.shelved = release, w.shelved+1
}

// goBack marks a render as the builder does one for a pin.
func goBack(job *model.Job) {
	back, result := job.Request.Back, job.Result
	if back == nil {
		return
	}
	if result.Pinned.Order = back.Order; back.Terms != nil {
		result.Policy, result.Pinned.Under = back.Terms.Policy, back.Terms.Of
	}
	switch applied, pending := job.Request.Applied, job.Request.Pending; {
	case pending != nil && pending.Digest == result.Digest:
		result.Revision = pending.Revision
	case back.Intact && applied.Digest == result.Digest:
		result.Revision = applied.Revision
	default:
		result.RollsBack = applied != nil
	}
}

// night is one app, shop, whose versions are named by the content of its Deployment.
type night struct {
	*world
	versions map[string]state.ContentRef
	orders   event.Orders
}

const shopsWorkload = "Deployment/ns/shop"

func newNight(t *testing.T) *night {
	return &night{world: newWorld(t), versions: map[string]state.ContentRef{}}
}

func version(name string) spec { return app(shopsWorkload + "=" + name) }

// release commits a version. If it is applied, the workload then gets some health.
func (n *night) release(name string, content spec, health func(*Reading)) []string {
	n.apps["shop"] = content
	n.commit()
	id := n.cluster.Snapshot.Apps[0].Digest
	n.versions[name] = state.ContentRef{ID: id, Digest: id}
	return n.settleAs(health)
}

func (n *night) settleAs(health func(*Reading)) []string {
	// As a controller does, a new manifest takes the workload's health away.
	n.check = func(step *Step) {
		if workload := n.at(shopsWorkload); step.Action == Apply && step.Object.Kind == "Deployment" && workload != nil && n.refusals[step.Object.Key()] == nil {
			workload.Health = v1alpha1.HealthProgressing
		}
	}
	trace := n.settle()
	if health != nil {
		n.edit(object(shopsWorkload).Key(), health)
		trace = append(trace, n.settle()...)
	}
	return trace
}

func (n *night) order(kind v1alpha1.OrderKind, pin *event.Pin) {
	n.now = n.now.Add(time.Second)
	kept := slices.DeleteFunc(slices.Clone(n.orders.Orders), func(order event.Order) bool { return order.Kind == kind })
	n.orders.Serial++
	order := v1alpha1.Order{ID: strings.Repeat("x", int(n.orders.Serial)), Kind: kind, App: "shop", At: metav1.NewTime(n.now)}
	n.orders.Orders = slices.Concat(kept, []event.Order{{Order: order, Pin: pin}})
	n.cluster.Obey(new(n.orders), nil, n.now)
}

func (n *night) resume() {
	n.orders = event.Orders{Serial: n.orders.Serial + 1}
	n.cluster.Obey(new(n.orders), nil, n.now)
}

func (n *night) target() state.ContentRef {
	a := n.cluster.Apps["shop"]
	return a.LastHealthy(a.Present(), a.Pin.To)
}

func (n *night) rollBack() []string {
	n.order(v1alpha1.OrderPin, &event.Pin{Content: n.target().ID, Digest: n.target().Digest})
	return n.settleAs(healthy)
}

func (n *night) requireRuns(name string) {
	n.t.Helper()
	if wanted := object(shopsWorkload + "=" + name); n.at(shopsWorkload) == nil || n.at(shopsWorkload).Fingerprint != fingerprint(&wanted) {
		n.t.Fatalf("version %s does not run, after %q", name, n.trace)
	}
}

func TestWhereARollbackGoes(t *testing.T) {
	good := func(n *night, names ...string) {
		for _, name := range names {
			n.release(name, version(name), healthy)
		}
	}
	for name, test := range map[string]struct {
		story func(*night)
		to    string
		kept  bool
	}{
		"nowhere after a first install": {story: func(n *night) { good(n, "v1") }},
		"past two bad releases": {to: "v1", kept: true, story: func(n *night) {
			good(n, "v1")
			n.release("bad1", version("bad1"), failed)
			n.release("bad2", version("bad2"), nil)
		}},
		"before one that is healthy and wrong": {to: "v2", kept: true, story: func(n *night) { good(n, "v1", "v2", "v3") }},
		"to the applied one, if the next does not render": {to: "v2", kept: true, story: func(n *night) {
			good(n, "v1", "v2")
			n.release("typo", version("typo").with(broken), nil)
			n.restart()
			n.settle()
		}},
		"before the applied one, once that commit is reverted": {to: "v1", kept: true, story: func(n *night) {
			good(n, "v1", "v2")
			n.release("typo", version("typo").with(broken), nil)
			good(n, "v2")
		}},
		"past one that was healthy for a moment": {to: "v1", kept: true, story: func(n *night) {
			good(n, "v1", "flaky")
			n.settleAs(failed)
			n.release("bad", version("bad"), failed)
		}},
		"to one that failed only long after": {to: "v2", kept: true, story: func(n *night) {
			good(n, "v1", "v2")
			n.now = n.now.Add(limit.RelapseTime)
			n.settleAs(failed)
			n.release("bad", version("bad"), failed)
		}},
		"past one that only a hand edit made healthy": {to: "v1", kept: true, story: func(n *night) {
			good(n, "v1")
			n.release("bad", version("bad"), failed)
			n.order(v1alpha1.OrderSuspension, nil)
			n.settleAs(func(r *Reading) { drifted(r); healthy(r) })
			n.release("worse", version("worse"), nil)
			n.resume()
			n.settleAs(failed)
		}},
		"further back the second time": {to: "v1", story: func(n *night) {
			good(n, "v1", "v2", "wrong")
			n.rollBack()
		}},
		"never to what it was rolled back from": {story: func(n *night) {
			good(n, "v1", "wrong")
			n.rollBack()
			n.release("bad", version("bad"), nil)
			n.resume()
			n.settleAs(failed)
			n.rollBack()
			n.requireRuns("v1")
		}},
		"to the mend, when the next is bad again": {to: "mend", kept: true, story: func(n *night) {
			good(n, "v1")
			n.release("bad", version("bad"), failed)
			n.rollBack()
			n.release("mend", version("mend"), nil)
			n.resume()
			n.settleAs(healthy)
			n.release("bad2", version("bad2"), failed)
		}},
		"to a release that an earlier agent applied": {to: "v1", kept: true, story: func(n *night) {
			good(n, "v1")
			n.cluster.Apps["shop"].Past = state.Past{}
			n.cluster.Apps["shop"].Save()
			n.flush()
			n.restart()
			n.release("bad", version("bad"), failed)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			n := newNight(t)
			test.story(n)
			if to := n.target(); to != n.versions[test.to] || n.cluster.Apps["shop"].Keeps(to) != test.kept {
				t.Fatalf("it goes to %v, kept: %t; the versions are %v", to, n.cluster.Apps["shop"].Keeps(to), n.versions)
			}
			if test.to != "" {
				n.rollBack()
				n.requireRuns(test.to)
			}
		})
	}
}

func TestContentThatOnlyWaitsDoesNotReplaceWhatIsKept(t *testing.T) {
	n := newNight(t)
	n.release("v1", version("v1"), healthy)
	n.release("v2", version("v2"), healthy)
	n.order(v1alpha1.OrderSuspension, nil)
	n.release("v3", version("v3"), nil)
	if kept := n.shelf["shop"]; n.shelved != 1 || kept.Ref() != n.versions["v1"] || len(kept.Objects) != 1 {
		t.Fatalf("%d writes have left %+v", n.shelved, kept)
	}
}

func TestARollbackRunsOnlyItsOwnHooksAndWaitsForNobody(t *testing.T) {
	hooked := func(name string) spec {
		return version(name).hook("ConfigMap/ns/up-"+name, render.PreUpgrade, render.Sync).
			hook("ConfigMap/ns/pre-"+name, render.PreRollback).hook("ConfigMap/ns/post-"+name, render.PostRollback)
	}
	n := newNight(t)
	n.release("v1", hooked("v1"), healthy)
	n.release("v2", hooked("v2"), failed)
	n.release("v3", hooked("v3").with(manual).with(func(s *spec) { s.Policy.DependsOn = []string{"absent"} }), nil)
	var written []string
	for _, line := range n.rollBack() {
		if what, _, _ := strings.Cut(line, ":"); !strings.HasPrefix(what, "delete") {
			written = append(written, what)
		}
	}
	if want := []string{"run hook pre-v1", "apply shop", "run hook post-v1"}; !slices.Equal(written, want) {
		t.Fatalf("got %q, want %q", written, want)
	}
}

func TestARollbackIsAppliedOnceUnderAnOlderSuspension(t *testing.T) {
	n := newNight(t)
	n.release("v1", version("v1"), healthy)
	n.release("bad", app(shopsWorkload+"=bad", "ConfigMap/ns/extra"), failed)
	n.order(v1alpha1.OrderSuspension, nil)
	n.rollBack()
	if n.requireRuns("v1"); n.at("ConfigMap/ns/extra") != nil {
		t.Fatal("what the bad release made is still there")
	}
	n.settleAs(drifted)
	n.restart()
	if trace := n.release("other", version("other").with(manual), nil); len(trace) > 0 || !n.cluster.Apps["shop"].Frozen {
		t.Fatalf("the suspension has not stayed: %q", trace)
	}
}

func TestALaterSuspensionStopsARollback(t *testing.T) {
	n := newNight(t)
	n.release("v1", version("v1"), healthy)
	n.release("bad", version("bad"), failed)
	n.order(v1alpha1.OrderPin, &event.Pin{Content: n.target().ID, Digest: n.target().Digest})
	n.order(v1alpha1.OrderSuspension, nil)
	n.settle()
	n.requireRuns("bad")
}

func TestAPinThatNamesNoContentKeepsTheLastHealthy(t *testing.T) {
	for from, to := range map[string]string{"v2": "v1", "unseen": "v2"} {
		n := newNight(t)
		n.release("v1", version("v1"), healthy)
		n.release("v2", version("v2"), healthy)
		n.restart()
		n.order(v1alpha1.OrderPin, &event.Pin{From: n.versions[from].ID})
		n.release("bad", version("bad"), healthy)
		n.requireRuns(to)
		// The hub has yet to hear which it was.
		n.cluster.Obey(new(n.orders), nil, n.now)
		n.settle()
		if told := n.cluster.Obeyed().Orders[0].Pin; told.Content != n.versions[to].ID || n.cluster.Apps["shop"].Want != n.versions[to].Digest {
			t.Errorf("from %s, the agent reports %+v", from, told)
		}
	}
}

func TestAPinKeepsAnAppThatHasLeftGit(t *testing.T) {
	n := newNight(t)
	n.apps["zoo"] = app("ConfigMap/ns/zoo")
	n.release("v1", version("v1"), healthy)
	n.release("bad", version("bad"), failed)
	n.rollBack()
	delete(n.apps, "shop")
	n.commit()
	n.settle()
	n.requireRuns("v1")
	n.resume()
	if n.settle(); n.at(shopsWorkload) != nil || n.shelf["shop"] != nil {
		t.Fatalf("the app, or what was kept of it, is still there after %q", n.trace)
	}
}

func TestASpentPinNeverReturns(t *testing.T) {
	n := newNight(t)
	n.release("v1", version("v1"), healthy)
	n.release("bad", version("bad"), failed)
	n.rollBack()
	n.release("mend", version("mend"), nil)
	n.requireRuns("v1")

	ending := *n.cluster.Snapshot
	ending.Apps = []event.AppRef{{Name: "shop", Digest: n.versions["mend"].Digest, Ends: []string{n.orders.Orders[0].ID}}}
	n.cluster.Accept(&ending)
	if trace := n.settleAs(healthy); len(trace) != 1 {
		t.Fatalf("the mend took %q", trace)
	}
	n.restart()
	n.cluster.Obey(new(n.orders), nil, n.now)
	n.commit()
	n.settle()
	if n.requireRuns("mend"); len(n.cluster.Obeyed().Orders) > 0 {
		t.Fatalf("the agent still reports %+v", n.cluster.Obeyed())
	}
}

func TestARollbacksDeletionsWaitForTheGuardAndNotForHolds(t *testing.T) {
	n := newNight(t)
	n.release("v1", version("v1"), healthy)
	n.release("bad", app(shopsWorkload+"=bad", "ConfigMap/ns/extra", "StatefulSet/ns/db"), failed)
	n.owners[n.at("StatefulSet/ns/db").UID] = true
	n.restart()
	n.rollBack()
	if plans := n.plans(); n.at("ConfigMap/ns/extra") != nil || n.at("StatefulSet/ns/db") == nil || len(plans) != 1 || plans[0].ObjectCount != 1 {
		t.Fatalf("with no snapshot, the plans are %+v", plans)
	}
	n.snapshot.Holds, n.apps = []event.Hold{{App: "shop"}, {App: "other"}}, nil
	n.approveAll()
	n.commit()
	if n.settle(); n.at("StatefulSet/ns/db") != nil {
		t.Fatalf("the approved deletion waits: %+v", n.plans())
	}
	n.resume()
	n.settle()
	n.requireRuns("v1")
}
