package model

import (
	"errors"
	"fmt"
	"slices"

	"github.com/hubward/hubward/agent/internal/access"
	"github.com/hubward/hubward/agent/internal/build"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/render/appspec"
)

// Values is what watches have told of the keys that apps have read for valuesFrom. It does not wait for the API server.
type Values interface {
	Get(key appspec.ValuesKey) access.Seen
}

// valuesRead is what the app's last render made of its valuesFrom.
type valuesRead struct {
	// serial is the watches' when that render began. Whatever they said until then, it has read something as new.
	serial uint64
	// tried has what it read, if it failed, and lacking says that it failed for want of a key.
	tried   []state.Value
	lacking bool
}

// valuesInUse returns what the app was last rendered from, or tried with. An app that is held or pinned has none to follow,
// unless a change is to be seen waiting for a window.
func (a *App) valuesInUse() []state.Value {
	switch {
	case a.Hold != "" && !a.Window, a.Removed, a.IsPinned():
		return nil
	case a.values.tried != nil:
		return a.values.tried
	case a.newest() != nil:
		return a.newest().Values
	}
	return nil
}

// HasNewValues reports whether a key has changed since the app's last render read it.
func (a *App) HasNewValues() (changed bool) {
	// Asking is what starts each watch, so none is left out.
	for _, value := range a.valuesInUse() {
		seen := a.cluster.Values.Get(value.ValuesKey)
		changed = changed || seen.Serial > a.values.serial && seen.Digest != value.Digest
	}
	return changed
}

// LacksValues reports whether the app is held until a key exists.
func (a *App) LacksValues() bool { return a.values.lacking }

// HasUnseenValues reports whether a watch has yet to say if a key is still as it was read.
func (a *App) HasUnseenValues() bool {
	return slices.ContainsFunc(a.valuesInUse(), func(value state.Value) bool {
		seen := a.cluster.Values.Get(value.ValuesKey)
		return seen.Serial == 0 && seen.Err == nil
	})
}

// ValuesWarnings says which changes the agent would miss as things stand.
func (a *App) ValuesWarnings() (warnings []string) {
	for _, value := range a.valuesInUse() {
		if err := a.cluster.Values.Get(value.ValuesKey).Err; err != nil {
			warnings = append(warnings, fmt.Sprintf("the agent cannot watch %s, so a change to it takes hubward sync: %v", value.Object(), err))
		}
	}
	return slices.Compact(warnings)
}

// noteFailedValues has an app that does not render wait for a change to what it has just read.
func (a *App) noteFailedValues(job *Job) {
	if errors.Is(job.Err, build.ErrFetch) {
		return
	}
	a.values = valuesRead{serial: job.ValuesSerial, tried: job.Result.Values, lacking: errors.Is(job.Err, access.ErrNoValues)}
	if a.Proposal != nil && !slices.Equal(a.Proposal.Result.Values, job.Result.Values) {
		// Nobody is to approve what the values no longer say.
		a.Proposal = nil
	}
	if a.HasNewValues() {
		a.RenderRetry.Hurry()
	}
}

// ValuesChanged wakes the apps that have read an object.
func (c *Cluster) ValuesChanged(object manifest.Key) {
	for name, a := range c.Apps {
		if slices.ContainsFunc(a.valuesInUse(), func(value state.Value) bool { return value.Object() == object }) {
			if c.Wake(name); a.HasNewValues() {
				a.RenderRetry.Hurry()
			}
		}
	}
}

// ValuesObjects returns the objects that are worth watching.
func (c *Cluster) ValuesObjects() map[manifest.Key]bool {
	objects := map[manifest.Key]bool{}
	for _, a := range c.Apps {
		for _, value := range a.valuesInUse() {
			objects[value.Object()] = true
		}
	}
	return objects
}
