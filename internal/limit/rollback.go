package limit

import "time"

const (
	// PinInputs is the most inputs that a pin waits for one by one. Past it, the objects and files that differ most count as one input each.
	PinInputs = 500
	// RollbackInputs is the most different inputs that one rollback waits for on all its clusters. On the rest, only the pinned content or a resume ends it.
	RollbackInputs = 50_000
	// RollbackDiffs is the most clusters for which one rollback shows its changes.
	RollbackDiffs = 100
	// ConcurrentRebuilds is how many earlier commits a principal evaluates at once for rollbacks.
	ConcurrentRebuilds = 2
	// RebuildTime is how long one of those may take, with its fetches.
	RebuildTime = 30 * time.Second
)
