package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Rollout moves a change to an AppSet through the fleet wave by wave.
type Rollout struct {
	// Waves are in order. A cluster belongs to the first that matches; the rest form a last wave.
	Waves []Wave `json:"waves"`
}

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
}
