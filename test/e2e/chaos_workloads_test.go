package e2e

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
)

// widgetRule is needed since a Widget's status follows no convention.
const widgetRule = `apiVersion: hubward.io/v1alpha1
kind: ControlRepo
spec:
  health: [{group: chaos.example.test, kind: Widget, healthy: "status.built == spec.value"}]
`

// widgetPace is how often the operator looks, and so how long a Widget may be applied and not built.
const widgetPace = 300 * time.Millisecond

// operateWidgets builds a cluster's Widgets until the test ends, except while that is a fault.
func (c *chaos) operateWidgets(cluster string) {
	widgets := dynamic.NewForConfigOrDie(c.agent(cluster).Cluster.Config()).Resource(widgetKind.resource).Namespace(c.ns)
	wait.UntilWithContext(c.t.Context(), func(ctx context.Context) {
		list, err := widgets.List(ctx, metav1.ListOptions{})
		if err != nil || c.operatorDown.Load() {
			return
		}
		for _, widget := range list.Items {
			if isBuilt(ctx, nil, &widget) != nil {
				patch := fmt.Appendf(nil, `{"status": {"built": %q}}`, widget.GetAnnotations()[valueAnnotation])
				_, _ = widgets.Patch(ctx, widget.GetName(), types.MergePatchType, patch, metav1.PatchOptions{}, "status")
			}
		}
	}, widgetPace)
}

func isBuilt(_ context.Context, _ kubernetes.Interface, widget *unstructured.Unstructured) error {
	if built, _, _ := unstructured.NestedString(widget.Object, "status", "built"); built != widget.GetAnnotations()[valueAnnotation] {
		return fmt.Errorf("it was last built for %q", built)
	}
	return nil
}

func hasReadyPod(ctx context.Context, client kubernetes.Interface, deployment *unstructured.Unstructured) error {
	selector := fmt.Sprintf("name=%s,value=%s", deployment.GetName(), deployment.GetAnnotations()[valueAnnotation])
	pods, err := client.CoreV1().Pods(deployment.GetNamespace()).List(ctx, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		return err
	}
	isReady := func(condition corev1.PodCondition) bool {
		return condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue
	}
	for _, pod := range pods.Items {
		if pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, isReady) {
			return nil
		}
	}
	return fmt.Errorf("none of the %d pods with %s is ready", len(pods.Items), selector)
}
