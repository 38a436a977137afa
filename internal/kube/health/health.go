// Package health judges whether a live object works. It is kstatus, made stricter where kstatus would call
// an object done that has not shown its present spec to work.
package health

import (
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Verdict is an object's health, and the reason for any but Healthy.
type Verdict struct {
	Health  v1alpha1.Health
	Message string
	// Rule names what decided.
	Rule string
	// Paused says that a Progressing object waits on purpose, so that it has not stalled.
	Paused bool
}

var (
	jobKind        = schema.GroupKind{Group: "batch", Kind: "Job"}
	podKind        = schema.GroupKind{Kind: "Pod"}
	apiServiceKind = schema.GroupKind{Group: "apiregistration.k8s.io", Kind: "APIService"}

	healthy = Verdict{Health: v1alpha1.HealthHealthy}

	severity = map[v1alpha1.Health]int{v1alpha1.HealthProgressing: 1, v1alpha1.HealthUnknown: 2, v1alpha1.HealthDegraded: 3}
)

// Of judges an object.
func Of(object *unstructured.Unstructured) Verdict {
	if ready := condition(object, "Ready"); ready != nil {
		if observed, dated := ready["observedGeneration"].(int64); dated && observed < object.GetGeneration() {
			return verdict(v1alpha1.HealthProgressing, fmt.Sprintf("its Ready condition is about generation %d, not %d", observed, object.GetGeneration()))
		}
	}
	result, err := status.Compute(object)
	switch {
	case err != nil:
		return verdict(v1alpha1.HealthUnknown, err.Error())
	case result.Status == status.FailedStatus:
		return verdict(v1alpha1.HealthDegraded, result.Message)
	case result.Status != status.CurrentStatus:
		return verdict(v1alpha1.HealthProgressing, result.Message)
	}

	switch object.GroupVersionKind().GroupKind() {
	case jobKind:
		if condition(object, "Complete")["status"] != "True" && condition(object, "Suspended")["status"] != "True" {
			return verdict(v1alpha1.HealthProgressing, result.Message)
		}
	case podKind:
		return ofPod(object, result.Message)
	case apiServiceKind:
		if available := condition(object, "Available"); available["status"] != "True" {
			message, _ := available["message"].(string)
			return verdict(v1alpha1.HealthProgressing, "not available: "+message)
		}
	}
	return healthy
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

// Worse reports whether a is less healthy than b.
func Worse(a, b v1alpha1.Health) bool { return severity[a] > severity[b] }

func verdict(health v1alpha1.Health, message string) Verdict {
	return Verdict{Health: health, Message: limit.Clip(message, limit.MessageBytes)}
}

func condition(object *unstructured.Unstructured, conditionType string) map[string]any {
	value, _, _ := unstructured.NestedFieldNoCopy(object.Object, "status", "conditions")
	conditions, _ := value.([]any)
	for _, item := range conditions {
		if condition, _ := item.(map[string]any); condition["type"] == conditionType {
			return condition
		}
	}
	return nil
}
