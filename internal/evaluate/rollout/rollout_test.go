package rollout

import (
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// scene is a rollout whose clusters say what the test tells them to.
type scene struct {
	*testing.T
	progress *Progress
	waves    []Wave
	now      time.Time
}

func content(name string) Content {
	return Content{ID: digest.Of([]byte(name)), Pins: digest.Of([]byte(name)), Commit: name}
}

// newScene starts a change. Wave "w" of size 2 has the clusters "w-0" and "w-1".
func newScene(t *testing.T, sizes []int, waves ...v1alpha1.Wave) *scene {
	s := &scene{T: t, progress: New(), now: time.Unix(1_000_000, 0)}
	spec := v1alpha1.Rollout{Waves: waves}
	for i, wave := range Waves(spec) {
		s.waves = append(s.waves, Wave{Wave: wave})
		for n := 0; i < len(sizes) && n < sizes[i]; n++ {
			s.waves[i].Members = append(s.waves[i].Members, Member{Name: fmt.Sprintf("%s-%d", wave.Name, n), Touched: true})
		}
	}
	s.progress.Configure(spec)
	s.progress.Current.Commit = "first"
	s.progress.Repin(content("first"))
	s.progress.Start(content("second"), s.now)
	s.after(0)
	return s
}

func (s *scene) after(duration time.Duration) {
	s.now = s.now.Add(duration)
	s.progress.Advance(s.waves, s.now)
}

func (s *scene) report(state State, clusters ...string) {
	for _, wave := range s.waves {
		for i, member := range wave.Members {
			if strings.Contains(" "+strings.Join(clusters, " ")+" ", " "+member.Name+" ") {
				wave.Members[i].State, wave.Members[i].Reason = state, "the reason of "+member.Name
			}
		}
	}
	s.after(0)
}

func (s *scene) ask(action v1alpha1.RolloutAction, force bool) {
	s.progress.Handle([]v1alpha1.RolloutRequest{{
		Serial: s.progress.Handled + 1, Action: action, Rollout: s.progress.ID, Wave: s.progress.Wave, Force: force, By: "oncall",
	}}, s.waves, s.now)
	s.after(0)
}

func (s *scene) served(serving Serving) string {
	var names []string
	for _, wave := range s.waves {
		for _, member := range wave.Members {
			if s.progress.Serves(wave.Name, member.Name) == serving {
				names = append(names, member.Name)
			}
		}
	}
	return strings.Join(names, " ")
}

func (s *scene) expect(phase v1alpha1.RolloutPhase, released string) {
	s.Helper()
	if got := s.progress.Status("set", s.waves); got.Phase != phase || s.served(ServeCurrent) != released {
		s.Fatalf("got %s with %q released (%s), want %s with %q", got.Phase, s.served(ServeCurrent), got.Message, phase, released)
	}
}

func minutes(n int) metav1.Duration { return metav1.Duration{Duration: time.Duration(n) * time.Minute} }

func TestAWaveOpensOnceTheOneBeforeIsHealthyAndHasSoaked(t *testing.T) {
	s := newScene(t, []int{1, 1}, v1alpha1.Wave{Name: "a", Soak: minutes(10)}, v1alpha1.Wave{Name: "b"})
	s.after(time.Hour)
	s.expect(v1alpha1.RolloutProgressing, "a-0")
	s.report(Healthy, "a-0")
	s.after(9 * time.Minute)
	s.expect(v1alpha1.RolloutSoaking, "a-0")
	s.after(time.Minute)
	s.expect(v1alpha1.RolloutProgressing, "a-0 b-0")
	s.report(Healthy, "b-0")
	s.expect(v1alpha1.RolloutComplete, "a-0 b-0")
}

func TestIllHealthRestartsASoakAndAReconnectDoesNot(t *testing.T) {
	for state, released := range map[State]string{Updating: "a-0", Reconnecting: "a-0 b-0"} {
		s := newScene(t, []int{1, 1}, v1alpha1.Wave{Name: "a", Soak: minutes(10)}, v1alpha1.Wave{Name: "b"})
		s.report(Healthy, "a-0")
		s.after(9 * time.Minute)
		s.report(state, "a-0")
		s.after(2 * time.Minute)
		if got := s.served(ServeCurrent); got != "a-0" {
			t.Fatalf("state %d: %q released while the canary was not known to be healthy", state, got)
		}
		if s.report(Healthy, "a-0"); s.served(ServeCurrent) != released {
			t.Errorf("state %d: %q released, want %q", state, s.served(ServeCurrent), released)
		}
	}
}

func TestMaxInFlightBoundsTheClustersThatAreChanging(t *testing.T) {
	for _, most := range []intstr.IntOrString{intstr.FromInt32(2), intstr.FromString("45%")} {
		s := newScene(t, []int{5}, v1alpha1.Wave{Name: "a", MaxInFlight: &most})
		s.expect(v1alpha1.RolloutProgressing, "a-0 a-1")
		s.report(Healthy, "a-1")
		s.expect(v1alpha1.RolloutProgressing, "a-0 a-1 a-2")
	}
}

func TestFailuresHaltOnlyPastWhatTheWaveTolerates(t *testing.T) {
	s := newScene(t, []int{3, 1}, v1alpha1.Wave{Name: "a", MaxFailures: 1}, v1alpha1.Wave{Name: "b"}, v1alpha1.Wave{Name: "c"})
	s.report(Failed, "a-0")
	s.report(Healthy, "a-1", "a-2")
	s.expect(v1alpha1.RolloutProgressing, "a-0 a-1 a-2 b-0")

	s.report(Failed, "a-2")
	s.expect(v1alpha1.RolloutHalted, "a-0 a-1 a-2 b-0")
	if got := fmt.Sprint(s.progress.Failures); got != "[{a-0 the reason of a-0} {a-2 the reason of a-2}]" {
		t.Errorf("the halt names %s", got)
	}
	s.report(Healthy, "a-2", "b-0")
	s.expect(v1alpha1.RolloutHalted, "a-0 a-1 a-2 b-0")
	s.ask(v1alpha1.RolloutResume, false)
	s.expect(v1alpha1.RolloutComplete, "a-0 a-1 a-2 b-0")
}

func TestNoProgressByTheDeadlineHalts(t *testing.T) {
	s := newScene(t, []int{2, 1}, v1alpha1.Wave{Name: "a", Timeout: minutes(30)}, v1alpha1.Wave{Name: "b"})
	s.after(29 * time.Minute)
	s.report(Healthy, "a-0")
	s.after(29 * time.Minute)
	s.expect(v1alpha1.RolloutProgressing, "a-0 a-1")
	s.after(time.Minute)
	s.expect(v1alpha1.RolloutHalted, "a-0 a-1")
	if len(s.progress.Failures) != 1 || s.progress.Failures[0].Cluster != "a-1" {
		t.Errorf("the halt names %v", s.progress.Failures)
	}
}

func TestOfflineClustersAreLeftOutUnlessNoOtherHasTriedTheChange(t *testing.T) {
	s := newScene(t, []int{2, 1}, v1alpha1.Wave{Name: "a"}, v1alpha1.Wave{Name: "b"})
	s.report(Offline, "a-0", "a-1")
	s.expect(v1alpha1.RolloutProgressing, "a-0 a-1")
	s.report(Healthy, "a-1")
	s.expect(v1alpha1.RolloutProgressing, "a-0 a-1 b-0")
	if wave := s.progress.Status("set", s.waves).Waves[0]; wave.Offline != 1 || wave.OfflineClusters[0] != "a-0" {
		t.Errorf("the offline cluster is shown as %+v", wave)
	}
}

func TestPeopleSteerARollout(t *testing.T) {
	s := newScene(t, []int{1, 1, 1}, v1alpha1.Wave{Name: "a"}, v1alpha1.Wave{Name: "b", Approval: v1alpha1.WaveApprovalManual})
	s.ask(v1alpha1.RolloutPromote, false)
	if s.expect(v1alpha1.RolloutProgressing, "a-0"); !strings.Contains(s.progress.Refusal, "not healthy") {
		t.Errorf("promoting an unhealthy wave gave %q", s.progress.Refusal)
	}
	s.report(Healthy, "a-0")
	s.expect(v1alpha1.RolloutAwaitingApproval, "a-0")
	s.ask(v1alpha1.RolloutPromote, false)
	s.ask(v1alpha1.RolloutPause, false)
	s.report(Healthy, "b-0")
	s.expect(v1alpha1.RolloutPaused, "a-0 b-0")
	s.ask(v1alpha1.RolloutAbort, false)
	if s.expect(v1alpha1.RolloutAborted, ""); s.served(ServeCompleted) != "a-0 b-0 rest-0" {
		t.Errorf("after the abort only %q go back", s.served(ServeCompleted))
	}
	if last := s.progress.History[len(s.progress.History)-1]; last.By != "oncall" || last.Reason != "Aborted" {
		t.Errorf("the abort is recorded as %+v", last)
	}

	s.report(Failed, "a-0")
	s.ask(v1alpha1.RolloutResume, false)
	s.expect(v1alpha1.RolloutHalted, "a-0")
	s.ask(v1alpha1.RolloutPromote, true)
	s.expect(v1alpha1.RolloutAwaitingApproval, "a-0")
}

func TestARequestForOneRolloutCannotActOnTheNext(t *testing.T) {
	s := newScene(t, []int{1}, v1alpha1.Wave{Name: "a", Approval: v1alpha1.WaveApprovalManual})
	late := v1alpha1.RolloutRequest{Serial: 1, Action: v1alpha1.RolloutPromote, Rollout: s.progress.ID, Wave: "a"}
	s.progress.Start(content("third"), s.now)
	s.after(0)
	s.progress.Handle([]v1alpha1.RolloutRequest{late}, nil, s.now)
	s.after(0)
	s.expect(v1alpha1.RolloutAwaitingApproval, "")
}

func TestANewerChangeStartsAgainAndLeavesLaterWavesAsTheyAre(t *testing.T) {
	s := newScene(t, []int{1, 1, 1}, v1alpha1.Wave{Name: "a"}, v1alpha1.Wave{Name: "b"})
	s.report(Healthy, "a-0")
	s.progress.Start(content("third"), s.now)
	s.report(Updating, "a-0")
	s.expect(v1alpha1.RolloutProgressing, "a-0")
	if held, completed := s.served(ServeHold), s.served(ServeCompleted); held != "b-0" || completed != "rest-0" {
		t.Errorf("%q are held and %q have the completed content", held, completed)
	}
}

func TestAWaveThatTheChangeDoesNotTouchNeedsNoApprovalOrSoak(t *testing.T) {
	s := newScene(t, []int{1, 1}, v1alpha1.Wave{Name: "a", Soak: minutes(10), Approval: v1alpha1.WaveApprovalManual})
	s.waves[0].Members[0].Touched = false
	s.progress.Start(content("third"), s.now)
	s.report(Healthy, "a-0")
	s.expect(v1alpha1.RolloutProgressing, "a-0 rest-0")
}

func TestAWaveThatAHoldHasEmptiedIsNotPassed(t *testing.T) {
	s := newScene(t, []int{1, 1}, v1alpha1.Wave{Name: "a"}, v1alpha1.Wave{Name: "b"})
	a, b := s.waves[0].Members, s.waves[1].Members
	s.waves[0].Members, s.waves[1].Members = nil, nil
	s.waves[2].Members = []Member{{Name: "a-0", Obscured: true, State: Reconnecting}, {Name: "b-0", Obscured: true, State: Held}}
	s.after(time.Second)

	s.waves[0].Members, s.waves[1].Members, s.waves[2].Members = a, b, nil
	s.after(time.Second)
	s.expect(v1alpha1.RolloutProgressing, "a-0")
}
