package limit

import "time"

const (
	// HookTime is the longest that a hook is waited for, unless its own activeDeadlineSeconds is longer.
	HookTime = time.Hour
	// ConcurrentBuilds is the most apps that an agent fetches and renders at once, which bounds the bundles in its memory.
	ConcurrentBuilds = 32
	// WarningsPerApp is the most warnings that an agent reports of one app.
	WarningsPerApp = 10
	// PlanObjects is the most objects that an agent's status lists across its plans; a plan still counts and binds the rest.
	PlanObjects = 20_000
	// PlanReasons is the most reasons that one plan gives for waiting.
	PlanReasons = 20
	// RetainedObjects is the most retained objects that an agent's status lists; the rest are counted.
	RetainedObjects = 500
	// StatusTextBytes is the most text of messages and warnings in an agent's status; beyond it they are cut short.
	StatusTextBytes = 4 << 20
)
