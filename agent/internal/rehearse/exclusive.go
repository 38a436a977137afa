package rehearse

import (
	"fmt"
	"slices"

	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/kube/apply"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// noteHoldings notes what a write asks for that only one object may have, such as a node port.
func (r *rehearsal) noteHoldings(a *app, o *outcome, object *state.Object) {
	kind := object.Key().GroupKind()
	o.holds = apply.Holdings(kind, a.blind(object).Manifest)
	if !slices.Equal(o.holds, apply.Holdings(kind, object.Manifest)) {
		r.locked(func() { a.unlike.holdings = true })
	}
}

// checkHoldings refuses the second of two writes that ask for the same. No dry run keeps what it is given.
func (r *rehearsal) checkHoldings() {
	holders, askers := map[string]state.Ref{}, 0
	for _, a := range r.sorted() {
		if a.unlike.holdings {
			askers++
			continue
		}
		for _, o := range a.sortedOutcomes() {
			if len(o.holds) > 0 && !o.isRefused() {
				askers++
				o.take(holders)
			}
		}
	}
	for _, a := range r.apps {
		if a.unlike.holdings && askers > 1 {
			a.find(nil, &verdict{cause: v1alpha1.CauseSecrets, message: "whether its ports and addresses are free of the other apps' " +
				"depends on what it reads from the cluster, which is not shown for unmerged content"})
		}
	}
}

func (o *outcome) take(holders map[string]state.Ref) {
	for _, held := range o.holds {
		if holder, taken := holders[held]; !taken {
			holders[held] = o.ref
		} else if holder.Key() != o.ref.Key() {
			o.verdict = &verdict{cause: v1alpha1.CauseInvalid, refuses: true, message: fmt.Sprintf("the change also gives %s to %s, and only one can have it", held, holder)}
		}
	}
}
