package rollout

import (
	"maps"
	"slices"
	"testing"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func TestAClusterThatHasTheChangeStaysInItsWave(t *testing.T) {
	s := newScene(t, []int{1, 1}, v1alpha1.Wave{Name: "a"}, v1alpha1.Wave{Name: "b"})
	selected := map[string]int{"a-0": 2, "b-0": 2}
	if placed := s.progress.Place(selected); !maps.Equal(placed, map[string]int{"a-0": 0, "b-0": 2}) || selected["a-0"] != 2 {
		t.Errorf("%v is placed as %v", selected, placed)
	}
	s.progress.Start(content("third"), s.now)
	if placed := s.progress.Place(selected); !maps.Equal(placed, selected) {
		t.Errorf("the next change places them as %v", placed)
	}
}

func TestOnlyAnAbortTakesAClusterBack(t *testing.T) {
	for name, change := range map[string]func(*scene){
		"a newer change": func(s *scene) { s.progress.Start(content("third"), s.now) },
		"its wave is taken away": func(s *scene) {
			s.progress.Configure(v1alpha1.Rollout{Waves: []v1alpha1.Wave{{Name: "b"}}})
		},
	} {
		s := newScene(t, []int{1, 1}, v1alpha1.Wave{Name: "a"}, v1alpha1.Wave{Name: "b"})
		change(s)
		if moved, other := s.progress.Serves("b", "a-0"), s.progress.Serves("b", "b-0"); moved != ServeHold || other != ServeCompleted {
			t.Errorf("%s: the canary, now in wave b, is served %d, and b's own cluster %d", name, moved, other)
		}
		s.progress.Handle([]v1alpha1.RolloutRequest{{Serial: 1, Action: v1alpha1.RolloutAbort, Rollout: s.progress.ID}}, nil, s.now)
		if served := s.progress.Serves("b", "a-0"); served != ServeCompleted {
			t.Errorf("%s: after an abort the canary is served %d", name, served)
		}
	}
}

func TestProgressWithCursorsAloneLearnsItsClusters(t *testing.T) {
	s := newScene(t, []int{1, 1}, v1alpha1.Wave{Name: "a"}, v1alpha1.Wave{Name: "b"})
	s.progress.Waves[0].Clusters, s.progress.Waves[1].Superseded = nil, Cursor{All: true}
	s.progress.Paused, s.progress.Named = true, false
	s.after(0)
	if placed := s.progress.Place(map[string]int{"a-0": 2}); placed["a-0"] != 0 || s.progress.Serves("rest", "b-0") != ServeHold {
		t.Errorf("the progress is %+v", s.progress)
	}
}

// join moves a cluster, by its name, into a wave.
func (s *scene) join(wave int, cluster string) {
	for i := range s.waves {
		s.waves[i].Members = slices.DeleteFunc(s.waves[i].Members, func(member Member) bool { return member.Name == cluster })
	}
	s.waves[wave].Members = append(s.waves[wave].Members, Member{Name: cluster, Touched: true})
	s.after(0)
}

func TestNoClusterGetsAStoppedChangeByJoiningAnOpenWave(t *testing.T) {
	for phase, stop := range map[v1alpha1.RolloutPhase]func(*scene){
		v1alpha1.RolloutPaused: func(s *scene) { s.ask(v1alpha1.RolloutPause, false) },
		v1alpha1.RolloutHalted: func(s *scene) { s.report(Failed, "a-0") },
	} {
		s := newScene(t, []int{1, 1}, v1alpha1.Wave{Name: "a"}, v1alpha1.Wave{Name: "b"})
		stop(s)
		s.join(0, "b-0")
		if s.expect(phase, "a-0"); s.progress.Status("set", s.waves).Waves[0].Released != 1 {
			t.Errorf("%s: the status is %+v", phase, s.progress.Status("set", s.waves))
		}
		s.report(Healthy, "a-0")
		s.ask(v1alpha1.RolloutResume, false)
		s.expect(v1alpha1.RolloutProgressing, "a-0 b-0")
	}
}

func TestNoChangeToTheMapStandsInForAnApproval(t *testing.T) {
	manual := v1alpha1.Wave{Name: "a", Approval: v1alpha1.WaveApprovalManual}

	s := newScene(t, []int{2}, manual)
	s.waves[0].Members[1].Touched, s.waves[0].Members[1].State = false, Healthy
	s.join(1, "a-0")
	s.expect(v1alpha1.RolloutAwaitingApproval, "")

	s = newScene(t, []int{0, 1}, manual)
	s.expect(v1alpha1.RolloutAwaitingApproval, "")
	s.ask(v1alpha1.RolloutPromote, false)
	s.expect(v1alpha1.RolloutProgressing, "rest-0")

	s = newScene(t, []int{1, 1}, manual)
	s.waves[0].Members[0].Touched, s.waves[0].Members[0].State = false, Healthy
	s.progress.Start(content("third"), s.now)
	s.after(0)
	s.expect(v1alpha1.RolloutProgressing, "a-0 rest-0")
	s.join(0, "new")
	s.expect(v1alpha1.RolloutAwaitingApproval, "rest-0")
}

func TestARenamedWaveKeepsItsClustersAndItsFailures(t *testing.T) {
	s := newScene(t, []int{1}, v1alpha1.Wave{Name: "a"})
	s.report(Failed, "a-0")
	s.progress.Configure(v1alpha1.Rollout{Waves: []v1alpha1.Wave{{Name: "first"}}})
	s.waves[0].Name = "first"
	if s.expect(v1alpha1.RolloutHalted, "a-0"); s.progress.Wave != "first" || s.progress.Status("set", s.waves).Waves[0].Failed != 1 {
		t.Errorf("the status is %+v", s.progress.Status("set", s.waves))
	}
}
