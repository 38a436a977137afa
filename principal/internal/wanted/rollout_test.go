package wanted

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/evaluate/rollout"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/release"
)

// evaluation has one cluster, "prod", with apps written as "set/name=content", and "set/name?" for a held one.
func evaluation(apps string) *evaluate.Result {
	cluster := &evaluate.Cluster{Name: "prod"}
	result := &evaluate.Result{
		Clusters: map[string]*evaluate.Cluster{"prod": cluster}, AppSets: map[string]*evaluate.AppSet{"web": {}}, Bundles: map[digest.Digest][]byte{},
	}
	for app := range strings.FieldsSeq(apps) {
		set, rest, _ := strings.Cut(app, "/")
		if name, held := strings.CutSuffix(rest, "?"); held {
			cluster.Holds = append(cluster.Holds, event.Hold{App: name, AppSet: set, Kind: event.HoldError})
			continue
		}
		name, content, _ := strings.Cut(rest, "=")
		bundle := digest.Of([]byte(content))
		result.Bundles[bundle] = []byte(content)
		cluster.Apps = append(cluster.Apps, &evaluate.App{Name: name, AppSet: set, Spec: []byte(rest), Digest: digest.Of([]byte(app)), Bundles: []digest.Digest{bundle}})
	}
	return result
}

func contentOf(apps string) *Content { return Contents(evaluation(apps), []string{"web"})["web"] }

func altered(content *Content) *Content {
	content.Altered = true
	return content
}

// unreleased is a rollout of the set "web" that has not reached prod.
func unreleased(completed *Content, current string) *State {
	progress := rollout.New()
	progress.Configure(v1alpha1.Rollout{})
	progress.Start(rollout.Content{}, time.Now())
	return &State{Release: release.New(), Result: evaluation(current), Rollouts: []*Rollout{{
		AppSet: "web", Progress: progress, Waves: rollout.Waves(progress.Spec), Current: contentOf(current), Completed: completed,
	}}}
}

func describe(target *Targets) string {
	var parts []string
	for _, app := range target.Apps {
		parts = append(parts, string(app.Spec))
	}
	for _, hold := range target.Holds {
		parts = append(parts, fmt.Sprintf("%s/%s?", hold.AppSet, hold.App))
	}
	return strings.Join(parts, " ")
}

func TestAClusterThatARolloutHasNotReachedLosesNothing(t *testing.T) {
	for name, test := range map[string]struct {
		completed     *Content
		current, want string
	}{
		"a change waits, and other sets go on":  {contentOf("web/a=1 other/b=1"), "web/a=2 other/b=2", "a=1 b=2"},
		"a removal waits":                       {contentOf("web/a=1 web/b=1"), "web/a=1", "a=1 b=1"},
		"a new app is held":                     {contentOf("web/a=1"), "web/a=1 web/b=1", "a=1 web/b?"},
		"an app that moves in is held":          {contentOf("other/a=1"), "web/a=2", "web/a?"},
		"an app that moves out waits":           {contentOf("web/a=1"), "other/a=2", "a=1"},
		"so does one that stands alone now":     {contentOf("web/a=1"), "/a=2", "a=1"},
		"a hold on the set sends nothing older": {contentOf("web/a=1"), "web/?", "web/? web/a?"},
		"nor does a hold on the cluster":        {contentOf("web/a=1"), "/?", "/? /a?"},
		"content that was altered is a hold":    {altered(contentOf("web/a=1 web/b=1")), "web/a=2 other/b=2", "web/a? other/b? web/?"},
		"an app that is held stays held":        {contentOf("web/a=1"), "web/a?", "web/a?"},
		"content that is lost is a hold":        {nil, "web/a=2", "web/a? web/?"},
	} {
		if got := describe(unreleased(test.completed, test.current).Targets("prod", nil)); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestAClusterCanFetchTheCompletedContentAndNotTheUnreleased(t *testing.T) {
	state := unreleased(contentOf("web/a=old"), "web/a=new")
	old, unreleased := digest.Of([]byte("old")), digest.Of([]byte("new"))
	if blobs := state.Blobs(state.Targets("prod", nil), []digest.Digest{old, unreleased}); len(blobs) != 1 || string(blobs[old]) != "old" {
		t.Errorf("got %q", blobs)
	}
}

func TestARemovalIsKnownBeforeTheRolloutBringsIt(t *testing.T) {
	for name, completed := range map[string]*Content{"known": contentOf("web/a=1 web/b=1 web/c=1"), "lost": nil} {
		state := unreleased(completed, "web/a=1 web/c?")
		for _, targets := range []*Targets{state.Eventual("prod", nil), state.Targets("prod", nil)} {
			if a, b, c := targets.Of("a", "web"), targets.Of("b", "web"), targets.Of("c", "web"); a.Removed() || !b.Removed() || c.Removed() {
				t.Errorf("earlier content %s: removed are a %t, b %t, c %t", name, a.Removed(), b.Removed(), c.Removed())
			}
		}
	}
	if !unreleased(nil, "").Eventual("prod", nil).Of("a", "web").Removed() {
		t.Error("the set's last app is not removed")
	}
}

func TestAGateConcernsOnlyWhatItsAppIsPermitted(t *testing.T) {
	state := unreleased(nil, "web/a=2")
	permit := &v1alpha1.Permit{Namespaces: []string{"pay-*"}}
	state.Cluster("prod").Apps[0].Permit = permit
	holds := state.Targets("prod", nil).Holds
	if len(holds) != 2 || holds[0].Permit != permit || holds[0].Kind != event.HoldRollout || !reflect.DeepEqual(holds[1].Permit, &v1alpha1.Permit{}) {
		t.Errorf("the holds are %+v", holds)
	}
}

func TestARenamedSetIsHeldUnderItsFormerNameToo(t *testing.T) {
	state := unreleased(nil, "web/a=2")
	state.Rollouts[0].Progress.Rename("site", "web", time.Now())
	if got := describe(state.Targets("prod", nil)); got != "web/a? web/? site/?" {
		t.Errorf("got %q", got)
	}
}

// Whatever the repo and the other sets do, a cluster behind a shut gate is sent only what it had, and loses nothing.
func TestNothingPassesAShutGate(t *testing.T) {
	apps := func(t *rapid.T, sets, contents []string) (all string) {
		for _, name := range []string{"a", "b", "c"} {
			if rapid.Bool().Draw(t, "present") {
				all += rapid.SampledFrom(sets).Draw(t, "set") + "/" + name + rapid.SampledFrom(contents).Draw(t, "content") + " "
			}
		}
		return all
	}
	rapid.Check(t, func(t *rapid.T) {
		completed := contentOf(apps(t, []string{"web"}, []string{"=1"}))
		completed.Altered = rapid.Bool().Draw(t, "altered")
		state := unreleased(completed, apps(t, []string{"web", "other", ""}, []string{"=1", "=2", "?"})+rapid.SampledFrom([]string{"", "web/?", "/?"}).Draw(t, "hold"))
		agent := &event.Hello{Protocol: rapid.IntRange(0, event.Protocol).Draw(t, "level")}
		targets, had := state.Targets("prod", agent), completed.shares["prod"].Apps
		for _, app := range had {
			sent := findApp(targets.Apps, app.Name)
			switch {
			case sent == nil && findHold(targets.Holds, app.Name, "web") == nil:
				t.Fatalf("%s is removed: %s", app.Name, describe(targets))
			case sent != nil && (sent.Digest != app.Digest || completed.Altered):
				t.Fatalf("%s is changed: %s", app.Name, describe(targets))
			case sent != nil && !state.Eventual("prod", nil).Of(app.Name, "web").Removed() && findApp(state.Cluster("prod").Apps, app.Name) == nil:
				t.Fatalf("%s is sent, though what it should be is unknown: %s", app.Name, describe(targets))
			}
		}
		for _, app := range targets.Apps {
			if app.AppSet == "web" && findApp(had, app.Name) == nil {
				t.Fatalf("%s is new: %s", app.Name, describe(targets))
			}
		}
	})
}

func TestAHeldAppMayBeAChangeThatNeedsApproval(t *testing.T) {
	for current, want := range map[string]bool{"web/a=1": false, "web/a=2": true, "web/a?": true} {
		if got := unreleased(contentOf("web/a=1"), current).Rollouts[0].Touches("prod"); got != want {
			t.Errorf("%s: touches is %t", current, got)
		}
	}
}

func TestContentAfterAnUnreadableMapIsAChange(t *testing.T) {
	unknown := Contents(&evaluate.Result{MapUnknown: true}, []string{"web"})["web"]
	if !contentOf("web/a=1").Since(unknown).Changed {
		t.Error("it would go to every wave at once")
	}
}

func TestWhatCountsAsAChangeOfContent(t *testing.T) {
	for current, want := range map[string]Difference{
		"web/a=1 web/b=1 other/c=2": {},
		"web/a=2 web/b=1":           {Changed: true},
		"web/a=1":                   {Changed: true},
		"web/a=1 web/b=1 web/c=1":   {Changed: true},
		"web/a=1 web/b?":            {Obscured: true},
		"web/a=2 web/b?":            {Changed: true, Obscured: true},
	} {
		if got := contentOf(current).Since(contentOf("web/a=1 web/b=1 other/c=1")); got != want {
			t.Errorf("%s: got %+v, want %+v", current, got, want)
		}
	}
}
