// Package health judges whether a live object works. It is kstatus, made stricter where kstatus would call
// an object done that has not shown its present spec to work.
package health

import (
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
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
	if verdict, known := ofNative(object); known {
		return verdict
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
