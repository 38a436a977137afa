package evaluate

import (
	"slices"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// stepped is an app whose cluster also has apps of other steps of its set.
type stepped struct {
	// after are the apps of the step before its own.
	after []string
	// manual says that its step needs an approval, and the cluster's wave none.
	manual bool
	app    *App
}

// orderSteps keeps the order and the approvals of a rollout that goes by apps within each cluster, which waves cannot.
func (r *round) orderSteps(o *setOutcome) {
	waves := o.set.Rollout.Spec.Waves
	needsApproval := func(wave int) bool { return waves[wave].Approval == v1alpha1.WaveApprovalManual }
	type step struct {
		cluster string
		wave    int
	}
	names := map[step][]string{}
	for _, one := range o.placed {
		at := step{one.cluster, one.converted.wave}
		names[at] = append(names[at], one.app.Name)
	}
	for _, some := range names {
		slices.Sort(some)
	}
	placed := o.placed[:0]
	for _, one := range o.placed {
		var wanted stepped
		if wave := one.converted.wave; wave < len(waves) {
			wanted.manual = needsApproval(wave) && !needsApproval(o.waves[one.cluster])
			for earlier := wave - 1; earlier >= 0 && wanted.after == nil; earlier-- {
				wanted.after = names[step{one.cluster, earlier}]
			}
		}
		if wanted.manual || wanted.after != nil {
			ordered, err := one.inStep(wanted)
			if err != nil {
				r.fail(o, &job{set: o.set, row: one.row, id: identity{one.cluster, one.app.Name}, err: o.set.Node.Blame(err)})
				continue
			}
			one.resolved = ordered
		}
		placed = append(placed, one)
	}
	o.placed = placed
}

// inStep returns the app with what its step adds, and remembers that for the next evaluation.
func (r *resolved) inStep(wanted stepped) (*resolved, error) {
	if last := r.converted.stepped; last == nil || last.manual != wanted.manual || !slices.Equal(last.after, wanted.after) {
		spec, err := appspec.Decode(r.app.Spec)
		if err != nil {
			return nil, err
		}
		app := *r.app
		app.Manual = app.Manual || wanted.manual
		spec.App.Spec.DependsOn, spec.App.Spec.SyncPolicy.Manual = wanted.after, new(*spec.App.Spec.SyncPolicy.Manual || wanted.manual)
		if app.Spec, err = spec.Encode(); err != nil {
			return nil, err
		} else if len(app.Spec) > limit.SpecBytes {
			return nil, appspec.ErrTooLarge
		}
		app.Digest = digest.Of(app.Spec)
		r.converted.stepped = &stepped{wanted.after, wanted.manual, &app}
	}
	ordered := *r
	ordered.app = r.converted.stepped.app
	return &ordered, nil
}
