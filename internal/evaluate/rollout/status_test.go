package rollout

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func (s *scene) says(phrase string) *v1alpha1.RolloutStatus {
	s.Helper()
	status := s.progress.Status("set", s.waves)
	if !strings.Contains(status.Message, phrase) {
		s.Fatalf("%q is not in %q", phrase, status.Message)
	}
	return status
}

func TestAnAbortWaitsForTheClustersThatHadTheChange(t *testing.T) {
	s := newScene(t, []int{2, 1}, v1alpha1.Wave{Name: "a"})
	first, second := &s.waves[0].Members[0].Return, &s.waves[0].Members[1].Return
	*first, *second = Return{Moving: true, Reason: "on its way"}, Return{Reason: "offline"}
	s.ask(v1alpha1.RolloutAbort, false)
	if status := s.says("2 clusters have not reported commit"); fmt.Sprint(status.NotBack, status.Returning) != "[{a-1 offline} {a-0 on its way}] 1" {
		t.Errorf("got %+v", status)
	}

	*first, *second = Return{Back: true, Healthy: true}, Return{Back: true, Reason: "crashes"}
	s.after(0)
	*first = Return{Reason: "offline, having been back"}
	s.says("1 cluster is not healthy (a-1: crashes)")
	*second = Return{Back: true, Healthy: true}
	s.says("is back on commit")
}

func TestAnAbortThatNamedNoClustersWaitsForAll(t *testing.T) {
	s := newScene(t, []int{1, 1}, v1alpha1.Wave{Name: "a"})
	s.ask(v1alpha1.RolloutAbort, false)
	s.progress.Recalled, s.progress.RecallNamed = nil, false
	s.says("2 clusters have not reported")
	s.after(0)
	s.says("2 clusters have not reported")
	s.progress.Completed = Content{}
	s.says("no longer knows the earlier content")
}

func TestACompleteRolloutNamesWhatItLeftOut(t *testing.T) {
	s := newScene(t, []int{3}, v1alpha1.Wave{Name: "a", MaxFailures: 1})
	s.report(Offline, "a-0")
	s.report(Failed, "a-1")
	s.report(Healthy, "a-2")
	const leftOut = "not known to work on 2 of the 3 clusters (a-1: "
	if status := s.says(leftOut); status.Phase != v1alpha1.RolloutComplete || !strings.Contains(status.History[len(status.History)-1].Message, leftOut) {
		t.Errorf("got %+v", status)
	}
	if s.report(Healthy, "a-0", "a-1"); s.says("").Message != "" {
		t.Errorf("with all healthy it says %q", s.says("").Message)
	}
}

func TestOnlyCommitsThatWereTakenBackCountAsReverted(t *testing.T) {
	s := newScene(t, []int{1}, v1alpha1.Wave{Name: "a"})
	s.progress.Start(content("third"), s.now)
	s.progress.Revert(content("revert"), s.now)
	if got := fmt.Sprint(s.says("").RevertedCommits); got != "[second third]" {
		t.Errorf("got %s", got)
	}
	s.progress.Start(content("fourth"), s.now)
	s.progress.Start(content("fifth"), s.now)
	if s.report(Healthy, "a-0"); s.progress.Active() || s.says("").RevertedCommits != nil {
		t.Errorf("got %+v", s.says(""))
	}
}

func TestARolloutIsDueExactlyWhenTheLeaderWouldMoveIt(t *testing.T) {
	s := newScene(t, []int{2, 1}, v1alpha1.Wave{Name: "a", Soak: minutes(1)})
	due := func(want bool) {
		t.Helper()
		state := s.progress.State()
		if got := s.progress.Due(s.waves, s.now); got != want || s.progress.State() != state {
			t.Fatalf("due is %t in %+v", got, s.progress)
		}
	}
	s.waves[0].Members[0].State = Healthy
	due(false)
	s.waves[0].Members[1].State = Offline
	due(true)
	s.after(0)
	due(false)
	s.now = s.now.Add(time.Minute)
	due(true)
}
