package rollout

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Status describes the rollout for people. The waves are those of Waves(p.Spec).
func (p *Progress) Status(appSet string, waves []Wave) *v1alpha1.RolloutStatus {
	status := &v1alpha1.RolloutStatus{
		AppSet: appSet, ID: p.ID, Phase: p.Phase, Wave: p.Wave, Message: p.Halt,
		Commit: p.Current.Commit, CompletedCommit: p.Completed.Commit,
		StartedAt: metav1.NewTime(p.StartedAt.Truncate(time.Second)), Failures: p.Failures, History: p.History,
	}
	if p.Paused && p.Phase != v1alpha1.RolloutHalted {
		status.Phase = v1alpha1.RolloutPaused
	}
	for i := range waves {
		wave := &waves[i]
		progress := WaveProgress{Released: Cursor{All: true}, Passed: true}
		var given clusterSet = progress.Released
		if p.Active() {
			progress = p.Waves[i]
			given = p.given(progress)
		}
		if wave.Name == p.Wave && status.Phase != v1alpha1.RolloutHalted {
			status.Message = p.explain(status.Phase, wave, progress)
		}
		// The wave for the rest is not worth a line when the others have every cluster.
		if i < len(p.Spec.Waves) || len(wave.Members) > 0 {
			status.Waves = append(status.Waves, waveStatus(status, wave, progress, given))
		}
	}
	return status
}

func waveStatus(rollout *v1alpha1.RolloutStatus, wave *Wave, progress WaveProgress, given clusterSet) v1alpha1.WaveStatus {
	counts := wave.tally(given)
	status := v1alpha1.WaveStatus{
		Name: wave.Name, Phase: v1alpha1.RolloutPending, Clusters: len(wave.Members),
		Healthy: counts[Healthy], Failed: counts[Failed], Offline: wave.tally(Cursor{All: true})[Offline],
	}
	for _, count := range counts {
		status.Released += count
	}
	for _, offline := range wave.name(Cursor{All: true}, Offline) {
		status.OfflineClusters = append(status.OfflineClusters, offline.Cluster)
	}
	switch {
	case wave.Name == rollout.Wave:
		status.Phase = rollout.Phase
	case progress.Passed:
		status.Phase = v1alpha1.RolloutComplete
	}
	if status.Phase == v1alpha1.RolloutSoaking {
		status.SoakUntil = new(metav1.NewTime(progress.HealthySince.Add(wave.Soak.Duration).Truncate(time.Second)))
	}
	return status
}

func (p *Progress) explain(phase v1alpha1.RolloutPhase, wave *Wave, progress WaveProgress) string {
	switch phase {
	case v1alpha1.RolloutAborted:
		return "Aborted: every cluster is back on commit " + digest.ShortCommit(p.Completed.Commit)
	case v1alpha1.RolloutPaused:
		return "Paused at wave " + wave.Name
	case v1alpha1.RolloutAwaitingApproval:
		if len(wave.Members) == 0 {
			return fmt.Sprintf("Wave %s awaits approval, though it has no cluster: is its selector, or the map, wrong?", wave.Name)
		}
		return fmt.Sprintf("Wave %s awaits approval", wave.Name)
	case v1alpha1.RolloutSoaking:
		return fmt.Sprintf("Wave %s is healthy and soaks for %s", wave.Name, wave.Soak.Duration)
	default:
	}
	if len(wave.Members) == 0 {
		return fmt.Sprintf("Wave %s has no cluster, and waits for held ones that may belong to it", wave.Name)
	}
	if awaited := wave.name(progress.Released, Held, Updating, Reconnecting); len(awaited) > 0 {
		return fmt.Sprintf("Wave %s waits for %s: %s", wave.Name, awaited[0].Cluster, awaited[0].Message)
	}
	if !wave.proven(wave.tally(progress.Released)) {
		return fmt.Sprintf("No cluster of wave %s is online to try the change", wave.Name)
	}
	return fmt.Sprintf("Wave %s is open", wave.Name)
}
