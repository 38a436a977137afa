package auth

import (
	"context"
	"crypto/x509"
	"fmt"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/util/validation"
)

// The TLS application protocols (ALPN) by which agents and other replicas tell themselves apart from people.
const (
	AgentProtocol = "hubward-agent"
	PeerProtocol  = "hubward-peer"
)

// ClusterUIDKey is the gRPC metadata key under which an agent says, with each call, which cluster it is on.
const ClusterUIDKey = "hubward-cluster-uid"

// AgentConnection is what gRPC knows of the far end of an agent's connection; it is a credentials.AuthInfo.
type AgentConnection struct {
	// Certificate is nil if the agent showed none. The handshake proved that the agent holds its key, and no more.
	Certificate *x509.Certificate
	// AdmittedAs is the join key of the agent that the connection was found to belong to.
	AdmittedAs atomic.Pointer[string]
}

// AuthType names the mechanism for gRPC.
func (*AgentConnection) AuthType() string { return "tls" }

// CheckClusterName says why a name cannot be a cluster's.
func CheckClusterName(name string) error {
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return fmt.Errorf("%q cannot be a cluster's name: use lower-case letters, digits, '-' and '.', with a letter or digit at each end", name)
	}
	return nil
}

type agentNameKey struct{}

// WithAgentName marks ctx as belonging to a call by the named cluster's agent.
func WithAgentName(ctx context.Context, name string) context.Context {
	return context.WithValue(ctx, agentNameKey{}, name)
}

// AgentName returns the cluster whose agent made the call, or "" if no agent did.
func AgentName(ctx context.Context) string {
	name, _ := ctx.Value(agentNameKey{}).(string)
	return name
}
