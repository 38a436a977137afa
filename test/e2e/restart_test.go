package e2e

import (
	"testing"

	"github.com/hubward/hubward/internal/testkit/loopback"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func TestARestartOfEitherSideRewritesNothing(t *testing.T) {
	t.Parallel()
	f := newFleet(t, setup{Files: configMapApps("first", "steady", "moving")})
	f.waitApplied()
	steady := f.configMap("east", "steady")

	for _, step := range []struct {
		name        string
		stop, start func()
	}{
		{"principal stopped", func() { must(t, f.principal().Stop()) }, f.startPrincipals},
		{"principal killed", f.principal().Kill, f.startPrincipals},
		{"agent stopped", func() { must(t, f.agent("east").Stop()) }, func() { f.startAgent("east") }},
		{"agent killed", f.agent("east").Kill, func() { f.startAgent("east") }},
	} {
		step.stop()
		f.commit(configMapApp("moving", step.name))
		step.start()
		f.waitValue("east", "moving", step.name)
		f.waitApplied()
		f.requireUntouched("east", steady)
	}
}

func TestAPrincipalThatHasNotEvaluatedYetDeletesNothing(t *testing.T) {
	t.Parallel()
	f := newFleet(t, setup{Files: configMapApps("one", "a", "b")})
	f.waitApplied()
	a := f.configMap("east", "a")

	must(t, f.principal().Stop())
	restoreRepo := f.hideRepo()
	f.removeCache()
	f.startPrincipals()
	f.waitMetric(f.principal().Server, "hubward_leader", 1)
	f.waitMetric(f.principal().Server, "hubward_sessions", 1)
	f.requireUntouched("east", a)

	restoreRepo()
	f.commit(configMapApp("b", "two"))
	f.waitValue("east", "b", "two")
	f.requireUntouched("east", a)
}

func TestAFreshHubTakesOverWithoutDeleting(t *testing.T) {
	t.Parallel()
	f := newFleet(t, setup{Files: configMapApps("one", "a", "b")})
	// The old hub's sequence must end up above where the new one's starts.
	for _, value := range []string{"two", "three", "four"} {
		f.commit(configMapApp("b", value))
		f.waitValue("east", "b", value)
	}
	a := f.waitValue("east", "a", "one")

	f.principal().Kill()
	f.agent("east").Kill()
	f.onHub("delete", "secrets,leases,clusters,appsetstates", "--all").ok()
	f.removeCache()
	f.commit(configMapApp("b", "five"))
	f.start()

	f.waitValue("east", "b", "five")
	f.requireUntouched("east", a)
}

func TestChangesMadeWhileTheLinkIsCutArrive(t *testing.T) {
	t.Parallel()
	f := newFleet(t, setup{Files: configMapApps("one", "a", "b")})
	f.waitApplied()

	f.agent("east").Link.Cut()
	f.waitConnection("east", v1alpha1.ConnectionDisconnected)
	f.commit(configMapApp("a", "two"))
	f.repo.Remove("apps/b")
	f.commit(configMapApp("c", "one"))
	must(t, f.principal().Stop())
	f.startPrincipals()
	f.agent("east").Link.Restore()

	f.waitValue("east", "a", "two")
	f.waitValue("east", "c", "one")
	f.waitGone("east", "b")
}

func TestALinkThatStallsEitherWayIsReplaced(t *testing.T) {
	t.Parallel()
	f := newFleet(t, setup{Files: configMapApps("one", "a"), AgentFlags: []string{"--heartbeat=500ms"}})
	for value, direction := range map[string]loopback.Direction{"upward": loopback.ToBackend, "downward": loopback.ToClient} {
		f.waitApplied()
		f.agent("east").Link.Stall(direction)
		f.waitMetric(f.agent("east").Server, "hubward_agent_connected", 0)
		f.commit(configMapApp("a", value))
		f.agent("east").Link.Restore()
		f.waitValue("east", "a", value)
	}
}
