package v1alpha1

// SyncState says how far an agent has got with an app.
type SyncState string

// The states of an app on its cluster.
const (
	// SyncPending: the content is being fetched, rendered or applied.
	SyncPending SyncState = "Pending"
	// SyncWaiting: a dependency, an earlier order or a hook is not healthy yet.
	SyncWaiting SyncState = "Waiting"
	// SyncManual: new content waits for a person.
	SyncManual SyncState = "Manual"
	// SyncApplied: the received content is on the cluster.
	SyncApplied SyncState = "Applied"
	// SyncDrifted: it was applied, has since been changed by others, and is not being repaired.
	SyncDrifted SyncState = "Drifted"
	// SyncFailed: it does not render or apply, or has waited too long. The agent tries again by itself.
	SyncFailed SyncState = "Failed"
	// SyncHeld: what the app should be is unknown, so its last good state is kept; or the agent holds it, for what HeldFor says.
	SyncHeld SyncState = "Held"
	// SyncRemoving: the app is no longer wanted, and some of its objects are still to go.
	SyncRemoving SyncState = "Removing"
)

// The values of AppStatus.HeldFor.
const (
	// HeldForArgoCD: Argo CD manages objects of the app, so the agent changes nothing of it.
	HeldForArgoCD = "Argo CD"
	// HeldForValues: the cluster lacks what the app's valuesFrom names. The agent still repairs what the app has.
	HeldForValues = "valuesFrom"
	// HeldForWindow: a closed window lets nothing new begin. Sync is not Held then, and tells of what the app has.
	HeldForWindow = "window"
)

// Health says whether an app's objects work.
type Health string

// An app is as healthy as its least healthy object.
const (
	HealthUnknown     Health = "Unknown"
	HealthHealthy     Health = "Healthy"
	HealthProgressing Health = "Progressing"
	HealthDegraded    Health = "Degraded"
)

// AppStatus is what an agent reports of one app. Content is named by the digest of the app's spec.
type AppStatus struct {
	Name      string    `json:"name"`
	AppSet    string    `json:"appSet,omitempty"`
	Project   string    `json:"project,omitempty"`
	Ephemeral bool      `json:"ephemeral,omitempty"`
	Sync      SyncState `json:"sync"`
	// AppliedProject is that of the applied content, while Project is another.
	AppliedProject string `json:"appliedProject,omitempty"`
	// Message gives the cause of any state but Applied.
	Message string `json:"message,omitempty"`
	// HeldFor says what the agent itself holds the app for. It is empty where the hub's hold is all there is to say.
	HeldFor string `json:"heldFor,omitempty"`
	// Received is the content that the agent was last told to have, and that Sync is about.
	Received string `json:"received,omitempty"`
	// Applied is the content that was last applied whole, and that Health is about.
	Applied       string   `json:"applied,omitempty"`
	Health        Health   `json:"health"`
	HealthMessage string   `json:"healthMessage,omitempty"`
	Objects       int      `json:"objects,omitempty"`
	Warnings      []string `json:"warnings,omitempty"`
	// Suspension and Pin are the IDs of the orders that the agent obeys for the app. Under a pin, Received is the pinned content's.
	Suspension string `json:"suspension,omitempty"`
	Pin        string `json:"pin,omitempty"`
	// SyncToken is the latest sync request that has been carried out.
	SyncToken int64 `json:"syncToken,omitempty"`
}

// ObjectRef names an object on a workload cluster.
type ObjectRef struct {
	Group     string `json:"group,omitempty"`
	Version   string `json:"version,omitempty"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	// App is the app that has, or last had, the object.
	App string `json:"app,omitempty"`
	// Action is set in a plan that does something other than its own action to this object.
	Action PlanAction `json:"action,omitempty"`
}

// PlanAction is what approving a Plan lets the agent do.
type PlanAction string

// A plan deletes objects, or applies the new content of a manual app.
const (
	PlanDelete PlanAction = "Delete"
	PlanApply  PlanAction = "Apply"
	// PlanMove is only for an object, which stays and passes to another app.
	PlanMove PlanAction = "Move"
)

// Plan is work that waits for `hubward approve`.
type Plan struct {
	// ID changes with anything that the plan would do, so an approval covers that exact plan and no other.
	ID      string      `json:"id"`
	Action  PlanAction  `json:"action"`
	Reasons []string    `json:"reasons"`
	Apps    []string    `json:"apps"`
	Objects []ObjectRef `json:"objects"`
	// ObjectCount is the number of objects in the plan, also when the list was cut to fit a status.
	ObjectCount int `json:"objectCount"`
	// Approval is set by the hub while the plan is approved and the agent has yet to carry it out.
	Approval *Approval `json:"approval,omitempty"`
	// Shared says that the plan has more than is shown, in projects that the person may not see.
	Shared bool `json:"shared,omitempty"`
	// ReadOnly tells a person who has grants by project that they may not approve it.
	ReadOnly bool `json:"readOnly,omitempty"`
}

// AppObjects is an agent's answer about the objects of one app.
type AppObjects struct {
	Objects []AppObject `json:"objects"`
	// Sensitive says that their manifests stay on the cluster. In an answer about no app, it is about the one object shown.
	Sensitive bool `json:"sensitive,omitempty"`
}

// AppObject is one object that an app wants.
type AppObject struct {
	ObjectRef `json:",inline"`
	// Resource is the plural name under which the API server serves the kind.
	Resource      string `json:"resource"`
	Health        Health `json:"health"`
	HealthMessage string `json:"healthMessage,omitempty"`
	Drifted       bool   `json:"drifted,omitempty"`
	// Wanted is the rendered manifest, with the data of Secrets masked. A sensitive app has none.
	Wanted Values `json:"wanted,omitempty"`
	// Upkeep is absent if the agent is too old to say.
	Upkeep *Upkeep `json:"upkeep,omitempty"`
	// Comparison is given for the one Secret that the principal asked about.
	Comparison *SecretComparison `json:"comparison,omitempty"`
	// Ignored is given for the one object that the principal is about to show.
	Ignored IgnoredFields `json:"ignored,omitzero"`
}

// IgnoredFields are where ignoreDifferences leaves a live object unlike its manifest, as JSON pointers into each.
type IgnoredFields struct {
	Wanted []string `json:"wanted,omitempty"`
	Live   []string `json:"live,omitempty"`
}

// SecretComparison is how a live Secret differs from its manifest where both are masked. It has keys, and nothing of their values.
type SecretComparison struct {
	// Data and Annotations have the keys whose live values are not the wanted ones.
	Data        []string `json:"data,omitempty"`
	Annotations []string `json:"annotations,omitempty"`
	// Dropped has the keys of the data that the app applied and no longer wants.
	Dropped []string `json:"dropped,omitempty"`
	// Failure says why the two could not be compared.
	Failure string `json:"failure,omitempty"`
}
