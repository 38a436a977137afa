package health

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

var (
	deploymentKind  = schema.GroupKind{Group: "apps", Kind: "Deployment"}
	statefulSetKind = schema.GroupKind{Group: "apps", Kind: "StatefulSet"}
	daemonSetKind   = schema.GroupKind{Group: "apps", Kind: "DaemonSet"}
	replicaSetKind  = schema.GroupKind{Group: "apps", Kind: "ReplicaSet"}
	replicationKind = schema.GroupKind{Kind: "ReplicationController"}
	jobKind         = schema.GroupKind{Group: "batch", Kind: "Job"}
	podKind         = schema.GroupKind{Kind: "Pod"}
	claimKind       = schema.GroupKind{Kind: "PersistentVolumeClaim"}
	serviceKind     = schema.GroupKind{Kind: "Service"}
	apiServiceKind  = schema.GroupKind{Group: "apiregistration.k8s.io", Kind: "APIService"}
)

// nativeJudges are for the kinds that kstatus calls done too early, or never. Each gets an object whose controller is
// not known to be behind.
var nativeJudges = map[schema.GroupKind]func(*unstructured.Unstructured) Verdict{
	deploymentKind: ofDeployment, statefulSetKind: ofStatefulSet, daemonSetKind: ofDaemonSet, replicaSetKind: ofReplicaSet,
	replicationKind: ofReplicaSet, jobKind: ofJob, claimKind: ofClaim, serviceKind: ofService, apiServiceKind: ofAPIService,
	podKind: func(pod *unstructured.Unstructured) Verdict { return ofPod(pod, time.Now()) },
}

// ofNative judges Kubernetes' own workloads, pods, claims and the like, and reports false for any other kind.
// The caller fills in a Rule that is left empty.
func ofNative(object *unstructured.Unstructured) (Verdict, bool) {
	kind := object.GroupVersionKind().GroupKind()
	judge := nativeJudges[kind]
	switch {
	case judge == nil && status.GetLegacyConditionsFn(object) == nil:
		return Verdict{}, false
	case judge == nil:
		return byKstatus(object), true
	}
	// Few kubelets report a pod's generation.
	if observed, dated, _ := unstructured.NestedInt64(object.Object, "status", "observedGeneration"); dated && kind != podKind && observed < object.GetGeneration() {
		return waitingf("its controller has seen generation %d, not yet %d", observed, object.GetGeneration()), true
	}
	return judge(object), true
}

func byKstatus(object *unstructured.Unstructured) Verdict {
	switch result, err := status.Compute(object); {
	case err != nil:
		return verdict(v1alpha1.HealthUnknown, err.Error())
	case result.Status == status.FailedStatus:
		return verdict(v1alpha1.HealthDegraded, result.Message)
	case result.Status != status.CurrentStatus:
		return verdict(v1alpha1.HealthProgressing, result.Message)
	}
	return healthy
}

func ofService(service *unstructured.Unstructured) Verdict {
	addresses, _, _ := unstructured.NestedSlice(service.Object, "status", "loadBalancer", "ingress")
	if stringAt(service, "spec", "type") == "LoadBalancer" && len(addresses) == 0 {
		return waitingf("its load balancer has no address yet")
	}
	return healthy
}

func ofAPIService(service *unstructured.Unstructured) Verdict {
	if available := condition(service, "Available"); available["status"] != "True" {
		return waitingf("%s", withCause("not available", available["message"]))
	}
	return healthy
}

func waitingf(format string, args ...any) Verdict {
	return verdict(v1alpha1.HealthProgressing, fmt.Sprintf(format, args...))
}

// withCause joins a text with those of its causes that are given.
func withCause(text string, causes ...any) string {
	for _, cause := range causes {
		if cause, _ := cause.(string); cause != "" {
			text += ": " + cause
		}
	}
	return text
}

func stringAt(object *unstructured.Unstructured, path ...string) string {
	text, _, _ := unstructured.NestedString(object.Object, path...)
	return text
}

func countAt(object *unstructured.Unstructured, path ...string) int64 {
	count, _, _ := unstructured.NestedInt64(object.Object, path...)
	return count
}
