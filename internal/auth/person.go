// Package auth holds who is who: the hub's certificate authority and signing
// key, the certificates and tokens that they issue, and the identities of
// people and agents that those prove.
package auth

import "context"

// Person is an authenticated user of the proxy, the API or the web page.
type Person struct {
	// Name and Groups are what a workload cluster is told to impersonate.
	Name   string
	Groups []string
	// Cluster is the cluster that the person's token names, or "".
	Cluster string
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
