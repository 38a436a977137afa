package execute

import (
	"context"

	"github.com/hubward/hubward/agent/internal/guard"
	"github.com/hubward/hubward/agent/internal/plan"
	"github.com/hubward/hubward/internal/kube/apply"
	"github.com/hubward/hubward/internal/kube/ignore"
)

// delete is the only function that deletes an app's object, whether to prune it, for a hook or to recreate it. It knows
// the object only from the guard's clearance, and returns what is left of it.
func (e *Executor) delete(ctx context.Context, client *apply.Client, clearance guard.Clearance) (left plan.Reading, err error) {
	object, uid := clearance.Object()
	target, _, err := e.Kinds.View().Find(object)
	if err != nil {
		return left, err
	}
	gone, err := client.Delete(ctx, target, uid)
	if !gone {
		left.Exists, left.UID, left.Terminating, left.Written = true, uid, true, true
	} else if !e.Dry {
		e.Live.Ignore(object.Key(), ignore.Rules{})
	}
	return left, err
}
