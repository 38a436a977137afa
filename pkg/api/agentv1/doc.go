// Package agentv1 holds the gRPC services that an agent calls on a principal.
package agentv1
