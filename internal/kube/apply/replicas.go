package apply

import (
	"context"
	"fmt"
	"slices"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
)

// handoverManager holds spec.replicas between Hubward letting go and an autoscaler's first write. With no
// manager the field would fall back to its default of one.
const handoverManager = "hubward-handover"

// Autoscalers is what an app knows of autoscalers that the cluster does not know yet.
type Autoscalers struct {
	// Targeted says that the app has an autoscaler for the object.
	Targeted bool
	// Leaving names the HorizontalPodAutoscalers in the object's namespace that the app no longer wants.
	Leaving []string
}

// ScaleTarget returns the kind and name of what a HorizontalPodAutoscaler, or KEDA's ScaledObject, scales.
func ScaleTarget(autoscaler *unstructured.Unstructured) (kind, name string) {
	kind, _, _ = unstructured.NestedString(autoscaler.Object, "spec", "scaleTargetRef", "kind")
	name, _, _ = unstructured.NestedString(autoscaler.Object, "spec", "scaleTargetRef", "name")
	if kind == "" {
		kind = "Deployment"
	}
	return kind, name
}

// yieldReplicas takes spec.replicas out of wanted if an autoscaler targets the object. It reports whether
// that took a write.
func (c *Client) yieldReplicas(ctx context.Context, request Request, wanted, live *unstructured.Unstructured) (bool, error) {
	current, scales := replicasOf(live.Object)
	_, sets := replicasOf(wanted.Object)
	var ours, theirs bool
	for _, entry := range managedFields(live) {
		if ownsReplicas(entry) {
			ours, theirs = ours || entry["manager"] == FieldManager, theirs || entry["manager"] != FieldManager
		}
	}
	if !scales || !sets && !ours {
		return false, nil
	}
	if autoscaled, err := c.isAutoscaled(ctx, request, live); err != nil || !autoscaled {
		return false, err
	}
	unstructured.RemoveNestedField(wanted.Object, "spec", "replicas")
	if !ours || theirs {
		return false, nil
	}
	handover, err := json.Marshal(map[string]any{
		"apiVersion": live.GetAPIVersion(),
		"kind":       live.GetKind(),
		"metadata":   map[string]any{"name": live.GetName()},
		"spec":       map[string]any{"replicas": current},
	})
	if err == nil {
		_, err = c.patch(ctx, request.Target, live.GetUID(), handover, metav1.PatchOptions{FieldManager: handoverManager})
	}
	return true, err
}

func (c *Client) isAutoscaled(ctx context.Context, request Request, live *unstructured.Unstructured) (bool, error) {
	if request.Autoscalers.Targeted || request.Namespace == "" {
		return request.Autoscalers.Targeted, nil
	}
	autoscalers, err := c.around.Resource(autoscalingv1.SchemeGroupVersion.WithResource("horizontalpodautoscalers")).
		Namespace(request.Namespace).List(ctx, metav1.ListOptions{})
	if apierrors.IsForbidden(err) {
		return false, nil
	} else if err != nil {
		return false, fmt.Errorf("looking for an autoscaler: %w", err)
	}
	return slices.ContainsFunc(autoscalers.Items, func(autoscaler unstructured.Unstructured) bool {
		kind, name := ScaleTarget(&autoscaler)
		return kind == live.GetKind() && name == live.GetName() && !slices.Contains(request.Autoscalers.Leaving, autoscaler.GetName())
	}), nil
}

func replicasOf(object map[string]any) (any, bool) {
	replicas, _ := descend(object, "spec", "replicas")
	return replicas, replicas != nil
}

func setsReplicas(manifest []byte) bool {
	var object struct {
		Spec struct {
			Replicas *int64 `json:"replicas"`
		} `json:"spec"`
	}
	return json.Unmarshal(manifest, &object) == nil && object.Spec.Replicas != nil
}

func ownsReplicas(entry map[string]any) bool {
	_, owns := descend(entry, "fieldsV1", "f:spec", "f:replicas")
	return owns
}
