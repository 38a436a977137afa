//go:build upgrade

package e2e

import (
	"testing"

	"github.com/hubward/hubward/internal/testkit/released"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func TestUpgradeTellsAnOldAgentFromItsCopy(t *testing.T) {
	fromEachRelease(t, func(t *testing.T, release *released.Build) {
		f := newOldFleet(t, setup{Release: release, Clusters: []string{"east", "west"}, Unstarted: true})
		f.startEast()
		f.kubeconfig()
		madeBefore := f.admin("cluster", "join-token", "east").ok()
		f.upgradeHub()
		f.upgradePrincipal(f.principal())
		f.requireOnlyEastAnswers()
		f.hubward("doctor", "--token", madeBefore, "--kubeconfig", f.agent("west").Cluster.Kubeconfig, "--namespace", f.Namespace).exits(1, "this is another cluster")

		twin := f.restoreEastOntoWest()
		f.startAgent("west")
		f.waitLog(twin.Server, "two clusters use the name", "too old to show which cluster")
		f.requireOnlyEastAnswers()

		f.agent("east").Kill()
		f.waitConnection("east", v1alpha1.ConnectionDisconnected)
		f.kubectl("east", "get", "--raw", "/version").exits(1, "ServiceUnavailable")
		f.upgradeAgent("east")
		f.requireOnlyEastAnswers()
	})
}
