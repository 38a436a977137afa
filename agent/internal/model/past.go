package model

import (
	"slices"
	"time"

	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Shelf keeps one release of each app out of memory.
type Shelf interface {
	// Put deletes the app's release for nil.
	Put(app string, release *state.Kept, replaces bool)
}

// probation is what this process has seen of the applied release's health.
type probation struct {
	// begins says that the release has just been found healthy. Until ends, a failure shows that it never was.
	begins bool
	ends   time.Time
}

// noteHealth records whether the applied release is one to go back to. That alone causes no write.
func (a *App) noteHealth(now time.Time) {
	past, p := &a.Past, &a.probation
	if a.Applied == nil || past.Overwritten || a.Stale {
		return
	}
	if (!past.Healthy || past.Relapsed) && a.isAsApplied(v1alpha1.HealthHealthy) {
		past.Healthy, past.Relapsed, p.begins = true, false, true
	}
	if p.begins {
		*p = probation{ends: now.Add(limit.RelapseTime)}
	}
	if now.Before(p.ends) && a.isAsApplied(v1alpha1.HealthDegraded) {
		past.Relapsed = true
	}
}

// isAsApplied reports whether the app has some health, and not by anyone's hand: a hot fix says nothing for the release.
func (a *App) isAsApplied(health v1alpha1.Health) bool {
	if a.Verdict.Health != health {
		return false
	}
	for key, entry := range a.Inventory {
		if !a.MayRepair(entry) {
			continue
		}
		seen, drift := a.cluster.Look(entry), a.Drifts[key]
		if alike := drift != nil && drift.Message == "" && drift.Checked != "" && drift.Checked == seen.ResourceVersion; !alike && !seen.Matches(entry) {
			return false
		}
	}
	return true
}

// IsUnjudged reports whether the watches have yet to say if the applied release is healthy, as just after a restart.
func (a *App) IsUnjudged() bool {
	if a.Applied == nil || a.Past.Healthy || a.Past.Overwritten || a.Stale {
		return false
	}
	for _, entry := range a.Inventory {
		if entry.Manifest != nil && a.cluster.Live.Get(entry.Ref).IsPending() {
			return true
		}
	}
	return false
}

// isSound reports whether the applied release is one to go back to. One that has relapsed is still better than none.
func (a *App) isSound() bool {
	return a.Applied != nil && a.Past.Healthy && (!a.Past.Relapsed || len(a.Past.Earlier) == 0)
}

// isIntact reports whether the inventory has just the applied release's objects.
func (a *App) isIntact() bool {
	if a.Applied == nil || a.Past.Overwritten {
		return false
	}
	return a.Applied.Count == 0 && !a.Stale || a.Applied.Count == len(a.appliedObjects())
}

func (a *App) appliedObjects() (objects []state.Object) {
	for _, entry := range a.Inventory.Sorted() {
		if entry.Manifest != nil {
			objects = append(objects, entry.Object)
		}
	}
	return objects
}

// Keeps reports whether the agent can go back to a content by itself.
func (a *App) Keeps(content state.ContentRef) bool {
	return a.Past.Kept.Is(content) || a.Applied != nil && a.Applied.Ref().Is(content) && a.isIntact()
}

// WouldOverwrite reports whether the pending release is another than the applied one, and has yet to set out.
func (a *App) WouldOverwrite() bool {
	return a.Applied != nil && a.Pending.Revision != a.Applied.Revision && !a.Past.Overwritten
}

// Overwrite lets the pending release set out, and first keeps the applied one if that has been healthy. This is not done
// when the release is staged, since one that waits and never runs must not cost the app what it has kept.
func (a *App) Overwrite(now time.Time) {
	past, applied := &a.Past, a.Applied.Ref()
	if !past.Healthy {
		a.judge()
		a.noteHealth(now)
	}
	a.noteOutcomes()
	keeps, intact := a.isSound(), a.isIntact()
	isApplied := func(earlier state.Earlier) bool { return earlier.Is(applied) }
	switch past.Overwritten = true; {
	case applied.Is(a.Pending.Ref()):
		// Only its values have changed, and a pin names a content.
	case a.Pending.RollsBack:
		if past.Healthy, past.Earlier = false, slices.DeleteFunc(past.Earlier, isApplied); !a.Pending.IsPinned() {
			past.ForgetSince(a.Pending.Ref())
		}
	case keeps:
		past.Earlier = slices.Insert(slices.DeleteFunc(past.Earlier, isApplied), 0, state.Earlier{ContentRef: applied, Doubts: a.Doubts.Applied})
		if past.Earlier = past.Earlier[:min(len(past.Earlier), limit.EarlierContents)]; intact && !a.Pending.Remade {
			a.shelve(&state.Kept{Content: *a.Applied, Objects: a.appliedObjects(), InNames: slices.Clone(a.InNames)})
		}
	}
	if a.Pending.Remade {
		// What is kept would bring back a password that was replaced, or a certificate that expires.
		a.shelve(nil)
	}
}

// shelve replaces what the agent keeps of the app, or with nil drops it.
func (a *App) shelve(release *state.Kept) {
	replaces := !a.Past.Kept.IsZero()
	if a.Past.Kept = (state.ContentRef{}); release != nil {
		a.Past.Kept = release.Ref()
	} else if !replaces {
		return
	}
	a.cluster.Shelf.Put(a.Name, release, replaces)
}

// noteCompletion starts a new release's record of health. It is called once that is the applied one, and is stored with it.
func (a *App) noteCompletion(isNew bool) {
	past := &a.Past
	if past.Overwritten = false; isNew {
		healthy := a.isAsApplied(v1alpha1.HealthHealthy)
		past.Healthy, past.Relapsed, a.probation = healthy, false, probation{begins: healthy}
	}
}

// LastHealthy returns the last content that was healthy and is none of some others, or zero.
func (a *App) LastHealthy(except ...state.ContentRef) state.ContentRef {
	if a.isSound() && !slices.ContainsFunc(except, a.Applied.Ref().Is) {
		return a.Applied.Ref()
	}
	for _, earlier := range a.Past.Earlier {
		if !slices.ContainsFunc(except, earlier.Is) {
			return earlier.ContentRef
		}
	}
	return state.ContentRef{}
}

// sharedDoubts returns those of the applied content's doubts that an earlier content had too. The rest are new again
// should the content that was rolled back from return.
func (a *App) sharedDoubts(content state.ContentRef) []string {
	at := slices.IndexFunc(a.Past.Earlier, func(earlier state.Earlier) bool { return earlier.Is(content) })
	return slices.DeleteFunc(slices.Clone(a.Doubts.Applied), func(doubt string) bool {
		return !a.Applied.Ref().Is(content) && (at < 0 || !slices.Contains(a.Past.Earlier[at].Doubts, doubt))
	})
}
