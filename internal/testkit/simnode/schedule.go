package simnode

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Provisioner in a StorageClass has its claims bound when a pod that mounts them is scheduled.
const Provisioner = "simnode.hubward.io/disk"

func (p *pods) schedule(ctx context.Context, pod *corev1.Pod) error {
	if isUnschedulable(pod) {
		return p.refuse(ctx, pod)
	}
	for _, volume := range pod.Spec.Volumes {
		if volume.PersistentVolumeClaim == nil {
			continue
		}
		if err := p.bindClaim(ctx, pod.Namespace, volume.PersistentVolumeClaim.ClaimName); err != nil && !apierrors.IsNotFound(err) {
			return err
		}
	}
	return p.client.Pods(pod.Namespace).Bind(ctx, &corev1.Binding{
		ObjectMeta: metav1.ObjectMeta{Name: pod.Name, UID: pod.UID},
		Target:     corev1.ObjectReference{Kind: "Node", Name: Name},
	}, metav1.CreateOptions{})
}

func (p *pods) refuse(ctx context.Context, pod *corev1.Pod) error {
	if slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodScheduled }) {
		return nil
	}
	refused := pod.DeepCopy()
	refused.Status.Conditions = append(refused.Status.Conditions, corev1.PodCondition{
		Type: corev1.PodScheduled, Status: corev1.ConditionFalse, LastTransitionTime: metav1.Now(),
		Reason: corev1.PodReasonUnschedulable, Message: "0/1 nodes are available: 1 Insufficient cpu (simulated)",
	})
	_, err := p.client.Pods(pod.Namespace).UpdateStatus(ctx, refused, metav1.UpdateOptions{})
	return err
}

func (p *pods) bindClaim(ctx context.Context, namespace, name string) error {
	claims := p.client.PersistentVolumeClaims(namespace)
	claim, err := claims.Get(ctx, name, metav1.GetOptions{})
	if err != nil || claim.Status.Phase == corev1.ClaimBound || claim.Spec.StorageClassName == nil || *claim.Spec.StorageClassName == "" {
		return err
	}
	class, err := p.classes.Get(ctx, *claim.Spec.StorageClassName, metav1.GetOptions{})
	if err == nil && class.Provisioner == Provisioner {
		_, err = claims.Patch(ctx, name, types.MergePatchType, []byte(`{"status": {"phase": "Bound"}}`), metav1.PatchOptions{}, "status")
	}
	return err
}
