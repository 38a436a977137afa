package render

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hubward/hubward/internal/kube/manifest"
)

// clusterScoped has every built-in API group, and those of its kinds that have no namespace.
var clusterScoped = map[string][]string{
	"": {"ComponentStatus", "Namespace", "Node", "PersistentVolume"},
	"admissionregistration.k8s.io": {
		"MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding", "MutatingWebhookConfiguration",
		"ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding", "ValidatingWebhookConfiguration",
	},
	"apiextensions.k8s.io":         {"CustomResourceDefinition"},
	"apiregistration.k8s.io":       {"APIService"},
	"apps":                         nil,
	"autoscaling":                  nil,
	"batch":                        nil,
	"certificates.k8s.io":          {"CertificateSigningRequest", "ClusterTrustBundle"},
	"coordination.k8s.io":          nil,
	"discovery.k8s.io":             nil,
	"events.k8s.io":                nil,
	"flowcontrol.apiserver.k8s.io": {"FlowSchema", "PriorityLevelConfiguration"},
	"internal.apiserver.k8s.io":    {"StorageVersion"},
	"networking.k8s.io":            {"IngressClass", "IPAddress", "ServiceCIDR"},
	"node.k8s.io":                  {"RuntimeClass"},
	"policy":                       {"PodSecurityPolicy"},
	"rbac.authorization.k8s.io":    {"ClusterRole", "ClusterRoleBinding"},
	"resource.k8s.io":              {"DeviceClass", "DeviceTaintRule", "ResourceSlice"},
	"scheduling.k8s.io":            {"PriorityClass"},
	"storage.k8s.io":               {"CSIDriver", "CSINode", "StorageClass", "VolumeAttachment", "VolumeAttributesClass"},
	"storagemigration.k8s.io":      {"StorageVersionMigration"},
}

// scope takes a kind that nobody knows to be namespaced, as most are.
func (c Cluster) scope(kind schema.GroupKind) (namespaced, known bool) {
	if c.Scope != nil {
		if namespaced, known = c.Scope(kind); known {
			return namespaced, true
		}
	}
	kinds, known := clusterScoped[kind.Group]
	return !slices.Contains(kinds, kind.Kind), known
}

// DefinedKind returns the kind that a CustomResourceDefinition defines, and false for any other object.
func DefinedKind(object *unstructured.Unstructured) (kind schema.GroupKind, namespaced, ok bool) {
	if object.GetKind() != "CustomResourceDefinition" || object.GroupVersionKind().Group != "apiextensions.k8s.io" {
		return kind, false, false
	}
	kind.Group, _, _ = unstructured.NestedString(object.Object, "spec", "group")
	kind.Kind, _, _ = unstructured.NestedString(object.Object, "spec", "names", "kind")
	scope, _, _ := unstructured.NestedString(object.Object, "spec", "scope")
	return kind, scope != "Cluster", true
}

func (r *renderer) namespace() string {
	return cmp.Or(r.Spec.App.Spec.Destination.Namespace, metav1.NamespaceDefault)
}

// assignNamespaces gives each namespaced object a namespace, and takes it from the others.
func (r *renderer) assignNamespaces(objects []manifest.Located) {
	defined := map[schema.GroupKind]bool{}
	for _, located := range objects {
		if kind, namespaced, ok := DefinedKind(located.Object); ok {
			defined[kind] = namespaced
		}
	}
	for _, located := range objects {
		object := located.Object
		kind := object.GroupVersionKind().GroupKind()
		// The cluster's word comes first, or a false definition could slip an object past the permit.
		namespaced, known := r.Cluster.scope(kind)
		if asDefined, isDefined := defined[kind]; !known && isDefined {
			namespaced = asDefined
		} else if !known {
			r.result.UsesCapabilities = true
		}
		switch {
		case !namespaced:
			object.SetNamespace("")
		case object.GetNamespace() == "":
			if r.Spec.App.Spec.Destination.Namespace == "" && known {
				r.warnf("the app has no destination.namespace, so objects that name none go to %q", metav1.NamespaceDefault)
			}
			object.SetNamespace(r.namespace())
		}
	}
}
