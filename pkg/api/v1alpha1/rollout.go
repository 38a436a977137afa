package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Rollout moves a change to an AppSet through the fleet wave by wave.
type Rollout struct {
	// Waves are in order. A cluster belongs to the first that matches; the rest form a last wave.
	Waves []Wave `json:"waves"`
	// OnFailure says what too many failed clusters, or a timeout, lead to. Default halt.
	OnFailure FailureAction `json:"onFailure,omitempty"`
}

// FailureAction is what a rollout does when a wave fails.
type FailureAction string

// A rollout that fails leaves the clusters as they are, or aborts itself.
const (
	OnFailureHalt     FailureAction = "halt"
	OnFailureRollback FailureAction = "rollback"
)

// WaveApproval says who opens a wave.
type WaveApproval string

// A wave opens by itself, or on `hubward rollout promote`.
const (
	WaveApprovalAutomatic WaveApproval = "automatic"
	WaveApprovalManual    WaveApproval = "manual"
)

// Wave is a group of clusters that get a change together.
type Wave struct {
	Name string `json:"name"`
	// Selector matches the keys of a cluster in the cluster map.
	Selector *metav1.LabelSelector `json:"selector,omitempty"`
	// Soak is how long the wave must stay healthy before the next opens.
	Soak metav1.Duration `json:"soak,omitzero"`
	// MaxInFlight is how many of the wave's clusters may be changing at once: a count or a percentage. Default all.
	MaxInFlight *intstr.IntOrString `json:"maxInFlight,omitempty"`
	// MaxFailures is how many of the wave's clusters may fail without halting the rollout. Default 0.
	MaxFailures int `json:"maxFailures,omitempty"`
	// Timeout halts the rollout when the wave has made no progress for this long.
	Timeout  metav1.Duration `json:"timeout,omitzero"`
	Approval WaveApproval    `json:"approval,omitempty"`
	// Checks are asked of each of the wave's changed clusters, during the soak and at its end.
	Checks []Check `json:"checks,omitempty"`
}

// Check is a query whose every value must be within bounds. It needs max, min or both.
type Check struct {
	Name       string          `json:"name"`
	Prometheus PrometheusQuery `json:"prometheus"`
	// Max is the highest value that passes.
	Max *float64 `json:"max,omitempty"`
	// Min is the lowest value that passes.
	Min *float64 `json:"min,omitempty"`
}

// PrometheusQuery is an instant query of a cluster's own Prometheus.
type PrometheusQuery struct {
	// Service is NAMESPACE/NAME:PORT, and must be among the agent's --check-services.
	Service string `json:"service"`
	// Query is PromQL that gives a vector or a scalar. It is sent as it is written.
	Query string `json:"query"`
}
