package model

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/kube/manifest"
)

// Fork returns a copy that shares nothing which either may change, to rehearse on. It has no orders, and its apps want
// nothing new until it accepts a snapshot. It also returns what the watches know of the objects on record.
func (c *Cluster) Fork(config Config) (*Cluster, map[manifest.Key]Observed) {
	stored := &state.Stored{Position: c.Position, Apps: make(map[string]*state.App, len(c.Apps)), Retained: slices.Collect(maps.Values(c.Retained))}
	seen := map[manifest.Key]Observed{}
	for name, a := range c.Apps {
		record := deepCopy(a.App)
		record.WasSuspended, record.FrozenSince = false, time.Time{}
		stored.Apps[name] = record
		for key, entry := range a.Inventory {
			if entry.Manifest != nil || entry.Leaving != nil {
				seen[key] = c.Live.Get(entry.Ref)
			} else if _, known := seen[key]; entry.Made && !known {
				// Asking would start a watch. Without a UID, a plan reads the namespace before it deletes that.
				seen[key] = Observed{Exists: true, Synced: true}
			}
		}
	}
	for _, object := range c.Retained {
		seen[object.Key()] = c.Live.Get(object.Ref)
	}
	fork := Restore(config, stored)
	for name, a := range fork.Apps {
		original := c.Apps[name]
		a.Policy, a.Permit, a.Proposal, a.Removed = original.Policy, original.Permit, deepCopy(original.Proposal), original.Removed
		if original.RenderFailure != "" {
			a.RenderFailure = "see hubward status"
		}
		if a.Progress != nil {
			a.Progress.Attempted = true
		}
	}
	return fork, seen
}

// Supposition is how a snapshot would differ from the present one.
type Supposition struct {
	// Snapshot has the apps that are new or changed, and the rest of what is to be added. A zero Guard changes nothing.
	event.Snapshot
	Removed []string
}

// Suppose has a fork accept what a snapshot would become. The apps that this leaves alone stay as they are, also those
// that are behind.
func (c *Cluster) Suppose(present *event.Snapshot, change Supposition) {
	next := *present
	next.Apps, next.Approvals, next.Syncs, next.Unlisted = slices.Clone(change.Apps), nil, nil, change.Unlisted
	next.Sequence, next.Guard = c.Position.Sequence+1, cmp.Or(change.Guard, present.Guard)
	next.GuardedSets, next.Doubts = slices.Concat(present.GuardedSets, change.GuardedSets), map[string][]string{}
	maps.Copy(next.Doubts, present.Doubts)
	maps.Copy(next.Doubts, change.Doubts)

	changed := map[string]bool{}
	for _, name := range change.Removed {
		changed[name] = true
	}
	for _, ref := range change.Apps {
		changed[ref.Name] = true
	}
	next.Holds = slices.Concat(change.Holds, slices.DeleteFunc(slices.Clone(present.Holds), func(hold event.Hold) bool { return c.lifts(changed, hold) }))
	told := targets(&next, c.Apps)
	for name, a := range c.Apps {
		if !changed[name] && !a.Removed && told[name].Hold == "" {
			next.Apps = append(next.Apps, event.AppRef{Name: name})
		}
	}
	c.Accept(&next)
	for _, a := range c.Apps {
		a.judge()
	}
}

// lifts reports whether a hold covers an app of which it is now known what it wants.
func (c *Cluster) lifts(changed map[string]bool, hold event.Hold) bool {
	for name := range changed {
		policy := c.AppOrStranger(name).Policy
		if hold.Covers(name, policy.AppSet) || hold.CoversProject(policy.Project) {
			return true
		}
	}
	return false
}

// deepCopy shares bytes and unexported fields, which are manifests and times, and never change in place. It goes by
// reflection so that it cannot miss a field that a record gains.
func deepCopy[T any](value T) T {
	detach(reflect.ValueOf(&value).Elem())
	return value
}

func detach(value reflect.Value) {
	switch kind := value.Kind(); {
	case !value.CanSet():
	case kind == reflect.Struct:
		for _, field := range value.Fields() {
			detach(field)
		}
	case kind == reflect.Pointer && !value.IsNil():
		copied := reflect.New(value.Type().Elem())
		copied.Elem().Set(value.Elem())
		detach(copied.Elem())
		value.Set(copied)
	case kind == reflect.Slice && !value.IsNil() && value.Type().Elem().Kind() != reflect.Uint8:
		copied := reflect.MakeSlice(value.Type(), value.Len(), value.Len())
		for i := range reflect.Copy(copied, value) {
			detach(copied.Index(i))
		}
		value.Set(copied)
	case kind == reflect.Map && !value.IsNil():
		copied, item := reflect.MakeMapWithSize(value.Type(), value.Len()), reflect.New(value.Type().Elem()).Elem()
		for key, original := range value.Seq2() {
			item.Set(original)
			detach(item)
			copied.SetMapIndex(key, item)
		}
		value.Set(copied)
	}
}
