package simnode

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/sirupsen/logrus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	storagev1client "k8s.io/client-go/kubernetes/typed/storage/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
)

const podWorkers = 4

// pods is the scheduler and the kubelet's loop. Its keys are NAMESPACE/NAME.
type pods struct {
	client   corev1client.CoreV1Interface
	classes  storagev1client.StorageClassInterface
	log      logrus.FieldLogger
	informer cache.SharedInformer
	queue    workqueue.TypedRateLimitingInterface[string]

	mu      sync.Mutex
	started map[string]startedPod
}

type startedPod struct {
	uid        types.UID
	first      string
	containers map[string]*container
}

func newPods(client corev1client.CoreV1Interface, classes storagev1client.StorageClassInterface, log logrus.FieldLogger) *pods {
	source := cache.NewListWatchFromClient(client.RESTClient(), "pods", metav1.NamespaceAll, fields.Everything())
	return &pods{
		client: client, classes: classes, log: log, started: map[string]startedPod{},
		informer: cache.NewSharedInformer(source, &corev1.Pod{}, 0),
		queue:    workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[string](10*time.Millisecond, 5*time.Second)),
	}
}

func (p *pods) run(ctx context.Context) error {
	var workers sync.WaitGroup
	defer workers.Wait()
	defer p.queue.ShutDown()

	enqueue := func(pod any) {
		if key, err := cache.DeletionHandlingMetaNamespaceKeyFunc(pod); err == nil {
			p.queue.Add(key)
		}
	}
	_, err := p.informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: enqueue, UpdateFunc: func(_, pod any) { enqueue(pod) }, DeleteFunc: enqueue,
	})
	if err != nil {
		return err
	}
	for range podWorkers {
		workers.Go(func() { p.work(ctx) })
	}
	p.informer.RunWithContext(ctx)
	return nil
}

func (p *pods) work(ctx context.Context) {
	for key, stopped := p.queue.Get(); !stopped; key, stopped = p.queue.Get() {
		// After a conflict or a removal, the informer brings the key again.
		if err := p.sync(ctx, key); err == nil || apierrors.IsConflict(err) || apierrors.IsNotFound(err) || ctx.Err() != nil {
			p.queue.Forget(key)
		} else {
			p.log.WithError(err).WithField("pod", key).Warn("The simulated node will try this pod again")
			p.queue.AddRateLimited(key)
		}
		p.queue.Done(key)
	}
}

func (p *pods) sync(ctx context.Context, key string) error {
	item, _, err := p.informer.GetStore().GetByKey(key)
	pod, found := item.(*corev1.Pod)
	if err != nil || !found {
		p.forget(key)
		return err
	}
	client := p.client.Pods(pod.Namespace)

	switch {
	case pod.Spec.NodeName == "" && pod.DeletionTimestamp == nil && len(pod.Spec.SchedulingGates) == 0:
		return p.schedule(ctx, pod)
	case pod.Spec.NodeName != Name:
		return nil
	case pod.DeletionTimestamp != nil && ended(pod):
		return client.Delete(ctx, pod.Name, metav1.DeleteOptions{
			GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(pod.UID)),
		})
	}

	updated := pod.DeepCopy()
	updated.Status = podStatus(pod, p.start(ctx, key, pod))
	if pod.DeletionTimestamp != nil {
		// A Job waits for its deleted pods to end.
		updated.Status.Phase = corev1.PodFailed
		setCondition(&updated.Status, corev1.PodReady, false)
	}
	if ended(pod) || equality.Semantic.DeepEqual(pod.Status, updated.Status) {
		return nil
	}
	_, err = client.UpdateStatus(ctx, updated, metav1.UpdateOptions{})
	return err
}

func ended(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// start returns a pod's containers, after starting those that are new.
func (p *pods) start(ctx context.Context, key string, pod *corev1.Pod) map[string]*container {
	if p.lookUp(key).uid != pod.UID {
		p.forget(key)
	}
	containers := map[string]*container{}
	maps.Copy(containers, p.lookUp(key).containers)
	ensure := func(spec corev1.Container, task bool) {
		if containers[spec.Name] == nil {
			containers[spec.Name] = startContainer(ctx, pod, spec, task)
		}
	}
	for _, spec := range pod.Spec.InitContainers {
		ensure(spec, spec.RestartPolicy == nil)
	}
	for _, spec := range pod.Spec.Containers {
		ensure(spec, finishesAtOnce(pod, spec))
	}
	for _, spec := range pod.Spec.EphemeralContainers {
		ensure(corev1.Container(spec.EphemeralContainerCommon), false)
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	p.started[key] = startedPod{uid: pod.UID, first: pod.Spec.Containers[0].Name, containers: containers}
	return containers
}

func (p *pods) lookUp(key string) startedPod {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.started[key]
}

func (p *pods) forget(key string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range p.started[key].containers {
		c.stop()
	}
	delete(p.started, key)
}
