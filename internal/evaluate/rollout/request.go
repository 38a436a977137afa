package rollout

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const reasonRefused = "Refused"

// Outcome is what came of one request. Refusal is empty if it was carried out.
type Outcome struct {
	Serial  int64  `json:"serial"`
	Refusal string `json:"refusal,omitempty"`
}

// State names all that a person's decision rests on. It never comes back to an earlier value by a step and its
// undoing, and does not change as clusters report.
func (p *Progress) State() string {
	var wave WaveProgress
	if current := p.wave(p.Wave); current != nil {
		wave = *current
	}
	facts := fmt.Appendln(nil, p.ID, p.Turn, p.Phase, p.Wave, p.Paused, p.Suspected, p.Placed, wave.HealthySince.UnixMilli())
	return digest.Of(facts).Short()
}

// NotePlaces takes in each cluster's wave, so that an approval is not for other clusters than were shown.
func (p *Progress) NotePlaces(waveOf map[string]int) {
	// Marshalling these cannot fail, and sorts the keys.
	encoded, _ := json.Marshal(struct {
		Spec   v1alpha1.Rollout
		WaveOf map[string]int
	}{p.Spec, waveOf})
	p.Placed = digest.Of(encoded)
}

// Pending reports whether any of the requests has yet to be looked at.
func (p *Progress) Pending(requests []v1alpha1.RolloutRequest) bool {
	return slices.ContainsFunc(requests, func(request v1alpha1.RolloutRequest) bool { return request.Serial > p.Handled })
}

// Answer says whether a request has had its turn and, if it was not carried out, why.
func (p *Progress) Answer(serial int64) (refusal string, answered bool) {
	index := slices.IndexFunc(p.Outcomes, func(outcome Outcome) bool { return outcome.Serial == serial })
	switch {
	case index >= 0:
		return p.Outcomes[index].Refusal, true
	case p.Handled > serial:
		return "other requests have overtaken it; look again", true
	default:
		// A leader of the first release keeps only this.
		return p.Refusal, p.Handled == serial
	}
}

// Handle carries out the requests that have not been looked at yet. One that no longer fits is recorded as refused.
// The waves are as for Check.
func (p *Progress) Handle(requests []v1alpha1.RolloutRequest, waves []Wave, now time.Time) {
	for _, request := range requests {
		if request.Serial <= p.Handled {
			continue
		}
		p.Handled, p.Refusal = request.Serial, ""
		if err := p.Check(request, waves); err != nil {
			p.Refusal = err.Error()
			p.record(now, request.By, reasonRefused, "Could not %s: %v", request.Action, err)
		} else {
			p.carryOut(request, waves, now)
		}
		p.Outcomes = withLatest(p.Outcomes, Outcome{request.Serial, p.Refusal})
	}
}

// Bind fills a request in from a call, and says why it cannot be carried out, if it cannot. What the call leaves
// out is taken as it is now, so that the leader refuses the request if another comes first.
func (p *Progress) Bind(request *v1alpha1.RolloutRequest, call v1alpha1.RolloutCall, waves []Wave) error {
	request.Rollout, request.Wave = cmp.Or(call.Rollout, p.ID), cmp.Or(call.Wave, p.Wave)
	request.State, request.Force = call.State, call.Force
	if call.Rollout == "" && call.Wave == "" && call.State == "" && !request.Action.IsBrake() {
		// It claims to have seen nothing, and asks for whatever is next.
		request.State = p.State()
	}
	if err := p.Check(*request, waves); err != nil {
		return err
	}
	if request.Wave != p.Wave {
		return fmt.Errorf("it is no longer the turn of wave %s", request.Wave)
	}
	// A brake that names neither a wave nor a state is meant for any.
	if !request.Action.IsBrake() || call.Wave != "" {
		request.State = p.State()
	}
	return nil
}

// Check says why a request cannot be carried out, if it cannot. The waves are nil if the clusters have no say.
func (p *Progress) Check(request v1alpha1.RolloutRequest, waves []Wave) error {
	switch {
	case request.Rollout+abortedSuffix == p.ID:
		return errors.New("the rollout has been aborted since; look again")
	case request.Rollout != p.ID:
		return errors.New("a newer rollout has started since")
	case !p.Active():
		return errors.New("the rollout is complete; to undo it, revert the commit")
	case p.Phase == v1alpha1.RolloutAborted && request.Action == v1alpha1.RolloutAbort:
		return errors.New("the rollout was aborted already, and that is still in force; --wait follows its clusters")
	case p.Phase == v1alpha1.RolloutAborted && request.Action != v1alpha1.RolloutResume:
		return errors.New("the rollout was aborted, so no cluster is being sent the change")
	case request.State != "" && request.State != p.State():
		return p.changedSince()
	}
	switch request.Action {
	case v1alpha1.RolloutPause:
		return nil
	case v1alpha1.RolloutResume:
		return p.checkResume(waves)
	case v1alpha1.RolloutPromote:
		return p.checkPromote(request)
	case v1alpha1.RolloutAbort:
		if err := p.checkWayBack(); err != nil {
			return fmt.Errorf("%w; pause the rollout, or commit a revert or a fix", err)
		}
		return nil
	default:
		return fmt.Errorf("there is no action %q", request.Action)
	}
}

func (p *Progress) changedSince() error {
	var last string
	for _, event := range p.History {
		if event.Reason != reasonRefused && event.By != "" && !event.At.Time.Before(p.StartedAt.Truncate(time.Second)) {
			last = fmt.Sprintf(" (last steered by %s: %s)", event.By, event.Message)
		}
	}
	return fmt.Errorf("the rollout has changed since it was shown, and is now %s at wave %s%s; look again", p.ShownPhase(), p.Wave, last)
}

// checkResume refuses what the next step would only halt again. It names no cluster, since steering takes no right to see one.
func (p *Progress) checkResume(waves []Wave) error {
	resumed := p.Clone()
	resumed.forgetFailedChecks()
	if wave, failed := p.failing(resumed.withFailedChecks(waves)); wave != nil && p.Phase == v1alpha1.RolloutHalted {
		return fmt.Errorf("wave %s still fails on %d of its %d clusters, so the rollout would halt again; mend the cause, abort, or force a promotion",
			wave.Name, failed, len(wave.Members))
	}
	return nil
}

func (p *Progress) checkPromote(request v1alpha1.RolloutRequest) error {
	switch {
	case request.Wave != p.Wave || p.wave(p.Wave) == nil:
		return fmt.Errorf("it is no longer the turn of wave %s", request.Wave)
	case p.Paused:
		return errors.New("the rollout is paused; resume it first")
	case p.Phase == v1alpha1.RolloutSoaking && p.wave(p.Wave).Approved && request.State == "" && !request.Force:
		// A wave's name alone does not tell a second approval from a wish to end the soak.
		return fmt.Errorf("wave %s has been approved already, and is soaking; to end the soak, give the rollout's state or force the promotion", p.Wave)
	case p.Phase == v1alpha1.RolloutSoaking && p.unanswered(p.Wave) != nil && !request.Force:
		return fmt.Errorf("check %s of wave %s has no usable answer; force the promotion to pass it all the same", p.unanswered(p.Wave).Name, p.Wave)
	case p.Phase == v1alpha1.RolloutAwaitingApproval || p.Phase == v1alpha1.RolloutSoaking || request.Force:
		return nil
	default:
		return fmt.Errorf("wave %s is not healthy on the new content; force the promotion to pass it all the same", p.Wave)
	}
}

func (p *Progress) carryOut(request v1alpha1.RolloutRequest, waves []Wave, now time.Time) {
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
		p.abort(waves)
		p.record(now, request.By, "Aborted", "Aborted: the clusters are sent commit %s", digest.ShortCommit(p.Completed.Commit))
	}
}

func (p *Progress) resume(now time.Time) {
	p.Paused = false
	switch p.Phase {
	case v1alpha1.RolloutAborted:
		p.restart(now)
	case v1alpha1.RolloutHalted:
		p.Phase, p.Halt, p.Failures = v1alpha1.RolloutProgressing, "", nil
		p.forgetFailedChecks()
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
	checked := !p.InquiryKey().IsZero()
	switch {
	case checked && !request.Force:
		wave.SoakCut = now
		p.record(now, request.By, "Promoted", "Ended the soak of wave %s, whose checks are asked once more", wave.Name)
		return
	case checked:
		wave.Passed = true
		p.record(now, request.By, "Promoted", "Forced wave %s past its checks", wave.Name)
	case p.Phase == v1alpha1.RolloutAwaitingApproval:
		wave.Approved = true
		p.record(now, request.By, "Promoted", "Approved wave %s", wave.Name)
	case p.Phase == v1alpha1.RolloutSoaking:
		wave.Passed = true
		p.record(now, request.By, "Promoted", "Ended the soak of wave %s", wave.Name)
	default:
		wave.Released, wave.Passed, wave.Forced = Cursor{All: true}, true, true
		p.resume(now)
		p.record(now, request.By, "Promoted", "Forced wave %s to pass", wave.Name)
	}
	p.Phase = v1alpha1.RolloutProgressing
}
