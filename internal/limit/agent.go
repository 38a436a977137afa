package limit

import "time"

const (
	// HookTime is the longest that a hook is waited for, unless its own deadline or its app's progressTimeout is longer.
	HookTime = time.Hour
	// HookPatience is the longest wait for a Helm hook that Helm would not wait for, and how long a hook may be degraded as it starts.
	HookPatience = 2 * time.Minute
	// HookSilence is how long a hook of an unknown kind is given to get a status.
	HookSilence = 5 * time.Second
	// ConcurrentBuilds is the most apps that an agent fetches and renders at once, which bounds the bundles in its memory.
	ConcurrentBuilds = 32
	// EarlierContents is how many healthy contents of an app an agent remembers, and so how far rollbacks that name none can go.
	EarlierContents = 3
	// RelapseTime is how long a release must have been healthy for a later failure not to count against it as one to roll back to.
	RelapseTime = 10 * time.Minute
	// WarningsPerApp is the most warnings that an agent reports of one app.
	WarningsPerApp = 10
	// PlanObjects is the most objects that an agent's status lists across its plans; a plan still counts and binds the rest.
	PlanObjects = 20_000
	// ShownChanges is the most objects of one app that the dry run of a rollback or a resume shows; the rest are counted.
	ShownChanges = 200
	// ShownDiffBytes is the longest diff of one object in such a dry run; beyond it the diff is cut short.
	ShownDiffBytes = 64 << 10
	// PlanReasons is the most reasons that one plan gives for waiting.
	PlanReasons = 20
	// RetainedObjects is the most retained objects that an agent's status lists; the rest are counted.
	RetainedObjects = 500
	// StatusTextBytes is the most text of messages and warnings in an agent's status; beyond it they are cut short.
	StatusTextBytes = 4 << 20
)
