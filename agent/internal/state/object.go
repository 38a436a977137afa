package state

import (
	"encoding/json"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/kube/ignore"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// PruneRule is what an object's own annotations say about deleting it.
type PruneRule string

// Without a rule, the object's kind and its app's policy decide.
const (
	PruneNever  PruneRule = "never"
	PruneAlways PruneRule = "always"
)

// PruneRuleOf reads an object's annotations. Where they disagree, the object is kept.
func PruneRuleOf(object *unstructured.Unstructured) PruneRule {
	switch directives := manifest.DirectivesOf(object); {
	case directives.Keep:
		return PruneNever
	case directives.Prune:
		return PruneAlways
	}
	return ""
}

// Ref names an object. The version says how to ask for it, and is no part of its identity.
type Ref struct {
	Group     string `json:"group,omitempty"`
	Version   string `json:"version"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// Key returns the object's identity.
func (r Ref) Key() manifest.Key {
	return manifest.Key{Group: r.Group, Kind: r.Kind, Namespace: r.Namespace, Name: r.Name}
}

// GroupVersionKind returns the object's type.
func (r Ref) GroupVersionKind() schema.GroupVersionKind {
	return schema.GroupVersionKind{Group: r.Group, Version: r.Version, Kind: r.Kind}
}

// Is reports whether the object is of that kind.
func (r Ref) Is(kind schema.GroupKind) bool { return r.Kind == kind.Kind && r.Group == kind.Group }

// String names the object for people.
func (r Ref) String() string {
	if r.Namespace == "" {
		return r.Kind + " " + r.Name
	}
	return r.Kind + " " + r.Namespace + "/" + r.Name
}

// Compare orders objects by their identity.
func (r Ref) Compare(other Ref) int { return r.Key().Compare(other.Key()) }

// Of returns the reference as a status gives it.
func (r Ref) Of(app string) v1alpha1.ObjectRef {
	return v1alpha1.ObjectRef{Group: r.Group, Version: r.Version, Kind: r.Kind, Namespace: r.Namespace, Name: r.Name, App: app}
}

// NamespaceRef names a Namespace.
func NamespaceRef(name string) Ref { return Ref{Version: "v1", Kind: NamespaceKind.Kind, Name: name} }

// The kinds that are treated apart from the rest.
var (
	NamespaceKind  = schema.GroupKind{Kind: "Namespace"}
	SecretKind     = schema.GroupKind{Kind: "Secret"}
	JobKind        = schema.GroupKind{Group: "batch", Kind: "Job"}
	PVCKind        = schema.GroupKind{Kind: "PersistentVolumeClaim"}
	VolumeKind     = schema.GroupKind{Kind: "PersistentVolume"}
	CRDKind        = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
	AutoscalerKind = schema.GroupKind{Group: "autoscaling", Kind: "HorizontalPodAutoscaler"}
)

// Ignore names the fields of an object that others may change.
type Ignore = ignore.Rules

// Object is one rendered object, ready to apply.
type Object struct {
	Ref
	Manifest json.RawMessage `json:"manifest,omitempty"`
	Hash     digest.Digest   `json:"hash,omitzero"`
	Order    int             `json:"order,omitempty"`
	Prune    PruneRule       `json:"prune,omitempty"`
	Recreate bool            `json:"recreate,omitempty"`
	Ignore
	// Encoded has the keys, sorted, that a Secret's manifest gave as data and not as stringData.
	Encoded []string `json:"encoded,omitempty"`
	// Autoscaled says that the same render has an autoscaler for the object.
	Autoscaled bool `json:"autoscaled,omitempty"`
	// Expires marks a Job that Kubernetes deletes once it has finished.
	Expires bool `json:"expires,omitempty"`
	// MetadataOnly marks a Namespace that stands only for the labels and annotations that the app needs of it.
	MetadataOnly bool `json:"metadataOnly,omitempty"`
}

// SameAs reports whether applying one or the other comes to the same.
func (o *Object) SameAs(other *Object) bool {
	return o.Hash == other.Hash && o.Autoscaled == other.Autoscaled && o.NameSameFields(other.Ignore)
}

// Decode returns the manifest as an object.
func (o *Object) Decode() (*unstructured.Unstructured, error) {
	decoded := &unstructured.Unstructured{}
	return decoded, decoded.UnmarshalJSON(o.Manifest)
}

// Entry is an object that the agent has written, or may have. It is stored before the first write, and
// dropped only once the object is confirmed gone or is deliberately let go.
type Entry struct {
	// Object is what was last applied. It has no manifest until then, and none if it is a hook or implied.
	Object
	// UID is empty from before the object is created until the API server has answered.
	UID types.UID `json:"uid,omitempty"`
	// Fingerprint and AppliedAt are what the apply left; see apply.Ownership.
	Fingerprint uint64 `json:"fingerprint,omitempty"`
	AppliedAt   string `json:"appliedAt,omitempty"`
	Hook        bool   `json:"hook,omitempty"`
	// Run is the ID of the run that made a hook with a generated name.
	Run string `json:"run,omitempty"`
	// Made marks a namespace that the agent created.
	Made bool `json:"made,omitempty"`
	// Adopted marks an object that was there before, and that neither an agent nor a tool whose place it takes had made.
	Adopted bool `json:"adopted,omitempty"`
	// Inherited marks a claim that an ephemeral app has from one that was to retain it.
	Inherited bool `json:"inherited,omitempty"`
	Outcome
	// Rerun says that a sync has asked for such a failed Job again, which the pending release is to create in its order.
	Rerun bool `json:"rerun,omitempty"`
	// Retake says that the object was left to Argo CD, and is to be taken over again.
	Retake bool `json:"retake,omitempty"`
	// TrackedAs is the Application that it was taken from, if the label that Argo CD tracked it by has had to stay.
	TrackedAs string `json:"trackedAs,omitempty"`
	// Dropped says that the content which was rendered last, and is not applied yet, no longer has the object.
	Dropped bool `json:"dropped,omitempty"`
	// Unconfirmed says that this process has not seen the UID on the cluster. The one before may have made the object
	// again while it could not write its state.
	Unconfirmed bool `json:"-"`
	// Leaving is set once the app no longer wants the object.
	Leaving *Leaving `json:"leaving,omitempty"`
}

// Outcome is what has become of a Job that Kubernetes deletes once it has finished.
type Outcome struct {
	// GivenTTL says that the live Job has a time to live which its manifest lacks, as from a webhook.
	GivenTTL bool `json:"givenTTL,omitempty"`
	// Succeeded says that it was seen to, and Failure why it does not count as a success.
	Succeeded bool   `json:"succeeded,omitempty"`
	Failure   string `json:"failure,omitempty"`
	// Expired says that it has been deleted.
	Expired bool `json:"expired,omitempty"`
}

// IsApplied reports whether the entry is an ordinary object that has been applied and is still wanted.
func (e *Entry) IsApplied() bool { return e.Manifest != nil && e.Leaving == nil }

// Intent returns the entry to store before an object is first written.
func Intent(object *Object) *Entry {
	return &Entry{Object: Object{Ref: object.Ref, Order: object.Order, Prune: object.Prune}}
}

// Leaving is how far an unwanted object has got on its way out.
type Leaving struct {
	// Since is the sequence of the snapshot that dropped it, so that an old approval cannot be used again.
	Since uint64 `json:"since"`
	// Guard is why it needs approval for as long as its app renders nothing, and Doubt why it does whatever later commits do.
	Guard    string `json:"guard,omitempty"`
	Doubt    string `json:"doubt,omitempty"`
	Approved bool   `json:"approved,omitempty"`
	// Shared says that an app which stays had the object too when this one was removed, and that this is no sign of a rename.
	Shared bool `json:"shared,omitempty"`
	// Ordered says that a pin has dropped it. No commit has moved it, so it does not wait for apps that are held.
	Ordered bool `json:"ordered,omitempty"`
	// Unconfirmed is the entry's at the time.
	Unconfirmed bool `json:"unconfirmed,omitempty"`
}

// Inventory is an app's entries. It is stored as a list.
type Inventory map[manifest.Key]*Entry

// Sorted returns the entries in the order of their identities.
func (i Inventory) Sorted() []*Entry {
	return slices.SortedFunc(maps.Values(i), func(a, b *Entry) int { return a.Compare(b.Ref) })
}

// MarshalJSON implements json.Marshaler.
func (i Inventory) MarshalJSON() ([]byte, error) { return json.Marshal(i.Sorted()) }

// UnmarshalJSON implements json.Unmarshaler.
func (i *Inventory) UnmarshalJSON(data []byte) error {
	var entries []*Entry
	if err := json.Unmarshal(data, &entries); err != nil {
		return err
	}
	*i = make(Inventory, len(entries))
	for _, entry := range entries {
		(*i)[entry.Key()] = entry
	}
	return nil
}
