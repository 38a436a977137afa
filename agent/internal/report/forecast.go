package report

import (
	"encoding/json"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/hubward/hubward/agent/internal/generated"
	"github.com/hubward/hubward/agent/internal/guard"
	"github.com/hubward/hubward/agent/internal/model"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Forecast is what bringing an app to a release would do. It stands apart from the model.
type Forecast struct {
	// Account is who is to read the cluster for it.
	Account v1alpha1.ServiceAccount

	prospects []prospect
	notes     []string
	sensitive bool
	// secrets are the manifests of the app's Secrets before and after, and drawn its generated values.
	secrets []json.RawMessage
	drawn   []generated.Value
}

// prospect is an object that may be written or deleted.
type prospect struct {
	v1alpha1.ObjectChange
	// wanted has no manifest for a deletion.
	wanted  state.Object
	applied json.RawMessage
	// certain says that the manifest has changed. Otherwise only the live object can tell whether a value would.
	certain bool
	// uid is that of an object to delete whose volumes the guard would ask about.
	uid types.UID
}

// Foresee compares a release with what an app has. Drift counts if the release has Repair or SelfHeal, and what it lacks
// is pruned under its policy, so a removed app takes one with no objects. Hooks are those that would run.
func Foresee(c *model.Cluster, a *model.App, release *state.Release, hooks []state.Hook) *Forecast {
	f := &Forecast{Account: a.Account(), sensitive: a.IsSensitive() || release.Sensitive, drawn: release.Generated.Values}
	wanted := make(map[manifest.Key]bool, len(release.Objects))
	for _, object := range release.Objects {
		wanted[object.Key()] = true
		f.know(&object)
		next := prospect{ObjectChange: change(a, object.Ref, v1alpha1.ChangeUpdate), wanted: object, certain: true}
		entry := a.Inventory[object.Key()]
		if entry != nil && entry.Manifest != nil {
			next.applied, next.certain = entry.Manifest, !entry.SameAs(&object)
		}
		if next.certain || (release.Repair || release.SelfHeal) && !c.Look(entry).Matches(entry) {
			f.prospects = append(f.prospects, next)
		}
	}
	for _, hook := range release.Hooks {
		wanted[hook.Key()] = true
		f.know(&hook.Object)
	}
	for _, entry := range a.Inventory.Sorted() {
		f.know(&entry.Object)
		if !wanted[entry.Key()] && !entry.Hook && (entry.Manifest != nil || entry.Leaving != nil) {
			f.foreseeDeletion(c, a, release, entry)
		}
	}
	for _, hook := range hooks {
		f.prospects = append(f.prospects, prospect{ObjectChange: change(a, hook.Ref, v1alpha1.ChangeHook), wanted: hook.Object, certain: true})
	}
	if latest := a.Latest(); latest != nil {
		f.drawn = slices.Concat(f.drawn, latest.Generated.Values)
	}
	return f
}

func change(a *model.App, object state.Ref, action v1alpha1.ChangeAction) v1alpha1.ObjectChange {
	return v1alpha1.ObjectChange{Object: a.PublicRef(object.Of(a.Name)), Action: action}
}

func (f *Forecast) know(object *state.Object) {
	if object.Is(state.SecretKind) && object.Manifest != nil {
		f.secrets = append(f.secrets, object.Manifest)
	}
}

func (f *Forecast) foreseeDeletion(c *model.Cluster, a *model.App, release *state.Release, entry *state.Entry) {
	seen, name := c.Live.Get(entry.Ref), a.Public(entry.String())
	for _, claim := range c.Claims.On(entry.Key()) {
		if claim.App != a.Name {
			return
		}
	}
	switch {
	case seen.IsMissing():
		return
	case seen.Keep || guard.Keeps(entry, release.Policy, a.Removed && len(release.Objects) == 0, c.Agent):
		f.notes = append(f.notes, name+" is no longer wanted, and is left in place")
		return
	}
	next := prospect{ObjectChange: change(a, entry.Ref, v1alpha1.ChangeDelete), wanted: state.Object{Ref: entry.Ref}, applied: entry.Manifest, certain: true}
	switch {
	case entry.Adopted || seen.Adopted:
		f.notes = append(f.notes, guarded(name, "was not made by Hubward"))
	case !a.Removed && release.IsEmptied():
		f.notes = append(f.notes, guarded(name, "would leave the app with no objects"))
	case release.Ephemeral:
	case seen.DeletesClaims:
		f.notes = append(f.notes, guarded(name, "is set to delete its PersistentVolumeClaims with it"))
	default:
		next.uid = entry.UID
	}
	f.prospects = append(f.prospects, next)
}

func guarded(object, why string) string {
	return fmt.Sprintf("the deletion of %s waits for hubward approve, as it %s", object, why)
}
