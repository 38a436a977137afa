package health

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

var (
	jobKind        = schema.GroupKind{Group: "batch", Kind: "Job"}
	podKind        = schema.GroupKind{Kind: "Pod"}
	apiServiceKind = schema.GroupKind{Group: "apiregistration.k8s.io", Kind: "APIService"}
)

// ofNative judges Kubernetes' own workloads, pods, claims and the like, and reports false for any other kind. It is
// kstatus, made stricter where kstatus would call an object done that has not shown its present spec to work.
// The caller fills in a Rule that is left empty.
func ofNative(object *unstructured.Unstructured) (Verdict, bool) {
	kind := object.GroupVersionKind().GroupKind()
	if kind != apiServiceKind && status.GetLegacyConditionsFn(object) == nil {
		return Verdict{}, false
	}
	result, err := status.Compute(object)
	switch {
	case err != nil:
		return verdict(v1alpha1.HealthUnknown, err.Error()), true
	case result.Status == status.FailedStatus:
		return verdict(v1alpha1.HealthDegraded, result.Message), true
	case result.Status != status.CurrentStatus:
		return verdict(v1alpha1.HealthProgressing, result.Message), true
	}

	switch kind {
	case jobKind:
		if condition(object, "Complete")["status"] != "True" && condition(object, "Suspended")["status"] != "True" {
			return verdict(v1alpha1.HealthProgressing, result.Message), true
		}
	case podKind:
		return ofPod(object, result.Message), true
	case apiServiceKind:
		if available := condition(object, "Available"); available["status"] != "True" {
			message, _ := available["message"].(string)
			return verdict(v1alpha1.HealthProgressing, "not available: "+message), true
		}
	}
	return healthy, true
}

// ofPod holds a pod that is meant to finish to the standard of a Job.
func ofPod(pod *unstructured.Unstructured, message string) Verdict {
	phase, _, _ := unstructured.NestedString(pod.Object, "status", "phase")
	restartPolicy, _, _ := unstructured.NestedString(pod.Object, "spec", "restartPolicy")
	switch {
	case phase == "Failed":
		return verdict(v1alpha1.HealthDegraded, message)
	case phase != "Succeeded" && restartPolicy != "Always":
		return verdict(v1alpha1.HealthProgressing, "Pod has not finished")
	}
	return healthy
}
