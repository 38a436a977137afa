package live

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/hubward/hubward/internal/kube/health"
	"github.com/hubward/hubward/internal/kube/reflector"
	"github.com/hubward/hubward/internal/ops/wake"
)

const (
	// followAfter spares the requests for a workload that is healthy again in a moment.
	followAfter = time.Second
	// turnLength is how long a workload's pods are watched while another's wait.
	turnLength = 15 * time.Second
	// sumUpEvery lets the events of many pods share one finding.
	sumUpEvery = 100 * time.Millisecond
)

var (
	pods        = corev1.SchemeGroupVersion.WithResource("pods")
	replicaSets = appsv1.SchemeGroupVersion.WithResource("replicasets")

	errNoReplicaSet = errors.New("the Deployment has no ReplicaSet")
)

// podWatch is both ends of a Reflector for the pods of one revision. It keeps only what is wrong with them.
type podWatch struct {
	cache *Cache
	*inquiry
	changed, refused wake.Signal

	mu       sync.Mutex
	revision health.Revision
	troubles map[string][]health.Trouble
	// hidden says that RBAC forbids the list.
	hidden bool
}

// followPods watches the pods of a workload that is not healthy, whenever it has one of the turns.
func (c *Cache) followPods(ctx context.Context, q *inquiry) {
	w := &podWatch{cache: c, inquiry: q, revision: q.pods, troubles: map[string][]health.Trouble{}, changed: wake.NewSignal(), refused: wake.NewSignal()}
	for pause := followAfter; wake.Pause(ctx, pause); {
		c.awaitingTurn.Add(1)
		err := c.turns.Acquire(ctx, 1)
		if c.awaitingTurn.Add(-1); err != nil {
			return
		}
		pause = w.takeTurn(ctx)
		c.turns.Release(1)
	}
}

// takeTurn returns how long to wait before the next.
func (w *podWatch) takeTurn(ctx context.Context) time.Duration {
	var running sync.WaitGroup
	defer running.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	running.Go(func() { reflector.Run(ctx, "pods of "+w.key.String(), w, w) })

	turn := time.NewTicker(turnLength)
	defer turn.Stop()
	for due := (<-chan time.Time)(nil); ; {
		select {
		case <-ctx.Done():
			return 0
		case <-w.refused:
			w.sumUp()
			return lastAsking
		case <-turn.C:
			if w.cache.awaitingTurn.Load() > 0 {
				return 0
			}
			continue
		case <-w.changed:
		case <-due:
		}
		due = w.sumUp()
		wake.Pause(ctx, sumUpEvery)
	}
}

// sumUp publishes the finding, and returns what fires when time alone changes it, or nil.
func (w *podWatch) sumUp() <-chan time.Time {
	w.mu.Lock()
	finding, next := health.SumUp(w.troubles, time.Now())
	if w.hidden {
		finding = health.Finding{Message: "the agent may not list its pods or ReplicaSets, which would say why"}
	}
	w.mu.Unlock()
	if w.cache.publish(w.inquiry, answer{finding: finding}); next.IsZero() {
		return nil
	}
	return time.After(time.Until(next))
}

func (w *podWatch) ListWithContext(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
	page, err := w.list(ctx, options)
	if apierrors.IsForbidden(err) {
		w.mu.Lock()
		w.hidden = true
		w.mu.Unlock()
		w.refused.Raise()
	}
	if err != nil {
		return nil, err
	}
	return namesOf(page, w.note), nil
}

func (w *podWatch) list(ctx context.Context, options metav1.ListOptions) (*unstructured.UnstructuredList, error) {
	client := w.cache.config.Client
	if w.pods.InReplicaSet && options.Continue == "" {
		sets, err := client.Resource(replicaSets).Namespace(w.key.Namespace).List(ctx, metav1.ListOptions{LabelSelector: w.pods.Selector})
		if err != nil {
			return nil, err
		}
		narrowed, found := w.pods.Narrow(sets.Items)
		if !found {
			return nil, errNoReplicaSet
		}
		w.mu.Lock()
		w.revision = narrowed
		w.mu.Unlock()
	}
	return client.Resource(pods).Namespace(w.key.Namespace).List(ctx, w.selecting(options))
}

func (w *podWatch) WatchWithContext(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	events, err := w.cache.config.Client.Resource(pods).Namespace(w.key.Namespace).Watch(ctx, w.selecting(options))
	if apierrors.IsForbidden(err) {
		w.refused.Raise()
	}
	return events, err
}

func (w *podWatch) selecting(options metav1.ListOptions) metav1.ListOptions {
	w.mu.Lock()
	defer w.mu.Unlock()
	options.LabelSelector, options.FieldSelector = w.revision.Selector, "status.phase!="+string(corev1.PodSucceeded)
	return options
}

func (w *podWatch) note(pod *unstructured.Unstructured) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if troubles := w.revision.Troubles(pod, w.troubles[pod.GetName()], time.Now()); len(troubles) > 0 {
		w.troubles[pod.GetName()] = troubles
	} else {
		delete(w.troubles, pod.GetName())
	}
}

func (w *podWatch) Add(item any) error { return w.Update(item) }

func (w *podWatch) Update(item any) error {
	w.note(item.(*unstructured.Unstructured))
	w.changed.Raise()
	return nil
}

func (w *podWatch) Delete(item any) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.troubles, item.(metav1.Object).GetName())
	w.changed.Raise()
	return nil
}

// Replace forgets the pods that a whole list lacks.
func (w *podWatch) Replace(items []any, _ string) error {
	listed := make(map[string]bool, len(items))
	for _, item := range items {
		listed[item.(metav1.Object).GetName()] = true
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	maps.DeleteFunc(w.troubles, func(name string, _ []health.Trouble) bool { return !listed[name] })
	w.hidden = false
	w.changed.Raise()
	return nil
}

func (*podWatch) Resync() error { return nil }
