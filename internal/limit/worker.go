package limit

import "time"

const (
	// WorkerTime is the most processor time that rendering one app, or packing one source, may take. Waiting does not count.
	WorkerTime = 15 * time.Second
	// KustomizeTimeFactor is how many times as long an app may take to render if Kustomize builds or changes it.
	KustomizeTimeFactor = 4
	// WorkerBytes is the most memory that rendering or packing may take; in a container with a memory limit it may be less.
	WorkerBytes = 2 << 30
	// WorkerStackBytes is the most stack that rendering or packing may take, which bounds how deeply templates call each other.
	WorkerStackBytes = 32 << 20
	// WorkerSilenceTime is how long a worker that has a job may be silent, however little processor time it gets.
	WorkerSilenceTime = 10 * time.Minute
	// WorkerIdleTime is how long an agent keeps a worker that has no job.
	WorkerIdleTime = 20 * time.Second
	// PrincipalWorkerIdleTime is how long a principal keeps a worker that has no job.
	PrincipalWorkerIdleTime = time.Hour
	// WorkerRetryTime is how long an app whose render killed its worker fails at once, before the same content is tried again.
	WorkerRetryTime = 15 * time.Minute
)
