package reconcile

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/hubward/hubward/agent/internal/claims"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/kube/manifest"
)

const (
	// Drift that is back within fightWindow of a repair is another controller's doing. After freeRounds of
	// that the repairs back off, so that the two do not load the API server for ever.
	fightWindow = time.Second
	freeRounds  = 15
	// twinGrace is how long a change made under Hubward's own name is left alone. It comes from the agent's other
	// pod during an upgrade, or from this one just before a crash, and newer state or a snapshot is about to explain it.
	twinGrace = 2 * time.Second
)

// drift is the recent history of one object that others change.
type drift struct {
	// open says that the object is not as applied now.
	open       bool
	repairedAt time.Time
	rounds     int
	retry      backoff
	byTwin     bool
	// checked is the resourceVersion at which an object that is not repaired was last compared.
	checked string
	// message is empty for drift that is about to be repaired, or that has changed no value.
	message string
	rivals  []string
}

// repair applies again what has drifted, or only finds out what has if selfHeal is off.
func (s *session) repair(ctx context.Context, a *app) {
	s.mu.Lock()
	repairs, checks := s.findDrift(ctx, a)
	s.mu.Unlock()

	each(ctx, s, checks, func(object *state.Object) error { return s.compare(ctx, a, object) })
	if len(repairs) > 0 {
		s.reapply(ctx, a, repairs)
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	var first manifest.Key
	count := 0
	a.drifted = ""
	for key, d := range a.drifts {
		if d.open && d.message != "" {
			if count++; count == 1 || key.Compare(first) < 0 {
				first, a.drifted = key, d.message
			}
		}
	}
	if count > 1 {
		a.drifted += fmt.Sprintf(" (and %d more objects)", count-1)
	}
}

// findDrift returns copies of the objects to apply again, and of those to compare. It needs s.mu.
func (s *session) findDrift(ctx context.Context, a *app) (repairs, checks []*state.Object) {
	before, forced := a.drifts, a.repairOnce
	a.drifts, a.repairOnce = nil, false
	for key, entry := range a.Inventory {
		if !s.mayRepair(a, entry) {
			continue
		}
		d, seen := before[key], s.lookAfter(ctx, a, entry)
		if seen.matches(entry) || !seen.exists && !seen.synced || seen.Terminating {
			if seen.matches(entry) {
				entry.AppliedAt = seen.AppliedAt
			}
			if d != nil && time.Since(d.repairedAt) < fightWindow {
				d.open = false
				a.keepDrift(key, d)
			}
			continue
		}
		if d == nil || !d.open {
			d = reopen(d, entry, seen)
		}
		a.keepDrift(key, d)

		switch object := entry.Object; {
		case forced || a.Latest().SelfHeal && d.retry.due():
			repairs = append(repairs, &object)
		case a.Latest().SelfHeal:
			a.alarm.set(d.retry.next)
		case !seen.exists:
			d.message = fmt.Sprintf("%s is missing, and selfHeal is off", entry.Ref)
		case d.checked != seen.ResourceVersion:
			d.checked = seen.ResourceVersion
			checks = append(checks, &object)
		}
	}
	return repairs, checks
}

func (a *app) keepDrift(key manifest.Key, d *drift) {
	if a.drifts == nil {
		a.drifts = map[manifest.Key]*drift{}
	}
	a.drifts[key] = d
}

// mayRepair needs s.mu.
func (s *session) mayRepair(a *app, entry *state.Entry) bool {
	return isKept(entry) && s.claims.Keeper(entry.Key(), claims.Claim{App: a.name, Hash: entry.Hash}) == ""
}

// reopen notes that an object has drifted, and decides how soon it is repaired.
func reopen(last *drift, entry *state.Entry, seen sighting) *drift {
	d := &drift{open: true}
	if last != nil && time.Since(last.repairedAt) < fightWindow {
		d.rounds, d.retry.failures, d.rivals = last.rounds+1, last.retry.failures, last.rivals
	}
	if d.rounds >= freeRounds {
		d.retry.fail()
		d.message = fmt.Sprintf("%s keeps being changed%s, so repairs have slowed down; ignoreDifferences would leave the field alone", entry.Ref, by(d.rivals))
	} else if seen.exists && seen.AppliedAt != "" && seen.AppliedAt != entry.AppliedAt {
		d.byTwin, d.retry.next = true, time.Now().Add(twinGrace)
	}
	return d
}

func by(rivals []string) string {
	if len(rivals) == 0 {
		return ""
	}
	return " by " + strings.Join(rivals, " or ")
}

// compare tells drift that changed a value from drift that only changed who manages a field.
func (s *session) compare(ctx context.Context, a *app, object *state.Object) error {
	s.mu.Lock()
	d := a.drifts[object.Key()]
	if a.Inventory[object.Key()] == nil {
		s.mu.Unlock()
		return nil
	}
	request, err := s.request(ctx, a, object)
	s.mu.Unlock()

	differs, rivals := true, []string(nil)
	if err == nil {
		differs, rivals, err = s.client.Differs(ctx, request)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if d.message = ""; differs {
		d.message = fmt.Sprintf("%s was changed%s, and selfHeal is off", object.Ref, by(rivals))
	}
	if err != nil {
		d.checked = ""
		a.alarm.set(time.Now().Add(recheckAfter))
	}
	return err
}
