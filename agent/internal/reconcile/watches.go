package reconcile

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hubward/hubward/agent/internal/kinds"
	"github.com/hubward/hubward/agent/internal/live"
	"github.com/hubward/hubward/agent/internal/model"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/kube/manifest"
)

// watches is the model's view of the live cluster. As with an informer cache, asking about a kind starts its watch.
type watches struct {
	*live.Cache
	kinds *kinds.Catalog
	// lifetime ends the watches.
	lifetime context.Context
}

func (w *watches) Get(object state.Ref) (seen model.Observed) {
	view := w.kinds.View()
	_, resource, err := view.Find(object)
	if seen.Err, seen.Unserved = err, err != nil && !view.Failing(object.Group); err == nil {
		seen.Synced, seen.Err = w.Watch(w.lifetime, resource, object.Namespace)
	}
	seen.Object, seen.Exists = w.Cache.Get(object.Key())
	return seen
}

func (w *watches) Capabilities() string { return w.kinds.View().Capabilities }

func (w *watches) Definition(kind schema.GroupKind) string { return w.kinds.View().Definition(kind) }

// stopIdle ends the watches that cover nothing on record.
func (w *watches) stopIdle(cluster *model.Cluster) {
	needed := map[schema.GroupKind]map[string]bool{}
	need := func(key manifest.Key) {
		if needed[key.GroupKind()] == nil {
			needed[key.GroupKind()] = map[string]bool{}
		}
		needed[key.GroupKind()][key.Namespace] = true
	}
	for key := range cluster.Retained {
		need(key)
	}
	for _, a := range cluster.Apps {
		for key := range a.Inventory {
			need(key)
		}
	}
	w.Retain(needed)
}
