package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// OrderKind says what an order does.
type OrderKind string

// The kinds of order.
const (
	// OrderSuspension stops every apply, repair and prune.
	OrderSuspension OrderKind = "Suspension"
	// OrderPin keeps an app at earlier content.
	OrderPin OrderKind = "Pin"
)

// Order is a person's suspension or pin, on any number of clusters.
//
// +kubebuilder:object:generate=true
type Order struct {
	ID   string    `json:"id"`
	Kind OrderKind `json:"kind"`
	// App is empty for the suspension of whole clusters.
	App    string      `json:"app,omitempty"`
	By     string      `json:"by"`
	At     metav1.Time `json:"at"`
	Reason string      `json:"reason,omitempty"`
	// Until is when a suspension ends by itself, if it does.
	Until *metav1.Time `json:"until,omitempty"`
}

// OrderStatus is an order, and how far it has got.
type OrderStatus struct {
	Order `json:",inline"`
	// Selector or All is set for a suspension that also covers the clusters that come to match.
	Selector string `json:"selector,omitempty"`
	All      bool   `json:"all,omitempty"`
	// Commit is that of the pinned content, if it is known and the same on every cluster.
	Commit string `json:"commit,omitempty"`
	// Awaits names the first few of the AwaitCount inputs of which a commit must change one to end a pin, once those are known.
	Awaits     []string `json:"awaits,omitempty"`
	AwaitCount int      `json:"awaitCount,omitempty"`
	// Message says how a pin stands, once git has changed its app.
	Message string `json:"message,omitempty"`
	// Clusters has the first few of the ClusterCount that it covers.
	Clusters     []string `json:"clusters"`
	ClusterCount int      `json:"clusterCount"`
	// Unconfirmed has the first few of the UnconfirmedCount whose agents have not said that they obey it.
	Unconfirmed      []string `json:"unconfirmed,omitempty"`
	UnconfirmedCount int      `json:"unconfirmedCount,omitempty"`
	// ReadOnly tells a person that they may not end it.
	ReadOnly bool `json:"readOnly,omitempty"`
}

// OrderList is the orders in force that a person may see, the newest first.
type OrderList struct {
	Orders []OrderStatus `json:"orders"`
}

// OrderCall is the body of a request to suspend, roll back or resume. Exactly one of Clusters, Selector and All says where.
type OrderCall struct {
	// App is empty to suspend or resume whole clusters.
	App string `json:"app,omitempty"`
	// Clusters are names or globs.
	Clusters []string `json:"clusters,omitempty"`
	Selector string   `json:"selector,omitempty"`
	All      bool     `json:"all,omitempty"`
	// Order, for a resume, ends no other order than that one. With it, the call need not say where.
	Order  string `json:"order,omitempty"`
	Reason string `json:"reason,omitempty"`
	// For is how long a suspension lasts. Default: until it is resumed.
	For metav1.Duration `json:"for,omitzero"`
	// To is the ID of a content, or a commit, to roll back to. Default: the healthy content before the present one.
	To string `json:"to,omitempty"`
	// DryRun changes nothing.
	DryRun bool `json:"dryRun,omitempty"`
	// State, if given, must still be what a dry run answers.
	State string `json:"state,omitempty"`
}

// OrderAnswer says what an OrderCall does, or would do.
type OrderAnswer struct {
	// State is a digest of all that the decision rests on.
	State  string `json:"state"`
	DryRun bool   `json:"dryRun,omitempty"`
	// Orders are those that it makes or, for a resume, ends on the chosen clusters.
	Orders []OrderStatus `json:"orders"`
	// Effects has an entry for each group of clusters on which it does the same.
	Effects []Effect `json:"effects"`
}

// Effect is what an OrderCall does to an app on some clusters.
type Effect struct {
	// App is empty where it is about whole clusters.
	App      string   `json:"app,omitempty"`
	Clusters []string `json:"clusters"`
	// Refusal says why it does nothing there.
	Refusal string `json:"refusal,omitempty"`
	// Needless says that the refusal is no failure: a rollback has nothing to take back there.
	Needless bool `json:"needless,omitempty"`
	// Unknown says why its changes cannot be shown, as of a cluster that is offline.
	Unknown string `json:"unknown,omitempty"`
	// Notes are what else the person should know.
	Notes []string `json:"notes,omitempty"`
	// From and To are the contents that a rollback, or the end of a pin, goes between.
	From *Revision `json:"from,omitempty"`
	To   *Revision `json:"to,omitempty"`
	// Changes has the first of the ChangeCount objects that it would write or delete.
	Changes     []ObjectChange `json:"changes,omitempty"`
	ChangeCount int            `json:"changeCount,omitempty"`
}

// ChangeAction is what would be done to an object.
type ChangeAction string

// The things that can be done to an object.
const (
	ChangeCreate ChangeAction = "Create"
	ChangeUpdate ChangeAction = "Update"
	ChangeDelete ChangeAction = "Delete"
	ChangeHook   ChangeAction = "RunHook"
)

// ObjectChange is what would be done to one object.
type ObjectChange struct {
	Object ObjectRef    `json:"object"`
	Action ChangeAction `json:"action"`
	// Diff is a unified diff, with secrets masked. Withheld says why there is none.
	Diff     string `json:"diff,omitempty"`
	Withheld string `json:"withheld,omitempty"`
}
