package limit

import "time"

const (
	// TunnelsPerCluster is the most requests, watches included, that may be open through one cluster's proxy.
	TunnelsPerCluster = 10_000
	// TunnelWindowBytes is the most that one tunnel holds for a reader that has stalled.
	TunnelWindowBytes = 1 << 20
	// TunnelOpenTime is how long an agent has to open a tunnel before the request gets a 504.
	TunnelOpenTime = 10 * time.Second
	// ProxyAnswerTime is how long a cluster has to start its answer before the request gets a 504; the body may take any time.
	ProxyAnswerTime = 2 * time.Minute
	// ImpersonatedAttributes is the most groups and extra values that one request may ask to act with.
	ImpersonatedAttributes = 100
	// AppObjectsBytes is the largest answer, such as the list of an app's objects, that a principal takes from an agent.
	AppObjectsBytes = 64 << 20
)
