package rollout

import (
	"errors"
	"fmt"
	"time"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Handle carries out the requests that have not been looked at yet. One that no longer fits is recorded as refused.
func (p *Progress) Handle(requests []v1alpha1.RolloutRequest, now time.Time) {
	for _, request := range requests {
		if request.Serial <= p.Handled {
			continue
		}
		p.Handled, p.Refusal = request.Serial, ""
		if err := p.Check(request); err != nil {
			p.Refusal = err.Error()
			p.record(now, request.By, "Refused", "Could not %s: %v", request.Action, err)
		} else {
			p.carryOut(request, now)
		}
	}
}

// Check says why a request cannot be carried out, if it cannot.
func (p *Progress) Check(request v1alpha1.RolloutRequest) error {
	switch {
	case request.Rollout != p.ID:
		return errors.New("a newer rollout has started since")
	case !p.Active():
		return errors.New("the rollout is complete; to undo it, revert the commit")
	case p.Phase == v1alpha1.RolloutAborted && request.Action != v1alpha1.RolloutResume:
		return errors.New("the rollout was aborted; resume it to start again")
	}
	switch request.Action {
	case v1alpha1.RolloutPause, v1alpha1.RolloutResume:
		return nil
	case v1alpha1.RolloutPromote:
		return p.checkPromote(request)
	case v1alpha1.RolloutAbort:
		if p.Completed.Pins.IsZero() {
			return errors.New("this hub has seen no earlier content to go back to; pause the rollout, or revert the commit")
		}
		if p.Completed.Altered {
			return errors.New("this version of Hubward cannot make the earlier content again; pause the rollout, or commit a fix")
		}
		return nil
	default:
		return fmt.Errorf("there is no action %q", request.Action)
	}
}

func (p *Progress) checkPromote(request v1alpha1.RolloutRequest) error {
	switch {
	case request.Wave != p.Wave || p.wave(p.Wave) == nil:
		return fmt.Errorf("it is no longer the turn of wave %s", request.Wave)
	case p.Paused:
		return errors.New("the rollout is paused; resume it first")
	case p.Phase == v1alpha1.RolloutAwaitingApproval || p.Phase == v1alpha1.RolloutSoaking || request.Force:
		return nil
	default:
		return fmt.Errorf("wave %s is not healthy on the new content; force the promotion to pass it all the same", p.Wave)
	}
}

func (p *Progress) carryOut(request v1alpha1.RolloutRequest, now time.Time) {
	switch request.Action {
	case v1alpha1.RolloutPause:
		p.Paused = true
		p.record(now, request.By, "Paused", "Paused at wave %s", p.Wave)
	case v1alpha1.RolloutResume:
		p.resume(now)
		p.record(now, request.By, "Resumed", "Resumed at wave %s", p.Wave)
	case v1alpha1.RolloutPromote:
		p.promote(request, now)
	case v1alpha1.RolloutAbort:
		p.Phase, p.Paused, p.Ahead = v1alpha1.RolloutAborted, false, nil
		for i, wave := range p.Waves {
			p.Waves[i] = WaveProgress{Name: wave.Name}
		}
		p.record(now, request.By, "Aborted", "Aborted: every cluster goes back to commit %s", digest.ShortCommit(p.Completed.Commit))
	}
}

func (p *Progress) resume(now time.Time) {
	p.Paused = false
	switch p.Phase {
	case v1alpha1.RolloutAborted:
		p.restart(now)
	case v1alpha1.RolloutHalted:
		p.Phase, p.Halt, p.Failures = v1alpha1.RolloutProgressing, "", nil
		// Time that passed while something was wrong is no soak.
		for i := range p.Waves {
			p.Waves[i].HealthySince = time.Time{}
		}
	default:
	}
	for i := range p.Waves {
		if wave := &p.Waves[i]; !wave.ProgressAt.IsZero() {
			wave.ProgressAt = now
		}
	}
}

func (p *Progress) promote(request v1alpha1.RolloutRequest, now time.Time) {
	wave := p.wave(p.Wave)
	switch p.Phase {
	case v1alpha1.RolloutAwaitingApproval:
		wave.Approved = true
		p.record(now, request.By, "Promoted", "Approved wave %s", wave.Name)
	case v1alpha1.RolloutSoaking:
		wave.Passed = true
		p.record(now, request.By, "Promoted", "Ended the soak of wave %s", wave.Name)
	default:
		wave.Released, wave.Passed, wave.Forced = Cursor{All: true}, true, true
		p.resume(now)
		p.record(now, request.By, "Promoted", "Forced wave %s to pass", wave.Name)
	}
	p.Phase = v1alpha1.RolloutProgressing
}
