package state

import (
	"cmp"
	"math"
	"strings"

	"github.com/hubward/hubward/internal/kube/manifest"
)

// Foundation is the order of the Namespaces and CustomResourceDefinitions that give none: before all else, hooks included.
const Foundation = math.MinInt32

// Within one order, a tier is applied before the next without waiting for health.
const (
	tierDefinitions = iota
	// tierInputs are read by pods as they start.
	tierInputs
	// tierBindings need their roles to exist, and come before the pods that use them.
	tierBindings
	tierWorkloads
	// tierCustom is for kinds that a workload's webhook or controller may serve.
	tierCustom
	// tierInterceptors could block the very objects that are to serve them.
	tierInterceptors
)

var tiers = map[string]int{
	"Namespace": tierDefinitions, "CustomResourceDefinition": tierDefinitions,

	"ConfigMap": tierInputs, "Secret": tierInputs, "ServiceAccount": tierInputs, "Service": tierInputs, "Role": tierInputs,
	"ClusterRole": tierInputs, "PersistentVolume": tierInputs, "StorageClass": tierInputs, "PriorityClass": tierInputs,
	"RuntimeClass": tierInputs, "IngressClass": tierInputs, "ResourceQuota": tierInputs, "LimitRange": tierInputs, "NetworkPolicy": tierInputs,

	"RoleBinding": tierBindings, "ClusterRoleBinding": tierBindings, "PersistentVolumeClaim": tierBindings,

	"MutatingWebhookConfiguration": tierInterceptors, "ValidatingWebhookConfiguration": tierInterceptors,
	"ValidatingAdmissionPolicyBinding": tierInterceptors, "APIService": tierInterceptors,
}

// IsCustom reports whether the object's kind comes from outside Kubernetes itself.
func (r Ref) IsCustom() bool {
	return strings.Contains(r.Group, ".") && !strings.HasSuffix(r.Group, ".k8s.io")
}

// IsSupport reports whether the object only serves workloads, as their settings and permissions do.
func (r Ref) IsSupport() bool { return tier(r) < tierWorkloads && !r.Is(PVCKind) }

// IsInterceptor reports whether the object puts itself in the way of requests to the API server.
func (r Ref) IsInterceptor() bool { return tier(r) == tierInterceptors }

func tier(object Ref) int {
	if object.IsCustom() {
		return tierCustom
	}
	if listed, found := tiers[object.Kind]; found {
		return listed
	}
	return tierWorkloads
}

// ApplyOrder orders objects for applying. Those that compare equal may be applied at the same time.
func ApplyOrder(a, b *Object) int {
	return cmp.Or(cmp.Compare(a.Order, b.Order), KindOrder(a.Ref, b.Ref))
}

// KindOrder orders the objects and hooks of one order.
func KindOrder(a, b Ref) int { return cmp.Compare(tier(a), tier(b)) }

// HookOrder orders hooks as they are stored. The names of generated ones depend on it.
func HookOrder(a, b Hook) int {
	return cmp.Or(cmp.Compare(a.Weight, b.Weight), cmp.Compare(tier(a.Ref), tier(b.Ref)), cmp.Compare(a.Name, b.Name))
}

// OrderOf returns the order that an object asks for, or the one that its kind implies.
func OrderOf(ref Ref, directives manifest.Directives) int {
	switch {
	case directives.Order != nil:
		return *directives.Order
	case tier(ref) == tierDefinitions:
		return Foundation
	}
	return 0
}
