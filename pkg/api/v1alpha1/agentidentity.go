package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// AgentIdentity pins the one agent that may speak for a cluster.
//
// +kubebuilder:object:generate=true
type AgentIdentity struct {
	// Key is the SHA-256 of the agent's public key. It is empty until the cluster joins.
	Key string `json:"key,omitempty"`
	// NextKey is the key of a renewed certificate. It replaces Key when the agent first uses it.
	NextKey string `json:"nextKey,omitempty"`
	// JoinKey is the key that the agent joined with, which names it across renewals.
	JoinKey string `json:"joinKey,omitempty"`
	// JoinToken is the ID of the token that the agent joined with.
	JoinToken string `json:"joinToken,omitempty"`
	// Issuer is the SHA-256 of the public key of the authority that signed the certificate for Key.
	Issuer string `json:"issuer,omitempty"`
	// Expires is when that certificate ends.
	Expires *metav1.Time `json:"expires,omitempty"`
	// Revoked refuses the agent until the cluster joins again with a new token.
	Revoked bool `json:"revoked,omitempty"`
}
