// Package state is what an agent remembers on its own cluster: each app's inventory and last good render.
// The JSON form of its types is a stored format, which later versions must go on reading.
package state

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// App is all that is stored of one app.
type App struct {
	// Applied is the content that was last applied whole. Its objects are in the inventory.
	Applied *Content `json:"applied,omitempty"`
	// Pending is the content that is being applied.
	Pending   *Release  `json:"pending,omitempty"`
	Inventory Inventory `json:"inventory"`
	// Stale says that the inventory may no longer be all of Applied, because the app was being removed.
	Stale     bool  `json:"stale,omitempty"`
	SyncToken int64 `json:"syncToken,omitempty"`
	// WasManual keeps the app's removal waiting for a person after a commit has turned manual off, until a sync or later content.
	WasManual bool   `json:"wasManual,omitempty"`
	Doubts    Doubts `json:"doubts,omitzero"`
	// WasSensitive is set from when sensitive content is staged until none of its objects is left.
	WasSensitive bool `json:"wasSensitive,omitempty"`
	// InNames are the secrets that its renders have put into names meanwhile.
	InNames []string `json:"inNames,omitempty"`
	// Headway is set once the app has not been healthy for a while.
	Headway *Headway `json:"headway,omitempty"`
	// Departure is set from when a snapshot drops the app until one has it again.
	Departure *Departure `json:"departure,omitempty"`
	// NamedAccount is the service account of the last spec that was read, which need not have become a release.
	NamedAccount v1alpha1.ServiceAccount `json:"namedAccount,omitzero"`
	History      History                 `json:"history,omitzero"`
	// Standoff is set while the app is left to Argo CD.
	Standoff *Standoff `json:"standoff,omitempty"`
	// Past is for rollbacks.
	Past Past `json:"past,omitzero"`
	// WasSuspended is set from when the app is suspended until it has the content that came meanwhile.
	WasSuspended bool `json:"wasSuspended,omitempty"`
	// FrozenSince is when a suspension stopped the app's timeouts, while they stand.
	FrozenSince time.Time `json:"frozenSince,omitzero"`
}

// Doubts are what looks like a slip in the inputs of an app's applied content, of its pending release, and of its AppSet.
type Doubts struct {
	Applied []string `json:"applied,omitempty"`
	Pending []string `json:"pending,omitempty"`
	OfSet   []string `json:"ofSet,omitempty"`
}

// New returns the first of some doubts that the applied content did not have, or "".
func (d Doubts) New(doubts []string) string {
	for _, doubt := range doubts {
		if !slices.Contains(d.Applied, doubt) {
			return doubt
		}
	}
	return ""
}

// Latest returns the content that the agent last set out to apply, or nil.
func (a *App) Latest() *Content {
	if a.Pending != nil {
		return &a.Pending.Content
	}
	return a.Applied
}

// DeletionPolicy returns the policy as last applied. Content that is not applied yet can make it keep more,
// and never less.
func (a *App) DeletionPolicy() Policy {
	if a.Latest() == nil {
		return Policy{}
	}
	policy := a.Latest().Policy
	if a.Applied != nil {
		policy.Ephemeral = a.Applied.Ephemeral
		policy.Prune = policy.Prune && a.Applied.Prune
		policy.KeepOnRemoval = policy.KeepOnRemoval || a.Applied.KeepOnRemoval
	}
	policy.KeepOnRemoval = policy.KeepOnRemoval || a.Departure != nil && a.Departure.Keep
	return policy
}

// RemovalIsManual reports whether removing the app takes a person's word.
func (a *App) RemovalIsManual() bool {
	return a.WasManual || a.Applied != nil && a.Applied.Manual || a.Pending != nil && a.Pending.Manual
}

// Policy is the part of an app's spec that matters after rendering.
type Policy struct {
	AppSet          string   `json:"appSet,omitempty"`
	Project         string   `json:"project,omitempty"`
	Namespace       string   `json:"namespace,omitempty"`
	DependsOn       []string `json:"dependsOn,omitempty"`
	Ephemeral       bool     `json:"ephemeral,omitempty"`
	KeepOnRemoval   bool     `json:"keepOnRemoval,omitempty"`
	Prune           bool     `json:"prune,omitempty"`
	SelfHeal        bool     `json:"selfHeal,omitempty"`
	CreateNamespace bool     `json:"createNamespace,omitempty"`
	Manual          bool     `json:"manual,omitempty"`
	AllowEmpty      bool     `json:"allowEmpty,omitempty"`
	Exclusive       bool     `json:"exclusive,omitempty"`
	// Isolation is the permit of an app that a Project binds, and nil for any other.
	Isolation *v1alpha1.Permit `json:"isolation,omitempty"`
	// Offered stands for the document that a manual app of apps gave.
	Offered string `json:"offered,omitempty"`
	// Sensitive says that any of its objects may have a secret, and KeysOf is the project whose keys open its files.
	Sensitive bool   `json:"sensitive,omitempty"`
	KeysOf    string `json:"keysOf,omitempty"`
	// ServiceAccount is zero for an app that has the agent's own rights.
	ServiceAccount v1alpha1.ServiceAccount `json:"serviceAccount,omitzero"`
	// ProgressTimeout is nil for the default, and zero for none.
	ProgressTimeout *metav1.Duration `json:"progressTimeout,omitempty"`
}

// Release is content on its way to the cluster.
type Release struct {
	Content
	// Objects are in the order in which they are applied.
	Objects []Object `json:"objects"`
	// Run is nil when no hook is to run, as when the same content is rendered again.
	Run *Run `json:"run,omitempty"`
	// Repair says that drifted objects are applied too, even with selfHeal off.
	Repair bool `json:"repair,omitempty"`
	// RollsBack says that it goes back to earlier content, and Remade that its generated values have been made anew.
	RollsBack bool `json:"rollsBack,omitempty"`
	Remade    bool `json:"remade,omitempty"`
}

// IsEmptied reports whether the release has no object of its own, and its app does not allow that.
func (r *Release) IsEmptied() bool {
	return !r.AllowEmpty && !slices.ContainsFunc(r.Objects, func(object Object) bool { return !object.MetadataOnly })
}

// Hook is an object that is created at certain moments rather than kept in place.
type Hook struct {
	Object
	Phases         []render.Phase        `json:"phases"`
	Weight         int                   `json:"weight,omitempty"`
	DeletePolicies []render.DeletePolicy `json:"deletePolicies,omitempty"`
	// Generated says that the name is only a prefix, which each run completes.
	Generated bool `json:"generated,omitempty"`
	render.Manner
}

// Run is the progress of the hooks of one install, upgrade or removal.
type Run struct {
	// ID is written on each hook's object, which is how a restarted agent knows it from an earlier run's.
	ID    string          `json:"id"`
	Steps map[string]Step `json:"steps,omitempty"`
}

// Step is how far one hook has got in one phase.
type Step struct {
	// Intended says that the hook's object may have been created, and Started that it was.
	Intended bool `json:"intended,omitempty"`
	Started  bool `json:"started,omitempty"`
	Done     bool `json:"done,omitempty"`
	// Since is when the hook was first waited for.
	Since time.Time `json:"since,omitzero"`
	// Excused is how much of the time since then has passed under suspensions that have ended.
	Excused time.Duration `json:"excused,omitempty"`
	// Failure is why a hook that is done did not succeed.
	Failure string `json:"failure,omitempty"`
	// TimedOut says that the hook failed by not ending, and so may still be running.
	TimedOut bool `json:"timedOut,omitempty"`
	// Failing says that a hook under way is degraded, and that a sync may make it anew.
	Failing bool `json:"failing,omitempty"`
	// Left says that the phase went on without the hook's having succeeded.
	Left bool `json:"left,omitempty"`
	// Cleaned says that the delete policy has been carried out.
	Cleaned bool `json:"cleaned,omitempty"`
}

// UnderWay reports whether the hook has begun and not ended.
func (s Step) UnderWay() bool { return !s.Done && s != Step{} }

// Departure is how far a removed app has got on its way out.
type Departure struct {
	// Among is how many apps the cluster had when this one was dropped, so that later ones cannot dilute the count.
	Among int `json:"among"`
	// Guard is why the removal needs approval, whatever later commits do.
	Guard string `json:"guard,omitempty"`
	// Since is the sequence of the snapshot that dropped the app.
	Since uint64 `json:"since,omitempty"`
	// Manual says that the app was manual, and that nobody has let its removal go ahead yet.
	Manual bool `json:"manual,omitempty"`
	// Moved says that other apps want some of its objects, which the inventory no longer shows once they have them.
	Moved bool `json:"moved,omitempty"`
	// Keep says that the last spec read had the objects stay, even if that spec was never applied.
	Keep bool `json:"keep,omitempty"`
	// Run is set once deletion has begun, if the app has delete hooks.
	Run *Run `json:"run,omitempty"`
	// SkipHooks is set after a delete hook has failed, and for an app that lives on under another name.
	SkipHooks bool `json:"skipHooks,omitempty"`
	// CutShort says that the latter came to light when its pre-delete hooks had begun, and had not all succeeded.
	CutShort bool `json:"cutShort,omitempty"`
}

// Retained is an object that was left in place when its app was removed.
type Retained struct {
	Ref
	App string `json:"app"`
	// UID tells it from one that someone has made in its place. Release 1 stored none.
	UID types.UID `json:"uid,omitempty"`
	// Public is what the hub is told of it, if its app was sensitive.
	Public v1alpha1.ObjectRef `json:"public,omitzero"`
}
