package limit

import "time"

const (
	// DryRunTime is how long an agent works on one `diff --live`, its wait for earlier ones included. The rest is not checked.
	DryRunTime = 45 * time.Second
	// DryRunQueue is how many of those may wait for the one that an agent is working on.
	DryRunQueue = 3
	// DryRunRequests is the most requests that an agent has in flight for one.
	DryRunRequests = 8
	// DryRunBytes is the most manifests that an agent holds for one. Further apps are not checked.
	DryRunBytes = 32 << 20
	// DryRunChanges is how many of an app's changes an agent lists. It counts the rest.
	DryRunChanges = 500
	// DryRunFindings is how many of an app's refusals an agent lists, and as many of its warnings and of what was not checked.
	DryRunFindings = 50
)
