package e2e

import (
	"strings"
	"testing"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func TestNeitherASlipInTheMapNorARenameMovesAClusterInMidRollout(t *testing.T) {
	t.Parallel()
	f := gatedFleet(t, setup{})
	f.commit(gatedApp("2"))
	f.waitRollout(v1alpha1.RolloutAwaitingApproval, "prod")
	f.hubward("rollout", "pause", "web").ok()
	canary, prod := f.waitValue("east", "web", "2"), f.configMap("west", "web")

	f.commit(files{"clusters.yaml": "east: {cluster: eats}\nwest: {wave: prod}\n"})
	f.waitTrouble("east", "clusters.yaml:1")
	f.requireUntouched("east", canary)

	renamed := wavedApp("2", wave("canary", ""), wave("prod", "")).with(files{"clusters.yaml": "east: {wave: canry}\nwest: {wave: prod}\n"})
	renamed["appsets/web.yaml"] = strings.Replace(renamed["appsets/web.yaml"], "{name: web}", "{name: site}", 1)
	commit := f.commit(renamed)
	f.hubward("wait", commit, "--cluster", "east").ok()
	f.waitApplied()
	f.hubward("rollout", "status").exits(0, "site", "Paused")
	f.requireUntouched("east", canary)
	f.requireUntouched("west", prod)

	f.hubward("rollout", "resume", "site").ok()
	f.hubward("wait", commit).ok()
	f.waitValue("west", "web", "2")
	f.hubward("rollout", "pause", "web").exits(1, `no AppSet "web"`)
}
