package rollout

import (
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// keptRollbacks is how many automatic rollbacks are remembered once newer changes have followed them.
const keptRollbacks = 5

// fail halts the rollout at one of its waves, or rolls it back if the AppSet asks for that.
func (p *Progress) fail(waves []Wave, wave *Wave, now time.Time, cause string, blamed ...State) {
	if progress := p.wave(wave.Name); p.Phase == v1alpha1.RolloutSoaking && wave.Name == p.Wave {
		p.showChecks(wave, progress, true)
	}
	p.Wave, p.Failures = wave.Name, wave.name(p.wave(wave.Name).Released, blamed...)
	cause += suchAs(p.Failures)
	if p.Spec.OnFailure != v1alpha1.OnFailureRollback {
		p.halt(wave.Name, now, cause)
		return
	}
	if err := p.checkWayBack(); err != nil {
		p.halt(wave.Name, now, fmt.Sprintf("%s. It cannot roll back: %v", cause, err))
		return
	}
	// Only a person, or a revert, ends a person's pause.
	paused := p.Paused
	p.abort(waves)
	p.Paused = paused
	p.Rollback = &v1alpha1.AutomaticRollback{At: metav1.NewTime(now.Truncate(time.Second)), Commit: p.Current.Commit, Wave: wave.Name, Cause: cause}
	p.record(now, "", "RolledBack", "Rolled back at wave %s: %s. The clusters are sent commit %s", wave.Name, cause, digest.ShortCommit(p.Completed.Commit))
}

func (p *Progress) halt(wave string, now time.Time, cause string) {
	p.Phase, p.Wave = v1alpha1.RolloutHalted, wave
	p.Halt = fmt.Sprintf("Halted at wave %s: %s", wave, cause)
	p.record(now, "", "Halted", "%s", p.Halt)
}

// checkWayBack says why there is no content for an abort to send, if there is none.
func (p *Progress) checkWayBack() error {
	if p.Completed.Pins.IsZero() {
		return errors.New("this hub has seen no earlier content to go back to")
	} else if p.Completed.Altered {
		return errors.New("this version of Hubward cannot make the earlier content again")
	}
	return nil
}

// shelveRollback is for when the current content has changed or is tried again. A commit that is current has no verdict yet.
func (p *Progress) shelveRollback() {
	earlier := slices.Clone(p.EarlierRollbacks)
	if p.Rollback != nil {
		earlier = append(earlier, *p.Rollback)
	}
	earlier = slices.DeleteFunc(earlier, func(one v1alpha1.AutomaticRollback) bool { return one.Commit == p.Current.Commit })
	if p.Rollback, p.EarlierRollbacks = nil, nil; len(earlier) > 0 {
		p.EarlierRollbacks = earlier[max(0, len(earlier)-keptRollbacks):]
	}
}
