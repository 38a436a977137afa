package notify

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/hubward/hubward/internal/evaluate/rollout"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const testPace = pace(10 * time.Second)

// night is a fleet that a test sets by hand, and a receiver that is told of it.
type night struct {
	t *testing.T
	story
	wanted   []v1alpha1.NotificationEvent
	now      time.Time
	findings []*finding
	// silent are the clusters that give no news, and stopped the AppSets whose rollouts are not mended.
	silent, stopped sets.Set[string]
	told            []v1alpha1.Notice
}

func newNight(t *testing.T) *night {
	return &night{t: t, wanted: v1alpha1.DefaultNotificationEvents(), now: time.Unix(1e9, 0), silent: sets.New[string](), stopped: sets.New[string]()}
}

func (n *night) knows(class) bool { return true }

func (n *night) isWell(_ class, cluster string, _ sets.Set[string]) bool {
	return !n.silent.Has(cluster)
}

func (n *night) isMended(appSet string, _ stage) bool { return !n.stopped.Has(appSet) }

func (n *night) add(f *finding) *finding {
	f.since, n.findings = n.now, append(n.findings, f)
	return f
}

func (n *night) fail(cluster, app, message string) *finding {
	return n.add(&finding{class: classFailure, origin: origin{appSet: app}, cluster: cluster, app: app, message: message, causes: causesOf(message, cluster, app)})
}

func (n *night) halt(appSet string, episode int64) {
	n.stopped.Insert(appSet)
	at := &stage{Episode: episode, Wave: "canary", Step: n.now.UnixMilli()}
	n.add(&finding{class: classFailure, origin: origin{appSet: appSet}, title: appSet + " has halted", rollout: at, links: at.links()})
}

func (f *finding) during(episode int64) {
	f.rollout = &stage{Episode: episode}
	f.links = f.rollout.links()
}

func (f *finding) committed(at time.Time) { f.blame = func() change { return change{at: at} } }

// pass lets time go by, with a review whenever the last one asks for it, and checks the titles of what is told.
func (n *night) pass(duration time.Duration, want ...string) {
	n.t.Helper()
	var got []string
	for end := n.now.Add(duration); ; {
		look := review{story: &n.story, wanted: n.wanted, evidence: n, pace: testPace, now: n.now}
		look.run(n.findings)
		for _, notice := range look.notices {
			got, n.told = append(got, notice.Title), append(n.told, notice)
		}
		if !n.now.Before(end) {
			break
		}
		n.now = sooner(end, look.again)
	}
	if want != nil && want[0] == "*" {
		return
	}
	if !slices.Equal(got, want) {
		n.t.Fatalf("told %q, want %q", got, want)
	}
}

// handOver is a change of leader, who has heard from no cluster yet.
func (n *night) handOver(clusters ...string) {
	stored := encode(n.story)
	n.story, n.findings = story{}, nil
	if err := json.Unmarshal(stored, &n.story); err != nil {
		n.t.Fatal(err)
	}
	n.silent.Insert(clusters...)
}

func TestOneCauseIsOneMessageHoweverItTricklesInAndNoNewsIsNoEnd(t *testing.T) {
	n := newNight(t)
	n.fail("east", "shop", "namespace shop on east has no quota at 10.0.0.1")
	n.pass(5 * time.Second)
	n.fail("west", "shop", "namespace shop on west has no quota at 10.0.0.2")
	n.pass(time.Minute, "App shop has failed on 2 clusters")
	n.fail("north", "cart", "namespace cart on north has no quota at 10.0.0.3")
	n.fail("south", "mail", "namespace shop on east has no quota at 10.0.0.1")
	n.pass(time.Minute)
	n.findings = nil
	n.fail("east", "shop", "it has come to fail in other words")
	n.silent.Insert("north")
	n.pass(time.Minute)

	n.handOver("east")
	n.pass(time.Minute)
	n.fail("east", "shop", "it has come to fail in other words")
	n.pass(time.Minute)
	n.findings = nil
	n.silent.Delete("east")
	n.pass(time.Minute)
	clear(n.silent)
	n.pass(time.Minute, "Resolved: App shop has failed on 2 clusters")
	if first, last := n.told[0], n.told[1]; first.Incident != last.Incident || first.Ended || !last.Ended {
		t.Errorf("the two do not pair: %+v", n.told)
	}
}

func TestABlipIsNotToldAndAFlappingAppDoesNotFlood(t *testing.T) {
	n := newNight(t)
	n.fail("east", "shop", "not ready")
	n.pass(9 * time.Second)
	n.findings = nil
	n.pass(time.Hour)
	for range 200 {
		n.fail("east", "shop", "not ready")
		n.pass(20*time.Second, "*")
		n.findings = nil
		n.pass(20*time.Second, "*")
	}
	if len(n.told) != 3 {
		t.Errorf("two hours of flapping gave %d messages", len(n.told))
	}
	n.pass(time.Minute, "Resolved: App shop has failed on east")
	// What a commit has broken again is no flap.
	n.fail("east", "shop", "not ready").committed(n.now)
	n.pass(20*time.Second, "App shop has failed on east")
	n.findings = nil
	n.pass(20*time.Second, "Resolved: App shop has failed on east")
}

func TestAFailureAndItsHaltAreOneMessageThatEndsWithTheMend(t *testing.T) {
	for _, event := range []v1alpha1.NotificationEvent{v1alpha1.EventFailed, v1alpha1.EventHalted} {
		n := newNight(t)
		n.wanted = events(event)
		n.fail("east", "web", "refused").during(1)
		n.halt("web", 1)
		n.pass(time.Minute, "web has halted")
		n.halt("api", 1)
		n.pass(time.Minute)
		// The rollback goes through, and the leader changes.
		halts := n.findings[1:]
		n.handOver()
		n.pass(time.Minute)
		n.findings = halts
		n.pass(2 * time.Hour)

		n.findings = nil
		n.fail("east", "web", "refused").during(2)
		n.halt("web", 2)
		n.pass(time.Minute, "web has halted")
		// Somebody resumes it in vain.
		n.findings = nil
		n.halt("web", 2)
		n.pass(time.Minute, "web has halted")
		n.findings = nil
		clear(n.stopped)
		n.pass(time.Minute, "Resolved: web has halted")
		if n.told[0].Event != event {
			t.Errorf("a receiver of %s got %s", event, n.told[0].Event)
		}
	}
}

func TestAHaltIsNewsOnlyAfterAFailureOfAnotherChange(t *testing.T) {
	n := newNight(t)
	n.fail("east", "web", "refused").during(1)
	n.pass(time.Minute, "App web has failed on east")
	n.halt("web", 1)
	n.pass(time.Minute)

	n = newNight(t)
	old := n.fail("east", "web", "refused")
	n.pass(time.Minute, "App web has failed on east")
	old.during(1)
	n.pass(time.Second)
	n.halt("web", 1)
	n.pass(time.Minute, "web has halted")
}

func TestALaterCommitThatFailsAnotherWayOrAnotherAppIsTold(t *testing.T) {
	n := newNight(t)
	n.fail("east", "shop", "shop is not ready")
	n.pass(time.Minute, "App shop has failed on east")
	n.fail("east", "cart", "cart is not ready").committed(n.now)
	n.pass(time.Minute, "2 apps have failed on east")
	n.findings = nil
	n.fail("east", "shop", "no such image").committed(n.now)
	n.pass(time.Minute, "App shop has failed on east")
}

func TestManyCausesAtOnceShareAMessage(t *testing.T) {
	n := newNight(t)
	for i := range 3 * mostKeys {
		n.add(&finding{class: classMistake, title: "A mistake", causes: []string{fmt.Sprint(i)}})
	}
	if n.pass(time.Minute, "*"); len(n.told) != limit.NotificationBurst+1 || n.told[limit.NotificationBurst].Title != "A mistake, among other things" {
		t.Errorf("told %d messages", len(n.told))
	}
}

func TestClustersThatGoOfflineTogetherAreOneMessage(t *testing.T) {
	n := newNight(t)
	lose := func(cluster string) {
		n.add(&finding{class: classOffline, cluster: cluster, causes: []string{cluster}, links: []string{offlineLink}})
	}
	lose("east")
	n.pass(30 * time.Second)
	lose("west")
	n.pass(time.Minute, "2 clusters are offline")
	lose("north")
	n.pass(time.Hour)
	lose("south")
	n.pass(time.Minute, "Cluster south is offline")
	n.findings = n.findings[2:3]
	n.pass(time.Minute, "Resolved: Cluster south is offline")
}

func TestACompletionIsToldOnceAndOnlyToThoseWhoAsk(t *testing.T) {
	n := newNight(t)
	for _, appSet := range []string{"api", "web"} {
		n.add(&finding{class: classComplete, origin: origin{appSet: appSet}, title: appSet + " is complete", rollout: &stage{Episode: 1, Step: 5}})
	}
	n.pass(time.Minute)
	n.wanted = events(v1alpha1.EventComplete)
	n.pass(time.Minute, "api is complete (2 AppSets in all)")
	findings := n.findings
	n.handOver()
	n.findings = findings
	n.pass(time.Minute)
}

func TestTheNextChangeDoesNotUndoTheEndOfAHalt(t *testing.T) {
	n := newNight(t)
	n.halt("shop", 1)
	n.pass(time.Minute, "shop has halted")
	n.findings = nil
	n.stopped.Delete("shop")
	n.pass(time.Second)
	n.stopped.Insert("shop")
	n.pass(time.Minute, "Resolved: shop has halted")

	soaking := &rollout.Progress{
		Phase: v1alpha1.RolloutSoaking, StartedAt: time.UnixMilli(40), Waves: []rollout.WaveProgress{{Name: "canary"}},
		History: []v1alpha1.RolloutEvent{{Serial: 30, Reason: "Completed"}, {Serial: 40, Reason: "Started"}},
	}
	if !hasOvercome(soaking, stage{Episode: 10, Wave: "canary", Step: 20}) || hasOvercome(soaking, stage{Episode: 32, Wave: "canary", Step: 35}) {
		t.Error("a completion should end the halts before it, and no other")
	}
}
