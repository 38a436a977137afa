package reconcile

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const (
	preSync     = "argocd.argoproj.io/hook: PreSync"
	ifSucceeded = "helm.sh/hook-delete-policy: hook-succeeded"
)

// freeDefinition defines a kind that takes any field.
func freeDefinition(group, kind string, annotations ...string) string {
	plural := strings.ToLower(kind) + "s"
	return object("apiextensions.k8s.io/v1", "CustomResourceDefinition", plural+"."+group, annotated(annotations), fmt.Sprintf(
		"spec: {group: %s, scope: Namespaced, names: {kind: %s, plural: %s}, versions: [{name: v1, served: true, storage: true, "+
			"schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}", group, kind, plural))
}

// custom defines a kind, for which the test is the controller, and returns an object of it.
func (w *world) custom(group, kind, name string, annotations ...string) string {
	w.applyAs("crd/"+strings.ToLower(kind)+"s."+group, "operator", freeDefinition(group, kind))
	return object(group+"/v1", kind, name, annotated(annotations), "spec: {}")
}

func TestAJobGetsTheExternalSecretOfItsWeightAndABadMomentFailsNothing(t *testing.T) {
	for _, hook := range []string{preInstall, preSync} {
		t.Run(hook, func(t *testing.T) {
			w := newWorld(t)
			w.set("a", configMap("a", "1")+job("migrate", "task:1", hook)+w.custom("external-secrets.io", "ExternalSecret", "password", hook))
			w.commit()
			w.waitThere("job/migrate")
			w.waitThere("externalsecret/password")
			requireSame := w.pin("externalsecret/password", "job/migrate")
			w.edit("externalsecret/password", `status: {conditions: [{type: Ready, status: "False", message: the store is not ready}]}`)
			w.waitApp("a", v1alpha1.SyncWaiting, "the store is not ready")
			w.restart()
			w.completeJob("migrate")
			w.commit()
			w.waitApp("a", v1alpha1.SyncWaiting, "the store is not ready")
			w.requireAbsent("cm/a")
			w.edit("externalsecret/password", `status: {conditions: [{type: Ready, status: "True"}]}`)
			w.converge()
			requireSame()
		})
	}
}

func TestAWorkflowIsDeletedOnlyOnceItHasSucceeded(t *testing.T) {
	w := newWorld(t)
	w.set("a", configMap("a", "1")+w.custom("argoproj.io", "Workflow", "migrate", preSync, "argocd.argoproj.io/hook-delete-policy: HookSucceeded")+
		configMap("alert", "1", "argocd.argoproj.io/hook: SyncFail"))
	w.commit()
	w.waitApp("a", v1alpha1.SyncWaiting, "Workflow", "yet to give it a status")
	w.edit("workflow/migrate", "status: {phase: Failed, message: no such table}")
	w.waitApp("a", v1alpha1.SyncFailed, "no such table", "hubward sync")
	w.waitThere("cm/alert")

	w.requestSync("a")
	w.commit()
	w.waitApp("a", v1alpha1.SyncWaiting, "yet to give it a status")
	w.edit("workflow/migrate", "status: {phase: Running}")
	w.restart()
	w.commit()
	w.waitApp("a", v1alpha1.SyncWaiting, "Running")
	w.requireAbsent("cm/a")
	w.edit("workflow/migrate", "status: {phase: Succeeded}")
	w.converge()
	w.requireAbsent("workflow/migrate")
}

func TestAWorkflowThatIsDeletedAsItEndsIsSeenToEnd(t *testing.T) {
	w := newWorld(t)
	w.set("a", configMap("a", "1")+w.custom("argoproj.io", "Workflow", "migrate", preSync))
	w.commit()
	w.waitApp("a", v1alpha1.SyncWaiting, "started")
	w.edit("workflow/migrate", "metadata: {finalizers: [a.test/artifacts]}")
	w.delete("workflow/migrate")
	w.edit("workflow/migrate", "status: {phase: Succeeded}")
	w.converge()
}

func TestARunOfAnUnknownKindIsNotDeletedWhileItRuns(t *testing.T) {
	w := newWorld(t)
	w.chart("a", configMap("a", "1")+freeDefinition("$ns.test", "Toy", preInstall)+
		object("$ns.test/v1", "Toy", "toy", annotated([]string{preInstall, ifSucceeded}), "status: {phase: Running}"))
	w.commit()
	w.waitApp("a", v1alpha1.SyncWaiting, "it says that it is running")
	w.edit("toy/toy", "status: {phase: Succeeded}")
	w.converge()
	w.requireAbsent("toy/toy")
}

func TestHooksThatHelmDoesNotWaitForHoldNoChartUp(t *testing.T) {
	w := newWorld(t)
	hook := annotated([]string{preInstall})
	w.chart("a", configMap("a", "1")+volumeClaim("data", "1Gi", hook)+object("v1", "ServiceAccount", "account", hook, "")+
		object("v1", "Service", "front", hook, "spec: {type: LoadBalancer, ports: [{port: 80}]}")+w.custom("$ns.test", "Toy", "toy", preInstall)+
		deployment("web", "1", "web:1", preInstall, late, ifSucceeded))
	w.commit()
	w.waitApp("a", v1alpha1.SyncWaiting, "hook Deployment", "has not seen it yet")
	w.backdate("a", limit.HookPatience)
	w.waitApp("a", v1alpha1.SyncApplied, "went on without pre-install hook Deployment")
	w.get("deploy/web")
}

func TestAWavesHooksStartTogetherAndItsClaimWaitsForAConsumer(t *testing.T) {
	w := newWorld(t)
	w.set("a", configMap("a", "1")+object("storage.k8s.io/v1", "StorageClass", "$ns", annotated([]string{preSync}), "provisioner: a.test/disk, volumeBindingMode: WaitForFirstConsumer")+
		withSpec(volumeClaim("data", "1Gi", annotated([]string{preSync})), "storageClassName: $ns")+
		job("client", "task:1", preSync)+job("server", "task:1", preSync)+deployment("proxy", "1", "web:1", preSync)+job("last", "task:1", preSync, late))
	w.commit()
	w.completeJob("server")
	w.completeJob("client")
	w.waitApp("a", v1alpha1.SyncWaiting, "hook Deployment")
	w.requireAbsent("job/last")
	w.makeAvailable("proxy")
	w.completeJob("last")
	w.converge()
}

func TestACustomResourceStillFollowsTheJobThatDefinesItsKind(t *testing.T) {
	w := newWorld(t)
	w.chart("a", job("define", "task:1", preInstall)+job("verify", "task:1", preInstall)+configMap("a", "1")+
		object("$ns.test/v1", "Toy", "toy", annotated([]string{preInstall}), "status: {phase: Ready}"))
	w.commit()
	w.waitApp("a", v1alpha1.SyncWaiting, "/define", "still to be made is pre-install hook Toy")
	w.custom("$ns.test", "Toy", "toy")
	w.completeJob("define")
	w.completeJob("verify")
	w.get("toy/toy")
	w.converge()
}

func TestAPodOutlastsAWaitForANodeAndRestarts(t *testing.T) {
	for policy, end := range map[string]string{"Always": `phase: Running, containerStatuses: null, conditions: [{type: Ready, status: "True"}]`, "OnFailure": "phase: Succeeded"} {
		t.Run(strings.ToLower(policy), func(t *testing.T) {
			w := newWorld(t)
			w.allowPods()
			w.chart("a", configMap("a", "1")+withSpec(barePod("task", annotated([]string{preInstall, "helm.sh/hook-delete-policy: hook-failed"})), "restartPolicy: "+policy))
			w.commit()
			w.waitThere("pod/task")
			requireSame := w.pin("pod/task")
			w.edit("pod/task", `status: {conditions: [{type: PodScheduled, status: "False", reason: Unschedulable}]}`, "status")
			w.waitApp("a", v1alpha1.SyncWaiting, "waits for a node")
			w.setContainer("task", crashLoop)
			w.waitApp("a", v1alpha1.SyncWaiting, "CrashLoopBackOff")
			w.backdate("a", limit.HookPatience)
			w.waitApp("a", v1alpha1.SyncFailed, "CrashLoopBackOff")
			w.edit("pod/task", "status: {"+end+"}", "status")
			w.converge()
			requireSame()
		})
	}
}
