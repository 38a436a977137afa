package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The API group and version of every kind in this package.
const (
	Group      = "hubward.io"
	Version    = "v1alpha1"
	APIVersion = Group + "/" + Version
)

// GroupVersion is Group and Version as client-go takes them.
var GroupVersion = schema.GroupVersion{Group: Group, Version: Version}

// AddToScheme registers the kinds that live on the management cluster.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &Cluster{}, &ClusterList{}, &AppSetState{}, &AppSetStateList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
