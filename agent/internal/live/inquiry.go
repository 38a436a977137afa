package live

import (
	"cmp"
	"context"
	"time"

	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hubward/hubward/internal/kube/apply"
	"github.com/hubward/hubward/internal/kube/health"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/ops/wake"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// The bounds of the pause before a question is asked again.
const firstAsking, lastAsking = time.Second, time.Minute

var storageClasses = storagev1.SchemeGroupVersion.WithResource("storageclasses")

// question is what an object does not tell of its own health.
type question struct {
	uid types.UID
	// pods are those of a workload, and class is that of a claim which nothing uses yet.
	pods  health.Revision
	class string
	// at is when the verdict may change though the object does not.
	at time.Time
}

func questionOf(live *unstructured.Unstructured, now time.Time) question {
	return question{uid: live.GetUID(), pods: health.RevisionOf(live), class: health.UnusedClaimClass(live), at: health.PodChangesAt(live, now)}
}

// inquiry looks for the answer to one object's question.
type inquiry struct {
	question
	key  manifest.Key
	stop context.CancelFunc

	// The answer is guarded by cache.mu.
	answer
}

type answer struct {
	finding health.Finding
	// awaitsConsumer says that a claim cannot be bound before a pod uses it.
	awaitsConsumer bool
}

// answers reports whether the inquiry still fits. A workload that is only scaled keeps what was found of its pods.
func (q *inquiry) answers(asked question) bool {
	if asked.pods.Selector == "" {
		asked.pods.Selector = q.pods.Selector
	}
	return asked == q.question
}

// inquire begins, keeps or ends an object's inquiry. It needs c.mu.
func (c *Cache) inquire(key manifest.Key, asked question) {
	isHealthy := c.objects[key].Health == v1alpha1.HealthHealthy
	if q := c.inquiries[key]; q != nil && q.answers(asked) && (!isHealthy || q.finding.Crashes || !asked.at.IsZero()) {
		return
	}
	c.endInquiry(key)
	w := cmp.Or(c.watches[scope{kind: key.GroupKind(), namespace: key.Namespace}], c.watches[scope{kind: key.GroupKind()}])
	if w == nil {
		// The watch's list will bring the object again.
		return
	}
	var ask func(context.Context, *inquiry)
	switch {
	case isHealthy:
	case asked.pods.Selector != "":
		ask = c.followPods
	case asked.class != "":
		ask = c.readClass
	}
	if ask == nil && asked.at.IsZero() {
		return
	}
	ctx, stop := context.WithCancel(w.lifetime)
	q := &inquiry{question: asked, key: key, stop: stop}
	c.inquiries[key] = q
	if ask != nil {
		c.running.Go(func() { ask(ctx, q) })
	}
	if !asked.at.IsZero() {
		c.running.Go(func() { c.reread(ctx, q, w) })
	}
}

// endInquiry needs c.mu.
func (c *Cache) endInquiry(key manifest.Key) {
	if q := c.inquiries[key]; q != nil {
		q.stop()
		delete(c.inquiries, key)
	}
}

// publish makes an answer count, if its question still stands.
func (c *Cache) publish(q *inquiry, found answer) {
	c.mu.Lock()
	isNews := c.inquiries[q.key] == q && q.answer != found
	if isNews {
		q.answer = found
		c.inquire(q.key, q.question)
	}
	c.mu.Unlock()
	if isNews {
		c.config.OnChange(q.key)
	}
}

// answered returns an object with what its inquiry has found. It needs c.mu.
func (c *Cache) answered(key manifest.Key, object Object) Object {
	switch q := c.inquiries[key]; {
	case q == nil || q.uid != object.UID:
	case q.awaitsConsumer:
		object.Verdict = health.Verdict{Health: v1alpha1.HealthHealthy, Rule: object.Rule}
	case q.finding.Message != "":
		object.Retrying, object.QuotesPod = object.Health != v1alpha1.HealthDegraded, true
		object.Verdict = object.With(q.finding)
	}
	return object
}

// readClass asks until the class is one that waits for a consumer, since it may be made later, or made anew.
func (c *Cache) readClass(ctx context.Context, q *inquiry) {
	for delays := wake.NewBackoff(firstAsking, lastAsking); ; {
		class, err := c.config.Client.Resource(storageClasses).Get(ctx, q.class, metav1.GetOptions{})
		why := health.BindsAtOnce(q.class)
		switch {
		case apierrors.IsNotFound(err):
			why = "there is no StorageClass " + q.class
		case apierrors.IsForbidden(err):
			why = "the agent may not get StorageClass " + q.class + ", which says whether it waits for a consumer"
		case err != nil:
			why = ""
		case health.AwaitsConsumer(class):
			c.publish(q, answer{awaitsConsumer: true})
			return
		}
		if c.publish(q, answer{finding: health.Finding{Message: why}}); !wake.Pause(ctx, delays.Next()) {
			return
		}
	}
}

// reread ends once the object is recorded with another question.
func (c *Cache) reread(ctx context.Context, q *inquiry, w *watcher) {
	for pause, delays := time.Until(q.at), wake.NewBackoff(firstAsking, lastAsking); wake.Pause(ctx, pause); pause = delays.Next() {
		object, err := w.clientIn(q.key.Namespace).Get(ctx, q.key.Name, metav1.GetOptions{})
		if err == nil && object.GetUID() == q.uid && object.GetLabels()[apply.LabelAgent] == c.config.Agent {
			c.Record(q.key, object)
			c.config.OnChange(q.key)
		}
	}
}
