package health

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const (
	// selectedNode is set by the scheduler for a claim's first consumer. A provisioner that fails may take it off again.
	selectedNode = "volume.kubernetes.io/selected-node"
	// askedProvisioner is set, for good, once a volume has been asked for.
	askedProvisioner = "volume.kubernetes.io/storage-provisioner"
)

func ofClaim(claim *unstructured.Unstructured) Verdict {
	switch annotations := claim.GetAnnotations(); {
	case stringAt(claim, "status", "phase") == string(corev1.ClaimBound):
		return healthy
	case stringAt(claim, "status", "phase") == string(corev1.ClaimLost):
		return verdict(v1alpha1.HealthDegraded, "it has lost its volume "+stringAt(claim, "spec", "volumeName"))
	case annotations[selectedNode] != "":
		return waitingf("it is not bound, though a pod on node %s needs it", annotations[selectedNode])
	case annotations[askedProvisioner] != "":
		return waitingf("it is not bound: %s has not provided a volume", annotations[askedProvisioner])
	}
	return waitingf("it is not bound")
}

// UnusedClaimClass returns the StorageClass of a claim that may only be waiting for its first consumer, or "".
// The API server writes the default class into a claim that names none.
func UnusedClaimClass(claim *unstructured.Unstructured) string {
	if claim.GroupVersionKind().GroupKind() != claimKind || claim.GetDeletionTimestamp() != nil || stringAt(claim, "spec", "volumeName") != "" {
		return ""
	}
	annotations := claim.GetAnnotations()
	if annotations[selectedNode] != "" || annotations[askedProvisioner] != "" {
		return ""
	}
	return cmp.Or(annotations[corev1.BetaStorageClassAnnotation], stringAt(claim, "spec", "storageClassName"))
}
