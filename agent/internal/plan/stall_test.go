package plan

import (
	"bytes"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/agent/internal/live"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/kube/health"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func (*world) JudgeBy([]v1alpha1.HealthRule) bool { return false }

// pass lets minutes go by, with something happening in each.
func (w *world) pass(minutes int, each ...func(*world)) {
	for range minutes {
		both(append(each, later(time.Minute))...)(w)
		w.settle()
	}
}

// failure returns why an app counts as failed, or "".
func (w *world) failure(name string) string {
	a := w.cluster.Apps[name]
	if a.Stuck() == "" && a.Verdict.Health == v1alpha1.HealthDegraded {
		return a.Verdict.Message
	}
	return a.Stuck()
}

func dependsOn(name string) func(*spec) { return func(s *spec) { s.Policy.DependsOn = []string{name} } }

func within(timeout time.Duration) func(*spec) {
	return func(s *spec) { s.Policy.ProgressTimeout = &metav1.Duration{Duration: timeout} }
}

// reaches has a workload reach another of so many milestones each time, and then go round again.
func reaches(text string, milestones int) func(*world) {
	step := 0
	return edit(text, func(r *Reading) {
		step++
		r.Advance = &live.Advance{Milestones: []health.Milestone{health.MilestoneOf(step % milestones)}}
	})
}

func TestWhatStalls(t *testing.T) {
	const db, ownDB = "Deployment/x/db", "no progress for 15m: Deployment x/db"
	ordered := func() spec { return app(db, "ConfigMap/x/last").with(func(s *spec) { s.Objects[1].Order = 1 }) }
	dependent := set("a", app("ConfigMap/x/a").with(dependsOn("b")))
	paused := edit(db, func(r *Reading) { r.Paused = true })
	for name, c := range map[string]struct {
		setUp, each func(*world)
		// App a has failed after so many minutes and not before, or never within 50.
		minutes int
		says    string
	}{
		"a workload":                   {set("a", app(db)), both(), 15, ownDB},
		"unknown health":               {set("a", app(db)), edit(db, func(r *Reading) { r.Health = v1alpha1.HealthUnknown }), 15, ownDB},
		"across restarts":              {set("a", app(db)), func(w *world) { later(keepsFor)(w); w.settle(); w.now = w.now.Add(-keepsFor); w.restart() }, 15, ownDB},
		"going round":                  {set("a", app(db)), reaches(db, 3), 18, ownDB},
		"advancing":                    {setUp: set("a", app(db)), each: reaches(db, 100)},
		"paused":                       {setUp: set("a", app(db)), each: paused},
		"paused in an order":           {setUp: set("a", ordered()), each: paused},
		"beside a paused one":          {set("a", app(db, "Deployment/x/web")), paused, 15, "x/web"},
		"its own deadline":             {set("a", app(db)), edit(db, func(r *Reading) { r.Advance = &live.Advance{Patience: 40 * time.Minute} }), 40, "for 40m"},
		"a shorter time":               {set("a", app(db).with(within(2*time.Minute))), both(), 2, "no progress for 2m:"},
		"turned off":                   {setUp: set("a", app(db).with(within(0))), each: both()},
		"an order":                     {set("a", ordered()), both(), 15, "no progress for 15m: waiting for Deployment x/db"},
		"a hook":                       {setUp: set("a", app(db).hook("Job/x/migrate", render.PreInstall)), each: both()},
		"a person":                     {setUp: set("a", app(db).with(manual)), each: both()},
		"a missing dependency":         {dependent, both(), 15, "no progress for 15m: waiting for app b"},
		"one that is needed to render": {set("a", app(db).with(dependsOn("b")).with(broken)), both(), 15, "waiting for app b to be applied and healthy; so far"},
		"a ring":                       {both(dependent, set("b", app(db).with(dependsOn("a")))), both(), 15, "app b"},
		"a stalled dependency":         {both(dependent, set("b", app(db))), both(), 15, "app b"},
		"an advancing dependency":      {setUp: both(dependent, set("b", app("ConfigMap/x/b").with(dependsOn("c"))), set("c", app(db))), each: reaches(db, 100)},
		"a manual dependency":          {setUp: both(dependent, set("b", app(db).with(manual))), each: both()},
		"a dependency in a later wave": {setUp: both(dependent, hold(event.Hold{App: "b", Kind: event.HoldRollout})), each: both()},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			c.setUp(w)
			w.commit()
			w.settle()
			for minute := 1; minute <= 50; minute++ {
				w.pass(1, c.each)
				if failure, due := w.failure("a"), c.minutes > 0 && minute >= c.minutes; due != (failure != "") || due && !strings.Contains(failure, c.says) {
					t.Fatalf("after %d minutes the failure is %q", minute, failure)
				}
			}
			w.pass(2)
			stored := w.written["a"]
			if w.pass(5); !bytes.Equal(stored, w.written["a"]) {
				t.Errorf("an idle agent has changed its state from %s to %s", stored, w.written["a"])
			}
		})
	}
}

// keepsFor is long enough for an agent to store its progress.
const keepsFor = 20 * time.Second

func TestAStallEndsWithHealthNewContentOrASync(t *testing.T) {
	const db = "Deployment/x/db"
	w := newWorld(t)
	for i, change := range []func(*world){
		set("a", app(db)), set("a", app(db+"=2")), set("a", app(db)), sync("a"),
		func(w *world) {
			edit(db, healthy)(w)
			w.settle()
			w.restart()
			edit(db, func(r *Reading) { r.Health = v1alpha1.HealthProgressing })(w)
		},
	} {
		change(w)
		w.commit()
		w.settle()
		if w.pass(14); w.failure("a") != "" {
			t.Fatalf("change %d has not started afresh: %s", i, w.failure("a"))
		}
		if w.pass(1); w.failure("a") == "" {
			t.Fatalf("change %d never stalls", i)
		}
	}
}
