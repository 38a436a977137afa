package rollback

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/orders"
)

// Pins tells the agents' streams what the record says of pins.
type Pins struct {
	*Past
	Orders *orders.Keeper
}

// Ends is that of the latest book.
func (p *Pins) Ends(cluster string) map[string]orders.End { return p.Orders.Book().Ends(cluster) }

// Has reports whether a cluster has a pin.
func (p *Pins) Has(cluster string) bool { return len(p.on(cluster)) > 0 }

func (p *Pins) on(cluster string) orders.Set {
	return p.Orders.Book().On(cluster, time.Now()).Where(func(order *orders.Order) bool { return order.Kind == v1alpha1.OrderPin })
}

// Blobs returns those of the named specs and bundles that belong to a cluster's pinned contents, and no others. The
// error says why some content could not be made.
func (p *Pins) Blobs(ctx context.Context, cluster string, names []digest.Digest) (blobs map[digest.Digest][]byte, failures error) {
	blobs = map[digest.Digest][]byte{}
	for _, order := range p.on(cluster) {
		if order.Clusters[cluster].Pin.Content.IsZero() || len(blobs) == len(names) {
			continue
		}
		content, err := p.pinned(ctx, order, cluster)
		if err != nil {
			failures = errors.Join(failures, err)
			continue
		}
		for _, name := range names {
			if name == content.Digest {
				blobs[name] = content.Spec
			} else if bundle, has := content.bundles[name]; has {
				blobs[name] = bundle
			}
		}
	}
	return blobs, failures
}

func (p *Pins) pinned(ctx context.Context, order *orders.Order, cluster string) (*Content, error) {
	cover := order.Clusters[cluster]
	change := changeOf(cover.Revision)
	pins, err := p.pinsOf(ctx, order.Pinning, change)
	if err != nil {
		return nil, err
	}
	clusters := []string{cluster}
	if !p.Rebuilder.has(pins, order.App, cluster) {
		// The other agents are about to ask too.
		clusters = slices.DeleteFunc(order.Names(), func(other string) bool { return changeOf(order.Clusters[other].Revision) != change })
	}
	return p.Rebuilder.Rebuild(ctx, pins, order.App, cover.Terms.AppSet, clusters).On(cluster, cover.Pin.Content)
}
