package limit

import "time"

const (
	// ProgressTime is how long an app may make no progress before it has failed, unless its syncPolicy.progressTimeout says otherwise.
	ProgressTime = 15 * time.Minute
	// MilestonesPerObject is the most counts, phases and conditions in one object's status that an agent follows for progress.
	MilestonesPerObject = 64
	// WatchOutageTime is how long an agent may be unable to watch a kind before the health of those objects is Unknown.
	WatchOutageTime = 10 * time.Second
	// PodWatches is the most unhealthy workloads whose pods an agent watches at once; beyond it they take turns.
	PodWatches = 100
)
