package v1alpha1

// AppPlan is what unmerged content would do to one app on one cluster, as its agent has rehearsed it. The app is fine only
// if it has neither Refusals nor NotChecked. It has no manifests and no values. Its texts are untrusted.
type AppPlan struct {
	App string `json:"app"`
	// Changes leaves out the objects that stay as they are.
	Changes []PlannedChange `json:"changes,omitempty"`
	// Refusals are what would fail, each with the reason that the API server or the agent gave.
	Refusals []Finding `json:"refusals,omitempty"`
	// Warnings are the API server's, such as those of Pod Security, and what else may fail later.
	Warnings []Finding `json:"warnings,omitempty"`
	// Approvals are the reasons for which the change, or a deletion in it, would wait for hubward approve.
	Approvals []string `json:"approvals,omitempty"`
	// NotChecked is what could not be tried. An entry with no object is about the whole app.
	NotChecked []Finding `json:"notChecked,omitempty"`
	// Notes say what else would keep the change back, such as a suspension or a pin.
	Notes []string `json:"notes,omitempty"`
	// Omitted counts, by action, the changes that were cut from the list to fit the answer.
	Omitted map[PlannedAction]int `json:"omitted,omitempty"`
}

// PlannedAction is what would become of an object.
type PlannedAction string

// The actions of a PlannedChange.
const (
	PlannedCreate PlannedAction = "create"
	// PlannedUpdate changes an object and replaces no pod.
	PlannedUpdate PlannedAction = "update"
	// PlannedRestart changes a workload so that its pods are replaced.
	PlannedRestart PlannedAction = "restart"
	// PlannedRecreate deletes an object and makes it anew, because a field that cannot change would.
	PlannedRecreate PlannedAction = "recreate"
	PlannedPrune    PlannedAction = "prune"
	// PlannedLeave leaves an object on the cluster that no app wants any more, such as a volume.
	PlannedLeave PlannedAction = "leave"
	// PlannedMove passes an object to another app.
	PlannedMove PlannedAction = "move"
	// PlannedHook runs a hook.
	PlannedHook PlannedAction = "hook"
)

// PlannedChange is what would be done to one object.
type PlannedChange struct {
	Object ObjectRef     `json:"object"`
	Action PlannedAction `json:"action"`
	// Detail says more, such as why an object is left or which app takes it.
	Detail string `json:"detail,omitempty"`
	// NeedsApproval says that it would wait for a person, for one of the plan's Approvals.
	NeedsApproval bool `json:"needsApproval,omitempty"`
}

// Finding is a refusal, a warning or something that was not checked.
type Finding struct {
	// Object is nil if it is about the whole app.
	Object  *ObjectRef `json:"object,omitempty"`
	Cause   Cause      `json:"cause"`
	Message string     `json:"message"`
}

// Cause is the kind of a Finding, by which those of many clusters can be grouped.
type Cause string

// The causes of refusals and warnings.
const (
	// CauseAdmission is a webhook, an admission policy or Pod Security.
	CauseAdmission Cause = "admission"
	CauseQuota     Cause = "quota"
	CauseImmutable Cause = "immutable"
	// CauseInvalid is an object that the API server cannot take, for any other reason.
	CauseInvalid Cause = "invalid"
	// CauseAPI is an API that the cluster does not serve, or that is deprecated.
	CauseAPI Cause = "api"
	// CausePermit is an object that the app may not have.
	CausePermit Cause = "permit"
	// CauseRender is content that does not render on this cluster, also for a chart's kubeVersion.
	CauseRender Cause = "render"
	// CauseClash is an object that another app or tool has.
	CauseClash Cause = "clash"
)

// The causes of what was not checked.
const (
	// CausePermission is a permission that the agent or the app's account lacks.
	CausePermission Cause = "permission"
	// CauseCreated is a kind, a namespace or the like that the change itself creates or alters.
	CauseCreated Cause = "created"
	// CauseSideEffects is a webhook that does not support dry runs.
	CauseSideEffects Cause = "sideEffects"
	// CauseSecrets is an app that needs what unmerged content is not given.
	CauseSecrets Cause = "secrets"
	// CauseLimit is a limit on time or size.
	CauseLimit Cause = "limit"
	// CauseUnavailable is a cluster, an agent or a webhook that gave no answer.
	CauseUnavailable Cause = "unavailable"
)
