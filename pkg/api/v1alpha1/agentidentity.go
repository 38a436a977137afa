package v1alpha1

import (
	"cmp"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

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
	// ClusterUID is the UID of the cluster's namespace kube-system. The key counts on that cluster alone.
	ClusterUID string `json:"clusterUID,omitempty"`
	// Twin is set while an agent on another cluster uses the key.
	Twin *Twin `json:"twin,omitempty"`
}

// Twin is an agent that was copied to another cluster, and is refused.
//
// +kubebuilder:object:generate=true
type Twin struct {
	// ClusterUID is empty if the twin may not read it.
	ClusterUID string `json:"clusterUID,omitempty"`
	// Seen is about when it last tried to connect.
	Seen metav1.Time `json:"seen"`
	// Undeclared marks an agent that names its cluster only in its hello, and not with its tunnels or renewals.
	Undeclared bool `json:"undeclared,omitempty"`
}

// Joined reports whether an agent holds the name.
func (a AgentIdentity) Joined() bool { return a.Key != "" && !a.Revoked }

// Conflict describes the twin of the named cluster's agent, and is empty if there is none.
func (a AgentIdentity) Conflict(name string) string {
	if a.Twin == nil {
		return ""
	}
	return fmt.Sprintf("two clusters use the name %q: %s joined under it and %s is refused; give each a name and a join token of its own, "+
		"or move the name with `hubward cluster join-token %s --replace`",
		name, a.ClusterUID, cmp.Or(a.Twin.ClusterUID, "one whose agent may not get the namespace kube-system"), name)
}
