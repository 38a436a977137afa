// Package kinds knows which kinds the cluster serves, and notices when that changes.
package kinds

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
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
