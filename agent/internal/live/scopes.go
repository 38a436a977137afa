package live

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hubward/hubward/agent/internal/kinds"
	"github.com/hubward/hubward/internal/kube/manifest"
)

// scope is what one watch covers: a kind, in one namespace or in all.
type scope struct {
	kind      schema.GroupKind
	namespace string
}

func (s scope) covers(key manifest.Key) bool {
	return key.Kind == s.kind.Kind && key.Group == s.kind.Group && (s.namespace == "" || s.namespace == key.Namespace)
}

// Watch makes sure that a resource is watched in a namespace, for as long as ctx lasts. One watch serves all
// namespaces, unless RBAC forbids that. It reports whether absence from the cache means absence from the
// cluster yet, and otherwise what is in the way, if anything.
func (c *Cache) Watch(ctx context.Context, resource kinds.Resource, namespace string) (synced bool, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	w := c.watcherOf(ctx, resource, namespace)
	return w.synced, w.err
}

// AwaitWatch is Watch that returns once the watch would see an object come and go, or has failed, or patience has run out.
func (c *Cache) AwaitWatch(ctx context.Context, resource kinds.Resource, namespace string, patience time.Duration) {
	for timeout := time.After(patience); ctx.Err() == nil; {
		c.mu.Lock()
		w := c.watcherOf(ctx, resource, namespace)
		settled := w.synced || w.err != nil
		c.mu.Unlock()
		if settled {
			return
		}
		select {
		case <-w.settled.Done():
		case <-timeout:
			return
		}
	}
}

// watcherOf needs c.mu.
func (c *Cache) watcherOf(ctx context.Context, resource kinds.Resource, namespace string) *watcher {
	wanted := scope{kind: schema.GroupKind{Group: resource.Group, Kind: resource.Kind}}
	if everywhere := c.watches[wanted]; everywhere != nil && everywhere.forbidden {
		wanted.namespace = namespace
	}
	w := c.watches[wanted]
	if w == nil {
		w = &watcher{cache: c, scope: wanted, resource: resource}
		c.start(ctx, w)
	} else if w.unserved {
		w.resource = resource
	}
	return w
}

// Retain stops the watches of all other kinds than those given with a namespace, and forgets their objects.
// Of a kind that is watched by namespace, only the namespaces given stay.
func (c *Cache) Retain(needed map[schema.GroupKind]map[string]bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for watched, w := range c.watches {
		if namespaces := needed[watched.kind]; namespaces != nil && (watched.namespace == "" || namespaces[watched.namespace]) {
			continue
		}
		w.stop()
		delete(c.watches, watched)
		for key := range c.objects {
			if watched.covers(key) {
				delete(c.objects, key)
				c.endInquiry(key)
			}
		}
	}
}
