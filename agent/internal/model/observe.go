package model

import (
	"fmt"
	"slices"
	"time"

	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/kube/health"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Observation is what the last pass saw of an app's objects.
type Observation struct {
	Verdict   health.Verdict
	Count     int
	Conflicts []string
	// Drifts has the objects that others have changed, lately or still.
	Drifts map[manifest.Key]*Drift
	// Drifted says which object is not as applied and why that is so, or is "".
	Drifted string

	repairPlans []v1alpha1.Plan
	wasReady    bool
	// repairOnce has the next pass repair, whatever selfHeal and the pace of repairs say.
	repairOnce bool
}

// Observe brings the app's health and drift up to date, and wakes those who depend on it if that concerns them.
// It returns when to do so again in any case, or zero.
func (a *App) Observe(now time.Time) (again time.Time) {
	a.judge()
	again = a.timeStall(now)
	a.noteHealth(now)
	a.findPinned()
	var shown []manifest.Key
	for key, drift := range a.Drifts {
		if drift.IsShown() {
			shown = append(shown, key)
		}
	}
	slices.SortFunc(shown, manifest.Key.Compare)
	a.Drifted, a.repairPlans = "", nil
	for i, key := range shown {
		if i == 0 {
			a.Drifted = a.Drifts[key].Message
		}
		if plan := a.Drifts[key].Plan; plan != nil {
			a.repairPlans = append(a.repairPlans, *plan)
		}
	}
	if len(shown) > 1 {
		a.Drifted += fmt.Sprintf(" (and %d more objects)", len(shown)-1)
	}
	a.noteOutcomes()
	a.settleSensitive()
	if ready := a.isReady(); ready != a.wasReady {
		a.wasReady = ready
		a.cluster.WakeConverging()
	}
	return again
}

// judge makes the app as healthy as its least healthy object.
func (a *App) judge() {
	worst := health.Verdict{Health: v1alpha1.HealthHealthy}
	var culprit state.Ref
	var culpable Observed
	a.Count, a.Conflicts = 0, nil
	for key, entry := range a.Inventory {
		if entry.Manifest == nil {
			continue
		}
		a.Count++
		seen := a.see(entry)
		verdict := seen.Judgement()
		if health.Worse(verdict.Health, worst.Health) || verdict.Health == worst.Health && entry.Compare(culprit) < 0 {
			worst, culprit, culpable = verdict, entry.Ref, seen
		}
		if claims := a.cluster.Claims.On(key); len(claims) > 1 && claims[0].Hash == entry.Hash && !a.Removed {
			for _, claim := range claims {
				if claim.Hash != entry.Hash && claim.App != a.Name {
					a.Conflicts = append(a.Conflicts, fmt.Sprintf("conflict: app %s also wants %s, with other content; app %s keeps it", claim.App, entry.Ref, a.Name))
				}
			}
		}
	}
	slices.Sort(a.Conflicts)
	a.Conflicts = slices.Clone(a.Conflicts[:min(len(a.Conflicts), limit.WarningsPerApp)])

	switch {
	case a.Applied == nil:
		worst = health.Verdict{Health: v1alpha1.HealthUnknown}
	case worst.Health != v1alpha1.HealthHealthy:
		worst.Message = culprit.String() + ": " + a.HealthOf(culprit, culpable).Message
	}
	a.Verdict = worst
}
