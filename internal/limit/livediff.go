package limit

import "time"

const (
	// LiveDiffBytes is the most that one diff --live sends to the hub. The clusters that do not fit are not checked.
	LiveDiffBytes = 64 << 20
	// LiveDiffEntries is the most specs, removals and bundles that one diff --live sends.
	LiveDiffEntries = 200_000
	// LiveDiffSpecBytes is the largest resolved app, values included, that diff --live checks.
	LiveDiffSpecBytes = 4 << 20
	// LiveDiffHeldBytes is the most that a principal holds of all uploads of diff --live together.
	LiveDiffHeldBytes = 128 << 20
	// LiveDiffCalls is how many runs of diff --live a principal serves at a time.
	LiveDiffCalls = 16
	// LiveDiffQueueTime is how long a further one waits for its turn.
	LiveDiffQueueTime = time.Minute
	// LiveDiffUploadTime is how long an upload may take.
	LiveDiffUploadTime = 2 * time.Minute
	// LiveDiffAgents is how many agents a principal asks for a plan at a time.
	LiveDiffAgents = 64
	// LiveDiffAskedBytes is the memory that the questions to those agents may take together. A larger one is asked alone.
	LiveDiffAskedBytes = 64 << 20
	// LiveDiffClusterTime is how long the hub waits for one agent's plan.
	LiveDiffClusterTime = 90 * time.Second
	// LiveDiffTime is how long the hub works on one diff --live. The clusters that are left are not checked.
	LiveDiffTime = 15 * time.Minute
)
