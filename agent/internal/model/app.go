package model

import (
	"github.com/sirupsen/logrus"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/kube/health"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// App is an app's stored record, and what is known beyond it.
type App struct {
	*state.App
	Name string
	Target
	Rendering
	// Progress is set while the record has a pending release that is still to be applied.
	Progress *Progress
	Observation
	Removal Removal
	Stall   Stall
	Argo    Argo
	Restraint

	// Busy says that steps planned for the app may be in flight.
	Busy bool
	// Unsaved says that the record has changes that have not been queued for writing.
	Unsaved bool
	// Barrier is the write that must be durable before an object is created or a hook goes on.
	Barrier state.Ticket
	// Noted is the latest barrier whose new objects have been noted apart, as the state could not be written.
	Noted state.Ticket
	// Until the store has reached Completion, the status gives AppliedBefore as the applied content.
	Completion    state.Ticket
	AppliedBefore digest.Digest

	cluster *Cluster
	// wantedDoubts are those that come with the wanted content.
	wantedDoubts []string
	// secrets are the app's own, decoded when an error first needs them masked.
	secrets     []*unstructured.Unstructured
	withholding withholding
	chronicle   chronicle
	probation   probation
	// observed says that this process knows how the applied release stands.
	observed bool
}

// Target is what the latest snapshot, or a pin, says of an app. It is zero before the first.
type Target struct {
	// Want is zero for an app that is held or removed.
	Want    digest.Digest
	Hold    string
	Removed bool
	// Window says that the hold is a closed window's, and Halted that it also stops a release which is under way.
	Window, Halted bool
	// Token is that of the latest sync request, and Regenerate what it asks.
	Token      int64
	Regenerate bool
	// Recalled says that Want is what an abort sends.
	Recalled bool
	// Under a pin, Want is the pin's and Told the snapshot's.
	Pin  Pin
	Told digest.Digest
}

func (c *Cluster) add(name string, record *state.App) *App {
	a := &App{App: record, Name: name, cluster: c}
	a.Removed = record.Departure != nil
	a.Verdict, a.Stall.headway = health.Verdict{Health: v1alpha1.HealthUnknown}, record.Headway
	if latest := record.Latest(); latest != nil {
		a.Policy = latest.Policy
	}
	for _, entry := range record.Inventory {
		a.Removal.Due = a.Removal.Due || entry.Leaving != nil
		entry.Unconfirmed = entry.Leaving == nil
	}
	a.Removal.HadApplied = a.hasApplied()
	if record.Pending != nil && record.Pending.ContentID.IsZero() {
		// Release 1 did not say how far it had got.
		a.Past.Overwritten = a.Past.Overwritten || a.WouldOverwrite()
	}
	c.Apps[name] = a
	a.openHistory()
	a.restrain()
	return a
}

// Log returns a logger that names the app.
func (a *App) Log() logrus.FieldLogger { return a.cluster.Log.WithField("app", a.Name) }

// Save queues the app's record for writing. Nothing is stored of an app that has no release.
func (a *App) Save() state.Ticket {
	a.Unsaved = false
	if a.Latest() == nil || a.cluster.Apps[a.Name] != a {
		return 0
	}
	a.chronicle.unsaved = false
	return a.cluster.Store.PutApp(a.Name, a.App)
}

// IsConverging reports whether the app has a pending release that is still what it should get.
func (a *App) IsConverging() bool {
	return a.Progress != nil && !a.Removed && !a.Halted && (a.Want.IsZero() && !a.IsPinned() || a.Want == a.Pending.Digest)
}

// Plans returns what the app's content and its repairs wait for a person about.
func (a *App) Plans() []v1alpha1.Plan {
	var plans []v1alpha1.Plan
	if a.Proposal != nil {
		plans = append(plans, a.Proposal.Plan)
	}
	if a.IsConverging() {
		plans = append(append(plans, a.Progress.Plans...), a.Progress.SyncFailPlans...)
	}
	return append(plans, a.repairPlans...)
}

// isReady reports whether the apps that depend on this one may go ahead.
func (a *App) isReady() bool {
	current := a.Want.IsZero() || a.Proposal != nil || a.Applied != nil && a.Want == a.Applied.Digest && !a.HasNewValues()
	return current && !a.Removed && (a.Progress == nil || a.Progress.Background) && a.Verdict.Health == v1alpha1.HealthHealthy
}

// hasApplied reports whether any of the app has reached the cluster. An entry alone is only an intent.
func (a *App) hasApplied() bool {
	if a.Applied != nil {
		return true
	}
	for _, entry := range a.Inventory {
		if entry.Manifest != nil {
			return true
		}
	}
	return false
}

// appliedHashes returns the claims that the inventory gives. A manual app keeps its own until its removal may go ahead.
func (a *App) appliedHashes() map[manifest.Key]digest.Digest {
	hashes := make(map[manifest.Key]digest.Digest, len(a.Inventory))
	for key, entry := range a.Inventory {
		if entry.IsApplied() || entry.Manifest != nil && a.RemovalWaits() {
			hashes[key] = entry.Hash
		}
	}
	return hashes
}

// claim replaces the app's claims, and wakes those who contest or share them.
func (a *App) claim(hashes map[manifest.Key]digest.Digest) {
	for _, name := range a.cluster.Claims.Set(a.Name, hashes) {
		a.cluster.Wake(name)
	}
	a.cluster.wantsChanged()
}
