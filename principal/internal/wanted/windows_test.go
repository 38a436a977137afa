package wanted

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/evaluate/rollout"
	"github.com/hubward/hubward/internal/evaluate/window"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/fleet"
	"github.com/hubward/hubward/principal/internal/release"
)

var midnight = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

// nights denies the first six hours of each day to the named apps, or to all.
func nights(apps ...string) *window.Window {
	schedule, _ := window.ParseSchedule("0 0 * * *")
	w := &window.Window{
		Description: window.Description{Name: "nights", Kind: v1alpha1.WindowDeny}, Timing: window.Timing{Starts: schedule, Lasts: 6 * time.Hour, Zone: time.UTC},
	}
	if apps != nil {
		w.Apps = func(name string) bool { return slices.Contains(apps, name) }
	}
	return w
}

func plain(apps string) *State { return &State{Release: release.New(), Result: evaluation(apps)} }

func under(s *State, project string, w *window.Window) *State {
	s.Result.Windows = &window.Set{ByProject: map[string][]*window.Window{project: {w}}}
	s.LookAtWindows(midnight, nil)
	return s
}

func digestOf(app string) string { return digest.Of([]byte(app)).String() }

// having is a cluster that has applied some apps, written as for evaluation.
func having(apps string, forces ...v1alpha1.Force) *Standing {
	status := &event.Status{Hub: "hub"}
	for _, app := range evaluation(apps).Clusters["prod"].Apps {
		content := app.Digest.String()
		status.Apps = append(status.Apps, v1alpha1.AppStatus{Name: app.Name, AppSet: app.AppSet, Received: content, Applied: content, Sync: v1alpha1.SyncApplied})
	}
	return &Standing{Report: &fleet.Report{Hello: event.Hello{Protocol: event.Protocol}, Status: status}, Forces: forces}
}

func (on *Standing) with(change func(*v1alpha1.AppStatus)) *Standing {
	change(&on.Report.Status.Apps[0])
	return on
}

func forceOf(app, content string) v1alpha1.Force {
	if content != subjectRemoval {
		content = digestOf("web/" + app + "=" + content)
	}
	return v1alpha1.Force{App: app, For: content, Token: 1, Sequence: 5}
}

// sent is describe, with the apps that people see waiting for a window.
func sent(s *State, on *Standing) string {
	targets, waiting := s.TargetsOn("prod", on), ""
	for _, target := range targets.Named() {
		if target.Closure != nil {
			waiting += " waits:" + target.Name
		}
	}
	return describe(targets) + waiting
}

type gateCase struct {
	state *State
	on    *Standing
	want  string
}

func checkGates(t *testing.T, cases map[string]gateCase) {
	t.Helper()
	for name, c := range cases {
		if got := sent(c.state, c.on); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestAClosedWindowKeepsBackWhatAClusterLacks(t *testing.T) {
	closed := func(apps string, covered ...string) *State { return under(plain(apps), "", nights(covered...)) }
	halting, reading := closed("web/a=2 web/b=1"), closed("web/a=1 web/b=1")
	halting.Result.Windows.ByProject[""][0].Halts, reading.Cluster("prod").Apps[0].ReadsValues = true, true
	begun := func(sync v1alpha1.SyncState) *Standing {
		return having("web/a=1 web/b=1").with(func(app *v1alpha1.AppStatus) { app.Received, app.Sync = digestOf("web/a=2"), sync })
	}
	inPay := func() *Standing {
		return having("web/a=1 web/b=1").with(func(app *v1alpha1.AppStatus) { app.Project = "pay" })
	}
	byNamespace := under(plain("web/b=1"), "pay", nights())
	byNamespace.Result.Windows.ByProject["pay"][0].Namespaces = func(name string) bool { return name == "cards" }
	byNamespace.Release.Namespaces = release.Owners{"a": {"cards"}}
	restarted := having("web/a=1")
	restarted.Report.Hello.Protocol, restarted.Report.Status = 1, new(event.Status)
	checkGates(t, map[string]gateCase{
		"nothing waits":               {closed("web/a=1 web/b=1"), having("web/a=1 web/b=1"), "a=1 b=1"},
		"a change":                    {closed("web/a=2 web/b=1"), having("web/a=1 web/b=1"), "b=1 web/a? waits:a"},
		"a new app":                   {closed("web/a=1 web/b=1"), having("web/b=1"), "b=1 web/a? waits:a"},
		"a removal":                   {closed("web/b=1"), having("web/a=1 web/b=1"), "b=1 web/a? waits:a"},
		"other apps go on":            {closed("web/a=2 web/b=2", "a"), having("web/a=1 web/b=1 web/c=1"), "b=2 web/a? waits:a"},
		"one hold for a whole":        {closed("web/a=2 web/b=2"), having("web/a=1 web/c=1"), "/? waits:a waits:b waits:c"},
		"unless another is to go":     {closed("web/a=2", "a"), having("web/a=1 web/c=1"), "web/a? waits:a"},
		"an error stays one":          {closed("web/a? web/b=1"), having("web/a=1 web/b=1"), "b=1 web/a?"},
		"a release under way goes on": {closed("web/a=2 web/b=1"), begun(v1alpha1.SyncFailed), "b=1 web/a?"},
		"unless the window halts it":  {halting, begun(v1alpha1.SyncFailed), "b=1 web/a? waits:a"},
		"a plan cannot be approved":   {closed("web/a=2 web/b=1"), begun(v1alpha1.SyncManual), "b=1 web/a? waits:a"},
		"values are not followed":     {reading, having("web/a=1 web/b=1"), "b=1 web/a?"},
		"and wait once they change":   {reading, having("web/a=1 web/b=1").with(func(app *v1alpha1.AppStatus) { app.Sync = v1alpha1.SyncHeld }), "b=1 web/a? waits:a"},
		"leaving the project":         {under(plain("web/a=2 web/b=1"), "pay", nights()), inPay(), "b=1 web/a? waits:a"},
		"a removal from a namespace":  {byNamespace, inPay(), "b=1 web/a? waits:a"},
		"apps that are not known":     {closed("web/b=1", "a"), restarted, "b=1 /?"},
		"a forced change":             {closed("web/a=2 web/b=2"), having("web/a=1 web/b=1", forceOf("a", "2")), "a=2 web/b? waits:b"},
		"the commit after it":         {closed("web/a=3 web/b=1"), having("web/a=2 web/b=1", forceOf("a", "2")), "b=1 web/a? waits:a"},
		"a forced removal":            {closed("web/b=2"), having("web/a=1 web/b=1", forceOf("a", subjectRemoval)), "web/b? waits:b"},
	})
}

func abort(s *State, recalled ...string) *State {
	progress := s.Rollouts[0].Progress
	progress.Phase, progress.AbortedIn, progress.Recalled, progress.RecallNamed = v1alpha1.RolloutAborted, 6, recalled, true
	return s
}

func TestForcedSyncsAndWindowsBesideARollout(t *testing.T) {
	waiting := func(current string) *State { return unreleased(contentOf("web/a=1 web/b=1"), current) }
	resumed := abort(waiting("web/a=2 web/b=2"))
	resumed.Rollouts[0].Progress.Phase = v1alpha1.RolloutProgressing
	halted := under(waiting("web/a=2 web/b=2"), "", nights("a"))
	halted.Rollouts[0].Progress.Phase, halted.Rollouts[0].Progress.Waves[0].Released = v1alpha1.RolloutHalted, rollout.Cursor{All: true}
	halted.LookAtWindows(midnight.Add(12*time.Hour), nil)
	forced := having("web/a=2 web/b=1", forceOf("a", "2"))
	checkGates(t, map[string]gateCase{
		"a force passes the wave":        {waiting("web/a=2 web/b=2"), forced, "a=2 b=1"},
		"the next commit waits":          {waiting("web/a=3 web/b=2"), forced, "b=1 web/a?"},
		"a forced removal":               {waiting("web/b=2"), having("web/b=1", forceOf("a", subjectRemoval)), "b=1"},
		"with no earlier content":        {unreleased(nil, ""), having("web/a=1 web/b=1", forceOf("a", subjectRemoval)), "web/b?"},
		"an abort recalls it":            {abort(waiting("web/a=2 web/b=2")), forced, "a=1 b=1"},
		"also in a closed window":        {under(abort(waiting("web/a=2 web/b=2")), "", nights()), forced, "a=1 b=1"},
		"a resume does not revive it":    {resumed, forced, "a=1 b=1"},
		"an abort passes a window":       {under(abort(waiting("web/a=2 web/b=2"), "prod"), "", nights()), having("web/a=2 web/b=2"), "a=1 b=1"},
		"only where the change had been": {under(abort(waiting("web/a=2 web/b=2")), "", nights()), having("web/a=0 web/b=1"), "b=1 web/a? waits:a"},
		"a halt outlasts the window":     {halted, having("web/a=1 web/b=2"), "b=2 web/a?"},
	})
}

func TestAForceIsKeptForAsLongAsAGateNeedsIt(t *testing.T) {
	force := forceOf("a", "2")
	done := func() *Standing {
		return having("web/a=2", force).with(func(app *v1alpha1.AppStatus) { app.SyncToken = 1 })
	}
	waiting := func(current string) *State { return unreleased(contentOf("web/a=1"), current) }
	for name, c := range map[string]gateCase{
		"not carried out":       {plain("web/a=2"), having("web/a=1", force), "1"},
		"carried out":           {plain("web/a=2"), done(), "0"},
		"overtaken":             {plain("web/a=3"), having("web/a=1", force), "0"},
		"before its wave":       {waiting("web/a=2"), done(), "1"},
		"overtaken before that": {waiting("web/a=3"), done(), "1"},
		"under an error":        {waiting("web/a?"), done(), "1"},
		"recalled":              {abort(waiting("web/a=2")), done(), "1"},
		"recalled and back":     {abort(waiting("web/a=2")), having("web/a=1", force), "0"},
		"a removal to come":     {plain(""), having("web/a=1", forceOf("a", subjectRemoval)), "1"},
		"a removal that is":     {plain(""), having("", forceOf("a", subjectRemoval)), "0"},
	} {
		if got := fmt.Sprint(len(c.state.OpenForces("prod", c.on))); got != c.want {
			t.Errorf("%s: %s are kept", name, got)
		}
	}
}

func TestASyncOfWhatWasWantedWaitsForTheWindow(t *testing.T) {
	state, on := under(plain("web/a=2"), "", nights()), having("web/a=1")
	for subject, want := range map[string]bool{digestOf("web/a=2"): true, subjectHold: false} {
		if got := state.Defers("prod", on, state.TargetsOn("prod", on), v1alpha1.SyncRequest{App: "a", For: subject}); got != want {
			t.Errorf("a sync for %s: deferred is %v", subject, got)
		}
	}
}

func TestAFeedOpensAndClosesWindowsByItsOwnClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		feed := NewFeed()
		go feed.KeepTime(t.Context())
		feed.Publish(under(plain("web/a=2"), "", nights()))
		for _, step := range []struct {
			after time.Duration
			waits bool
		}{{6*time.Hour - time.Second, true}, {time.Second, false}, {18*time.Hour - time.Second, false}, {time.Second, true}} {
			time.Sleep(step.after)
			synctest.Wait()
			if got := sent(feed.Current(), having("web/a=1")); strings.Contains(got, "waits") != step.waits {
				t.Errorf("at %s it sends %q", time.Now(), got)
			}
		}
	})
}
