package rollout

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"
	"pgregory.net/rapid"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// simulatedCluster runs some content, and takes new content only when the test lets it.
type simulatedCluster struct {
	name    string
	wave    int
	runs    string
	state   State
	offline bool
}

type simulation struct {
	progress *Progress
	clusters []*simulatedCluster
	now      time.Time
	commits  int
	// provenAt has, for each wave, when the test itself first saw it healthy on the current content.
	provenAt map[int]time.Time
}

func newSimulation(t *rapid.T) *simulation {
	s := &simulation{progress: New(), now: time.Unix(1_000_000, 0), provenAt: map[int]time.Time{}}
	var spec v1alpha1.Rollout
	for i := range rapid.IntRange(1, 3).Draw(t, "waves") {
		spec.Waves = append(spec.Waves, v1alpha1.Wave{
			Name:        fmt.Sprint("wave-", i),
			Soak:        minutes(rapid.IntRange(0, 2).Draw(t, "soak")),
			MaxInFlight: new(intstr.FromInt32(rapid.Int32Range(1, 3).Draw(t, "maxInFlight"))),
			MaxFailures: rapid.IntRange(0, 1).Draw(t, "maxFailures"),
			Approval:    rapid.SampledFrom([]v1alpha1.WaveApproval{"", "", v1alpha1.WaveApprovalManual}).Draw(t, "approval"),
		})
	}
	for i := range rapid.IntRange(1, 6).Draw(t, "clusters") {
		wave := rapid.IntRange(0, len(spec.Waves)).Draw(t, "wave")
		s.clusters = append(s.clusters, &simulatedCluster{name: fmt.Sprint("c", i), wave: wave, runs: "0", state: Healthy})
	}
	s.progress.Configure(spec)
	s.progress.Current.Commit = "0"
	s.progress.Repin(content("0"))
	return s
}

func (s *simulation) observe() []Wave {
	var waves []Wave
	for _, wave := range Waves(s.progress.Spec) {
		waves = append(waves, Wave{Wave: wave})
	}
	for _, cluster := range s.clusters {
		member := Member{Name: cluster.name, Touched: true, State: Updating}
		if cluster.offline {
			member.State = Offline
		} else if cluster.runs == s.progress.Current.Commit {
			member.State = cluster.state
		}
		waves[cluster.wave].Members = append(waves[cluster.wave].Members, member)
	}
	return waves
}

func (s *simulation) serves(cluster *simulatedCluster) Serving {
	return s.progress.Serves(Waves(s.progress.Spec)[cluster.wave].Name, cluster.name)
}

// step advances the rollout, as a leader that has just restarted would, and checks what it released.
func (s *simulation) step(t *rapid.T) {
	stored, err := json.Marshal(s.progress)
	if s.progress = new(Progress); err != nil || json.Unmarshal(stored, s.progress) != nil {
		t.Fatalf("the progress does not survive storing: %v", err)
	}
	waves := s.observe()
	for i, wave := range waves {
		var counts [Offline + 1]int
		for _, member := range wave.Members {
			counts[member.State]++
		}
		tolerable := counts[Failed] <= wave.MaxFailures && (counts[Healthy] > 0 || len(wave.Members) <= wave.MaxFailures)
		if _, proven := s.provenAt[i]; !proven && counts[Updating] == 0 && tolerable {
			s.provenAt[i] = s.now
		}
	}

	s.progress.Advance(waves, s.now)
	if s.commits == 0 {
		return
	}
	for _, cluster := range s.clusters {
		for earlier := 0; earlier < cluster.wave && s.serves(cluster) == ServeCurrent; earlier++ {
			at, proven := s.provenAt[earlier]
			if len(waves[earlier].Members) > 0 && (!proven || s.now.Sub(at) < waves[earlier].Soak.Duration) {
				t.Fatalf("%s of wave %d has the content before wave %d was healthy on it and soaked", cluster.name, cluster.wave, earlier)
			}
		}
	}
}

func (s *simulation) take(cluster *simulatedCluster, state State) {
	if serving := s.serves(cluster); serving == ServeCurrent {
		cluster.runs, cluster.state = s.progress.Current.Commit, state
	} else if serving == ServeCompleted {
		cluster.runs, cluster.state = s.progress.Completed.Commit, state
	}
}

func (s *simulation) ask(action v1alpha1.RolloutAction) {
	// Ending a soak early is a person's right, and not what this test is about.
	if action != v1alpha1.RolloutPromote || s.progress.Phase == v1alpha1.RolloutAwaitingApproval {
		s.progress.Handle([]v1alpha1.RolloutRequest{{Serial: s.progress.Handled + 1, Action: action, Rollout: s.progress.ID, Wave: s.progress.Wave}}, nil, s.now)
	}
}

func TestNoClusterGetsContentBeforeEarlierWavesWereHealthyOnIt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := newSimulation(t)
		anyCluster := rapid.SampledFrom(s.clusters)
		succeed := func(t *rapid.T) { s.take(anyCluster.Draw(t, "cluster"), Healthy) }
		t.Repeat(map[string]func(*rapid.T){
			"": s.step,
			"commit": func(*rapid.T) {
				s.commits++
				s.progress.Start(content(fmt.Sprint(s.commits)), s.now)
				clear(s.provenAt)
			},
			"succeed": succeed, "succeed again": succeed, "succeed once more": succeed,
			"struggle": func(t *rapid.T) {
				s.take(anyCluster.Draw(t, "cluster"), rapid.SampledFrom([]State{Updating, Failed}).Draw(t, "state"))
			},
			"come or go": func(t *rapid.T) { cluster := anyCluster.Draw(t, "cluster"); cluster.offline = !cluster.offline },
			"time":       func(*rapid.T) { s.now = s.now.Add(time.Minute) },
			"ask": func(t *rapid.T) {
				s.ask(rapid.SampledFrom([]v1alpha1.RolloutAction{
					v1alpha1.RolloutPause, v1alpha1.RolloutResume, v1alpha1.RolloutPromote, v1alpha1.RolloutAbort,
				}).Draw(t, "action"))
			},
		})

		// Once all is well, it must also finish.
		for range 40 {
			for _, cluster := range s.clusters {
				cluster.offline = false
				s.take(cluster, Healthy)
			}
			s.ask(v1alpha1.RolloutResume)
			s.ask(v1alpha1.RolloutPromote)
			s.now = s.now.Add(time.Minute)
			s.step(t)
		}
		if s.progress.Active() {
			t.Fatalf("the rollout is stuck: %+v", s.progress)
		}
	})
}
