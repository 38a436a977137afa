package rollout

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Waves returns a rollout's waves, followed by the one for the clusters that match none.
func Waves(spec v1alpha1.Rollout) []v1alpha1.Wave {
	rest := v1alpha1.Wave{Name: "rest"}
	for slices.ContainsFunc(spec.Waves, func(wave v1alpha1.Wave) bool { return wave.Name == rest.Name }) {
		rest.Name += "+"
	}
	return append(slices.Clip(spec.Waves), rest)
}

// Configure takes the waves as the control repo now has them, keeping the progress of those that stay.
func (p *Progress) Configure(spec v1alpha1.Rollout) {
	before := p.Spec
	if p.Spec = spec; !p.Active() {
		return
	}
	p.followRenamedWaves(before)
	// The clusters of a wave that is new may come from any other, and so may have any content.
	var unknown Cursor
	for _, wave := range p.Waves {
		unknown = unknown.union(wave.Released).union(wave.Superseded)
	}
	var waves []WaveProgress
	for _, wave := range Waves(spec) {
		if known := p.wave(wave.Name); known != nil {
			waves = append(waves, *known)
		} else {
			waves = append(waves, WaveProgress{Name: wave.Name, Superseded: unknown})
		}
	}
	for _, wave := range p.Waves {
		if !slices.ContainsFunc(waves, func(kept WaveProgress) bool { return kept.Name == wave.Name }) {
			p.Ahead = merged(p.Ahead, wave.Clusters)
		}
	}
	p.Waves = waves
}

// followRenamedWaves gives its new name to a wave that has the same place and selector as before.
func (p *Progress) followRenamedWaves(before v1alpha1.Rollout) {
	for i, wave := range p.Spec.Waves[:min(len(p.Spec.Waves), len(before.Waves))] {
		old := before.Waves[i]
		stays := slices.ContainsFunc(p.Spec.Waves, func(other v1alpha1.Wave) bool { return other.Name == old.Name })
		if progress := p.wave(old.Name); progress != nil && !stays && p.wave(wave.Name) == nil && reflect.DeepEqual(old.Selector, wave.Selector) {
			p.Checks = slices.Clone(p.Checks)
			for j := range p.Checks {
				if p.Checks[j].Wave == old.Name {
					p.Checks[j].Wave = wave.Name
				}
			}
			if progress.Name = wave.Name; p.Wave == old.Name {
				p.Wave = wave.Name
			}
		}
	}
}

// Start begins to roll new content out, from the first wave. A pause stays in force.
func (p *Progress) Start(content Content, now time.Time) {
	if !p.Active() {
		p.Attempts = nil
	}
	p.Current, p.Attempts = content, withLatest(p.Attempts, content.Commit)
	p.restart(now)
	p.record(now, "", "Started", "Rolling out commit %s", digest.ShortCommit(content.Commit))
}

func (p *Progress) restart(now time.Time) {
	p.ID = fmt.Sprintf("%s-%d", p.Current.ID.Short(), now.UnixMilli())
	p.StartedAt = now
	p.Phase, p.Halt, p.Failures, p.Suspected = v1alpha1.RolloutProgressing, "", nil, false
	p.Checks = nil
	p.shelveRollback()
	for i, wave := range p.Waves {
		p.Ahead = merged(p.Ahead, wave.Clusters)
		p.Waves[i] = WaveProgress{Name: wave.Name, Superseded: wave.Superseded.union(wave.Released)}
	}
	p.Configure(p.Spec)
	p.Wave = p.Waves[0].Name
}

// Revert ends a rollout because the content is again what last completed, which every cluster gets at once.
func (p *Progress) Revert(content Content, now time.Time) {
	// A plugin's answer or a chart can come and go under one commit, which is then not at fault.
	p.Attempts = slices.DeleteFunc(slices.Clone(p.Attempts), func(commit string) bool { return commit == content.Commit || commit == p.Completed.Commit })
	p.Current, p.Checks = content, nil
	p.shelveRollback()
	p.complete()
	p.record(now, "", "Reverted", "Commit %s brings back the content that last completed", digest.ShortCommit(content.Commit))
}

// Repin notes that the current content can also be rebuilt from newer inputs, so that older ones can go.
func (p *Progress) Repin(content Content) {
	content.Commit = p.Current.Commit
	if p.Current = content; !p.Active() {
		p.Completed, p.FormerNames = p.Current, nil
	}
}

// Rename carries the rollout on, just as it stands, under the AppSet's new name.
func (p *Progress) Rename(from, to string, now time.Time) {
	p.Current.AppSet, p.Completed.AppSet = cmp.Or(p.Current.AppSet, from), cmp.Or(p.Completed.AppSet, from)
	p.FormerNames = merged(p.FormerNames, []string{from})
	p.record(now, "", "Renamed", "AppSet %s is now %s", from, to)
}

// PauseFor pauses a rollout that may be the change of an AppSet whose own rollout was stopped, under other names.
func (p *Progress) PauseFor(appSet string, now time.Time) {
	p.Paused = true
	p.record(now, "", "Paused", "Paused, since it seems to bring the change that was stopped for AppSet %s", appSet)
}

func (p *Progress) complete() {
	p.Completed = p.Current
	p.Phase, p.Paused, p.Suspected = v1alpha1.RolloutComplete, false, false
	p.Wave, p.Halt, p.Failures, p.Waves = "", "", nil, nil
	p.Ahead, p.FormerNames, p.Brought = nil, nil, nil
	p.Recalled, p.RecallNamed, p.Placed = nil, false, digest.Digest{}
}
