package rollout

import (
	"fmt"
	"slices"
	"time"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Advance releases the content to as many clusters as the waves allow. They are those of Waves(p.Spec).
// It returns the time at which a soak or a deadline ends, if one is running.
func (p *Progress) Advance(waves []Wave, now time.Time) (again time.Time) {
	if p.Suspected && !p.settleSuspicion(waves, now) {
		return time.Time{}
	}
	if !p.Stopped() || !p.Named {
		defer p.noteGiven(waves)
	}
	if p.Phase == v1alpha1.RolloutAborted {
		p.noteReturned(waves)
	}
	if p.Phase == v1alpha1.RolloutComplete || p.Phase == v1alpha1.RolloutHalted || p.Phase == v1alpha1.RolloutAborted {
		return time.Time{}
	}
	p.noteFailedChecks(waves)
	p.shutUnapproved(waves)
	waves = p.withFailedChecks(waves)
	// A wave that has passed can still fail, and then nothing more may go out.
	if wave, failed := p.failing(waves); wave != nil {
		p.fail(waves, wave, now, fmt.Sprintf("%d of its %d clusters failed", failed, len(wave.Members)), Failed)
		return time.Time{}
	}
	if p.Paused {
		if index := p.indexOf(p.Wave); !p.InquiryKey().IsZero() {
			p.showChecks(&waves[index], &p.Waves[index], false)
		}
		return time.Time{}
	}
	return p.advanceWaves(waves, now)
}

func (p *Progress) advanceWaves(waves []Wave, now time.Time) (again time.Time) {
	for i := range waves {
		if progress := &p.Waves[i]; !progress.Passed {
			p.Wave = progress.Name
			// A wave that a hold has emptied would pass at once, and stay open when its clusters are back.
			if len(waves[i].Members) == 0 && slices.ContainsFunc(waves, hasObscured) {
				return time.Time{}
			}
			if again = p.advanceWave(waves, &waves[i], progress, now); !progress.Passed {
				return again
			}
		}
	}
	p.releaseStrays()
	p.complete()
	p.Attempts = nil
	p.record(now, "", "Completed", "%s", p.completion(waves))
	return time.Time{}
}

// failing returns the first wave that has more failed clusters than it may, and their number.
func (p *Progress) failing(waves []Wave) (wave *Wave, failed int) {
	for i := range waves {
		if progress := p.wave(waves[i].Name); progress != nil && !progress.Forced {
			if failed = waves[i].tally(progress.Released)[Failed]; failed > waves[i].MaxFailures {
				return &waves[i], failed
			}
		}
	}
	return nil, 0
}

// shutUnapproved shuts again a manual wave that opened unasked, once it has a cluster that the change would alter.
func (p *Progress) shutUnapproved(waves []Wave) {
	for i, progress := range p.Waves {
		altered := func(member Member) bool { return member.Touched && !sortedNames(progress.Clusters).Has(member.Name) }
		opened := !progress.ProgressAt.IsZero() && !progress.Approved && !progress.Forced
		if opened && waves[i].Approval == v1alpha1.WaveApprovalManual && slices.ContainsFunc(waves[i].Members, altered) {
			p.Waves[i] = WaveProgress{Name: progress.Name, Superseded: progress.Superseded}
			p.Ahead = merged(p.Ahead, progress.Clusters)
		}
	}
}

func (p *Progress) advanceWave(waves []Wave, wave *Wave, progress *WaveProgress, now time.Time) (again time.Time) {
	if progress.ProgressAt.IsZero() {
		// Once it has asked, only a person answers: not a change to the map that takes away the clusters in question.
		if progress.Asked = wave.needsApproval() || progress.Asked && wave.Approval == v1alpha1.WaveApprovalManual; progress.Asked && !progress.Approved {
			if p.Phase != v1alpha1.RolloutAwaitingApproval {
				p.record(now, "", "AwaitingApproval", "Wave %s awaits approval", wave.Name)
			}
			p.Phase = v1alpha1.RolloutAwaitingApproval
			return time.Time{}
		}
		progress.ProgressAt = now
		if wave.touched() {
			p.record(now, "", "WaveOpened", "Wave %s is open", wave.Name)
		}
	}

	p.Phase = v1alpha1.RolloutProgressing
	release(wave, progress)
	progress.noteShut(wave, now)
	counts := wave.tally(progress.Released)
	if counts[Failed] > wave.MaxFailures {
		p.fail(waves, wave, now, fmt.Sprintf("%d of its %d clusters failed", counts[Failed], len(wave.Members)), Failed)
		return time.Time{}
	}
	if counts[Healthy] > progress.MostHealthy {
		progress.MostHealthy, progress.ProgressAt = counts[Healthy], now
	}

	if progress.Released.All && counts.inFlight() == 0 && wave.proven(counts) {
		return p.soak(wave, progress, now)
	}
	// Not knowing for a moment, as when a principal restarts, does not undo a soak. Ill health does.
	if !progress.HealthySince.IsZero() && counts[Updating] == 0 && counts.inFlight() > 0 {
		p.Phase = v1alpha1.RolloutSoaking
		return time.Time{}
	}
	progress.HealthySince = time.Time{}
	return p.watchDeadline(waves, wave, progress, counts, now)
}

// release moves the cursor on while fewer clusters than allowed are changing.
func release(wave *Wave, progress *WaveProgress) {
	counts := wave.tally(progress.Released)
	for _, member := range wave.Members {
		if progress.Released.Has(member.Name) {
			continue
		}
		if counts.inFlight() >= wave.maxInFlight() || counts[Failed] > wave.MaxFailures {
			return
		}
		progress.Released.Through = member.Name
		counts[member.State]++
	}
	progress.Released = Cursor{All: true}
}

func (p *Progress) soak(wave *Wave, progress *WaveProgress, now time.Time) (again time.Time) {
	if progress.HealthySince.IsZero() {
		progress.HealthySince, progress.HasSoaked = now, true
	}
	until := progress.soakEnd(wave)
	progress.Passed = !wave.touched() || !now.Before(until) && progress.checksPassed(wave)
	if p.showChecks(wave, progress, progress.Passed); progress.Passed {
		return time.Time{}
	}
	if p.Phase = v1alpha1.RolloutSoaking; now.Before(until) {
		return until
	}
	// The next answer brings the next step.
	return time.Time{}
}

func (p *Progress) watchDeadline(waves []Wave, wave *Wave, progress *WaveProgress, counts tally, now time.Time) (again time.Time) {
	if wave.Timeout.Duration == 0 || counts[Reconnecting] > 0 || progress.Shut {
		return time.Time{}
	}
	deadline := progress.ProgressAt.Add(wave.Timeout.Duration)
	if progress.HasSoaked {
		deadline = deadline.Add(wave.Soak.Duration)
	}
	if now.Before(deadline) {
		return deadline
	}
	p.fail(waves, wave, now, fmt.Sprintf("it made no progress for %s", wave.Timeout.Duration), Updating, Held, Failed, Offline)
	return time.Time{}
}
