package rollout

import (
	"maps"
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
		s.progress.Handle([]v1alpha1.RolloutRequest{{Serial: 1, Action: v1alpha1.RolloutAbort, Rollout: s.progress.ID}}, s.now)
		if served := s.progress.Serves("b", "a-0"); served != ServeCompleted {
			t.Errorf("%s: after an abort the canary is served %d", name, served)
		}
	}
}

func TestProgressWithCursorsAloneLearnsItsClusters(t *testing.T) {
	s := newScene(t, []int{1, 1}, v1alpha1.Wave{Name: "a"}, v1alpha1.Wave{Name: "b"})
	s.progress.Waves[0].Clusters, s.progress.Waves[1].Superseded = nil, Cursor{All: true}
	s.progress.Paused = true
	s.after(0)
	if placed := s.progress.Place(map[string]int{"a-0": 2}); placed["a-0"] != 0 || s.progress.Serves("rest", "b-0") != ServeHold {
		t.Errorf("the progress is %+v", s.progress)
	}
}
