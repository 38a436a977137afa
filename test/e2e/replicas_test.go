package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/hubward/hubward/internal/testkit/localfleet"
	"github.com/hubward/hubward/internal/testkit/wait"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// leader returns the replica that says it leads.
func (f *fleet) leader() (leader *localfleet.Principal) {
	f.t.Helper()
	wait.For(f.t, "a leader", func() error {
		for _, replica := range f.Principals {
			if metrics, err := replica.Metrics(f.t.Context()); err == nil && strings.Contains(metrics, "\nhubward_leader 1\n") {
				leader = replica
				return nil
			}
		}
		return fmt.Errorf("none of %d replicas leads", len(f.Principals))
	})
	return leader
}

// kubeconfigFor returns the operator's kubeconfig, pointed at one replica.
func (f *fleet) kubeconfigFor(replica *localfleet.Principal) string {
	f.t.Helper()
	path := filepath.Join(f.Dir, replica.Name+".kubeconfig")
	content, err := os.ReadFile(f.kubeconfig())
	must(f.t, err)
	must(f.t, os.WriteFile(path, []byte(strings.ReplaceAll(string(content), f.Address, replica.Address)), 0o600))
	return path
}

// waitSeenWhole waits until a replica reports every cluster as connected.
func (f *fleet) waitSeenWhole(replica *localfleet.Principal) {
	f.t.Helper()
	kubeconfig := f.kubeconfigFor(replica)
	wait.For(f.t, replica.Name+" to see the whole fleet", func() error {
		var status v1alpha1.FleetStatus
		answer := f.hubward("status", "-o", "json", "--kubeconfig", kubeconfig)
		if err := json.Unmarshal([]byte(answer.Stdout), &status); err != nil || status.ClusterCounts.Connected != len(f.clusters) {
			return fmt.Errorf("it says %+v %s", status.ClusterCounts, answer.Stderr)
		}
		return nil
	})
}

func TestThreePrincipalsServeAsOneThroughAKilledLeaderAndARollingRestart(t *testing.T) {
	t.Parallel()
	f := newFleet(t, setup{
		Clusters: []string{"east", "west"}, Replicas: 3,
		Files: wavedApp("1", wave("canary", ""), wave("prod", "")).with(files{"clusters.yaml": "east: {wave: canary}\nwest: {wave: prod}\n"}),
	})
	f.waitValue("west", "web", "1")
	f.waitRollout(v1alpha1.RolloutComplete, "")
	for _, replica := range f.Principals {
		f.waitSeenWhole(replica)
		for _, cluster := range f.clusters {
			read := f.kubectlCommand(f.kubeconfigFor(replica), "--context", cluster, "get", "configmap", "web", "-o", "jsonpath={.data.value}")
			run(t, read).exits(0, "1")
		}
	}

	f.commit(wavedApp("2", wave("canary", ""), wave("prod", "approval: manual")))
	started := f.waitRollout(v1alpha1.RolloutAwaitingApproval, "prod")
	untouched := map[string]*corev1.ConfigMap{"east": f.waitValue("east", "web", "2"), "west": f.configMap("west", "web")}

	f.leader().Kill()
	f.commit(files{"README.md": "for the next leader"})
	f.waitApplied()
	f.startPrincipals()
	for _, replica := range f.Principals {
		must(t, replica.Stop())
		must(t, replica.Up(f.ctx()))
		must(t, replica.AwaitReady(f.ctx()))
		f.waitSeenWhole(replica)
	}
	f.commit(files{"README.md": "for the last leader"})
	f.waitApplied()
	for cluster, before := range untouched {
		f.requireUntouched(cluster, before)
	}
	if now := f.waitRollout(v1alpha1.RolloutAwaitingApproval, "prod"); now.ID != started.ID {
		t.Fatalf("the rollout was %s and is %s", started.ID, now.ID)
	}

	leader := f.leader()
	for _, replica := range f.Principals {
		if replica != leader {
			f.hubward("rollout", "promote", "web", "--kubeconfig", f.kubeconfigFor(replica)).ok()
			break
		}
	}
	f.waitValue("west", "web", "2")
}
