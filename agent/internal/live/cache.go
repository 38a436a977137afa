// Package live watches the objects that the agent has applied, and the pods of those that are not healthy. It keeps a
// few facts about each rather than the object, so its size does not depend on what else the cluster holds.
package live

import (
	"cmp"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sirupsen/logrus"
	"golang.org/x/sync/semaphore"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/client-go/dynamic"

	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/kube/apply"
	"github.com/hubward/hubward/internal/kube/health"
	"github.com/hubward/hubward/internal/kube/ignore"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// tombstoneLifetime is how long a deletion is remembered, so that a slower answer from before it cannot undo it.
const tombstoneLifetime = 5 * time.Minute

// Object is the latest that is known of a live object.
type Object struct {
	UID             types.UID
	ResourceVersion string
	apply.Ownership
	health.Verdict
	Terminating bool
	// Keep says that the live object is annotated not to be pruned.
	Keep bool
	// DeletesClaims says that it is a StatefulSet whose claims go with it, even if its controller has yet to mark them so.
	DeletesClaims bool
	// Expires says that it is a Job which Kubernetes deletes once it has finished.
	Expires bool
	// Retrying says that a pod is still being tried, so that a Job or Pod which is Degraded has not ended.
	Retrying bool
	// Stage tells a hook that has ended from one that may yet change.
	Stage health.Stage
	// QuotesPod says that the message has words of a pod's status.
	QuotesPod bool
	// Advance is nil for an object that is healthy by its own account.
	Advance *Advance
}

// Advance is how far an object has got, and how long its spec lets it go without progress.
type Advance struct {
	Milestones []health.Milestone
	Patience   time.Duration
}

// Ending returns how a Job or Pod has ended, which is Progressing while it has not.
func (o Object) Ending() health.Verdict {
	if o.Retrying && o.Health == v1alpha1.HealthDegraded {
		o.Health = v1alpha1.HealthProgressing
	}
	return o.Verdict
}

type tombstone struct {
	Object
	at time.Time
}

// Config is what a Cache needs.
type Config struct {
	Client dynamic.Interface
	// Agent is the value of the label that the agent's objects carry.
	Agent string
	// OnChange is told of each object that a watch has news of.
	OnChange func(manifest.Key)
	// OnSync is called when a watch has read its whole list, or has failed to.
	OnSync func()
	// Outage, if set, replaces limit.WatchOutageTime.
	Outage time.Duration
	Log    logrus.FieldLogger
}

// Cache merges what watches report with the answers to the agent's own writes. The newer always wins, so
// after an apply nothing from before it is seen again.
type Cache struct {
	config  Config
	running sync.WaitGroup
	// turns bounds the watches of pods.
	turns        *semaphore.Weighted
	awaitingTurn atomic.Int64

	mu         sync.Mutex
	objects    map[manifest.Key]Object
	tombstones map[manifest.Key]tombstone
	sweptAt    time.Time
	ignored    map[manifest.Key]ignore.Rules
	watches    map[scope]*watcher
	inquiries  map[manifest.Key]*inquiry
	rules      *health.Edition
}

// NewCache returns a cache that watches nothing yet.
func NewCache(config Config) *Cache {
	return &Cache{
		config:     config,
		rules:      health.NewEdition(nil),
		turns:      semaphore.NewWeighted(limit.PodWatches),
		inquiries:  map[manifest.Key]*inquiry{},
		objects:    map[manifest.Key]Object{},
		tombstones: map[manifest.Key]tombstone{},
		ignored:    map[manifest.Key]ignore.Rules{},
		watches:    map[scope]*watcher{},
	}
}

// Wait returns once every watch has ended with its context.
func (c *Cache) Wait() { c.running.Wait() }

// Get returns an object, if it exists and has the agent's label.
func (c *Cache) Get(key manifest.Key) (Object, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	object, exists := c.objects[key]
	return c.answered(key, object), exists
}

// Last returns how an object was when it went, if that was not long ago. It has no health if it was last seen
// unfinished and went while no watch was open.
func (c *Cache) Last(key manifest.Key) (Object, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	last, known := c.tombstones[key]
	return last.Object, known
}

// Ignore sets what an object's fingerprint leaves out from now on.
func (c *Cache) Ignore(key manifest.Key, rules ignore.Rules) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if rules.IsEmpty() {
		delete(c.ignored, key)
	} else {
		c.ignored[key] = rules
	}
}

// Record notes an answer of the API server's, unless newer news is in, and returns what that answer says.
func (c *Cache) Record(key manifest.Key, live *unstructured.Unstructured) Object {
	now := time.Now()
	object, rules := c.summarize(key, live)
	c.mu.Lock()
	for rules != c.rules {
		c.mu.Unlock()
		object, rules = c.summarize(key, live)
		c.mu.Lock()
	}
	defer c.mu.Unlock()
	if isOlder(object.ResourceVersion, c.objects[key].ResourceVersion) || isOlder(object.ResourceVersion, c.tombstones[key].ResourceVersion) {
		return object
	}
	c.objects[key] = object
	delete(c.tombstones, key)
	asked := question{uid: object.UID}
	if (object.Health != v1alpha1.HealthHealthy || c.inquiries[key] != nil) && !rules.Overrides(live) {
		asked = questionOf(live, now)
	}
	asked.at = cmp.Or(object.Until, asked.at)
	c.inquire(key, asked)
	return c.answered(key, object)
}

// Summarize returns what an object says by itself, and notes nothing.
func (c *Cache) Summarize(key manifest.Key, live *unstructured.Unstructured) Object {
	object, _ := c.summarize(key, live)
	return object
}

// summarize also returns the rules that it has judged by.
func (c *Cache) summarize(key manifest.Key, live *unstructured.Unstructured) (Object, *health.Edition) {
	c.mu.Lock()
	ignored, rules := c.ignored[key], c.rules
	c.mu.Unlock()
	object := Object{
		UID:             live.GetUID(),
		ResourceVersion: live.GetResourceVersion(),
		Ownership:       apply.OwnershipOf(live, ignored),
		Verdict:         rules.Of(live),
		Stage:           health.StageOf(live),
		Terminating:     live.GetDeletionTimestamp() != nil,
		Keep:            state.PruneRuleOf(live) == state.PruneNever,
		DeletesClaims:   key.Group == appsv1.GroupName && key.Kind == "StatefulSet" && deletesClaims(live),
	}
	if object.Health != v1alpha1.HealthHealthy {
		object.Advance = &Advance{Milestones: health.Milestones(live), Patience: health.Patience(live)}
		object.Retrying, object.QuotesPod = health.IsRunningPod(live) && !rules.Overrides(live), key.Group == "" && key.Kind == "Pod"
	}
	if key.GroupKind() == state.JobKind {
		ttl, _, _ := unstructured.NestedFieldNoCopy(live.Object, "spec", "ttlSecondsAfterFinished")
		object.Expires = ttl != nil
	}
	if object.Terminating && health.IsRun(key.GroupKind()) && !health.IsRunningPod(live) {
		// A finished run may be marked for deletion at once, and still tells how it ended.
		unmarked := live.DeepCopy()
		unmarked.SetDeletionTimestamp(nil)
		if verdict := rules.Of(unmarked); verdict.Health != v1alpha1.HealthProgressing {
			object.Verdict = verdict
		}
	}
	return object, rules
}

func deletesClaims(set *unstructured.Unstructured) bool {
	policy, _, _ := unstructured.NestedString(set.Object, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted")
	templates, _, _ := unstructured.NestedSlice(set.Object, "spec", "volumeClaimTemplates")
	return policy == string(appsv1.DeletePersistentVolumeClaimRetentionPolicyType) && len(templates) > 0
}

// markDeleted needs c.mu.
func (c *Cache) markDeleted(key manifest.Key, last Object) {
	if isOlder(last.ResourceVersion, c.objects[key].ResourceVersion) {
		return
	}
	now := time.Now()
	if now.Sub(c.sweptAt) > tombstoneLifetime {
		maps.DeleteFunc(c.tombstones, func(_ manifest.Key, old tombstone) bool { return now.Sub(old.at) > tombstoneLifetime })
		c.sweptAt = now
	}
	delete(c.objects, key)
	c.endInquiry(key)
	c.tombstones[key] = tombstone{Object: last, at: now}
}

// isOlder is false for versions that cannot be compared, as an aggregated API's may not be: the last word wins.
func isOlder(version, than string) bool {
	if than == "" {
		return false
	}
	order, err := resourceversion.CompareResourceVersion(version, than)
	return err == nil && order < 0
}
