package model

import (
	"fmt"
	"strings"
	"time"

	"github.com/hubward/hubward/agent/internal/claims"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const (
	// FreeRounds is how many repairs in a row may be undone at once, as by another controller. After that they back
	// off, so that the two do not load the API server for ever.
	FreeRounds = 15
	// fightWindow is how soon after a repair drift must be back to count as such a round.
	fightWindow = time.Second
	// otherPodGrace is how long a change made under Hubward's own name is left alone. It comes from the agent's other
	// pod during an upgrade, or from this one just before a crash, and newer state or a snapshot is about to explain it.
	otherPodGrace = 2 * time.Second
)

// Drift is the recent history of one object that others change.
type Drift struct {
	// Open says that the object is not as applied now, and Forced that a sync has it repaired in any case.
	Open, Forced bool
	Retry        Retry
	// ByOtherPod says that the change bears Hubward's own name.
	ByOtherPod bool
	// Checked is the resourceVersion at which an object that is not repaired was last compared, and Why the reason it was not then.
	Checked, Why string
	// Message is empty for drift that is about to be repaired, or that has changed no value.
	Message string
	// Plan is what a repair that would recreate the object waits for.
	Plan *v1alpha1.Plan

	repairedAt time.Time
	rounds     int
	managers   []string
}

// IsShown reports whether the status tells of the drift, which may be nil.
func (d *Drift) IsShown() bool { return d != nil && d.Open && d.Message != "" }

// Repaired notes that the object has been applied again, over the changes of some managers.
func (d *Drift) Repaired(managers []string, now time.Time) {
	d.Open, d.Plan, d.repairedAt, d.managers = false, nil, now, managers
}

// MayRepair reports whether an entry, which may be nil, is the app's to keep in place.
func (a *App) MayRepair(entry *state.Entry) bool {
	return entry != nil && entry.IsApplied() && a.cluster.Claims.Keeper(entry.Key(), claims.Claim{App: a.Name, Hash: entry.Hash}) == ""
}

// OwesRepair reports whether all drift is about to be repaired, whatever selfHeal says.
func (a *App) OwesRepair() bool { return a.repairOnce }

// FindDrift compares the inventory with what the watches have seen.
func (a *App) FindDrift(now time.Time) {
	before, forced := a.Drifts, a.repairOnce
	a.Drifts, a.repairOnce = nil, forced && a.Frozen
	for key, entry := range a.Inventory {
		if !a.MayRepair(entry) {
			continue
		}
		drift := before[key].next(entry, a.see(entry), now)
		if drift == nil {
			continue
		}
		if a.Drifts == nil {
			a.Drifts = map[manifest.Key]*Drift{}
		}
		a.Drifts[key], drift.Forced = drift, forced
	}
}

// next returns what is to be remembered of an object now, or nil. The receiver may be nil.
func (d *Drift) next(entry *state.Entry, seen Observed, now time.Time) *Drift {
	recent := d != nil && now.Sub(d.repairedAt) < fightWindow
	if seen.Matches(entry) {
		entry.AppliedAt = seen.AppliedAt
	}
	switch {
	case seen.Matches(entry), !seen.Exists && !seen.Synced, seen.Terminating:
		if !recent {
			return nil
		}
		d.Open = false
		return d
	case d != nil && d.Open:
		return d
	}

	opened := &Drift{Open: true}
	if recent {
		opened.rounds, opened.Retry, opened.managers = d.rounds+1, d.Retry, d.managers
		opened.Retry.Hurry()
	}
	if opened.rounds >= FreeRounds {
		opened.Retry.Fail(now)
		opened.Message = fmt.Sprintf("%s keeps being changed%s, so repairs have slowed down; ignoreDifferences would leave the field alone", entry.Ref, By(opened.managers))
	} else if seen.Exists && seen.AppliedAt != "" && seen.AppliedAt != entry.AppliedAt {
		opened.ByOtherPod, opened.Retry.Next = true, now.Add(otherPodGrace)
	}
	return opened
}

// By names the managers that changed an object, as the end of a sentence.
func By(managers []string) string {
	if len(managers) == 0 {
		return ""
	}
	return " by " + strings.Join(managers, " or ")
}
