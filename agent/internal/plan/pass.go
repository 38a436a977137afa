package plan

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/hubward/hubward/agent/internal/model"
	"github.com/hubward/hubward/agent/internal/state"
)

// A stage is planned again and again, until it has nothing more to do.
type stage struct {
	plan func(input) []Step
	// prepare brings the model up to date before the first plan.
	prepare func(*model.App, time.Time)
	// stands reports whether a step that was planned a moment ago may still be sent. Nil lets every step go.
	stands func(input, Step) bool
}

var (
	appStages = []stage{
		{plan: release},
		{plan: standoff, prepare: (*model.App).NoticeArgo},
		{plan: unlessArgos(converge), prepare: (*model.App).NoticeClearedWay, stands: stillConverging},
		{plan: unlessArgos(syncFail), stands: stillConverging},
		{plan: tend},
		{plan: repairUnlessArgos, prepare: (*model.App).FindDrift, stands: stillDrifted},
	}
	pruneStages = []stage{{plan: prune}, {plan: tend}}
)

// Pass does all that can be done now for one app, or for the pruner. Only one may be under way for each. Like the
// model, it is not safe for concurrent use.
type Pass struct {
	// OnStop, if set, is told each reason why something can go no further.
	OnStop func(Step)

	key    string
	in     input
	stages []stage
	// epoch is the cluster's when the pass began, and planned at its last plan. touched has the apps that its steps concerned.
	epoch, planned uint64
	touched        map[*model.App]bool
	// began is the time of the first plan, and until the earliest later one at which something is due.
	began, until time.Time
	err          error
}

// NewPass begins a pass for an app's name or model.Pruner. It returns nil for an app that has been forgotten.
func NewPass(cluster *model.Cluster, key string) *Pass {
	p := &Pass{key: key, stages: pruneStages, epoch: cluster.Epoch, touched: map[*model.App]bool{}}
	p.in = input{Cluster: cluster, facts: newFacts(map[string][]Step{})}
	if key != model.Pruner {
		if p.in.app = cluster.Apps[key]; p.in.app == nil {
			return nil
		}
		p.stages, p.in.app.Busy = appStages, true
	}
	return p
}

// Next plans until there are steps for an executor, and returns those. It returns none once the pass is over.
func (p *Pass) Next(now time.Time) []Step {
	if p.in.now = now; p.began.IsZero() {
		p.began = now
	}
	p.in.app.NoteHistory(now)
	for p.in.NoteTime(p.in.app, now); len(p.stages) > 0 && !p.isVoid(); p.in.NoteTime(p.in.app, now) {
		steps := p.stages[0].plan(p.in)
		p.planned = p.in.Epoch
		if requests := p.takeUp(steps); len(requests) > 0 {
			return requests
		} else if !acts(steps) {
			p.leaveTurns()
			if p.stages, p.in.facts = p.stages[1:], newFacts(p.in.concluded); len(p.stages) > 0 && p.stages[0].prepare != nil {
				p.stages[0].prepare(p.in.app, now)
			}
		}
	}
	return nil
}

// isVoid reports whether what is wanted has changed under a plan to prune. Whatever changed it has asked for another.
func (p *Pass) isVoid() bool { return p.in.app == nil && p.epoch != p.in.Epoch }

// takeUp makes the steps' changes to the model, and returns the steps that need more than that, each once.
func (p *Pass) takeUp(steps []Step) (requests []Step) {
	planned := map[stepID]bool{}
	for _, step := range steps {
		if step.change != nil {
			step.change()
		}
		if step.App != nil {
			p.touched[step.App] = true
		}
		switch {
		case step.stops():
			p.stop(step)
		case step.Action != Note && !planned[step.id()]:
			planned[step.id()], requests = true, append(requests, step)
		}
	}
	return requests
}

func (p *Pass) stop(step Step) {
	if p.lookAgain(step.Until); p.OnStop != nil {
		p.OnStop(step)
	}
	if step.awaitsTurn {
		p.in.Turns.Queue(p.key)
	}
	if p.err == nil {
		p.err = step.Err
	}
}

func (p *Pass) lookAgain(at time.Time) {
	if at.After(p.began) && (p.until.IsZero() || at.Before(p.until)) {
		p.until = at
	}
}

func (p *Pass) leaveTurns() {
	for _, turn := range p.in.turns {
		p.in.Turns.Leave(turn.phase)
	}
	clear(p.in.turns)
}

// Begin is called just before a step's request is sent, and reports whether it still may be. If so, Record must follow.
func (p *Pass) Begin(step *Step) bool {
	if stands := p.stages[0].stands; p.isVoid() || p.in.forbidden(*step) != "" || isForbiddenByStandoff(step) || stands != nil && !stands(p.in, *step) {
		return false
	}
	if step.App != nil {
		step.Account = step.App.Account()
	}
	switch {
	case step.Action == Apply && step.App.NeedsIntent(step.Object):
		// It has gone since it was planned.
		return false
	case step.Action == Apply, step.Action == Compare:
		step.Request = p.in.request(step.Object)
	case step.Action == DryRun:
		step.Request = p.in.request(step.Object)
		for _, entry := range p.in.leavingLike(step.Object) {
			step.Request.Leaving = append(step.Request.Leaving, types.NamespacedName{Namespace: entry.Namespace, Name: entry.Name})
		}
	case step.Prunes && p.planned != p.in.Epoch:
		return false
	case step.Prunes:
		p.in.Pruning.Deleting[step.Object.Key()] = true
	}
	if step.writes() {
		step.inFlight = new(step.asWrite())
		p.in.BeginWrite(step.inFlight)
	}
	return true
}

// Record notes what came of a step.
func (p *Pass) Record(step *Step, result Result, now time.Time) {
	p.in.EndWrite(step.inFlight)
	if step.Action == Apply {
		noteArgo(step, result, now)
	}
	if result.Err != nil && step.mayBeQuoted(result.Err) {
		result.Err = step.App.MaskRefusal(string(step.Action), step.Object, result.Err)
	}
	p.in.results[step.id()] = result.Err
	if step.Prunes {
		delete(p.in.Pruning.Deleting, step.Object.Key())
		p.in.WakeConverging()
	}
	if result.Err != nil {
		if step.Action == RunHook {
			// The object may have been made all the same.
			delete(p.in.readings, step.Object.Key())
		}
		return
	}
	switch step.Action {
	case Delete:
		// It may have been a claim.
		clear(p.in.claims)
		if step.Object.Is(state.PVCKind) {
			delete(p.in.volumes, "")
		}
		fallthrough
	case Read, ReadNamespace, RunHook:
		p.in.readings[step.Object.Key()] = result.Object
	case FindVolumes:
		p.in.volumes[step.Object.Namespace] = result.Volumes
	case FindClaims:
		p.in.claims[step.Object.Name] = result.Claims
	case Apply:
		step.App.NoteApplied(step.Object, result.Object.Object)
	}
	if step.succeeded != nil {
		step.succeeded(result, now)
	}
}

// End closes the pass. It returns when to begin another in any case, if ever, and the first error that stopped something.
func (p *Pass) End() (again time.Time, err error) {
	p.leaveTurns()
	p.lookAgain(p.in.ordersDue())
	if a := p.in.app; a != nil {
		a.Busy, p.touched[a] = false, true
		p.lookAgain(a.Observe(p.in.now))
		p.awaitRetries(a)
		if p.in.Pruning.Deferred {
			p.in.Wake(model.Pruner)
		}
	}
	for a := range p.touched {
		if a.Unsaved {
			a.Save()
		}
	}
	return p.until, p.err
}

func (p *Pass) awaitRetries(a *model.App) {
	p.lookAgain(a.RenderRetry.Next)
	if a.Progress != nil {
		p.lookAgain(a.Progress.Retry.Next)
		p.lookAgain(a.Progress.SyncFailRetry.Next)
	}
	for _, drift := range a.Drifts {
		p.lookAgain(drift.Retry.Next)
	}
}
