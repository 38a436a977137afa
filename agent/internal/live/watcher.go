package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"

	"github.com/hubward/hubward/agent/internal/kinds"
	"github.com/hubward/hubward/internal/kube/apply"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/kube/reflector"
	"github.com/hubward/hubward/internal/limit"
)

// ErrOutage is in the error of a watch that has failed for so long that what it last saw says nothing of health.
var ErrOutage = errors.New("the agent cannot watch it")

// watcher is the source of one Reflector, and knows what a refusal of its requests means.
type watcher struct {
	cache *Cache
	scope scope
	// lifetime is what the watch was started with, and outlasts stop.
	lifetime context.Context
	stop     context.CancelFunc
	// settled ends once the first list has been read or has failed, or the watch is stopped.
	settled context.Context
	settle  context.CancelFunc

	// The rest is guarded by cache.mu.
	resource kinds.Resource
	synced   bool
	err      error
	// failingSince is when err was last nil.
	failingSince time.Time
	// forbidden says that the kind must be watched one namespace at a time.
	forbidden bool
	// unserved says that the API server no longer has this version of the kind.
	unserved bool
}

// start needs c.mu.
func (c *Cache) start(ctx context.Context, w *watcher) {
	w.lifetime = ctx
	ctx, w.stop = context.WithCancel(ctx)
	w.settled, w.settle = context.WithCancel(ctx)
	c.watches[w.scope] = w
	c.running.Go(func() { reflector.Run(ctx, w.scope.kind.String(), w, store{w}) })
}

func (w *watcher) ListWithContext(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
	options.LabelSelector = w.selector()
	page, err := w.client().List(ctx, options)
	if err != nil {
		w.fail(ctx, err)
		return nil, err
	}
	return namesOf(page, func(object *unstructured.Unstructured) { w.cache.Record(w.key(object), object) }), nil
}

// namesOf notes the objects of a page and returns only their names, since a Reflector holds all pages until the last.
func namesOf(page *unstructured.UnstructuredList, note func(*unstructured.Unstructured)) runtime.Object {
	names := &metav1.PartialObjectMetadataList{
		ListMeta: metav1.ListMeta{ResourceVersion: page.GetResourceVersion(), Continue: page.GetContinue()},
		Items:    make([]metav1.PartialObjectMetadata, len(page.Items)),
	}
	for i := range page.Items {
		note(&page.Items[i])
		names.Items[i].Namespace, names.Items[i].Name = page.Items[i].GetNamespace(), page.Items[i].GetName()
	}
	return names
}

func (w *watcher) WatchWithContext(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	options.LabelSelector = w.selector()
	events, err := w.client().Watch(ctx, options)
	if err != nil {
		w.fail(ctx, err)
	}
	return events, err
}

// fail records an error. If watches by namespace must take this one's place, it stops.
func (w *watcher) fail(ctx context.Context, err error) {
	if ctx.Err() != nil || apierrors.IsResourceExpired(err) || apierrors.IsGone(err) {
		return
	}
	w.cache.mu.Lock()
	replaced := apierrors.IsForbidden(err) && w.resource.Namespaced && w.scope.namespace == ""
	first, wasOut := w.err == nil, errors.Is(w.err, ErrOutage)
	if first {
		w.failingSince = time.Now()
	}
	isOut := w.synced && time.Since(w.failingSince) >= cmp.Or(w.cache.config.Outage, limit.WatchOutageTime)
	if isOut {
		err = fmt.Errorf("%w: %w", ErrOutage, err)
	}
	w.err, w.forbidden, w.unserved = err, replaced, apierrors.IsNotFound(err)
	w.cache.mu.Unlock()
	w.settle()
	switch {
	case replaced:
		w.cache.config.OnSync()
		w.stop()
	case first:
		w.cache.config.Log.WithError(err).WithField("kind", w.scope.kind.String()).Warn("Could not watch; trying again")
		w.cache.config.OnSync()
	case isOut && !wasOut:
		w.cache.config.OnSync()
	}
}

func (w *watcher) client() dynamic.ResourceInterface { return w.clientIn(w.scope.namespace) }

func (w *watcher) clientIn(namespace string) dynamic.ResourceInterface {
	w.cache.mu.Lock()
	defer w.cache.mu.Unlock()
	return w.cache.config.Client.Resource(w.resource.GroupVersionResource).Namespace(namespace)
}

func (w *watcher) selector() string { return apply.LabelAgent + "=" + w.cache.config.Agent }

func (w *watcher) key(object metav1.Object) manifest.Key {
	return manifest.Key{Group: w.scope.kind.Group, Kind: w.scope.kind.Kind, Namespace: object.GetNamespace(), Name: object.GetName()}
}
