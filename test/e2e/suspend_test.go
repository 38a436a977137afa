package e2e

import (
	"testing"

	"github.com/hubward/hubward/internal/testkit/wait"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func TestAFixByHandOutlastsASuspensionAndIsThenCommitted(t *testing.T) {
	t.Parallel()
	f := newFleet(t, setup{Clusters: []string{"east", "west"}, Files: configMapApps("bad", "web", "other")})
	f.waitApplied()
	says := func(phrases []string, args ...string) {
		t.Helper()
		wait.For(t, "hubward "+args[0], func() error { return contains(f.hubward(args...).Stdout, phrases...) })
	}
	byHand := func(cluster, name, value string) {
		f.direct(cluster, "patch", "configmap", name, "--patch", `{"data":{"value":"`+value+`"}}`).ok()
	}

	f.hubward("suspend", "web").exits(2, "exactly one of")
	f.hubward("suspend", "web", "--cluster=east").exits(1, "nothing was suspended")
	f.hubward("suspend", "web", "--cluster=east", "--for=2h", "--reason=pool size", "--yes").exits(0, "Suspended: web on east, until", "hubward resume web --cluster east")
	f.waitMetric(f.agent("east").Server, "hubward_agent_suspended_apps", 1)
	byHand("east", "web", "good")
	fixed := f.configMap("east", "web")
	says([]string{"Not following git", "pool size", "was changed by kubectl-patch"}, "status", "--cluster=east")
	f.hubward("wait", "--timeout=1s").exits(1, "Suspended: web on east")
	f.hubward("resume", "web", "--cluster=east", "--dry-run").exits(0, "update ConfigMap", "-  value: good", "+  value: bad")

	// The agent obeys across its own restart, with the hub away.
	f.principal().Kill()
	f.agent("east").Kill()
	byHand("east", "other", "drifted")
	f.startAgent("east")
	f.waitValue("east", "other", "bad")
	f.requireUntouched("east", fixed)
	f.startPrincipals()

	f.commit(configMapApp("web", "good"))
	f.waitValue("west", "web", "good")
	says([]string{"new content waits"}, "status", "--cluster=east")
	f.requireUntouched("east", fixed)
	repairs, err := f.metric(f.agent("east").Server, "hubward_agent_repairs_total")
	must(t, err)
	wait.For(t, "the agent to be asked", func() error {
		return contains(f.hubward("resume", "web", "--cluster=east").Stderr, "which changes no object", "nothing was resumed")
	})
	f.hubward("resume", "web", "--cluster=east", "--yes").exits(0, "Resumed on")
	f.hubward("wait", f.repo.Head()).ok()
	f.waitMetric(f.agent("east").Server, "hubward_agent_repairs_total", repairs)

	// A cluster that is away is said not to obey, and does before it takes the commit that it has missed.
	must(t, f.agent("west").Stop())
	f.waitConnection("west", v1alpha1.ConnectionDisconnected)
	before := f.configMap("west", "web")
	f.hubward("suspend", "--all", "--yes").exits(0, "Not obeyed yet on", "west")
	f.commit(configMapApp("web", "next"))
	f.startAgent("west")
	says([]string{"new content waits"}, "status", "--cluster=west")
	f.requireUntouched("west", before)
	f.hubward("resume", "--all", "--yes").ok()
	f.waitValue("west", "web", "next")
}
