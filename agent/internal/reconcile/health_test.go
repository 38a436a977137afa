package reconcile

import (
	"fmt"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const crashLoop = "restartCount: 5, state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {exitCode: 137, reason: OOMKilled}}"

func (w *world) ownedBy(kind, path string) string {
	owner := w.get(path)
	return fmt.Sprintf("ownerReferences: [{apiVersion: v1, kind: %s, name: %s, uid: %s, controller: true}]", kind, owner.GetName(), owner.GetUID())
}

func barePod(name, metadata string) string {
	return object("v1", "Pod", name, metadata, "spec: {containers: [{name: web, image: web}]}")
}

func (w *world) setContainer(pod, status string) {
	w.t.Helper()
	w.edit("pod/"+pod, `status: {phase: Running, conditions: [{type: Ready, status: "True"}], containerStatuses: [{name: web, image: web, imageID: x, ready: false, `+status+"}]}", "status")
}

// rollOut does what the controllers would for a new template of Deployment web. Its one pod is named as the ReplicaSet.
func (w *world) rollOut(revision int) {
	w.t.Helper()
	name, labels := fmt.Sprint("web-", revision), fmt.Sprintf("{app: web, pod-template-hash: h%d}", revision)
	w.create("rs/", "controller", object("apps/v1", "ReplicaSet", name,
		fmt.Sprintf("labels: %s, annotations: {deployment.kubernetes.io/revision: '%d'}, %s", labels, revision, w.ownedBy("Deployment", "deploy/web")),
		"spec: {selector: {matchLabels: "+labels+"}, template: {metadata: {labels: "+labels+"}, spec: {containers: [{name: web, image: web}]}}}"))
	w.create("pod/", "controller", barePod(name, "labels: "+labels+", "+w.ownedBy("ReplicaSet", "rs/"+name)))
	w.edit("deploy/web", "status: {replicas: 1, updatedReplicas: 1, observedGeneration: "+w.field("deploy/web", "metadata.generation")+"}", "status")
}

// allowPods stands in for the controller that gives each namespace its account.
func (w *world) allowPods() {
	if w.find("sa/default") == nil {
		w.create("sa/", "controller", object("v1", "ServiceAccount", "default", "", ""))
	}
}

// confine has the next agent act with these rules in its two namespaces, and no others.
func (w *world) confine(rules string) {
	for _, namespace := range []string{w.ns, w.agentNS} {
		w.create("role/"+namespace+"/", "admin", object("rbac.authorization.k8s.io/v1", "Role", "some", "", "rules: "+rules))
		w.create("binding/"+namespace+"/", "admin", object("rbac.authorization.k8s.io/v1", "RoleBinding", "some", "",
			"roleRef: {kind: Role, name: some}, subjects: [{kind: User, name: $ns}]"))
	}
	w.cluster.Impersonate.UserName = w.ns
}

func TestACrashLoopOfThePresentRevisionIsDegradedUntilItRunsSteadily(t *testing.T) {
	w := newWorld(t)
	w.allowPods()
	const password = "c0rrect-h0rse"
	secret := object("v1", "Secret", "db", "", "stringData: {url: "+password+"}")
	w.set("web", secret+deployment("web", "1", "web:1"))
	w.converge()
	w.rollOut(1)
	w.setContainer("web-1", crashLoop)
	w.waitApp("web", v1alpha1.SyncApplied, "Degraded", "Pod web-1", "CrashLoopBackOff", "OOMKilled")

	w.set("web", secret+deployment("web", "1", "web:2"))
	if app := appOf(w.converge(), "web"); app.Health != v1alpha1.HealthProgressing {
		t.Fatalf("the fix is judged by the old pod: %+v", app)
	}
	w.rollOut(2)
	w.edit("pod/web-2", `status: {conditions: [{type: PodScheduled, status: "False", message: "no room for `+password+`"}]}`, "status")
	w.waitApp("web", v1alpha1.SyncApplied, "Progressing", "Pod web-2: it waits for a node: no room for ***")

	w.edit("pod/web-2", "status: {conditions: null}", "status")
	w.setContainer("web-2", crashLoop)
	w.waitApp("web", v1alpha1.SyncApplied, "Degraded", "Pod web-2")
	runningSince := func(ago time.Duration, restarts int) string {
		return fmt.Sprintf("restartCount: %d, state: {running: {startedAt: %q}}, lastState: {terminated: {exitCode: 1}}", restarts, time.Now().Add(-ago).Format(time.RFC3339))
	}
	w.makeAvailable("web")
	w.setContainer("web-2", runningSince(-time.Hour, 6))
	w.waitApp("web", v1alpha1.SyncApplied, "Degraded", "restarts: 6")
	w.setContainer("web-2", runningSince(28*time.Second, 6))
	w.waitApp("web", v1alpha1.SyncApplied, "Healthy")

	w.restart()
	w.converge()
	w.waitApp("web", v1alpha1.SyncApplied, "Healthy")
	if requests := matching(w.wire.take(), "/pods"); len(requests) > 0 {
		t.Errorf("a healthy app costs %q", requests)
	}
}

func TestABarePodIsJudgedAgainWhenItsTimeIsUp(t *testing.T) {
	w := newWorld(t)
	w.allowPods()
	w.set("a", barePod("alone", ""))
	w.converge()
	w.edit("pod/alone", fmt.Sprintf("status: {startTime: %q}", time.Now().Add(-27*time.Second).Format(time.RFC3339)), "status")
	w.setContainer("alone", "restartCount: 0, state: {waiting: {reason: ImagePullBackOff}}")
	w.waitApp("a", v1alpha1.SyncApplied, "Degraded", "ImagePullBackOff")
}

func TestAHookThatCannotPullFailsItsAppAndStillRuns(t *testing.T) {
	w := newWorld(t)
	w.allowPods()
	w.set("a", configMap("main", "1")+job("migrate", "task:1", "helm.sh/hook: pre-install", "helm.sh/hook-delete-policy: hook-failed"))
	w.commit()
	w.waitThere("job/migrate")
	labels := fmt.Sprintf("labels: {batch.kubernetes.io/controller-uid: %s}, ", w.get("job/migrate").GetUID())
	w.create("pod/", "controller", barePod("task", labels+w.ownedBy("Job", "job/migrate")))
	w.edit("job/migrate", `status: {startTime: "2025-01-01T00:00:00Z"}`, "status")
	w.setContainer("task", crashLoop)
	w.waitApp("a", v1alpha1.SyncWaiting, "Pod task", "CrashLoopBackOff")
	w.setContainer("task", "restartCount: 0, state: {waiting: {reason: ErrImagePull, message: not found}}")
	w.waitApp("a", v1alpha1.SyncFailed, "pre-install hook", "ErrImagePull")
	w.completeJob("migrate")
	w.waitApp("a", v1alpha1.SyncApplied, "Healthy")
}

func TestAnAgentThatMayNotLookSaysSo(t *testing.T) {
	t.Parallel()
	w := emptyWorld(t)
	w.allowPods()
	w.confine(`[{apiGroups: ["*"], resources: [secrets, deployments, replicasets, persistentvolumeclaims, horizontalpodautoscalers], verbs: ["*"]}]`)
	w.start()
	w.set("web", deployment("web", "1", "web:1"))
	w.set("disk", withSpec(volumeClaim("data", "1Gi", ""), "storageClassName: any"))
	w.converge()
	w.rollOut(1)
	w.waitApp("web", v1alpha1.SyncApplied, "Progressing", "may not list its pods")
	w.waitApp("disk", v1alpha1.SyncApplied, "Progressing", "may not get StorageClass any")
	w.makeAvailable("web")
	w.waitApp("web", v1alpha1.SyncApplied, "Healthy")
}

func TestOnlyAClaimThatWaitsForAConsumerBlocksNothing(t *testing.T) {
	w := newWorld(t)
	for name, mode := range map[string]string{"late": "WaitForFirstConsumer", "early": "Immediate"} {
		w.set(name, object("storage.k8s.io/v1", "StorageClass", "$ns-"+name, "", "provisioner: a.test/disk, volumeBindingMode: "+mode)+
			withSpec(volumeClaim(name, "1Gi", ""), "storageClassName: $ns-"+name)+
			configMap(name, "1", `hubward.io/order: "1"`)+configMap(name+"-hook", "1", "argocd.argoproj.io/hook: PostSync"))
	}
	w.set("consumer", configMap("consumer", "1"), after("late"))
	w.commit()
	w.waitApp("consumer", v1alpha1.SyncApplied)
	w.get("cm/late-hook")
	w.waitApp("early", v1alpha1.SyncWaiting, "not bound", "at once")
	w.requireAbsent("cm/early")

	w.edit("pvc/late", "metadata: {annotations: {volume.kubernetes.io/selected-node: n1}}")
	w.waitApp("late", v1alpha1.SyncApplied, "Progressing", "a pod on node n1")
}

func TestAStallIsReportedAndEndsByItself(t *testing.T) {
	w := newWorld(t)
	impatient := func(s *appspec.Spec) { s.App.Spec.SyncPolicy.ProgressTimeout = &metav1.Duration{Duration: time.Second} }
	w.set("web", deployment("web", "1", "web:1"), impatient)
	w.set("top", configMap("top", "1"), after("web"), impatient)
	w.commit()
	w.waitApp("web", v1alpha1.SyncApplied, "Degraded", "no progress for 1s: Deployment")
	w.waitApp("top", v1alpha1.SyncFailed, "no progress for 1s: waiting for app web")
	w.makeAvailable("web")
	w.waitApp("top", v1alpha1.SyncApplied, "Healthy")
	w.waitApp("web", v1alpha1.SyncApplied, "Healthy")
}

func TestRulesJudgeAtOnceWithoutWritesAndOutlastARestart(t *testing.T) {
	w := newWorld(t)
	w.set("a", configMap("a", "bad"))
	w.set("other", object("v1", "Secret", "other", "", ""))
	w.converge()
	w.waitApp("a", v1alpha1.SyncApplied, "Healthy")
	w.wire.take()

	rule := v1alpha1.HealthRule{Kind: "ConfigMap", Degraded: "data.value == 'bad'", Healthy: "true", Message: "'it is ' + data.value"}
	w.next.Health = []v1alpha1.HealthRule{rule}
	w.commit()
	if status := w.Status(); appOf(status, "a").Health == v1alpha1.HealthHealthy || appOf(status, "other").Health != v1alpha1.HealthHealthy {
		t.Fatalf("the first status under the new rules is %+v", status)
	}
	w.waitApp("a", v1alpha1.SyncApplied, "Degraded", "it is bad")
	w.stop()
	if writes := matching(w.wire.takeWrites(), "/namespaces/"+w.ns+"/"); len(writes) > 0 {
		t.Errorf("new rules wrote %q", writes)
	}

	// The first snapshot after the restart has no word on the rules.
	w.start()
	w.next.Health, w.next.HealthUnknown = nil, true
	w.commit()
	w.waitApp("a", v1alpha1.SyncApplied, "Degraded", "it is bad")

	rule.Healthy = "fromALaterRelease()"
	w.next.Health, w.next.HealthUnknown = []v1alpha1.HealthRule{rule, {Group: "batch", Kind: "Job", Degraded: "true", Healthy: "false"}}, false
	w.set("hooked", job("migrate", "task:1", "helm.sh/hook: pre-install"))
	w.commit()
	w.waitApp("a", v1alpha1.SyncApplied, "Unknown", "upgrade the agent")
	w.waitApp("hooked", v1alpha1.SyncFailed, "migrate failed")

	w.next.Health = nil
	w.commit()
	w.waitApp("a", v1alpha1.SyncApplied, "Healthy")
}

func TestOnlyTheManifestLeavesAnObjectOut(t *testing.T) {
	w := newWorld(t)
	w.allowPods()
	w.set("a", barePod("alone", ""))
	w.converge()
	w.edit("pod/alone", `metadata: {annotations: {hubward.io/health: ignore, argocd.argoproj.io/ignore-healthcheck: "true"}}`)
	w.setContainer("alone", crashLoop)
	w.waitApp("a", v1alpha1.SyncApplied, "Degraded", "CrashLoopBackOff")

	w.set("a", barePod("alone", "annotations: {hubward.io/health: ignore}")+configMap("later", "1", `hubward.io/order: "1"`))
	w.converge()
	w.waitApp("a", v1alpha1.SyncApplied, "Healthy")
	w.restart()
	w.converge()
	w.waitApp("a", v1alpha1.SyncApplied, "Healthy")

	w.set("a", barePod("alone", ""))
	w.commit()
	w.waitApp("a", v1alpha1.SyncApplied, "Degraded", "CrashLoopBackOff")
}

func TestAVerdictThatRestsOnRecentIsMadeAgainWhenItsTimeIsUp(t *testing.T) {
	w := newWorld(t)
	const isRecent = "recent({'lastTransitionTime': data.value})"
	w.next.Health = []v1alpha1.HealthRule{{Kind: "ConfigMap", Degraded: "!" + isRecent, Healthy: "metadata.name == 'well'", Message: "'since ' + data.value"}}
	since := time.Now().Add(3*time.Second - limit.RecentConditionTime).UTC().Format(time.RFC3339)
	w.set("well", configMap("well", since))
	w.set("waiting", configMap("waiting", since))
	w.commit()
	w.waitApp("well", v1alpha1.SyncApplied, "Degraded", since)
	w.waitApp("waiting", v1alpha1.SyncApplied, "Degraded", since)
}
