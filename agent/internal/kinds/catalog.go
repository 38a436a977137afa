// Package kinds knows which kinds the cluster serves, and notices when that changes.
package kinds

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"

	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/apply"
)

// Catalog holds the latest View of a cluster.
type Catalog struct {
	discovery *discovery.DiscoveryClient
	onChange  func()
	view      atomic.Pointer[View]

	refreshing sync.Mutex
	readAt     time.Time
}

// NewCatalog returns a catalog that must be refreshed before use. Remembered is the APIVersions of an earlier
// process, for groups that do not answer now.
func NewCatalog(client *discovery.DiscoveryClient, remembered []string, onChange func()) *Catalog {
	catalog := &Catalog{discovery: client, onChange: onChange}
	catalog.view.Store(&View{APIVersions: remembered})
	return catalog
}

// View returns what the cluster served at the last refresh.
func (c *Catalog) View() *View { return c.view.Load() }

// Refresh asks the API server again. Callers that wait together share one answer.
func (c *Catalog) Refresh(ctx context.Context) error {
	asked := time.Now()
	c.refreshing.Lock()
	defer c.refreshing.Unlock()
	if c.readAt.After(asked) {
		return nil
	}

	started := time.Now()
	version, err := c.discovery.ServerVersionWithContext(ctx)
	if err != nil {
		return fmt.Errorf("asking the API server for its version: %w", err)
	}
	groups, lists, err := c.discovery.ServerGroupsAndResourcesWithContext(ctx)
	failing, partial := discovery.GroupDiscoveryFailedErrorGroups(err)
	if err != nil && !partial {
		return fmt.Errorf("asking the API server for its kinds: %w", err)
	}
	c.readAt = started

	before := c.View()
	view := newView(version.GitVersion, groups, lists, failing, before)
	c.view.Store(view)
	if view.Capabilities != before.Capabilities {
		c.onChange()
	}
	return nil
}

// Learn refreshes the catalog if it lacks one of the kinds, and returns the view that results.
func (c *Catalog) Learn(ctx context.Context, kinds ...schema.GroupVersionKind) (*View, error) {
	view := c.View()
	for _, kind := range kinds {
		if _, known := view.Exact(kind); !known {
			err := c.Refresh(ctx)
			return c.View(), err
		}
	}
	return view, nil
}

// ErrUnserved says that the cluster does not have a kind, or not with the scope that it was rendered for.
var ErrUnserved = errors.New("is its CustomResourceDefinition installed?")

// Locate returns where an object is to be written.
func (v *View) Locate(object state.Ref) (apply.Target, Resource, error) {
	resource, known := v.Exact(object.GroupVersionKind())
	if !known || resource.Namespaced != (object.Namespace != "") {
		return apply.Target{}, resource, fmt.Errorf("the cluster does not serve %s in %s: %w", object.Kind, object.GroupVersionKind().GroupVersion(), ErrUnserved)
	}
	return apply.Target{Resource: resource.GroupVersionResource, Namespace: object.Namespace, Name: object.Name}, resource, nil
}

// Find is Locate for an object that may have been written at a version which is no longer served.
func (v *View) Find(object state.Ref) (apply.Target, Resource, error) {
	if resource, known := v.Nearest(object.GroupVersionKind()); known {
		object.Version = resource.Version
	}
	return v.Locate(object)
}
