package rollout

import (
	"encoding/json"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

var (
	errorRate = []v1alpha1.Check{{Name: "errors", Max: new(1.0)}}
	good, bad = Answer{Values: []float64{0, 0.5}}, Answer{Values: []float64{0, 7}}
	noData    = Answer{Problem: "no data"}
)

// newCheckedScene has wave "a" healthy and soaking, before wave "b".
func newCheckedScene(t *testing.T, size int, wave v1alpha1.Wave) *scene {
	wave.Name, wave.Checks = "a", errorRate
	s := newScene(t, []int{size, 1}, wave, v1alpha1.Wave{Name: "b"})
	s.report(Healthy, "a-0", "a-1", "a-2")
	return s
}

func (s *scene) answer(answer Answer, clusters ...string) {
	s.Helper()
	wave := &s.waves[0]
	if wave.Readings == nil {
		wave.Readings = map[string]Reading{}
	}
	inquiry := s.progress.Inquiry(s.waves)
	for _, cluster := range clusters {
		if inquiry == nil || !slices.Contains(inquiry.Clusters, cluster) {
			s.Fatalf("%s is not being asked: %+v", cluster, inquiry)
		}
		wave.Readings[cluster] = wave.Readings[cluster].Next(wave.Checks, []Answer{answer}, s.now)
	}
	s.after(0)
}

// changeLeader keeps only what is stored.
func (s *scene) changeLeader() {
	s.Helper()
	stored, err := json.Marshal(s.progress)
	if s.progress = new(Progress); err != nil || json.Unmarshal(stored, s.progress) != nil {
		s.Fatalf("the progress does not survive storing: %v", err)
	}
	s.waves[0].Readings = nil
	s.after(0)
}

func (s *scene) tells(phrases ...string) *v1alpha1.RolloutStatus {
	s.Helper()
	status := s.progress.Status("set", s.waves)
	for _, phrase := range phrases {
		if !strings.Contains(status.Message, phrase) {
			s.Fatalf("the message lacks %q: %s", phrase, status.Message)
		}
	}
	return status
}

func TestEverySeriesMustBeWithinBounds(t *testing.T) {
	check := v1alpha1.Check{Min: new(0.0), Max: new(10.0)}
	for _, test := range []struct {
		answer  Answer
		outcome v1alpha1.CheckOutcome
		value   string
	}{
		{Answer{Values: []float64{0, 10}}, v1alpha1.CheckPassed, "10"},
		{Answer{Values: []float64{1, 5}}, v1alpha1.CheckPassed, "1"},
		{Answer{Values: []float64{-1, 5}}, v1alpha1.CheckFailed, "-1"},
		{Answer{Values: []float64{5, math.Inf(1)}}, v1alpha1.CheckFailed, "+Inf"},
		{Answer{Values: []float64{5, 2e6}, Problem: "NaN"}, v1alpha1.CheckFailed, "2000000"},
		{Answer{Values: []float64{5, 5}, Problem: "NaN"}, v1alpha1.CheckWaiting, ""},
		{Answer{}, v1alpha1.CheckWaiting, ""},
	} {
		if got := judge(check, test.answer); got.Outcome != test.outcome || got.Value != test.value {
			t.Errorf("%+v is judged %+v", test.answer, got)
		}
	}
}

func TestAWavePassesOnlyOnAnswersFromTheEndOfItsSoak(t *testing.T) {
	s := newCheckedScene(t, 2, v1alpha1.Wave{Soak: minutes(10)})
	inquiry := s.progress.Inquiry(s.waves)
	if first, last := inquiry.Due(Reading{}), inquiry.Due(Reading{At: inquiry.Final.Add(-time.Second)}); first.Sub(s.now) != limit.CheckInterval || last.Sub(s.now) != 10*time.Minute {
		t.Errorf("it is first asked after %s, and last after %s", first.Sub(s.now), last.Sub(s.now))
	}
	s.after(9 * time.Minute)
	s.answer(good, "a-0", "a-1")
	s.after(time.Minute)
	s.answer(good, "a-0")
	s.expect(v1alpha1.RolloutSoaking, "a-0 a-1")
	s.changeLeader()
	s.answer(good, "a-1")
	s.expect(v1alpha1.RolloutSoaking, "a-0 a-1")
	s.answer(good, "a-0")
	s.report(Healthy, "b-0")
	s.expect(v1alpha1.RolloutComplete, "a-0 a-1 b-0")
	if check := s.tells().Checks[0]; check.Outcome != v1alpha1.CheckPassed || check.Value != "0.5" || check.Bound != "max 1" || check.Passed != 2 {
		t.Errorf("the result is %+v", check)
	}
}

func TestChecksWithNoSoakAreAskedAtOnceOfTheChangedClusters(t *testing.T) {
	s := newCheckedScene(t, 2, v1alpha1.Wave{})
	s.waves[0].Members[1].Touched = false
	s.expect(v1alpha1.RolloutSoaking, "a-0 a-1")
	if inquiry := s.progress.Inquiry(s.waves); inquiry.Due(Reading{}).After(s.now) || len(inquiry.Clusters) != 1 {
		t.Errorf("the inquiry is %+v", inquiry)
	}
	// The other is healthy, but says nothing of the change.
	s.report(Offline, "a-0")
	s.expect(v1alpha1.RolloutProgressing, "a-0 a-1")
	s.report(Healthy, "a-0")
	s.answer(good, "a-0")
	s.expect(v1alpha1.RolloutProgressing, "a-0 a-1 b-0")
}

func TestAnswersThatAreNoNewsChangeNothingThatIsStored(t *testing.T) {
	s := newCheckedScene(t, 1, v1alpha1.Wave{Soak: minutes(10)})
	s.answer(good, "a-0")
	stored := s.progress.Clone()
	s.after(shownFor / 2)
	if s.answer(Answer{Values: []float64{0.75}}, "a-0"); !reflect.DeepEqual(stored, s.progress) {
		t.Errorf("an answer made %+v of %+v", s.progress, stored)
	}
	s.after(shownFor / 2)
	if s.answer(Answer{Values: []float64{0.25}}, "a-0"); s.progress.Checks[0].Value != "0.25" {
		t.Errorf("the value shown is still %+v", s.progress.Checks)
	}
}

func TestAFailedCheckIsAFailedClusterUntilAPersonResumes(t *testing.T) {
	s := newCheckedScene(t, 3, v1alpha1.Wave{Soak: minutes(10), MaxFailures: 1})
	s.answer(bad, "a-0")
	s.changeLeader()
	if s.expect(v1alpha1.RolloutSoaking, "a-0 a-1 a-2"); s.tells().Waves[0].Failed != 1 || len(s.progress.Inquiry(s.waves).Clusters) != 2 {
		t.Fatalf("after one failure the wave is %+v", s.tells().Waves[0])
	}
	s.answer(bad, "a-2")
	s.changeLeader()
	s.expect(v1alpha1.RolloutHalted, "a-0 a-1 a-2")
	if check := s.tells("2 of its 3 clusters failed (a-0: check errors is 7, outside its bound of max 1)").Checks[0]; check.Failed != 2 || check.Value != "7" {
		t.Errorf("the result is %+v", check)
	}
	s.ask(v1alpha1.RolloutPromote, false)
	s.expect(v1alpha1.RolloutHalted, "a-0 a-1 a-2")
	s.ask(v1alpha1.RolloutResume, false)
	s.answer(good, "a-0", "a-1", "a-2")
	s.expect(v1alpha1.RolloutSoaking, "a-0 a-1 a-2")
}

func TestSilenceIsWaitedOutAndThenFails(t *testing.T) {
	s := newCheckedScene(t, 1, v1alpha1.Wave{Soak: minutes(60)})
	s.answer(noData, "a-0")
	s.tells("waits for an answer to check errors (a-0: no data)", "5m0s")
	s.after(4 * time.Minute)
	s.answer(good, "a-0")
	s.answer(noData, "a-0")
	// Nobody asked meanwhile.
	s.after(2 * time.Hour)
	s.changeLeader()
	s.answer(noData, "a-0")
	s.expect(v1alpha1.RolloutSoaking, "a-0")
	s.after(limit.CheckSilenceTime)
	s.answer(noData, "a-0")
	s.expect(v1alpha1.RolloutHalted, "a-0")
	s.tells("a-0: check errors got no usable answer for 5m0s: no data")
}

func TestAWavesTimeoutEndsSilenceOnlyAfterTheSoak(t *testing.T) {
	s := newCheckedScene(t, 1, v1alpha1.Wave{Soak: minutes(2), Timeout: minutes(1)})
	for range 3 {
		s.answer(noData, "a-0")
		s.expect(v1alpha1.RolloutSoaking, "a-0")
		s.after(time.Minute)
	}
	s.answer(noData, "a-0")
	s.expect(v1alpha1.RolloutHalted, "a-0")
}

func TestOnlyAForcedPromotionPassesACheck(t *testing.T) {
	for _, force := range []bool{false, true} {
		s := newCheckedScene(t, 1, v1alpha1.Wave{Soak: minutes(10)})
		s.answer(noData, "a-0")
		if s.ask(v1alpha1.RolloutPromote, force); !force {
			if !strings.Contains(s.progress.Refusal, "has no usable answer") {
				t.Fatalf("the promotion gave %q", s.progress.Refusal)
			}
			s.answer(good, "a-0")
			s.after(time.Second)
			s.ask(v1alpha1.RolloutPromote, false)
			s.expect(v1alpha1.RolloutSoaking, "a-0")
			s.answer(good, "a-0")
		}
		s.expect(v1alpha1.RolloutProgressing, "a-0 b-0")
	}
}

func TestAnAnswerFromBeforeAResumeDoesNotPass(t *testing.T) {
	s := newCheckedScene(t, 1, v1alpha1.Wave{})
	s.ask(v1alpha1.RolloutPause, false)
	s.answer(good, "a-0")
	s.after(time.Hour)
	s.ask(v1alpha1.RolloutResume, false)
	s.expect(v1alpha1.RolloutSoaking, "a-0")
}

func TestWhateverWouldHaltRollsBackOnce(t *testing.T) {
	for cause, fail := range map[string]func(*scene){
		"a-0: the reason of a-0":   func(s *scene) { s.report(Failed, "a-0") },
		"a-0: check errors is 7":   func(s *scene) { s.answer(bad, "a-0") },
		"made no progress for 1m0": func(s *scene) { s.report(Updating, "a-0"); s.after(time.Hour) },
	} {
		s := newCheckedScene(t, 1, v1alpha1.Wave{Soak: minutes(10), Timeout: minutes(1)})
		s.progress.Spec.OnFailure = v1alpha1.OnFailureRollback
		fail(s)
		s.expect(v1alpha1.RolloutAborted, "")
		s.tells("Rolled back at wave a", "1 cluster has not reported commit first", cause)
		steps := len(s.progress.History)
		s.waves[0].Members[0].Return = Return{Back: true, Healthy: true}
		s.changeLeader()
		s.after(time.Hour)
		status := s.tells("is back on commit first", cause)
		if !strings.Contains(status.Rollback.Cause, cause) || status.Failures[0].Cluster != "a-0" || len(status.History) != steps || status.History[steps-1].Reason != "RolledBack" {
			t.Errorf("once the cluster is back the status is %+v", status)
		}

		s.progress.Start(content("third"), s.now)
		s.report(Updating, "a-0")
		s.expect(v1alpha1.RolloutProgressing, "a-0")
		if status = s.tells(); status.Rollback != nil || status.Failures != nil || status.Checks != nil || status.EarlierRollbacks[0].Commit != "second" {
			t.Errorf("the next change begins as %+v", status)
		}
	}
}

func TestARollbackKeepsAPauseAndHaltsWithNoWayBack(t *testing.T) {
	s := newScene(t, []int{1}, v1alpha1.Wave{Name: "a"})
	s.progress.Spec.OnFailure = v1alpha1.OnFailureRollback
	s.ask(v1alpha1.RolloutPause, false)
	s.report(Failed, "a-0")
	s.expect(v1alpha1.RolloutAborted, "")
	s.progress.Start(content("third"), s.now)
	s.expect(v1alpha1.RolloutPaused, "")

	s.progress.Completed = Content{}
	s.ask(v1alpha1.RolloutResume, false)
	s.expect(v1alpha1.RolloutHalted, "a-0")
	s.tells("It cannot roll back: this hub has seen no earlier content")
}
