package v1alpha1

// AgentIdentity pins the one agent that may speak for a cluster.
//
// +kubebuilder:object:generate=true
type AgentIdentity struct {
	// Key is the SHA-256 of the agent's public key. It is empty until the cluster joins.
	Key string `json:"key,omitempty"`
	// Revoked refuses the agent until the cluster joins again with a new token.
	Revoked bool `json:"revoked,omitempty"`
}
