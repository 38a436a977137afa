package rollout

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func TestAWaveNeitherPassesNorTimesOutWhileAWindowKeepsItsCluster(t *testing.T) {
	s := newScene(t, []int{2, 1}, v1alpha1.Wave{Name: "a", Timeout: minutes(10)}, v1alpha1.Wave{Name: "b"})
	s.waves[0].Members[1].Window = "window weekend keeps changes back until Monday"
	s.report(Healthy, "a-0")
	s.after(60 * time.Hour)
	s.expect(v1alpha1.RolloutProgressing, "a-0 a-1")
	if message := s.progress.Status("set", s.waves).Message; !strings.Contains(message, "window on a-1") || !strings.Contains(message, "until Monday") {
		t.Errorf("it says %q", message)
	}

	s.waves[0].Members[1].Window = ""
	s.after(time.Hour)
	s.after(9 * time.Minute)
	s.expect(v1alpha1.RolloutProgressing, "a-0 a-1")
	s.after(time.Minute)
	s.expect(v1alpha1.RolloutHalted, "a-0 a-1")
}

func TestAnAbortWaitsForAClusterThatWasForced(t *testing.T) {
	s := newScene(t, []int{1, 2}, v1alpha1.Wave{Name: "a"}, v1alpha1.Wave{Name: "b"})
	s.waves[1].Members[1].Forced = true
	if s.ask(v1alpha1.RolloutAbort, false); !slices.Equal(s.progress.Recalled, []string{"a-0", "b-1"}) {
		t.Errorf("it recalls %v", s.progress.Recalled)
	}
}

func TestAWaveDoesNotTimeOutWhileAPersonsOrderKeepsItsCluster(t *testing.T) {
	s := newScene(t, []int{1, 1}, v1alpha1.Wave{Name: "a", Timeout: minutes(10)}, v1alpha1.Wave{Name: "b"})
	s.waves[0].Members[0].Ordered = true
	s.report(Held, "a-0")
	s.after(8 * time.Hour)
	s.expect(v1alpha1.RolloutProgressing, "a-0")

	s.waves[0].Members[0].Ordered = false
	s.report(Updating, "a-0")
	s.after(10 * time.Minute)
	s.expect(v1alpha1.RolloutHalted, "a-0")
}
