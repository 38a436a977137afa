package e2e

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/testkit/simnode"
	"github.com/hubward/hubward/internal/testkit/wait"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func workloadOf(kind, image, spec, podSpec string) files {
	return files{"apps/web/" + kind + ".yaml": fmt.Sprintf(`{apiVersion: apps/v1, kind: %s, metadata: {name: web}, spec: {%s
  selector: {matchLabels: {kind: %[1]s}}, template: {metadata: {labels: {kind: %[1]s}}, spec: {%[3]s containers: [{name: web, image: %[4]q}]}}}}
`, kind, spec, podSpec, image)}
}

func TestACrashingCanaryFailsAtOnceAndARevertIsNotJudgedByIt(t *testing.T) {
	t.Parallel()
	deployment := func(image string) files {
		return workloadOf("Deployment", image, "", "volumes: [{name: data, persistentVolumeClaim: {claimName: data}}],")
	}
	stateful := func(image string) files {
		return workloadOf("StatefulSet", image, "podManagementPolicy: Parallel,", "")
	}
	daemons := func(image string) files { return workloadOf("DaemonSet", image, "", "") }
	good := deployment("web:1").with(stateful("web:1")).with(daemons("web:1"))
	f := newFleet(t, setup{Controllers: true, Files: wavedApp("1", wave("canary", "")).with(good).with(files{
		"clusters.yaml": "east: {wave: canary}\n",
		"apps/web/around.yaml": `{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: $NS, annotations: {hubward.io/order: "-1"}},
  provisioner: ` + simnode.Provisioner + `, volumeBindingMode: WaitForFirstConsumer}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, annotations: {hubward.io/order: "-1"}},
  spec: {storageClassName: $NS, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
---
{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {type: LoadBalancer, ports: [{port: 80}]}}
`,
	})})
	waitFor := func(commit string) outcome { return f.hubward("wait", commit, "--fail-fast", "--timeout", "90s") }
	f.hubward("wait", "--fail-fast", "--timeout", "90s").exits(0, "is healthy")

	waitFor(f.commit(deployment("web:crash"))).exits(1, "Deployment", "CrashLoopBackOff", "exit code 1")
	f.waitRollout(v1alpha1.RolloutHalted, "canary")
	waitFor(f.commit(good)).exits(0, "is healthy")

	waitFor(f.commit(daemons("web:missing"))).exits(1, "DaemonSet", "ImagePullBackOff")
	waitFor(f.commit(good.with(stateful("web:crash")))).exits(1, "StatefulSet", "Pod web-0", "CrashLoopBackOff")
	waitFor(f.commit(good)).exits(0, "is healthy")
}

func TestABrokenInitContainerIsDegradedAndAnOldPodInTheWayIsNamed(t *testing.T) {
	t.Parallel()
	stateful := func(image string) files {
		return workloadOf("StatefulSet", "web:1", "", "initContainers: [{name: setup, image: '"+image+"'}],")
	}
	f := newFleet(t, setup{Controllers: true, Files: wavedApp("1", wave("canary", "")).with(stateful("setup:crash")).with(files{"clusters.yaml": "east: {wave: canary}\n"})})
	f.hubward("wait", "--fail-fast", "--timeout", "90s").exits(1, "Pod web-0: init container setup is in CrashLoopBackOff")

	fix := f.commit(stateful("setup:2"))
	wait.For(t, "advice on the old pod", func() error {
		if said := f.hubward("status", "-o", "json").Stdout; !strings.Contains(said, "Pod web-0: it is of an earlier revision and blocks the rollout, so delete it") {
			return errors.New(said)
		}
		return nil
	})
	f.direct("east", "delete", "pod", "web-0", "--namespace", f.ns, "--wait=false").exits(0)
	f.hubward("wait", fix, "--fail-fast", "--timeout", "90s").exits(0, "is healthy")
}
