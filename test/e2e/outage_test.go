package e2e

import (
	"testing"

	"github.com/hubward/hubward/internal/testkit/wait"
)

func TestAnAgentThatCannotSeeItsClusterDoesNotCallItHealthy(t *testing.T) {
	t.Parallel()
	f := newFleet(t, setup{Files: configMapApps("1", "web"), OwnClusters: true})
	f.hubward("wait", f.repo.Head()).ok()

	cluster := f.agent("east").Cluster
	cluster.APIServer.Kill()
	wait.For(t, "the outage to show", func() error {
		return contains(f.hubward("status", "--app", "web").Stdout, "the agent cannot watch it")
	})
	f.hubward("wait", f.repo.Head(), "--timeout=1s").exits(1, "0 of 1 cluster ready")

	must(t, cluster.StartAPIServer(f.ctx()))
	f.hubward("wait", f.repo.Head()).ok()
}
