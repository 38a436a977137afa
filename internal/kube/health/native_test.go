package health

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func requireVerdict(t *testing.T, what string, got Verdict, want string) {
	t.Helper()
	health, phrase, _ := strings.Cut(want, ": ")
	name := string(got.Health)
	if got.Paused {
		name = "Paused"
	}
	if name != health || !strings.Contains(got.Message, phrase) {
		t.Errorf("%s is %+v, want %s", what, got, want)
	}
}

func TestWorkloadsAreDoneNeitherTooEarlyNorNever(t *testing.T) {
	const (
		apps       = "apiVersion: apps/v1, metadata: {generation: 2}, kind: "
		deployment = apps + "Deployment, "
		stateful   = apps + "StatefulSet, "
		daemons    = apps + "DaemonSet, "
		status     = "status: {observedGeneration: 2, "
		one        = status + "replicas: 1, readyReplicas: 1, availableReplicas: 1, "
		late       = `conditions: [{type: Progressing, status: "False", reason: ProgressDeadlineExceeded}]}`
		quota      = `conditions: [{type: ReplicaFailure, status: "True", message: exceeded quota}]}`
		onDelete   = "spec: {updateStrategy: {type: OnDelete}}, "
		claim      = "apiVersion: v1, kind: PersistentVolumeClaim, "
		balancer   = "apiVersion: v1, kind: Service, spec: {type: LoadBalancer}, "
	)
	for _, c := range [][2]string{
		{deployment + one + "updatedReplicas: 1}", "Healthy"},
		{deployment + "spec: {replicas: 0}", "Progressing: not seen"},
		{deployment + "spec: {replicas: 0}, " + status + "}", "Healthy"},
		{deployment + "status: {observedGeneration: 1, " + late, "Progressing: generation 1"},
		{deployment + status + "replicas: 2, updatedReplicas: 1, availableReplicas: 1}", "Progressing: 2 pods where 1 should be"},
		{deployment + "spec: {paused: true}, " + one + "updatedReplicas: 1}", "Healthy"},
		{deployment + "spec: {paused: true}, " + one + "}", "Paused: 0 of 1 pods updated"},
		{deployment + one + late, "Degraded: deadline"},
		{deployment + "spec: {strategy: {type: Recreate}}, " + one + late, "Progressing"},
		{deployment + status + quota, "Progressing: exceeded quota"},
		{apps + "ReplicaSet, " + status + quota, "Progressing: exceeded quota"},
		{"apiVersion: v1, kind: ReplicationController, " + status + "replicas: 1}", "Progressing: 0 of 1 pods available"},
		{stateful + onDelete + status + "replicas: 1}", "Progressing: 0 of 1 pods available"},
		{stateful + onDelete + one + "}", "Healthy"},
		{stateful + one + "}", "Progressing: 0 of 1 pods updated"},
		{stateful + "spec: {updateStrategy: {rollingUpdate: {partition: 1}}}, " + one + "}", "Healthy"},
		{stateful + "spec: {minReadySeconds: 9}, " + status + "replicas: 1, updatedReplicas: 1, readyReplicas: 1}", "Progressing: available"},
		{daemons + onDelete + status + "desiredNumberScheduled: 2, currentNumberScheduled: 2, numberAvailable: 2}", "Healthy"},
		{daemons + status + "desiredNumberScheduled: 2, currentNumberScheduled: 2, numberAvailable: 2}", "Progressing: 0 of 2 pods updated"},
		{daemons + "status: {desiredNumberScheduled: 0}", "Progressing: not seen"},
		{`apiVersion: batch/v1, kind: Job, spec: {suspend: true}, status: {startTime: "2025-01-01T00:00:00Z"}`, "Paused"},
		{`apiVersion: batch/v1, kind: Job, status: {conditions: [{type: Failed, status: "True", reason: DeadlineExceeded}]}`, "Degraded: DeadlineExceeded"},
		{claim + "status: {phase: Lost}", "Degraded"},
		{claim + "metadata: {annotations: {volume.kubernetes.io/selected-node: n1}}", "Progressing: node n1"},
		{balancer + "status: {}", "Progressing"},
		{balancer + "status: {loadBalancer: {ingress: [{hostname: a}]}}", "Healthy"},
	} {
		requireVerdict(t, c[0], new(Rules).Of(flow(t, c[0])), c[1])
	}
}

var podBirth = time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC)

func atSecond(second int) time.Time { return podBirth.Add(time.Duration(second) * time.Second) }

func stampAt(second int) string { return `"` + atSecond(second).Format(time.RFC3339) + `"` }

func podWith(list, container string) string {
	return fmt.Sprintf(`apiVersion: v1, kind: Pod, metadata: {name: p, ownerReferences: [{name: web, controller: true}]},
  status: {phase: Running, startTime: %s, conditions: [{type: Ready, status: "True"}], %s: [{name: c, %s}]}`, stampAt(0), list, container)
}

func waitsWith(reason, message string) string {
	return podWith("containerStatuses", fmt.Sprintf("state: {waiting: {reason: %s, message: %q}}", reason, message))
}

func endedAt(from, to int) string {
	return fmt.Sprintf("{terminated: {exitCode: 137, reason: OOMKilled, message: what it printed, startedAt: %s, finishedAt: %s}}", stampAt(from), stampAt(to))
}

func TestACrashLoopIsDegradedFromItsFourthCrashUntilItRunsSteadily(t *testing.T) {
	for _, list := range []string{"containerStatuses", "initContainerStatuses"} {
		judge := func(second, restarts int, state, last string) Verdict {
			return ofPod(flow(t, podWith(list, fmt.Sprintf("restartCount: %d, state: %s, lastState: %s", restarts, state, last))), atSecond(second))
		}
		running := func(since int) string { return "{running: {startedAt: " + stampAt(since) + "}}" }
		// Each run takes two seconds, and the kubelet's pauses double.
		last, start := "{}", 0
		for restarts, pause := range []int{0, 10, 20, 40, 80, 160} {
			up := []string{"Healthy", "Healthy", "Progressing", "Progressing", "Degraded", "Degraded"}[restarts]
			down := []string{"Progressing", "Progressing", "Progressing", "Degraded", "Degraded", "Degraded"}[restarts] + ": exit code 137: OOMKilled"
			what, end := fmt.Sprintf("%s after %d restarts", list, restarts), endedAt(start, start+2)
			requireVerdict(t, what+", running", judge(start+1, restarts, running(start), last), up)
			requireVerdict(t, what+", ended", judge(start+2, restarts, end, last), down)
			requireVerdict(t, what+", waiting", judge(start+2+pause, restarts, "{waiting: {reason: CrashLoopBackOff}}", end), down)
			last, start = end, start+2+pause
		}
		requireVerdict(t, "a steady run", judge(start+30, 6, running(start), last), "Healthy")
		requireVerdict(t, "a run no longer than those that ended", judge(300, 6, running(200), endedAt(0, 120)), "Degraded")
		requireVerdict(t, "one crash after a long run", judge(9001, 20, endedAt(0, 9000), last), "Progressing")
		requireVerdict(t, "a pod saved long ago", judge(9000, 1, "{waiting: {reason: CrashLoopBackOff}}", endedAt(0, 2)), "Degraded")
	}
}

func TestAPodThatCannotStartHasTimeOnlyIfThatMayHelp(t *testing.T) {
	const unscheduled = `apiVersion: v1, kind: Pod, status: {phase: Pending, conditions: [{type: PodScheduled, status: "False", message: Insufficient cpu}]}`
	for _, c := range []struct{ pod, soon, later string }{
		{waitsWith("ErrImagePull", "pull QPS exceeded"), "Progressing: QPS", "Degraded: ErrImagePull"},
		{waitsWith("ImagePullBackOff", "Back-off pulling image"), "Progressing", "Degraded: ImagePullBackOff"},
		{waitsWith("ErrImagePull", "web:9: not found"), "Degraded", "Degraded"},
		{waitsWith("InvalidImageName", ""), "Degraded", "Degraded"},
		{waitsWith("CreateContainerConfigError", `secret "db" not found`), "Progressing", `Degraded: secret "db"`},
		{waitsWith("CrashLoopBackOff", ""), "Degraded", "Degraded"},
		{unscheduled, "Progressing", "Progressing: waits for a node: Insufficient cpu"},
	} {
		pod := flow(t, c.pod)
		soon, later := ofPod(pod, atSecond(5)), ofPod(pod, atSecond(3600))
		requireVerdict(t, c.pod, soon, c.soon)
		requireVerdict(t, c.pod, later, c.later)
		if at := PodChangesAt(pod, atSecond(5)); at.IsZero() != (soon == later) || !at.IsZero() && ofPod(pod, at) != later {
			t.Errorf("%s is said to change at %s", c.pod, at)
		}
	}
}

func TestAPodsMessageIsMaskedAndClipped(t *testing.T) {
	pod := waitsWith("InvalidImageName", "https://u:hunter22@host and s3cr3t-v4lue "+strings.Repeat("x", 5000)) +
		", spec: {containers: [{env: [{name: DB_PASSWORD, value: s3cr3t-v4lue}]}]}"
	said := new(Rules).Of(flow(t, pod)).Message + new(Rules).Of(flow(t, podWith("containerStatuses", "state: "+endedAt(0, 1)))).Message
	if len(said) > 2*troubleBytes || strings.Contains(said, "hunter22") || strings.Contains(said, "s3cr3t") || strings.Contains(said, "printed") {
		t.Error(said)
	}
}

func TestAWorkloadTakesItsWorstPod(t *testing.T) {
	now, web := atSecond(5), Revision{Owner: "web"}
	crashing, slow := flow(t, waitsWith("CrashLoopBackOff", "")), flow(t, waitsWith("ImagePullBackOff", ""))
	sum := func(own Verdict, pods map[string][]Trouble) Verdict {
		finding, _ := SumUp(pods, now)
		return own.With(finding)
	}
	waiting, loop, pull := waitingf("1 of 2"), web.Troubles(crashing, nil, now), web.Troubles(slow, nil, now)
	requireVerdict(t, "three pods", sum(waiting, map[string][]Trouble{"a": pull, "b": loop, "c": loop}), "Degraded: Pod b: container c is in CrashLoopBackOff (and 1 more")
	requireVerdict(t, "a loop between crashes", sum(healthy, map[string][]Trouble{"a": loop}), "Degraded")
	requireVerdict(t, "a pod that is not needed", sum(healthy, map[string][]Trouble{"a": pull}), "Healthy")
	requireVerdict(t, "another's pod", sum(waiting, map[string][]Trouble{"a": Revision{Owner: "db"}.Troubles(crashing, nil, now)}), "Progressing")
	job := Revision{Owner: "web", Retries: true}
	requireVerdict(t, "a Job's pod", sum(waiting, map[string][]Trouble{"a": job.Troubles(crashing, nil, now)}), "Progressing: 1 of 2; Pod a")
	absent := web.Troubles(flow(t, waitsWith("ErrImagePull", "not found")), nil, now)
	requireVerdict(t, "a back-off after a refusal", sum(waiting, map[string][]Trouble{"a": web.Troubles(slow, absent, now)}), "Degraded")
}

func TestARolloutsPodsAreThoseOfItsPresentHash(t *testing.T) {
	const rollout = `apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: web, namespace: x, generation: 3},
  spec: {selector: {matchLabels: {app: web}}}, status: {currentPodHash: abc, observedGeneration: `
	if got := RevisionOf(flow(t, rollout+`"3"}`)); got.Selector != "app=web,rollouts-pod-template-hash=abc" || got.Owner != "web-abc" {
		t.Errorf("got %+v", got)
	}
	if got := RevisionOf(flow(t, rollout+`"2"}`)); got.Selector != "" {
		t.Errorf("an old status gives %+v", got)
	}
}

func TestChurnIsNoMilestone(t *testing.T) {
	of := func(status string) []Milestone {
		return Milestones(flow(t, "apiVersion: a.test/v1, kind: A, status: {"+status+"}"))
	}
	for _, c := range []struct {
		before, after string
		advances      bool
	}{
		{"updatedNumberScheduled: 7", "updatedNumberScheduled: 8", true},
		{"phase: Creating", "phase: Restoring", true},
		{"restore: {progress: 10%}", "restore: {progress: 11%}", true},
		{`conditions: [{type: A, status: "False"}]`, `conditions: [{type: A, status: "True"}]`, true},
		{"nodes: {a: {phase: Done}, b: {phase: Running}, c: {phase: Running}}", "nodes: {a: {phase: Done}, b: {phase: Done}, c: {phase: Running}}", true},
		{"nodes: {a: {phase: Running}}", "nodes: {b: {phase: Running}}", false},
		{`conditions: [{type: A, status: "True", lastHeartbeatTime: a}]`, `conditions: [{type: A, status: "True", lastHeartbeatTime: b}]`, false},
		{"failed: 1, retries: 1, observedGeneration: 1, updatedAt: '10:01'", "failed: 2, retries: 2, observedGeneration: 2, updatedAt: '10:02'", false},
		{"updated: 1735689600", "updated: 1735689660", false},
		{"containerStatuses: [{restartCount: 1}]", "containerStatuses: [{restartCount: 2}]", false},
	} {
		if advances := !sets.New(of(c.before)...).HasAll(of(c.after)...); advances != c.advances {
			t.Errorf("from %s to %s: progress is %v", c.before, c.after, advances)
		}
	}
}

func TestARuleThatAnAgentCannotReadMakesItsKindsUnknown(t *testing.T) {
	kite, other := flow(t, "apiVersion: example.test/v1, kind: Kite"), flow(t, "apiVersion: v1, kind: ConfigMap")
	edition := NewEdition([]v1alpha1.HealthRule{{Group: "example.test", Kind: "*", Healthy: "newFunction()"}})
	requireVerdict(t, "its kind", edition.Of(kite), "Unknown: upgrade the agent")
	requireVerdict(t, "another kind", edition.Of(other), "Healthy")
	requireVerdict(t, "any kind", NewEdition([]v1alpha1.HealthRule{{Kind: "K*", Healthy: "true"}}).Of(other), "Unknown: health[0].kind")
}
