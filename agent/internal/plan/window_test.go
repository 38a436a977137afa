package plan

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/hubward/hubward/internal/event"
)

func TestAReleaseUnderWayGoesOnInAClosedWindowUnlessThatHaltsIt(t *testing.T) {
	for _, halts := range []bool{false, true} {
		w, next := newWorld(t), app("ConfigMap/ns/a=2")
		applies := func() bool {
			w.commit()
			later(time.Hour)(w)
			return strings.Contains(strings.Join(w.settle(), "\n"), "apply a")
		}
		w.apps["web"] = app("ConfigMap/ns/a=1")
		applies()
		w.apps["web"], w.refusals[next.Objects[0].Key()] = next, errors.New("not now")
		applies()

		clear(w.refusals)
		delete(w.apps, "web")
		w.snapshot.Holds = []event.Hold{{App: "web", Kind: event.HoldWindow, Halts: halts}}
		if applies() == halts || w.cluster.Apps["web"].IsHeld() != halts {
			t.Errorf("with halts %v, the closed window gave %v", halts, w.trace)
		}
		w.apps["web"], w.snapshot.Holds = next, nil
		if applies() != halts || w.cluster.Apps["web"].Pending != nil {
			t.Errorf("with halts %v, the opening gave %v", halts, w.trace)
		}
	}
}
