package install

import "embed"

// AgentChart has the agent's Helm chart, under charts/agent.
//
//go:embed all:charts/agent
var AgentChart embed.FS
