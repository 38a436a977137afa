package wanted

import (
	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/evaluate/window"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Target is one app on one cluster: what is wanted, what is released, and the gate between them.
type Target struct {
	Name, AppSet, Project string
	// Wanted is what the control repo says. It is nil for an app that is to go, and for one whose content is unknown.
	Wanted *evaluate.App
	// Released is what the agent is sent. With no gate it is Wanted, so that nil removes the app. Behind a gate it is
	// earlier content, or nil, which has the cluster keep exactly what it has.
	Released *evaluate.App
	// Gate is nil when nothing stands between the two.
	Gate *event.Hold
	// KeptBy is the rollout whose gate that is, if it is one's.
	KeptBy *Rollout
	// Withdrawn says that an abort removes the app, though it is wanted. No other gate is put before that.
	Withdrawn bool
	// Closure is set if the gate is a window's, and Withholds is what would be released but for that.
	Closure   *window.Closure
	Withholds *evaluate.App
}

// Held reports whether the cluster is to keep the app as it is.
func (t Target) Held() bool { return t.Gate != nil && t.Released == nil && !t.Withdrawn }

// Removed reports whether the app is known to be wanted no more, whether or not a gate still keeps it.
func (t Target) Removed() bool {
	return t.Wanted == nil && (t.Gate == nil || t.Gate.Kind != event.HoldError && t.Gate.Kind != event.HoldPending)
}

// isRecalled reports whether it is an abort that has the cluster sent earlier content.
func (t Target) isRecalled() bool {
	return t.KeptBy != nil && t.KeptBy.Progress.Phase == v1alpha1.RolloutAborted
}

// wantsNothing is the scope of a hold that only keeps what is there.
var wantsNothing = new(v1alpha1.Permit)

// shut puts a gate before whatever the target would change, be it new content or a removal. The cluster gets
// earlier instead, or with nil keeps what it has. This is the only way in which Released comes to differ from Wanted.
func (t Target) shut(kind event.HoldKind, reason string, earlier *evaluate.App) Target {
	switch {
	case t.Held(), t.Withdrawn:
		// No gate undoes another's hold: the cluster gets neither newer content nor older.
		return t
	case earlier != nil && t.Released != nil && earlier.Digest == t.Released.Digest:
		return t
	case t.Gate != nil:
		// Two gates do not agree on what came before.
		earlier = nil
	}
	t.Released, t.KeptBy = earlier, nil
	t.Gate = &event.Hold{App: t.Name, AppSet: t.AppSet, Kind: kind, Project: t.Project, Permit: wantsNothing, Reason: reason}
	if t.Wanted != nil {
		t.Gate.Permit = t.Wanted.Permit
	}
	return t
}
