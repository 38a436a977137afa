package wanted

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/evaluate/rollout"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/guard"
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
			cluster.Holds = append(cluster.Holds, event.Hold{App: name, AppSet: set})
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

// unreleased is a rollout of the set "web" that has not reached prod.
func unreleased(completed *Content, current string) *State {
	progress := rollout.New()
	progress.Configure(v1alpha1.Rollout{})
	progress.Start(rollout.Content{}, time.Now())
	return &State{Release: release.New(), Result: evaluation(current), Rollouts: []*Rollout{{
		AppSet: "web", Progress: progress, Waves: rollout.Waves(progress.Spec), Current: contentOf(current), Completed: completed,
	}}}
}

func describe(target *Target) string {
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
		"a change waits, and other sets go on": {contentOf("web/a=1 other/b=1"), "web/a=2 other/b=2", "a=1 b=2"},
		"a removal waits":                      {contentOf("web/a=1 web/b=1"), "web/a=1", "a=1 b=1"},
		"a new app is held":                    {contentOf("web/a=1"), "web/a=1 web/b=1", "a=1 web/b?"},
		"an app that moves in is held":         {contentOf("other/a=1"), "web/a=2", "web/a?"},
		"an app that moves out is the other's": {contentOf("web/a=1"), "other/a=2", "a=2"},
		"an app that is held stays held":       {contentOf("web/a=1"), "web/a?", "web/a?"},
		"content that is lost is a hold":       {nil, "web/a=2", "web/a? web/?"},
	} {
		if got := describe(unreleased(test.completed, test.current).Target("prod")); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestAClusterCanFetchTheCompletedContentAndNotTheUnreleased(t *testing.T) {
	state := unreleased(contentOf("web/a=old"), "web/a=new")
	old, unreleased := digest.Of([]byte("old")), digest.Of([]byte("new"))
	if blobs := state.Blobs(state.Target("prod"), []digest.Digest{old, unreleased}); len(blobs) != 1 || string(blobs[old]) != "old" {
		t.Errorf("got %q", blobs)
	}
}

func TestARemovalCountsForTheGuardBeforeTheRolloutBringsIt(t *testing.T) {
	for name, completed := range map[string]*Content{"known": contentOf("web/a=1 web/b=1 web/c=1"), "lost": nil} {
		fate := unreleased(completed, "web/a=1 web/c?").Fates("prod")
		if fate("a", "web") == guard.Goes || fate("b", "web") != guard.Goes || fate("c", "web") != guard.Unknown {
			t.Errorf("earlier content %s: fates are a %d, b %d, c %d", name, fate("a", "web"), fate("b", "web"), fate("c", "web"))
		}
	}
	if fate := unreleased(nil, "").Fates("prod")("a", "web"); fate != guard.Goes {
		t.Errorf("the set's last app has fate %d", fate)
	}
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
