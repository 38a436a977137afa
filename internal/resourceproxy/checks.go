package resourceproxy

import "github.com/hubward/hubward/pkg/api/v1alpha1"

// AskChecks has an agent put a wave's queries to its cluster's Prometheus.
const AskChecks Question[ChecksQuery, ChecksReply] = "/v1/checks"

// ChecksQuery has the queries without their bounds, since the hub judges.
type ChecksQuery struct {
	Queries []v1alpha1.PrometheusQuery `json:"queries"`
}

// ChecksReply has an answer for each query, in order.
type ChecksReply struct {
	Answers []CheckAnswer `json:"answers"`
}

// CheckAnswer is all that leaves a cluster of a query's result.
type CheckAnswer struct {
	// Lowest and Highest are of all the series that have a number, and are empty if none has. They are text, as JSON has no infinity.
	Lowest  string `json:"lowest,omitempty"`
	Highest string `json:"highest,omitempty"`
	// Problem says why the numbers, if any, are not the whole answer.
	Problem string `json:"problem,omitempty"`
}
