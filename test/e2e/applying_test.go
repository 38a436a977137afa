package e2e

import "testing"

func TestAManualAppWaitsForSyncOrApprove(t *testing.T) {
	t.Parallel()
	manual := files{"appsets/everything.yaml": everyDirectory + "      syncPolicy: {manual: true}\n"}
	f := newFleet(t, setup{Files: configMapApps("one", "a").with(manual)})
	f.waitOutput([]string{"approve", "--dry-run"}, "manual", f.ns+"/a")
	f.direct("east", "get", "configmap", "a").exits(1, "NotFound")
	f.hubward("sync", "a", "--cluster", "east").ok()
	before := f.waitValue("east", "a", "one")
	f.waitApplied()

	f.commit(configMapApp("a", "two"))
	f.waitOutput([]string{"approve", "--dry-run"}, "manual", f.ns+"/a")
	f.requireUntouched("east", before)
	f.hubward("approve", "--yes").ok()
	f.waitValue("east", "a", "two")
}

func TestWaitEndsOnlyWhenTheCommitIsHealthy(t *testing.T) {
	t.Parallel()
	f := newFleet(t, setup{Files: configMapApps("one", "a")})
	good := f.commit(configMapApp("a", "two"))
	f.hubward("wait", good, "--timeout", "90s").ok()
	if value := f.configMap("east", "a").Data["value"]; value != "two" {
		t.Fatalf("wait returned while the value was %q", value)
	}

	// Nothing on this cluster binds a claim.
	unhealthy := f.commit(files{"apps/a/claim.yaml": `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data},
  spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`})
	f.waitApplied()
	f.hubward("wait", unhealthy, "--timeout", "2s").exits(1, "progressing", "Still on their way", "PersistentVolumeClaim")
	f.direct("east", "patch", "pvc", "data", "--subresource=status", "--type=merge", "-p", `{"status":{"phase":"Bound"}}`).ok()
	f.hubward("wait", unhealthy, "--timeout", "90s").ok()

	invalid := f.commit(files{"apps/a/service.yaml": "{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 99999}]}}"})
	f.hubward("wait", invalid, "--fail-fast", "--timeout", "90s").exits(1, "between 1 and 65535")
}

func TestDriftIsRepairedWithThePrincipalDownAcrossAnAgentRestart(t *testing.T) {
	t.Parallel()
	f := newFleet(t, setup{Files: configMapApps("one", "edited", "deleted")})
	f.waitApplied()
	f.principal().Kill()
	drift := func() {
		f.direct("east", "patch", "configmap", "edited", "-p", `{"data":{"value":"drifted"}}`).ok()
		f.direct("east", "delete", "configmap", "deleted", "--wait=false").ok()
	}
	waitRepaired := func() {
		f.waitValue("east", "edited", "one")
		f.waitValue("east", "deleted", "one")
	}

	drift()
	waitRepaired()
	f.agent("east").Kill()
	drift()
	f.startAgent("east")
	waitRepaired()
}
