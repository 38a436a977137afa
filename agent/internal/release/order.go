package release

import (
	"cmp"
	"math"
	"strings"

	"github.com/hubward/hubward/agent/internal/state"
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

// IsCustom reports whether an object's kind comes from outside Kubernetes itself.
func IsCustom(object state.Ref) bool {
	return strings.Contains(object.Group, ".") && !strings.HasSuffix(object.Group, ".k8s.io")
}

// IsSupport reports whether an object only serves workloads, as their settings and permissions do.
func IsSupport(object state.Ref) bool {
	return tier(object) < tierWorkloads && !object.Is(state.PVCKind)
}

func tier(object state.Ref) int {
	if IsCustom(object) {
		return tierCustom
	}
	if listed, found := tiers[object.Kind]; found {
		return listed
	}
	return tierWorkloads
}

// Compare orders objects for applying. Those that compare equal may be applied at the same time.
func Compare(a, b *state.Object) int {
	return cmp.Or(cmp.Compare(a.Order, b.Order), cmp.Compare(tier(a.Ref), tier(b.Ref)))
}

func orderOf(ref state.Ref, directives manifest.Directives) int {
	switch {
	case directives.Order != nil:
		return *directives.Order
	case tier(ref) == tierDefinitions:
		return Foundation
	}
	return 0
}
