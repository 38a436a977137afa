package remote

import (
	"testing"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func TestWaitEndsOnlyOnceTheRolloutHasRecordedAFinishedWave(t *testing.T) {
	const progressing = v1alpha1.RolloutProgressing
	for name, c := range map[string]struct {
		wave v1alpha1.WaveStatus
		done bool
	}{
		"all healthy":                     {v1alpha1.WaveStatus{Phase: progressing, Clusters: 2, Released: 2, Healthy: 2}, false},
		"the others offline or failed":    {v1alpha1.WaveStatus{Phase: progressing, Clusters: 3, Released: 3, Healthy: 1, Failed: 1, Offline: 1}, false},
		"recorded":                        {v1alpha1.WaveStatus{Phase: v1alpha1.RolloutComplete, Clusters: 2, Released: 2, Healthy: 2}, true},
		"soaking":                         {v1alpha1.WaveStatus{Phase: v1alpha1.RolloutSoaking, Clusters: 2, Released: 2, Healthy: 2}, true},
		"paused":                          {v1alpha1.WaveStatus{Phase: v1alpha1.RolloutPaused, Clusters: 2, Released: 2, Healthy: 2}, true},
		"an unchosen cluster is changing": {v1alpha1.WaveStatus{Phase: progressing, Clusters: 2, Released: 2, Healthy: 1}, true},
		"all offline":                     {v1alpha1.WaveStatus{Phase: progressing, Clusters: 1, Released: 1, Offline: 1}, true},
		"emptied by a hold":               {v1alpha1.WaveStatus{Phase: progressing}, true},
	} {
		text, done := new(waitFlags).progress(&v1alpha1.FleetStatus{
			Commit:   "4f2a9c1",
			Clusters: []v1alpha1.ClusterSummary{{Name: "east", Listed: true, Settled: true}},
			Rollouts: []v1alpha1.RolloutStatus{{AppSet: "web", Phase: c.wave.Phase, Waves: []v1alpha1.WaveStatus{c.wave}}},
		})
		if done != c.done {
			t.Errorf("%s: done is %t, saying %q", name, done, text)
		}
	}
}
