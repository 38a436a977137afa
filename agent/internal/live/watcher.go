package live

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"

	"github.com/hubward/hubward/agent/internal/kinds"
	"github.com/hubward/hubward/internal/kube/apply"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/ops/wake"
)

const (
	pageSize     = 250
	watchTimeout = 10 * time.Minute
	firstPause   = 100 * time.Millisecond
	longestPause = 5 * time.Second
)

// watcher is client-go's Reflector without its store of whole objects, and with a say in what a refusal means.
type watcher struct {
	cache *Cache
	scope scope
	stop  context.CancelFunc

	// The rest is guarded by cache.mu.
	resource kinds.Resource
	synced   bool
	err      error
	// forbidden says that the kind must be watched one namespace at a time.
	forbidden bool
	// unserved says that the API server no longer has this version of the kind.
	unserved bool
}

func (w *watcher) run(ctx context.Context) {
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		w.cache.mu.Lock()
		resource := w.resource
		w.cache.mu.Unlock()
		client := w.cache.config.Client.Resource(resource.GroupVersionResource).Namespace(w.scope.namespace)

		version, err := w.list(ctx, client)
		for err == nil && ctx.Err() == nil {
			started := time.Now()
			version, err = w.follow(ctx, client, version)
			if time.Since(started) > longestPause {
				pause = firstPause
			} else if err == nil {
				wake.Pause(ctx, time.Second)
			}
		}
		if ctx.Err() != nil || w.fail(err) || !wake.Pause(ctx, pause) {
			return
		}
	}
}

// fail records an error, and reports whether watches by namespace must take this one's place.
func (w *watcher) fail(err error) (replaced bool) {
	if apierrors.IsResourceExpired(err) || apierrors.IsGone(err) {
		return false
	}
	w.cache.mu.Lock()
	replaced = apierrors.IsForbidden(err) && w.resource.Namespaced && w.scope.namespace == ""
	news := w.err == nil || replaced
	w.err, w.forbidden, w.unserved = err, replaced, apierrors.IsNotFound(err)
	w.cache.mu.Unlock()
	if news {
		if !replaced {
			w.cache.config.Log.WithError(err).WithField("kind", w.scope.kind.String()).Warn("Could not watch; trying again")
		}
		w.cache.config.OnSync()
	}
	return replaced
}

func (w *watcher) selector() string { return apply.LabelAgent + "=" + w.cache.config.Agent }

func (w *watcher) key(object *unstructured.Unstructured) manifest.Key {
	return manifest.Key{Group: w.scope.kind.Group, Kind: w.scope.kind.Kind, Namespace: object.GetNamespace(), Name: object.GetName()}
}

// list reads everything in scope a page at a time, and returns the version to watch from.
func (w *watcher) list(ctx context.Context, client dynamic.ResourceInterface) (version string, err error) {
	listed := map[manifest.Key]bool{}
	for options := (metav1.ListOptions{LabelSelector: w.selector(), Limit: pageSize}); ; {
		page, err := client.List(ctx, options)
		if err != nil {
			return "", err
		}
		for i := range page.Items {
			key := w.key(&page.Items[i])
			listed[key] = true
			w.cache.Record(key, &page.Items[i])
		}
		if version, options.Continue = page.GetResourceVersion(), page.GetContinue(); options.Continue == "" {
			break
		}
	}

	w.cache.mu.Lock()
	for key, object := range w.cache.objects {
		if w.scope.covers(key) && !listed[key] {
			object.ResourceVersion = version
			w.cache.bury(key, object)
		}
	}
	w.synced, w.err, w.unserved = true, nil, false
	w.cache.mu.Unlock()
	w.cache.config.OnSync()
	return version, nil
}

// follow passes on the events of one watch request, and returns the version to go on from.
func (w *watcher) follow(ctx context.Context, client dynamic.ResourceInterface, version string) (string, error) {
	// The deadline ends a watch whose connection has died in silence.
	ctx, cancel := context.WithTimeout(ctx, watchTimeout+time.Minute)
	defer cancel()
	events, err := client.Watch(ctx, metav1.ListOptions{
		LabelSelector: w.selector(), ResourceVersion: version, AllowWatchBookmarks: true, TimeoutSeconds: new(int64(watchTimeout.Seconds())),
	})
	if err != nil {
		return version, err
	}
	defer events.Stop()
	for event := range events.ResultChan() {
		object, ok := event.Object.(*unstructured.Unstructured)
		if !ok || event.Type == watch.Error {
			return version, apierrors.FromObject(event.Object)
		}
		if version = object.GetResourceVersion(); event.Type == watch.Bookmark {
			continue
		}
		key := w.key(object)
		if event.Type == watch.Deleted {
			// Health is that of the object before it was marked for deletion: a finished Job may go at once.
			object.SetDeletionTimestamp(nil)
			last := w.cache.summarize(key, object)
			w.cache.mu.Lock()
			w.cache.bury(key, last)
			w.cache.mu.Unlock()
		} else {
			w.cache.Record(key, object)
		}
		w.cache.config.OnChange(key)
	}
	return version, nil
}
