package rehearse

import (
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var (
	daemonSetKind  = schema.GroupKind{Group: "apps", Kind: "DaemonSet"}
	deploymentKind = schema.GroupKind{Group: "apps", Kind: "Deployment"}
	// leavePods are the kinds whose running pods stay as they are when the template changes.
	leavePods = []schema.GroupKind{{Group: "batch", Kind: "Job"}, {Group: "apps", Kind: "ReplicaSet"}, {Kind: "ReplicationController"}}
)

func field(object *unstructured.Unstructured, path ...string) any {
	value, _, _ := unstructured.NestedFieldNoCopy(object.Object, path...)
	return value
}

func number(object *unstructured.Unstructured, otherwise int64, path ...string) int64 {
	if value, isNumber := field(object, path...).(int64); isNumber {
		return value
	}
	return otherwise
}

// hasPods reports whether an object, of any kind, makes pods from a template as a Deployment does.
func hasPods(object *unstructured.Unstructured) bool {
	return object != nil && field(object, "spec", "template", "spec", "containers") != nil
}

// restarts reports whether a controller would replace running pods when an object changes so.
func restarts(before, after *unstructured.Unstructured) bool {
	had, has := number(before, 1, "spec", "replicas"), number(after, 1, "spec", "replicas")
	switch {
	case slices.Contains(leavePods, after.GroupVersionKind().GroupKind()), had == 0, has == 0,
		field(after, "spec", "paused") == true, field(after, "spec", "updateStrategy", "type") == "OnDelete",
		partitionOf(after) >= min(had, has):
		return false
	case !reflect.DeepEqual(field(before, "spec", "template"), field(after, "spec", "template")):
		return true
	}
	// An earlier change may have been held back until now.
	wasHeld := field(before, "spec", "paused") == true || field(before, "spec", "updateStrategy", "type") == "OnDelete" || partitionOf(before) > partitionOf(after)
	return wasHeld && (number(before, 0, "status", "updatedReplicas") < number(before, 0, "status", "replicas") ||
		number(before, 0, "status", "updatedNumberScheduled") < number(before, 0, "status", "currentNumberScheduled"))
}

func partitionOf(object *unstructured.Unstructured) int64 {
	if object.GetKind() != statefulSetKind.Kind {
		return 0
	}
	return number(object, 0, "spec", "updateStrategy", "rollingUpdate", "partition")
}
