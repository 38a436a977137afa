package rehearse

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Each dry run meets the quotas as if it were the only one. This adds up what the objects themselves count for.

// one is an object, in the thousandths of amounts.
const one = 1000

var (
	serviceKind = schema.GroupKind{Kind: "Service"}
	claimKind   = schema.GroupKind{Kind: "PersistentVolumeClaim"}
	podKind     = schema.GroupKind{Kind: "Pod"}
	// plainlyCounted are the core resources that a quota also knows without "count/".
	plainlyCounted = []string{"configmaps", "persistentvolumeclaims", "replicationcontrollers", "resourcequotas", "secrets", "services"}
)

// usage is what a write adds to the quotas, apart from a workload's pods.
type usage struct {
	growth amounts
	claims []claimRange
}

// claimRange is the claims that a StatefulSet's new pods want from one template. Some may be there already.
type claimRange struct {
	prefix   string
	from, to int64
	each     amounts
}

// variesInUsage reports whether an update can change what an object counts for.
func variesInUsage(object *unstructured.Unstructured) bool {
	kind := object.GroupVersionKind().GroupKind()
	return kind == serviceKind || kind == claimKind
}

// usageOf takes nil for before if the object is new, or was not read.
func usageOf(resource schema.GroupResource, before, after *unstructured.Unstructured, change v1alpha1.PlannedAction) usage {
	if after == nil || after.GetNamespace() == "" || before == nil && change != v1alpha1.PlannedCreate {
		return usage{}
	}
	u, kind := usage{growth: countOf(resource, after)}, after.GroupVersionKind().GroupKind()
	start, had := number(after, 0, "spec", "ordinals", "start"), int64(0)
	if before != nil {
		had = podsOf(before)
		for name, amount := range countOf(resource, before) {
			u.growth[name] -= amount
		}
	}
	if kind == statefulSetKind && podsOf(after) > had {
		for _, claim := range claimTemplatesOf(after) {
			each := countOf(corev1.Resource("persistentvolumeclaims"), claim)
			u.claims = append(u.claims, claimRange{claim.GetName() + "-" + after.GetName() + "-", start + had, start + podsOf(after), each})
		}
	}
	return u
}

// countOf returns what an object counts for.
func countOf(resource schema.GroupResource, object *unstructured.Unstructured) amounts {
	count := amounts{corev1.ResourceName("count/" + resource.String()): one}
	if resource.Group == "" && slices.Contains(plainlyCounted, resource.Resource) {
		count[corev1.ResourceName(resource.Resource)] = one
	}
	// The API server has returned these objects, so they convert.
	switch resource {
	case corev1.Resource("pods"):
		count, _ = costOfPod(object.Object["spec"])
	case corev1.Resource("services"):
		var service corev1.Service
		_ = runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &service)
		countService(count, &service.Spec)
	case corev1.Resource("persistentvolumeclaims"):
		var claim corev1.PersistentVolumeClaim
		_ = runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &claim)
		size := thousandths(*claim.Spec.Resources.Requests.Storage())
		count[corev1.ResourceRequestsStorage] = size
		if class := cmp.Or(claim.Annotations[corev1.BetaStorageClassAnnotation], *cmp.Or(claim.Spec.StorageClassName, new(""))); class != "" {
			prefix := corev1.ResourceName(class + ".storageclass.storage.k8s.io/")
			count[prefix+corev1.ResourcePersistentVolumeClaims], count[prefix+corev1.ResourceRequestsStorage] = one, size
		}
	}
	return count
}

func countService(count amounts, spec *corev1.ServiceSpec) {
	if spec.Type == corev1.ServiceTypeLoadBalancer {
		count[corev1.ResourceServicesLoadBalancers] = one
	} else if spec.Type != corev1.ServiceTypeNodePort {
		return
	}
	for _, port := range spec.Ports {
		if port.NodePort != 0 || spec.AllocateLoadBalancerNodePorts == nil || *spec.AllocateLoadBalancerNodePorts {
			count[corev1.ResourceServicesNodePorts] += one
		}
	}
}

func (u *usage) grows() bool {
	for _, amount := range u.growth {
		if amount > 0 {
			return true
		}
	}
	return len(u.claims) > 0
}

// claim adds the StatefulSet's claims that are not among those present.
func (u *usage) claim(present map[string]bool) {
	for _, wanted := range u.claims {
		lacking := wanted.to - wanted.from
		for name := range present {
			suffix, fits := strings.CutPrefix(name, wanted.prefix)
			if ordinal, err := strconv.ParseInt(suffix, 10, 64); fits && err == nil && wanted.from <= ordinal && ordinal < wanted.to {
				lacking--
			}
		}
		for name, amount := range wanted.each {
			u.growth[name] += float64(lacking) * amount
		}
	}
}

// judgeObject returns why a write, which may fit alone, would be refused with the rest of the change, or else may be.
func (b *budget) judgeObject(kind schema.GroupKind, u usage) *verdict {
	return b.first(func(quota *corev1.ResourceQuota, name corev1.ResourceName) *verdict {
		unknown := func(why string) *verdict {
			return &verdict{cause: v1alpha1.CauseQuota, message: fmt.Sprintf("whether it fits %s of quota %s is not known: %s", name, quota.Name, why)}
		}
		room, counted := roomIn(quota, name)
		switch {
		case u.growth[name] <= 0, counted && b.growth[name] <= room:
			return nil
		case !counted:
			return unknown("the cluster has not counted what is used")
		case b.requoted, b.pruned[kind], len(u.claims) > 0 && b.pruned[claimKind], kind == podKind && b.unsettled:
			return unknown("the change also alters a quota there, or prunes what may make room")
		case isScoped(quota):
			return unknown("it counts only some objects")
		}
		return &verdict{cause: v1alpha1.CauseQuota, refuses: true, message: "with the rest of the change, it would exceed " + b.excess(quota, name)}
	})
}
