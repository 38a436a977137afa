package live

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/internal/kube/health"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// store takes what one Reflector reports into the cache. Its watcher gives it unstructured objects in events, and
// metadata in lists.
type store struct{ *watcher }

func (s store) Add(item any) error { return s.Update(item) }

func (s store) Update(item any) error {
	object := item.(*unstructured.Unstructured)
	key := s.key(object)
	s.cache.Record(key, object)
	s.cache.config.OnChange(key)
	return nil
}

func (s store) Delete(item any) error {
	object := item.(*unstructured.Unstructured)
	key := s.key(object)
	// Health is that of the object before it was marked for deletion: a finished Job may go at once.
	object.SetDeletionTimestamp(nil)
	last := s.cache.Summarize(key, object)
	s.cache.mu.Lock()
	s.cache.markDeleted(key, last)
	s.cache.mu.Unlock()
	s.cache.config.OnChange(key)
	return nil
}

// Replace removes what a whole list lacks. The watcher has recorded the rest.
func (s store) Replace(items []any, version string) error {
	listed := make(map[manifest.Key]bool, len(items))
	for _, item := range items {
		listed[s.key(item.(metav1.Object))] = true
	}
	s.cache.mu.Lock()
	for key, object := range s.cache.objects {
		if s.scope.covers(key) && !listed[key] {
			if object.ResourceVersion = version; object.Ending().Health == v1alpha1.HealthProgressing {
				object.Verdict = health.Verdict{}
			}
			s.cache.markDeleted(key, object)
		}
	}
	s.synced, s.err, s.unserved = true, nil, false
	s.cache.mu.Unlock()
	s.settle()
	s.cache.config.OnSync()
	return nil
}

func (store) Resync() error { return nil }
