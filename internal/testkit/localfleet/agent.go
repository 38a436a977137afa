package localfleet

import (
	"context"
	"os"
	"path/filepath"

	"github.com/hubward/hubward/internal/testkit/localcluster"
	"github.com/hubward/hubward/internal/testkit/loopback"
)

// Agent is the agent of one workload cluster.
type Agent struct {
	Server
	// ClusterName is the name in the cluster map.
	ClusterName string
	Cluster     *localcluster.Cluster
	// TokenFile is where the agent looks for its join token.
	TokenFile string
	// Link carries this agent's connections alone, if the fleet is relayed.
	Link *loopback.Relay
}

// AddAgent prepares an agent for a cluster of the map. It has no token yet, and is not started.
func (f *Fleet) AddAgent(ctx context.Context, name string, cluster *localcluster.Cluster) (agent *Agent, err error) {
	if err := cluster.EnsureNamespace(ctx, f.Namespace); err != nil {
		return nil, err
	}
	agent = &Agent{ClusterName: name, Cluster: cluster, TokenFile: filepath.Join(f.Dir, "agent-"+name+".token")}
	agent.Server, err = f.newServer("agent-"+name, "agent", "--kubeconfig", cluster.Kubeconfig, "--token-file", agent.TokenFile)
	if err != nil {
		return nil, err
	}
	if f.Relayed {
		if agent.Link, err = f.startRelay(); err != nil {
			return nil, err
		}
		agent.Args = append(agent.Args, "--principal", agent.Link.Address())
	}
	agent.Args = append(agent.Args, f.AgentFlags...)
	return agent, nil
}

// Join gives an agent a new join token and starts it. A principal must have started before.
func (f *Fleet) Join(ctx context.Context, agent *Agent) error {
	token, err := f.admin(ctx, "cluster", "join-token", agent.ClusterName)
	if err != nil {
		return err
	}
	if err := os.WriteFile(agent.TokenFile, []byte(token), 0o600); err != nil {
		return err
	}
	return agent.Up(ctx)
}
