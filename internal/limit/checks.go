package limit

import "time"

const (
	// ChecksPerWave is the most checks that one wave of a rollout may have.
	ChecksPerWave = 10
	// CheckQueryBytes is the longest query of a check.
	CheckQueryBytes = 4 << 10
	// CheckAnswerBytes is the largest answer of Prometheus that an agent reads.
	CheckAnswerBytes = 1 << 20
	// CheckTime is how long an agent waits for Prometheus to answer a wave's checks.
	CheckTime = 10 * time.Second
	// CheckInterval is how often the leader asks each cluster of a soaking wave its checks.
	CheckInterval = 10 * time.Second
	// CheckSilenceTime is how long a cluster may give no usable answer to a check before it has failed.
	CheckSilenceTime = 5 * time.Minute
	// ClustersCheckedAtOnce is the most clusters that the leader is asking checks at any moment.
	ClustersCheckedAtOnce = 64
)
