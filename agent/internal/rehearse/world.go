package rehearse

import (
	"io"

	"github.com/sirupsen/logrus"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hubward/hubward/agent/internal/access"
	"github.com/hubward/hubward/agent/internal/kinds"
	"github.com/hubward/hubward/agent/internal/live"
	"github.com/hubward/hubward/agent/internal/model"
	"github.com/hubward/hubward/agent/internal/plan"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/kube/health"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// world is the cluster as a fork sees it: what the watches knew, with the rehearsed writes on top. Everything in it is
// healthy, since no dry run can tell otherwise.
type world struct {
	view *kinds.View
	seen map[manifest.Key]model.Observed
	// written has the objects as the rehearsal has left them, also those that it has deleted.
	written map[manifest.Key]plan.Reading
}

func newWorld(view *kinds.View) *world {
	return &world{view: view, written: map[manifest.Key]plan.Reading{}}
}

// config returns that of a fork which reaches nothing real.
func (w *world) config(actual model.Config, wake func(string)) model.Config {
	log := logrus.New()
	log.SetOutput(io.Discard)
	log.SetLevel(logrus.PanicLevel)
	return model.Config{
		Agent: actual.Agent, Version: actual.Version, Store: nowhere{}, Shelf: nowhere{}, Values: nowhere{}, Live: w,
		Wake: wake, PostWithheld: func(_, _ string) {}, Log: log,
	}
}

func (w *world) Get(object state.Ref) model.Observed {
	if reading, written := w.written[object.Key()]; written {
		return model.Observed{Object: reading.Object, Exists: reading.Exists, Synced: true}
	}
	seen, onRecord := w.seen[object.Key()]
	if !onRecord {
		return model.Observed{Synced: true}
	} else if seen.Exists {
		seen.Object, seen.Err = healthy(seen.Object), nil
	}
	return seen
}

func healthy(object live.Object) live.Object {
	object.Verdict, object.Stage, object.Advance = health.Verdict{Health: v1alpha1.HealthHealthy}, health.Ended, nil
	return object
}

func (*world) Last(manifest.Key) (live.Object, bool) { return live.Object{}, false }
func (*world) JudgeBy([]v1alpha1.HealthRule) bool    { return false }
func (w *world) Capabilities() string                { return w.view.Capabilities }

func (w *world) Definition(kind schema.GroupKind) string { return w.view.Definition(kind) }

// write notes that a step has written its object, and returns what that leaves.
func (w *world) write(step *plan.Step) plan.Reading {
	reading := plan.Reading{Exists: true, Written: true, IsHook: step.Mark != "", Mark: step.Mark}
	if seen := w.Get(step.Object.Ref); seen.Exists {
		reading.Object = seen.Object
	} else {
		reading.UID = rehearsedUID(step.Object.Ref)
	}
	reading.Object = healthy(reading.Object)
	reading.Argo = nil
	w.written[step.Object.Key()] = reading
	return reading
}

// rehearsedUID is that of an object which only the rehearsal has made.
func rehearsedUID(object state.Ref) types.UID { return types.UID("rehearsed " + object.Key().String()) }

func (w *world) hasDeleted(key manifest.Key) bool {
	reading, written := w.written[key]
	return written && !reading.Exists
}

// nowhere is the store and the shelf of a fork, which keep nothing, and its watch on values, which has no news.
type nowhere struct{}

func (nowhere) PutApp(string, *state.App) state.Ticket { return 0 }
func (nowhere) DropApp(string)                         {}
func (nowhere) PutFormer(string, *state.History)       {}
func (nowhere) DropFormer(string)                      {}
func (nowhere) PutRetained([]state.Retained)           {}
func (nowhere) PutOrders(event.Orders) state.Ticket    { return 0 }
func (nowhere) SetPosition(state.Position)             {}
func (nowhere) Durable(state.Ticket) bool              { return true }
func (nowhere) Blockers() state.Blockers               { return nil }
func (nowhere) Put(string, *state.Kept, bool)          {}
func (nowhere) Get(appspec.ValuesKey) access.Seen      { return access.Seen{} }
