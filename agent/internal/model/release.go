package model

import (
	"cmp"
	"slices"

	"github.com/hubward/hubward/agent/internal/build"
	"github.com/hubward/hubward/agent/internal/claims"
	"github.com/hubward/hubward/agent/internal/guard"
	"github.com/hubward/hubward/agent/internal/hooks"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Progress is how far a pending release has got. It is not stored: a restarted agent finds out again.
type Progress struct {
	// Started says that the dependencies have been waited for, and Attempted that one pass has ended.
	Started, Attempted bool
	// StoreFirst is set for what a restarted agent could not make again the same, until it has been stored.
	StoreFirst bool
	// Queued says that the release has been queued for writing, ahead of a step that depends on how that ends.
	Queued bool
	// Outdated says that the render read the cluster before the app's dependencies were there.
	LookedUp, Waited, Outdated bool
	// MetHelm says that it is outdated by an object or a record of Helm's, and goes no further.
	MetHelm bool
	// Background says that only the cluster's capabilities have changed.
	Background bool
	// MayShare says that the app is exclusive, and that its objects have not been found to be its own alone yet.
	MayShare bool
	// DefinesKinds says that a CustomResourceDefinition was written since the catalog was last refreshed.
	DefinesKinds bool
	// Done has a flag for each of the release's objects, set once it is as wanted.
	Done  []bool
	Retry Retry
	// Waiting, Failure and Plans say why the release is not applied yet.
	Waiting, Failure string
	Plans            []v1alpha1.Plan
	// Excused says that the wait is for a person or a hook, and Unread that it is for a watch to begin.
	Excused, Unread bool
	// HookFails says that the hook which is waited for cannot run as things stand.
	HookFails bool
	// overdue is set once the wait has lasted too long.
	overdue string
	// cleared has the objects that it changes or drops, and that were missing when it last had its turn.
	cleared map[manifest.Key]bool

	// SyncFailTrouble is why the SyncFail hooks could not be run, or did not succeed.
	SyncFailTrouble string
	SyncFailRetry   Retry
	SyncFailPlans   []v1alpha1.Plan
}

// Staging says how a release came to be the pending one.
type Staging struct {
	RunHooks, Synced, Background bool
	// Ordered says that a new pin has brought it.
	Ordered bool
}

// Stage makes a release the pending one. The same release under another spec goes on from where it was.
func (a *App) Stage(result *build.Result, how Staging) {
	next := &Progress{
		LookedUp: result.LookedUp, StoreFirst: result.Varies || result.Manual || result.Helm.Unretired() != nil,
		Background: how.Background && (a.Progress == nil || a.Progress.Background),
	}
	isNew := false
	switch {
	case a.Progress != nil && result.Continues(&a.Pending.Content):
		result.Run, next.Started = a.Pending.Run, a.Progress.Started
		result.RollsBack, result.Remade = a.Pending.RollsBack, a.Pending.Remade
		if result.Run != nil && (how.Synced || how.Ordered) {
			result.Run = hooks.Resync(result.Run, result.Hooks)
		}
		if result.Kept {
			next.LookedUp, next.Waited = a.Progress.LookedUp, a.Progress.Waited
			next.StoreFirst = next.StoreFirst || a.Progress.StoreFirst
		}
	case result.Continues(a.Applied):
		next.Started = true
	default:
		if isNew = true; how.RunHooks && len(result.Hooks) > 0 && !result.InSync {
			result.Run = hooks.NewRun()
		}
	}
	if !result.Manual && (how.Synced || isNew && a.Applied != nil && !a.Applied.Manual) {
		a.WasManual = false
	}
	a.WasSensitive = a.WasSensitive || result.Sensitive
	// A suspension may end after a restart, with the hub away.
	a.Unsaved = a.Unsaved || a.WasSuspended
	a.stageDoubts(&result.Content)
	a.noteHeld(&result.Content)
	a.Pending, a.Stale = &result.Release, false
	if how.Synced {
		a.HeedSync()
	}
	a.begin(next)
	a.cluster.Turns.wake()
}

func (a *App) begin(next *Progress) {
	next.Done, next.MayShare = make([]bool, len(a.Pending.Objects)), a.Pending.Exclusive || a.Pending.Isolation != nil
	next.cleared = map[manifest.Key]bool{}
	a.Progress, a.secrets, a.cluster.converging[a.Name] = next, nil, true
	a.claimPending()
}

// ClaimRelease lets the release of an exclusive or isolated app go ahead.
func (a *App) ClaimRelease() {
	a.Progress.MayShare = false
	a.claimPending()
}

// claimPending claims the pending release's objects. One that may yet be refused claims nothing new, so that it stands in nobody's way.
func (a *App) claimPending() {
	hashes := make(map[manifest.Key]digest.Digest, len(a.Pending.Objects))
	for i := range a.Pending.Objects {
		switch key := a.Pending.Objects[i].Key(); {
		case !a.Progress.MayShare:
			hashes[key] = a.Pending.Objects[i].Hash
		case a.Has(key):
			hashes[key] = a.Inventory[key].Hash
		}
	}
	a.claim(hashes)
}

// Complete makes the pending release the applied one, and marks what it no longer has.
func (a *App) Complete() {
	c, content, background := a.cluster, a.Pending.Content, a.Progress.Background
	for _, entry := range content.Helm.Dropped {
		if a.Inventory[entry.Key()] == nil {
			a.Inventory[entry.Key()] = &entry
		}
	}
	content.Helm.Dropped, content.Helm.Surveyed = nil, false
	emptied := ""
	if a.Pending.IsEmptied() {
		emptied = guard.Emptied(a.Name)
	}
	doubt, startsPruning := a.Doubts.New(a.Doubts.Pending), content.Prune && a.Applied != nil && !a.Applied.Prune
	for key, entry := range a.Inventory {
		if entry.Leaving != nil && startsPruning {
			entry.Leaving.Doubt = cmp.Or(entry.Leaving.Doubt, doubt)
		}
		wasLeaving := entry.Leaving != nil
		switch {
		case a.stillHas(key, entry):
			entry.Leaving = nil
			continue
		case entry.Leaving == nil && entry.Run != "":
			entry.Leaving = &state.Leaving{Since: c.Position.Sequence}
		case entry.Leaving == nil && entry.Hook:
			entry.Leaving = &state.Leaving{Since: c.Position.Sequence, Doubt: doubt}
		case entry.Leaving == nil:
			entry.Leaving = &state.Leaving{Since: c.Position.Sequence, Guard: emptied, Doubt: doubt, Unconfirmed: entry.Unconfirmed}
		case emptied == "":
			// The app has objects again or may be empty, so what it still lacks is pruned like any other object.
			entry.Leaving.Guard = ""
		}
		entry.Leaving.Ordered = entry.Leaving.Ordered || !wasLeaving && content.IsPinned()
		entry.Manifest, entry.Dropped, a.Removal.Due = nil, false, true
	}

	isNew := a.Applied == nil || a.Applied.Revision != content.Revision
	if a.Applied != nil && c.Store.Durable(a.Completion) {
		a.AppliedBefore = a.Applied.Digest
	}
	if a.Applied == nil || a.Applied.Inputs() != content.Inputs() {
		a.Log().WithField("objects", len(a.Pending.Objects)).Info("Applied")
	}
	c.noteGrants(a.Pending.Objects)
	a.Applied, a.Pending, a.Progress = &content, nil, nil
	a.Doubts.Applied, a.Doubts.Pending = a.Doubts.Pending, nil
	delete(c.converging, a.Name)
	// Health is judged in the same breath, so that no status pairs the new content with an old verdict.
	a.judge()
	a.Applied.Count = a.Count
	a.noteCompletion(isNew)
	a.noteOutcomes()
	if a.Removal.Barrier = a.Save(); !background {
		a.Completion = a.Removal.Barrier
	}
	c.Wake(Pruner)
}

// stillHas reports whether an entry belongs to the pending release.
func (a *App) stillHas(key manifest.Key, entry *state.Entry) bool {
	if slices.ContainsFunc(a.cluster.Claims.On(key), func(claim claims.Claim) bool { return claim.App == a.Name }) {
		return true
	}
	if release := a.Pending; entry.Hook {
		// The object of a hook with a generated name stays until the next run has made another.
		return entry.Run != "" && (release.Run == nil || entry.Run == release.Run.ID) ||
			slices.ContainsFunc(release.Hooks, func(hook state.Hook) bool { return hook.Key() == key })
	}
	return entry.Made && entry.Name == a.Pending.Namespace
}

// HeedSync has the next pass repair all drift, and the Jobs that failed and have expired run again. While a release is
// pending they are left to it: repair would make them from the old manifest, and ahead of its hooks.
func (a *App) HeedSync() {
	a.repairOnce = true
	for _, entry := range a.Inventory {
		if !entry.Expired || entry.Failure == "" {
			continue
		}
		if entry.Rerun, a.Unsaved = a.Pending != nil, true; !entry.Rerun {
			entry.Outcome, entry.UID = state.Outcome{}, ""
		}
	}
}
