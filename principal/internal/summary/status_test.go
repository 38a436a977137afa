package summary

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/evaluate/rollout"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/kube/hub"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/fleet"
	"github.com/hubward/hubward/principal/internal/release"
	"github.com/hubward/hubward/principal/internal/wanted"
	"github.com/hubward/hubward/principal/internal/waves"
)

// evaluated gives clusters apps written as "set/name=content". Each set has a project of its own name.
func evaluated(commit string, apps map[string]string) *evaluate.Result {
	result := &evaluate.Result{Commit: commit, Clusters: map[string]*evaluate.Cluster{}, AppSets: map[string]*evaluate.AppSet{}}
	for name, list := range apps {
		cluster := &evaluate.Cluster{Name: name}
		for app := range strings.FieldsSeq(list) {
			set, rest, _ := strings.Cut(app, "/")
			short, _, _ := strings.Cut(rest, "=")
			cluster.Apps = append(cluster.Apps, &evaluate.App{Name: short, AppSet: set, Project: set, Digest: digest.Of([]byte(name + app))})
			result.AppSets[set] = &evaluate.AppSet{Name: set, Rollout: new(v1alpha1.Rollout)}
		}
		result.Clusters[name] = cluster
	}
	return result
}

// midRollout has taken the set "web" from commit "old" to "new" on the canary. Any other cluster awaits approval.
func midRollout(t testing.TB, before, after map[string]string) Fleet {
	t.Helper()
	client, err := hub.NewClient(new(rest.Config), hub.DefaultNamespace)
	if err != nil {
		t.Fatal(err)
	}
	f := Fleet{Roster: &fleet.Roster{View: fleet.NewView(), Records: client.NewCaches().Clusters}}
	f.State = &wanted.State{Release: release.New(), Result: evaluated("old", before)}
	f.deliver()

	progress := rollout.New()
	progress.Current.Commit = "old"
	progress.Repin(rollout.Content{Pins: digest.Of(nil)})
	progress.Configure(v1alpha1.Rollout{Waves: []v1alpha1.Wave{{Name: "canary"}, {Name: "prod", Approval: v1alpha1.WaveApprovalManual}}})
	progress.Start(rollout.Content{Commit: "new"}, time.Now())
	web := &wanted.Rollout{AppSet: "web", Progress: progress, Waves: rollout.Waves(progress.Spec), WaveOf: map[string]int{}}
	web.Completed = wanted.Contents(f.State.Result, []string{"web"})["web"]
	f.State.Result, f.State.Rollouts, f.State.Release.Commits = evaluated("new", after), []*wanted.Rollout{web}, []string{"new", "old"}
	web.Current = wanted.Contents(f.State.Result, []string{"web"})["web"]
	for name := range after {
		if name != "canary" {
			web.WaveOf[name] = 1
		}
	}
	for range 2 {
		progress.Advance(waves.Observe(f.State, web, f.Roster, time.Now()), time.Now())
		f.deliver()
	}
	return f
}

// deliver has every agent report what it is sent as healthy, and keep what is held.
func (f Fleet) deliver() {
	for name := range f.State.Result.Clusters {
		targets, has := f.State.Targets(name, nil), map[string]v1alpha1.AppStatus{}
		for _, app := range f.Roster.Get(name).Apps() {
			if targets.Of(app.Name, app.AppSet).Held() {
				app.Sync = v1alpha1.SyncHeld
				has[app.Name] = app
			}
		}
		for _, app := range targets.Apps {
			content := app.Digest.String()
			has[app.Name] = v1alpha1.AppStatus{
				Name: app.Name, AppSet: app.AppSet, Project: app.Project, Received: content, Applied: content, Sync: v1alpha1.SyncApplied, Health: v1alpha1.HealthHealthy,
			}
		}
		status := &event.Status{Hub: f.State.Release.Hub, Sequence: f.State.Release.Sequence, Commit: f.State.Commit(), Apps: slices.Collect(maps.Values(has))}
		f.Roster.Set(fleet.Local, &fleet.Report{Cluster: name, Connected: true, Hello: event.Hello{Protocol: event.Protocol}, Status: fleet.Tidy(status)})
	}
}

func both(apps string) map[string]string { return map[string]string{"canary": apps, "prod": apps} }

// ready lists the chosen clusters, with a ? after each that is not settled.
func (f Fleet) ready(filter Filter) string {
	var names []string
	for _, cluster := range f.Status(&filter, time.Now()).Clusters {
		if !cluster.Settled {
			cluster.Name += "?"
		}
		names = append(names, cluster.Name)
	}
	return strings.Join(names, " ")
}

func TestEveryFilterCountsTheClustersThatARolloutHasYetToReach(t *testing.T) {
	for name, change := range map[string][2]string{"new": {"", "web/a=1"}, "changed": {"web/a=1", "web/a=2"}} {
		f := midRollout(t, both(change[0]), both(change[1]))
		for _, filter := range []Filter{{}, {Projects: []string{"web"}}, {Apps: []string{"a"}}, {AppSets: []string{"w*"}}} {
			if got := f.ready(filter); got != "canary prod?" {
				t.Errorf("%s, with %+v: got %s", name, filter, got)
			}
		}
		prod := f.Cluster("prod", nil)
		if prod.RunningCommit != "old" || prod.Commit != "new" || prod.Counts.Applied+prod.Counts.Healthy > 0 || !strings.HasSuffix(prod.Message, "wave prod awaits approval") {
			t.Errorf("%s: prod is %+v", name, prod.ClusterSummary)
		}
		if canary := f.Cluster("canary", nil); canary.RunningCommit != "new" || canary.Summaries()[0].Commit != "new" || canary.Counts.Healthy != 1 {
			t.Errorf("%s: the canary is %+v", name, canary.ClusterSummary)
		}
	}
	if got := midRollout(t, both("web/a=1 web/b=1"), both("web/a=1")).ready(Filter{Projects: []string{"web"}}); got != "canary prod?" {
		t.Errorf("with a removal: got %s", got)
	}
}

func TestAHoldStandsInTheWayOfJustTheAppsThatItMayHide(t *testing.T) {
	app, project := Filter{Apps: []string{"pay"}}, Filter{Projects: []string{"pay"}}
	for name, c := range map[string]struct {
		hold   event.Hold
		local  bool
		filter Filter
		want   string
	}{
		"its set, where it has yet to come":    {event.Hold{AppSet: "pay"}, true, app, "canary prod?"},
		"the entry of a cluster that lacks it": {event.Hold{}, true, app, "canary prod?"},
		"a new app of no known project":        {event.Hold{App: "x", AppSet: "pay"}, true, project, "canary prod?"},
		"a new app of another project":         {event.Hold{App: "x", AppSet: "pay", Project: "web"}, true, project, "canary"},
		"another set, by app":                  {event.Hold{AppSet: "web"}, false, app, "canary"},
		"another set, by project":              {event.Hold{AppSet: "web"}, false, project, "canary"},
		"a new set, by app":                    {event.Hold{AppSet: "x"}, false, app, "canary"},
		"a new set, by project":                {event.Hold{AppSet: "x"}, false, project, "canary?"},
		"a new set, and an app that is absent": {event.Hold{AppSet: "x"}, false, Filter{Apps: []string{"pay", "x"}}, "canary?"},
		"an unreadable file, by app":           {event.Hold{}, false, app, "canary"},
		"an unreadable file, by glob":          {event.Hold{}, false, Filter{Apps: []string{"pay*"}}, "canary?"},
		"an unreadable file, by set":           {event.Hold{}, false, Filter{AppSets: []string{"pay"}}, "canary"},
	} {
		apps := map[string]string{"canary": "web/a=1 pay/pay=1", "prod": "web/a=1"}
		f := midRollout(t, apps, apps)
		if c.hold.Kind, c.hold.Reason = event.HoldError, "a mistake"; c.local {
			f.State.Cluster("prod").Holds = []event.Hold{c.hold}
		} else {
			f.State.Result.Holds = []event.Hold{c.hold}
		}
		if got := f.ready(c.filter); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
		if message := f.Status(&c.filter, time.Now()).Clusters[0].Message; (message == "") != (strings.Fields(c.want)[0] == "canary") {
			t.Errorf("%s: the canary says %q", name, message)
		}
	}
}

func TestOnlyAReportOnTheLatestSnapshotIsSettledAndOnlyALiveOneHealthy(t *testing.T) {
	f := midRollout(t, both("web/a=1"), both("web/a=2"))
	f.Roster.Get("canary").Status.Commit = ""
	if got := f.ready(Filter{}); got != "canary? prod?" {
		t.Errorf("got %s", got)
	}
	f.Roster.Get("canary").Connected = false
	if counts := f.Cluster("canary", nil).Counts; counts.Applied != 1 || counts.Healthy != 0 {
		t.Errorf("got %+v", counts)
	}
}

func TestAFailureOfEarlierContentIsToldFromOneOfTheLatest(t *testing.T) {
	f := midRollout(t, both("web/a=1"), both("web/a=2"))
	for _, cluster := range []string{"canary", "prod"} {
		f.Roster.Get(cluster).App("a").Health = v1alpha1.HealthDegraded
	}
	if status := f.Status(new(Filter), time.Now()); status.AppStates[v1alpha1.AppDegraded] != 2 || status.FailingEarlier != 1 {
		t.Errorf("got %+v", status)
	}
}

func TestAFilterShowsOnlyTheRolloutsThatConcernIt(t *testing.T) {
	apps := func(a string) map[string]string {
		return map[string]string{"canary": a + " web/b=1", "prod": a + " web/b=1 pay/pay=1", "other": "pay/pay=1"}
	}
	f := midRollout(t, apps("web/a=1"), apps("web/a=2"))
	f.State.Result.Problems = []v1alpha1.Problem{{Severity: v1alpha1.SeverityWarning, AppSet: "web", Message: "a wave is empty"}}
	for project, count := range map[string]int{"web": 1, "pay": 0} {
		if got := f.Status(&Filter{Projects: []string{project}}, time.Now()).Problems; len(got) != count {
			t.Errorf("%s has the problems %+v", project, got)
		}
	}
	for _, c := range []struct {
		filter Filter
		shown  int
	}{{Filter{Apps: []string{"a"}}, 1}, {Filter{Apps: []string{"b"}}, 0}, {Filter{Apps: []string{"pay"}}, 0}, {Filter{Clusters: []string{"other"}}, 0}} {
		if status := f.Status(&c.filter, time.Now()); len(status.Rollouts) != c.shown || c.shown == 0 && strings.Contains(fmt.Sprint(status.Clusters), "rollout") {
			t.Errorf("%+v: got %+v", c.filter, status)
		}
	}
	// With no earlier content, the whole set is held on every cluster.
	f.State.Rollouts[0].Completed = nil
	if other := f.Cluster("other", nil); !other.Settled || other.Message != "" {
		t.Errorf("got %+v", other.ClusterSummary)
	}
}

func TestAnAbortUnderAnUnreadableMapBringsNoClusterBack(t *testing.T) {
	f := midRollout(t, both("web/a=1"), both("web/a=2"))
	f.State.Result = &evaluate.Result{Commit: "broken", MapUnknown: true}
	if message := f.Status(new(Filter), time.Now()).Rollouts[0].Message; !strings.Contains(message, "map is not known") {
		t.Errorf("before the abort it says %q", message)
	}
	progress := f.State.Rollouts[0].Progress
	progress.Handle([]v1alpha1.RolloutRequest{{Serial: 1, Action: v1alpha1.RolloutAbort, Rollout: progress.ID}}, nil, time.Now())
	if status := f.Status(new(Filter), time.Now()).Rollouts[0]; status.NotBackCount != 1 || !strings.Contains(status.Message, "canary: it keeps what it has") {
		t.Errorf("after it, %+v", status)
	}
}

func TestAfterAnAbortAClusterIsBackOnlyByItsAgentsWord(t *testing.T) {
	set := func(sync v1alpha1.SyncState, health v1alpha1.Health) func(*fleet.Report) {
		return func(r *fleet.Report) {
			app := r.App("a")
			app.Sync, app.Health, app.Message, app.HealthMessage = sync, health, "its cause", "its health"
		}
	}
	for name, c := range map[string]struct {
		change string
		edit   func(*fleet.Report)
		want   string
	}{
		"back":                   {"web/a=2", func(*fleet.Report) {}, "[] [] 0"},
		"offline":                {"web/a=2", func(r *fleet.Report) { r.Connected = false }, "[{canary it is offline}] [] 0"},
		"a report from before":   {"web/a=2", func(r *fleet.Report) { r.Status.Sequence-- }, "not reported since the abort}] [] 1"},
		"it does not apply":      {"web/a=2", set(v1alpha1.SyncFailed, v1alpha1.HealthHealthy), "[{canary a: its cause}] [] 0"},
		"manual":                 {"web/a=2", set(v1alpha1.SyncManual, v1alpha1.HealthHealthy), "[{canary a: its cause}] [] 0"},
		"being applied":          {"web/a=2", set(v1alpha1.SyncPending, v1alpha1.HealthHealthy), "[{canary a: its cause}] [] 1"},
		"starting":               {"web/a=2", set(v1alpha1.SyncApplied, v1alpha1.HealthProgressing), "[] [{canary a: its health}] 1"},
		"degraded":               {"web/a=2", set(v1alpha1.SyncApplied, v1alpha1.HealthDegraded), "[] [{canary a: its health}] 0"},
		"a removed app is there": {"", func(*fleet.Report) {}, "[] [] 0"},
		"a new app stays":        {"web/a=1 web/b=1", func(*fleet.Report) {}, "[{canary b: it came with the aborted change"},
		"a deletion waits": {"web/a=2", func(r *fleet.Report) {
			r.Status.Plans = []v1alpha1.Plan{{Action: v1alpha1.PlanDelete, Apps: []string{"a"}}}
		}, "[{canary a: a deletion awaits approval}] [] 0"},
	} {
		f := midRollout(t, both("web/a=1"), both(c.change))
		progress := f.State.Rollouts[0].Progress
		progress.Handle([]v1alpha1.RolloutRequest{{Serial: 1, Action: v1alpha1.RolloutAbort, Rollout: progress.ID}}, nil, time.Now())
		f.State.Release.Sequence, progress.AbortedIn = 7, 7
		f.deliver()
		c.edit(f.Roster.Get("canary"))
		f.Roster.Get("prod").Connected = false

		status := f.Status(new(Filter), time.Now()).Rollouts[0]
		got := fmt.Sprint(status.NotBack, status.Unhealthy, status.Returning)
		if !strings.Contains(got, c.want) || strings.Contains(status.Message, "is back") != (got == "[] [] 0") {
			t.Errorf("%s: got %s, and %q", name, got, status.Message)
		}
		own := f.Status(&Filter{Visible: func(cluster string) bool { return cluster == "prod" }}, time.Now()).Rollouts[0]
		if strings.Contains(fmt.Sprint(own.Message, own.NotBack, own.Unhealthy), "canary") || own.NotBackCount != status.NotBackCount {
			t.Errorf("%s: one who may see only prod gets %+v", name, own)
		}
	}
}

func BenchmarkTheStatusOfAThousandClustersInMidRollout(b *testing.B) {
	apps := func(content string) map[string]string {
		var text strings.Builder
		for n := range 90 {
			fmt.Fprintf(&text, " other/o%02d=1", n)
		}
		for n := range 10 {
			fmt.Fprintf(&text, " web/w%d=%s", n, content)
		}
		list := text.String()
		all := map[string]string{"canary": list}
		for n := range 999 {
			all[fmt.Sprint("c", n)] = list
		}
		return all
	}
	f := midRollout(b, apps("1"), apps("2"))
	team := &Filter{Visible: func(string) bool { return false }, Team: &Team{Projects: map[string]bool{"web": true}}}
	for name, filter := range map[string]*Filter{"whole": {}, "one project": team} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				f.Status(filter, time.Now())
			}
		})
	}
}
