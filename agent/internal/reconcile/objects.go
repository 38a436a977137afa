package reconcile

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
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
	var account v1alpha1.ServiceAccount
	if c := r.controller.Load(); c != nil {
		c.withModel(func(cluster *model.Cluster) {
			if a := cluster.Apps[query.App]; a != nil {
				listing, account = report.List(a, c.watches.kinds.View(), c.watches.Cache), a.Account()
			}
		})
	}
	if listing == nil {
		return nil, false
	}
	// The app's content says what is read, and so its account must be allowed that.
	as, err := r.clients.access.As(account)
	if err != nil {
		return listing.Answer(), true
	}
	listing.CompareSecret(query.Secret, func() (*corev1.Secret, error) {
		secrets := as.Dynamic.Resource(corev1.SchemeGroupVersion.WithResource("secrets")).Namespace(query.Secret.Namespace)
		live, err := secrets.Get(ctx, query.Secret.Name, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		secret := new(corev1.Secret)
		return secret, runtime.DefaultUnstructuredConverter.FromUnstructured(live.Object, secret)
	})
	listing.FindIgnored(query.Shown, func(target apply.Target) (*unstructured.Unstructured, error) {
		return as.Objects.Get(ctx, target)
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
