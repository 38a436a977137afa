package health

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const (
	// selectedNode is set by the scheduler for a claim's first consumer. A provisioner that fails may take it off again.
	selectedNode = "volume.kubernetes.io/selected-node"
	// askedProvisioner is set, for good, once a volume has been asked for.
	askedProvisioner = "volume.kubernetes.io/storage-provisioner"
	// defaultClass marks the StorageClass of claims that name none.
	defaultClass = "storageclass.kubernetes.io/is-default-class"
)

var classKind = schema.GroupKind{Group: storagev1.GroupName, Kind: "StorageClass"}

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
func UnusedClaimClass(claim *unstructured.Unstructured) string { return unusedClaimClass(claim, "") }

func unusedClaimClass(claim *unstructured.Unstructured, byDefault string) string {
	if claim.GroupVersionKind().GroupKind() != claimKind || claim.GetDeletionTimestamp() != nil || stringAt(claim, "spec", "volumeName") != "" {
		return ""
	}
	annotations := claim.GetAnnotations()
	if annotations[selectedNode] != "" || annotations[askedProvisioner] != "" {
		return ""
	}
	// An empty name asks for no class at all.
	name, given := mapAt(claim.Object, "spec")["storageClassName"].(string)
	if !given {
		name = byDefault
	}
	return cmp.Or(annotations[corev1.BetaStorageClassAnnotation], name)
}

// AwaitsConsumer reports whether a StorageClass binds no claim before a pod uses it.
func AwaitsConsumer(class *unstructured.Unstructured) bool {
	return class.Object["volumeBindingMode"] == string(storagev1.VolumeBindingWaitForFirstConsumer)
}

// BindsAtOnce says why an unused claim of any other class is waited for.
func BindsAtOnce(class string) string {
	return "StorageClass " + class + " is to provide its volume at once"
}

// OfAll judges saved objects, and each claim in the light of the StorageClasses among them.
func (r *Rules) OfAll(objects []*unstructured.Unstructured) []Verdict {
	classes, byDefault := map[string]*unstructured.Unstructured{}, ""
	for _, class := range objects {
		if class.GroupVersionKind().GroupKind() != classKind {
			continue
		}
		// Of several defaults, the API server takes the newest.
		before := classes[byDefault]
		if class.GetAnnotations()[defaultClass] == "true" && (before == nil || class.GetCreationTimestamp().After(before.GetCreationTimestamp().Time)) {
			byDefault = class.GetName()
		}
		classes[class.GetName()] = class
	}
	verdicts := make([]Verdict, len(objects))
	for i, object := range objects {
		verdicts[i] = r.Of(object)
		switch name := unusedClaimClass(object, byDefault); {
		case name == "" || classes[name] == nil || verdicts[i].Health != v1alpha1.HealthProgressing || r.find(claimKind) != nil:
		case AwaitsConsumer(classes[name]):
			verdicts[i] = healthy.by(verdicts[i].Rule)
		default:
			verdicts[i] = verdicts[i].With(Finding{Message: BindsAtOnce(name)})
		}
	}
	return verdicts
}
