package rehearse

import (
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const (
	// someHash and someUID stand for what a controller draws. They are fixed, so that clusters which refuse alike say the same.
	someHash = "xxxxx"
	someUID  = "00000000-0000-0000-0000-000000000000"
	// longestStem is what the API server keeps of a name to which it adds five characters, less the hyphen.
	longestStem = 57
)

var cronJobKind = schema.GroupKind{Group: "batch", Kind: "CronJob"}

// ifMakingPods returns the workload if its controller would make pods for the change, and else nil.
func ifMakingPods(before, after *unstructured.Unstructured, change v1alpha1.PlannedAction) *unstructured.Unstructured {
	if after != nil && after.GroupVersionKind().GroupKind() == cronJobKind && field(after, "spec", "suspend") != true {
		return after
	} else if d := demandOf(before, after, change); d != nil && d.makesPods {
		return after
	}
	return nil
}

// podOf returns a pod as a workload's controller would make it, or nil for no workload.
func podOf(workload *unstructured.Unstructured, ref state.Ref) *unstructured.Unstructured {
	if workload == nil || ref.Namespace == "" {
		return nil
	}
	kind, path := ref.Key().GroupKind(), []string{"spec", "template"}
	if kind == cronJobKind {
		path = []string{"spec", "jobTemplate", "spec", "template"}
	}
	members, _ := field(workload, path...).(map[string]any)
	template := &unstructured.Unstructured{Object: runtime.DeepCopyJSON(members)}
	spec, isMap := template.Object["spec"].(map[string]any)
	if !isMap {
		return nil
	}
	pod := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "Pod", "spec": spec}}
	stem := strings.TrimRight(ref.Name[:min(len(ref.Name), longestStem)], ".-")
	name, labels := stem+"-"+someHash, map[string]string{}
	maps.Copy(labels, template.GetLabels())
	owner := metav1.OwnerReference{APIVersion: workload.GetAPIVersion(), Kind: ref.Kind, Name: ref.Name, UID: someUID, Controller: new(true)}
	switch kind {
	case deploymentKind:
		owner.Kind, owner.Name, labels[appsv1.DefaultDeploymentUniqueLabelKey] = "ReplicaSet", name, someHash
	case daemonSetKind:
		labels[appsv1.ControllerRevisionHashLabelKey] = someHash
	case statefulSetKind:
		name = ref.Name + "-0"
		labels[appsv1.ControllerRevisionHashLabelKey], labels[appsv1.StatefulSetPodNameLabel], labels[appsv1.PodIndexLabel] = someHash, name, "0"
		spec["hostname"], spec["subdomain"] = name, field(workload, "spec", "serviceName")
		addClaims(spec, claimTemplatesOf(workload), name)
	case state.JobKind, cronJobKind:
		owner.Kind = state.JobKind.Kind
		maps.Copy(labels, map[string]string{batchv1.JobNameLabel: stem, "job-name": stem, batchv1.ControllerUidLabel: someUID, "controller-uid": someUID})
	}
	pod.SetName(name)
	pod.SetGenerateName(stem + "-")
	pod.SetNamespace(ref.Namespace)
	pod.SetLabels(labels)
	pod.SetAnnotations(template.GetAnnotations())
	pod.SetOwnerReferences([]metav1.OwnerReference{owner})
	return pod
}

func claimTemplatesOf(set *unstructured.Unstructured) (claims []*unstructured.Unstructured) {
	templates, _ := field(set, "spec", "volumeClaimTemplates").([]any)
	for _, template := range templates {
		members, _ := template.(map[string]any)
		claims = append(claims, &unstructured.Unstructured{Object: members})
	}
	return claims
}

// addClaims gives a StatefulSet's pod a volume for each claim, in place of any of that name.
func addClaims(spec map[string]any, claims []*unstructured.Unstructured, pod string) {
	volumes, _ := spec["volumes"].([]any)
	for _, claim := range claims {
		volumes = slices.DeleteFunc(volumes, func(volume any) bool {
			members, _ := volume.(map[string]any)
			return members["name"] == claim.GetName()
		})
		volumes = append(volumes, map[string]any{"name": claim.GetName(), "persistentVolumeClaim": map[string]any{"claimName": claim.GetName() + "-" + pod}})
	}
	spec["volumes"] = volumes
}
