// Package install holds what puts Hubward on a cluster.
package install

import "embed"

// CRDs has the definitions of the kinds that live on the management cluster, as crds/*.yaml.
//
//go:embed crds/*.yaml
var CRDs embed.FS

// AgentChart has the agent's Helm chart, under charts/agent.
//
//go:embed all:charts/agent
var AgentChart embed.FS

// PrincipalResources is what the principal's chart renders by default.
//
//go:embed kustomize/principal/resources.yaml
var PrincipalResources string
