package hub

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"github.com/hubward/hubward/internal/kube/secretstore"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Object is a Kubernetes object with metadata.
type Object interface {
	runtime.Object
	metav1.Object
}

// Cache is a watched copy of the objects of one kind. What it returns must not be changed.
type Cache[T Object] struct {
	namespace string
	informer  cache.SharedIndexInformer
}

type listWatcher[L runtime.Object] interface {
	List(ctx context.Context, options metav1.ListOptions) (L, error)
	Watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error)
}

// NewCache returns a cache of the objects that match a label selector, which may be empty.
func NewCache[T Object, L runtime.Object](client listWatcher[L], example T, namespace, selector string) *Cache[T] {
	informer := cache.NewSharedIndexInformer(&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			options.LabelSelector = selector
			return client.List(ctx, options)
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.LabelSelector = selector
			return client.Watch(ctx, options)
		},
	}, example, 0, nil)
	// SetTransform fails only on an informer that has started.
	utilruntime.Must(informer.SetTransform(func(item any) (any, error) {
		if object, ok := item.(T); ok {
			object.SetManagedFields(nil)
		}
		return item, nil
	}))
	return &Cache[T]{namespace: namespace, informer: informer}
}

// UnwatchedStore is the secretstore whose Secrets are left out of the caches, as they are large and seldom read.
const UnwatchedStore = "hubward-history"

// Caches are the watched copies that the parts of a principal share.
type Caches struct {
	Clusters     *Cache[*v1alpha1.Cluster]
	AppSetStates *Cache[*v1alpha1.AppSetState]
	Secrets      *Cache[*corev1.Secret]
	ConfigMaps   *Cache[*corev1.ConfigMap]
}

// NewCaches starts nothing.
func (c *Client) NewCaches() *Caches {
	core := c.Kube.CoreV1()
	return &Caches{
		Clusters:     NewCache(c.Clusters, new(v1alpha1.Cluster), c.Namespace, ""),
		AppSetStates: NewCache(c.AppSetStates, new(v1alpha1.AppSetState), c.Namespace, ""),
		Secrets:      NewCache(core.Secrets(c.Namespace), new(corev1.Secret), c.Namespace, secretstore.LabelStore+"!="+UnwatchedStore),
		ConfigMaps:   NewCache(core.ConfigMaps(c.Namespace), new(corev1.ConfigMap), c.Namespace, ""),
	}
}

// Start keeps the caches current until ctx ends, and returns once they are filled.
func (c *Caches) Start(ctx context.Context) error {
	return start(ctx, c.Clusters.informer, c.AppSetStates.informer, c.Secrets.informer, c.ConfigMaps.informer)
}

// Start keeps the cache current until ctx ends, and returns once it is filled.
func (c *Cache[T]) Start(ctx context.Context) error { return start(ctx, c.informer) }

func start(ctx context.Context, informers ...cache.SharedIndexInformer) error {
	filled := make([]cache.InformerSynced, len(informers))
	for i, informer := range informers {
		go informer.RunWithContext(ctx)
		filled[i] = informer.HasSynced
	}
	cache.WaitForCacheSync(ctx.Done(), filled...)
	return ctx.Err()
}

// Get returns the object of that name.
func (c *Cache[T]) Get(name string) (T, bool) {
	item, _, _ := c.informer.GetStore().GetByKey(cache.NewObjectName(c.namespace, name).String())
	object, found := item.(T)
	return object, found
}

// List returns every object, in no order.
func (c *Cache[T]) List() []T {
	items := c.informer.GetStore().List()
	objects := make([]T, 0, len(items))
	for _, item := range items {
		if object, ok := item.(T); ok {
			objects = append(objects, object)
		}
	}
	return objects
}

// OnChange calls changed, which must not block, with the name of each object that exists, appears, changes or goes.
func (c *Cache[T]) OnChange(changed func(name string)) {
	notify := func(item any) {
		if name, err := cache.DeletionHandlingObjectToName(item); err == nil {
			changed(name.Name)
		}
	}
	// Adding fails only on an informer that has stopped, which has no more changes to tell of.
	_, _ = c.informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    notify,
		UpdateFunc: func(_, item any) { notify(item) },
		DeleteFunc: notify,
	})
}
