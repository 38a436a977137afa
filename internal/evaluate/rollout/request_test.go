package rollout

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

var actions = []v1alpha1.RolloutAction{v1alpha1.RolloutPause, v1alpha1.RolloutResume, v1alpha1.RolloutPromote, v1alpha1.RolloutAbort}

// call steers as the API and the leader do, and returns the refusal of either.
func (s *scene) call(action v1alpha1.RolloutAction, call v1alpha1.RolloutCall) (refusal string) {
	request := v1alpha1.RolloutRequest{Serial: s.progress.Handled + 1, Action: action, By: "oncall"}
	if err := s.progress.Bind(&request, call, s.waves); err != nil {
		return err.Error()
	}
	s.progress.Handle([]v1alpha1.RolloutRequest{request}, s.waves, s.now)
	s.after(0)
	refusal, _ = s.progress.Answer(request.Serial)
	return refusal
}

// looks are what a client sends of the rollout as it stands.
var looks = map[string]func(*Progress) v1alpha1.RolloutCall{
	"the state":       func(p *Progress) v1alpha1.RolloutCall { return v1alpha1.RolloutCall{State: p.State()} },
	"the ID and wave": func(p *Progress) v1alpha1.RolloutCall { return v1alpha1.RolloutCall{Rollout: p.ID, Wave: p.Wave} },
}

func manualSoak(t *testing.T) *scene {
	return newScene(t, []int{1, 1}, v1alpha1.Wave{Name: "a", Approval: v1alpha1.WaveApprovalManual, Soak: minutes(10)})
}

func TestASecondApprovalDoesNotEndTheSoak(t *testing.T) {
	for name, look := range looks {
		s := manualSoak(t)
		seen := look(s.progress)
		s.call(v1alpha1.RolloutPromote, seen)
		s.report(Healthy, "a-0")
		if s.call(v1alpha1.RolloutPromote, seen) == "" {
			t.Errorf("with %s the second was carried out", name)
		}
		s.expect(v1alpha1.RolloutSoaking, "a-0")
		s.call(v1alpha1.RolloutPromote, v1alpha1.RolloutCall{State: s.progress.State()})
		s.expect(v1alpha1.RolloutProgressing, "a-0 rest-0")
	}
}

func TestAPromotionThatNamesNothingOrIsForcedEndsAnySoak(t *testing.T) {
	for _, call := range []v1alpha1.RolloutCall{{}, {Wave: "a", Force: true}} {
		s := manualSoak(t)
		s.call(v1alpha1.RolloutPromote, call)
		s.report(Healthy, "a-0")
		s.call(v1alpha1.RolloutPromote, call)
		s.expect(v1alpha1.RolloutProgressing, "a-0 rest-0")
	}
}

func TestAResumeThatWasMeantForAPauseDoesNotUndoAnAbort(t *testing.T) {
	for name, look := range looks {
		s := newScene(t, []int{1}, v1alpha1.Wave{Name: "a"})
		s.ask(v1alpha1.RolloutPause, false)
		seen := look(s.progress)
		s.ask(v1alpha1.RolloutAbort, false)
		if s.call(v1alpha1.RolloutResume, seen) == "" {
			t.Errorf("with %s it was carried out", name)
		}
		s.expect(v1alpha1.RolloutAborted, "")
		s.call(v1alpha1.RolloutResume, look(s.progress))
		s.expect(v1alpha1.RolloutProgressing, "a-0")
	}
}

func TestEachOfTwoRequestsInOneStepHasItsOwnAnswer(t *testing.T) {
	s := manualSoak(t)
	requests := []v1alpha1.RolloutRequest{{Serial: 2, Action: v1alpha1.RolloutPromote}, {Serial: 3, Action: v1alpha1.RolloutPromote}, {Serial: 4, Action: v1alpha1.RolloutPause}}
	for i := range requests {
		if err := s.progress.Bind(&requests[i], v1alpha1.RolloutCall{}, s.waves); err != nil {
			t.Fatal(err)
		}
	}
	s.progress.Handle(requests, s.waves, s.now)
	var answers []string
	for serial := range int64(5) {
		refusal, answered := s.progress.Answer(serial + 1)
		answers = append(answers, fmt.Sprint(answered, "/", refusal != ""))
	}
	// The first was lost before the leader saw it, and the last is still to come.
	if got := strings.Join(answers, " "); got != "true/true true/false true/true true/false false/false" {
		t.Errorf("answered and refused are %s", got)
	}
}

func TestResumingWhatStillFailsIsRefused(t *testing.T) {
	s := newScene(t, []int{1, 1}, v1alpha1.Wave{Name: "a"})
	s.report(Failed, "a-0")
	if refusal := s.call(v1alpha1.RolloutResume, v1alpha1.RolloutCall{}); !strings.Contains(refusal, "wave a still fails") {
		t.Errorf("got %q", refusal)
	}
	s.report(Healthy, "a-0")
	s.call(v1alpha1.RolloutResume, v1alpha1.RolloutCall{})
	s.expect(v1alpha1.RolloutProgressing, "a-0 rest-0")
}

func TestTheStateFollowsDecisionsAndNotCounts(t *testing.T) {
	s := newScene(t, []int{3}, v1alpha1.Wave{Name: "a"})
	state := s.progress.State()
	s.report(Healthy, "a-0")
	s.report(Offline, "a-1")
	s.ask(v1alpha1.RolloutPromote, false)
	if s.after(time.Minute); s.progress.State() != state {
		t.Error("reports and a refusal have changed it")
	}
	if s.progress.NotePlaces(map[string]int{"newcomer": 0}); s.progress.State() == state {
		t.Error("a wave's new cluster has not changed it")
	}
}

func TestNoRequestFitsOnceAnotherHasBeenCarriedOutSinceItsLook(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := newSimulation(t)
		s.progress.Start(content("1"), s.now)
		var stale []string
		for range 30 {
			s.take(rapid.SampledFrom(s.clusters).Draw(t, "cluster"), rapid.SampledFrom([]State{Healthy, Healthy, Failed}).Draw(t, "state"))
			s.progress.Advance(s.observe(), s.now)
			request := v1alpha1.RolloutRequest{Serial: s.progress.Handled + 1, Action: rapid.SampledFrom(actions).Draw(t, "action")}
			for _, state := range stale {
				if s.progress.Bind(&request, v1alpha1.RolloutCall{State: state, Force: true}, s.observe()) == nil {
					t.Fatalf("%s fits an earlier state", request.Action)
				}
			}
			if seen := s.progress.State(); s.progress.Bind(&request, v1alpha1.RolloutCall{State: seen}, s.observe()) == nil {
				s.progress.Handle([]v1alpha1.RolloutRequest{request}, s.observe(), s.now)
				stale = append(stale, seen)
			}
		}
	})
}
