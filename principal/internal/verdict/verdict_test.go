package verdict

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/wanted"
)

var (
	older, newer = &evaluate.App{Digest: digest.Of([]byte("older"))}, &evaluate.App{Digest: digest.Of([]byte("newer"))}

	open     = wanted.Target{Wanted: newer, Released: newer}
	behind   = wanted.Target{Wanted: newer, Released: older, Gate: &event.Hold{Kind: event.HoldRollout}}
	notYet   = wanted.Target{Wanted: newer, Gate: &event.Hold{Kind: event.HoldRollout}}
	tooNew   = wanted.Target{Wanted: newer, Gate: &event.Hold{Kind: event.HoldLevel}}
	mistaken = wanted.Target{Gate: &event.Hold{Kind: event.HoldError}}
	removed  = wanted.Target{}
)

func report(received, applied *evaluate.App, sync v1alpha1.SyncState, health v1alpha1.Health) *v1alpha1.AppStatus {
	return &v1alpha1.AppStatus{Received: received.Digest.String(), Applied: applied.Digest.String(), Sync: sync, Health: health}
}

func TestEachStateHasItsCause(t *testing.T) {
	const applied, healthy = v1alpha1.SyncApplied, v1alpha1.HealthHealthy
	for name, c := range map[string]struct {
		target       wanted.Target
		reported     *v1alpha1.AppStatus
		want, ifAway v1alpha1.AppState
	}{
		"all is well":              {open, report(newer, newer, applied, healthy), v1alpha1.AppHealthy, v1alpha1.AppUnknown},
		"no news":                  {open, nil, v1alpha1.AppPending, v1alpha1.AppUnknown},
		"the old content's health": {open, report(older, older, applied, healthy), v1alpha1.AppPending, v1alpha1.AppUnknown},
		"received, not applied":    {open, report(newer, older, applied, healthy), v1alpha1.AppPending, v1alpha1.AppUnknown},
		"it does not apply":        {open, report(newer, older, v1alpha1.SyncFailed, healthy), v1alpha1.AppFailed, v1alpha1.AppUnknown},
		"a person must say":        {open, report(newer, older, v1alpha1.SyncManual, healthy), v1alpha1.AppManual, v1alpha1.AppUnknown},
		"drifted":                  {open, report(newer, newer, v1alpha1.SyncDrifted, healthy), v1alpha1.AppDrifted, v1alpha1.AppUnknown},
		"drifted and broken":       {open, report(newer, newer, v1alpha1.SyncDrifted, v1alpha1.HealthDegraded), v1alpha1.AppDegraded, v1alpha1.AppUnknown},
		"starting":                 {open, report(newer, newer, applied, v1alpha1.HealthProgressing), v1alpha1.AppProgressing, v1alpha1.AppUnknown},
		"healthy behind a gate":    {behind, report(older, older, applied, healthy), v1alpha1.AppWaiting, v1alpha1.AppUnknown},
		"broken behind a gate":     {behind, report(older, older, applied, v1alpha1.HealthDegraded), v1alpha1.AppDegraded, v1alpha1.AppUnknown},
		"new behind a gate":        {notYet, nil, v1alpha1.AppWaiting, v1alpha1.AppUnknown},
		"kept broken by a gate":    {notYet, report(older, older, v1alpha1.SyncHeld, v1alpha1.HealthDegraded), v1alpha1.AppDegraded, v1alpha1.AppUnknown},
		"the agent is too old":     {tooNew, report(older, older, applied, healthy), v1alpha1.AppHeld, v1alpha1.AppHeld},
		"a mistake in the repo":    {mistaken, report(older, older, applied, healthy), v1alpha1.AppHeld, v1alpha1.AppHeld},
		"not gone yet":             {removed, report(older, older, applied, healthy), v1alpha1.AppRemoving, v1alpha1.AppUnknown},
	} {
		if got, away := Of(c.target, c.reported, true), Of(c.target, c.reported, false); got.State != c.want || away.State != c.ifAway {
			t.Errorf("%s: got %s, and %s when away; want %s and %s", name, got.State, away.State, c.want, c.ifAway)
		}
	}
}

func TestHealthyMeansThatTheWantedContentWasSeenHealthy(t *testing.T) {
	content := rapid.SampledFrom([]*evaluate.App{older, newer})
	syncs := []v1alpha1.SyncState{
		v1alpha1.SyncApplied, v1alpha1.SyncPending, v1alpha1.SyncWaiting, v1alpha1.SyncManual, v1alpha1.SyncDrifted,
		v1alpha1.SyncFailed, v1alpha1.SyncHeld, v1alpha1.SyncRemoving, "of a later release",
	}
	healths := []v1alpha1.Health{v1alpha1.HealthHealthy, v1alpha1.HealthProgressing, v1alpha1.HealthDegraded, v1alpha1.HealthUnknown, ""}
	rapid.Check(t, func(t *rapid.T) {
		target := rapid.SampledFrom([]wanted.Target{open, behind, notYet, tooNew, mistaken, removed}).Draw(t, "target")
		reported := report(content.Draw(t, "received"), content.Draw(t, "applied"), rapid.SampledFrom(syncs).Draw(t, "sync"), rapid.SampledFrom(healths).Draw(t, "health"))
		connected := rapid.Bool().Draw(t, "connected")
		seen := connected && target == open && newer.Digest.Is(reported.Received) && newer.Digest.Is(reported.Applied) &&
			reported.Sync == v1alpha1.SyncApplied && reported.Health == v1alpha1.HealthHealthy
		if got := Of(target, reported, connected); (got.State == v1alpha1.AppHealthy) != seen {
			t.Fatalf("got %+v for %+v", got, reported)
		}
	})
}

func TestAnAppThatIsLeftToArgoCDIsHeldHoweverHealthy(t *testing.T) {
	held := report(newer, newer, v1alpha1.SyncHeld, v1alpha1.HealthHealthy)
	held.HeldFor, held.Message = v1alpha1.HeldForArgoCD, "Argo CD has written it"
	got, counts := Of(open, held, true), v1alpha1.AppCounts{}
	if got.Count(&counts); got.State != v1alpha1.AppHeld || got.Message != held.Message || counts != (v1alpha1.AppCounts{Total: 1, Held: 1}) {
		t.Errorf("got %+v, counted as %+v", got, counts)
	}
}

func TestTheReasonOfAHoldThatHasEndedIsNotRepeated(t *testing.T) {
	held := report(newer, newer, v1alpha1.SyncHeld, v1alpha1.HealthHealthy)
	held.Message = "the rollout of pay was aborted"
	for state, target := range map[v1alpha1.AppState]wanted.Target{v1alpha1.AppPending: open, v1alpha1.AppRemoving: removed} {
		if got := Of(target, held, true); got.State != state || got.Message == held.Message || got.Message == "" {
			t.Errorf("got %+v, want %s", got, state)
		}
	}
}

func TestNoHoldHidesThatAnAppIsBroken(t *testing.T) {
	cold := wanted.Target{Gate: &event.Hold{Kind: event.HoldPending, Reason: "no repo"}}
	ill, failed := report(newer, newer, v1alpha1.SyncHeld, v1alpha1.HealthDegraded), report(newer, older, v1alpha1.SyncFailed, v1alpha1.HealthHealthy)
	ill.HeldFor, ill.HealthMessage, failed.Message = v1alpha1.HeldForValues, "it crashes", "it is refused"
	for _, target := range []wanted.Target{cold, mistaken, tooNew, open} {
		got, counts := Of(target, ill, true), v1alpha1.AppCounts{}
		if got.Count(&counts); got.State != v1alpha1.AppDegraded || !got.Held || !strings.HasPrefix(got.Message, "it crashes") || counts.Failed != 1 {
			t.Errorf("got %+v, counted as %+v", got, counts)
		}
	}
	if got := Of(cold, failed, true); got.State != v1alpha1.AppFailed || got.Message != "it is refused; no repo" {
		t.Errorf("got %+v", got)
	}
}
