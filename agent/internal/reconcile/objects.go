package reconcile

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hubward/hubward/agent/internal/model"
	"github.com/hubward/hubward/agent/internal/report"
	"github.com/hubward/hubward/internal/kube/apply"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/resourceproxy"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Objects returns the objects that an app wants, if the agent knows the app.
func (r *Reconciler) Objects(ctx context.Context, query resourceproxy.ObjectsQuery) (*v1alpha1.AppObjects, bool) {
	if query.App == "" {
		return &v1alpha1.AppObjects{Sensitive: r.withholds(query.Shown)}, true
	}
	var listing *report.Listing
	if c := r.controller.Load(); c != nil {
		c.withModel(func(cluster *model.Cluster) {
			if a := cluster.Apps[query.App]; a != nil {
				listing = report.List(a, c.watches.kinds.View(), c.watches.Cache)
			}
		})
	}
	if listing == nil {
		return nil, false
	}
	listing.CompareSecret(query.Secret, func() (*corev1.Secret, error) {
		return r.clients.core.Secrets(query.Secret.Namespace).Get(ctx, query.Secret.Name, metav1.GetOptions{})
	})
	listing.FindIgnored(query.Shown, func(target apply.Target) (*unstructured.Unstructured, error) {
		return apply.NewClient(r.clients.dynamic).Get(ctx, target)
	})
	return listing.Answer(), true
}

// withholds reports whether an object may have a sensitive app's secrets, as any may until the state has been read.
func (r *Reconciler) withholds(object resourceproxy.ObjectName) bool {
	c, withheld := r.controller.Load(), true
	if c != nil {
		kind := c.watches.kinds.View().KindOf(schema.GroupResource{Group: object.Group, Resource: object.Resource})
		key := manifest.Key{Group: object.Group, Kind: kind, Namespace: object.Namespace, Name: object.Name}
		c.withModel(func(cluster *model.Cluster) { withheld = cluster.Withholds(key) })
	}
	return withheld
}
