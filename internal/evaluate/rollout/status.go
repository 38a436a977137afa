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
		AppSet: appSet, ID: p.ID, Phase: p.ShownPhase(), State: p.State(), Wave: p.Wave, Message: p.Halt,
		Commit: p.Current.Commit, CompletedCommit: p.Completed.Commit,
		StartedAt: metav1.NewTime(p.StartedAt.Truncate(time.Second)), Failures: p.Failures, History: p.History,
		Rollback: p.Rollback, EarlierRollbacks: p.EarlierRollbacks, Checks: p.Checks,
	}
	waves = p.withFailedChecks(waves)
	for i := range waves {
		wave := &waves[i]
		progress := WaveProgress{Released: Cursor{All: true}, Passed: true}
		var given clusterSet = progress.Released
		if p.Active() {
			progress = p.Waves[i]
			given = p.given(progress)
		}
		if wave.Name == p.Wave && status.Phase != v1alpha1.RolloutHalted && status.Phase != v1alpha1.RolloutAborted {
			status.Message = p.explain(status.Phase, wave, progress)
		}
		// The wave for the rest is not worth a line when the others have every cluster.
		if i < len(p.Spec.Waves) || len(wave.Members) > 0 {
			status.Waves = append(status.Waves, waveStatus(status, wave, progress, given))
		}
	}
	switch status.Phase {
	case v1alpha1.RolloutAborted:
		p.describeReturn(status, waves)
	case v1alpha1.RolloutComplete:
		status.Message, status.RevertedCommits = leftOut(waves), p.Attempts
		if status.Message != "" {
			status.Message = "No wave waits, but " + status.Message
		}
	default:
	}
	return status
}

// Due reports whether advancing the rollout now would bring another phase or wave.
func (p *Progress) Due(waves []Wave, now time.Time) bool {
	if !p.Active() {
		return false
	}
	next := p.Clone()
	next.Advance(waves, now)
	return next.Phase != p.Phase || next.Wave != p.Wave
}

// Awaited says what the clusters that the rollout has not reached are waiting for. It names none.
func (p *Progress) Awaited() string {
	switch p.ShownPhase() {
	case v1alpha1.RolloutAborted:
		return "it waits for a resume or a new commit"
	case v1alpha1.RolloutPaused:
		return "it is paused"
	case v1alpha1.RolloutHalted:
		return "it has halted at wave " + p.Wave
	case v1alpha1.RolloutAwaitingApproval:
		return "wave " + p.Wave + " awaits approval"
	case v1alpha1.RolloutSoaking:
		return "wave " + p.Wave + " is soaking"
	default:
		return "wave " + p.Wave + " is under way"
	}
}

// ShownPhase is the phase as people see it, which has a pause in it.
func (p *Progress) ShownPhase() v1alpha1.RolloutPhase {
	if p.Paused && p.Phase != v1alpha1.RolloutHalted && p.Phase != v1alpha1.RolloutAborted {
		return v1alpha1.RolloutPaused
	}
	return p.Phase
}

func (p *Progress) completion(waves []Wave) string {
	commit := digest.ShortCommit(p.Current.Commit)
	if others := leftOut(waves); others != "" {
		return fmt.Sprintf("Commit %s has been sent to every wave, but %s", commit, others)
	}
	return fmt.Sprintf("Commit %s has reached every wave", commit)
}

// leftOut describes the clusters that are not known to be healthy on the current content, if there are any.
func leftOut(waves []Wave) string {
	var first []v1alpha1.ClusterFailure
	others, all := 0, 0
	for i := range waves {
		wave := &waves[i]
		others, all = others+len(wave.Members)-wave.tally(Cursor{All: true})[Healthy], all+len(wave.Members)
		if first == nil {
			first = wave.name(Cursor{All: true}, Failed, Held, Offline, Updating, Reconnecting)
		}
	}
	if others == 0 {
		return ""
	}
	return fmt.Sprintf("the change is not known to work on %d of the %d clusters%s", others, all, suchAs(first))
}

// suchAs gives the first of some clusters as an example.
func suchAs(named []v1alpha1.ClusterFailure) string {
	if len(named) == 0 {
		return ""
	}
	return fmt.Sprintf(" (%s: %s)", named[0].Cluster, named[0].Message)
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
		status.SoakUntil = new(metav1.NewTime(progress.soakEnd(wave).Truncate(time.Second)))
	}
	return status
}

func (p *Progress) explain(phase v1alpha1.RolloutPhase, wave *Wave, progress WaveProgress) string {
	switch phase {
	case v1alpha1.RolloutPaused:
		return "Paused at wave " + wave.Name
	case v1alpha1.RolloutAwaitingApproval:
		if len(wave.Members) == 0 {
			return fmt.Sprintf("Wave %s awaits approval, though it has no cluster: is its selector, or the map, wrong?", wave.Name)
		}
		return fmt.Sprintf("Wave %s awaits approval", wave.Name)
	case v1alpha1.RolloutSoaking:
		return p.explainSoak(wave, progress)
	default:
	}
	if len(wave.Members) == 0 {
		return fmt.Sprintf("Wave %s has no cluster, and waits for held ones that may belong to it", wave.Name)
	}
	if member := wave.firstShut(progress.Released); member != nil {
		return fmt.Sprintf("Wave %s waits for a window on %s, and does not time out meanwhile: %s", wave.Name, member.Name, member.Window)
	}
	if awaited := wave.name(progress.Released, Held, Updating, Reconnecting); len(awaited) > 0 {
		return fmt.Sprintf("Wave %s waits for %s: %s", wave.Name, awaited[0].Cluster, awaited[0].Message)
	}
	if !wave.proven(wave.tally(progress.Released)) {
		return fmt.Sprintf("No cluster of wave %s is online to try the change", wave.Name)
	}
	return fmt.Sprintf("Wave %s is open", wave.Name)
}
