package kinds

import (
	"context"
	"sync"
	"time"

	"github.com/sirupsen/logrus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/metadata"

	"github.com/hubward/hubward/internal/kube/reflector"
	"github.com/hubward/hubward/internal/ops/wake"
)

const (
	// pollInterval catches a new Kubernetes version, and new kinds where watching for them is forbidden.
	pollInterval = time.Minute
	// publishLag is how far discovery may trail the object that defines an API.
	publishLag = 500 * time.Millisecond
)

var apiDefinitions = []schema.GroupVersionResource{
	{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"},
	{Group: "apiregistration.k8s.io", Version: "v1", Resource: "apiservices"},
}

// Follow refreshes the catalog whenever an API is added or removed, until ctx ends.
func (c *Catalog) Follow(ctx context.Context, client metadata.Interface, log logrus.FieldLogger) {
	changed := wake.NewSignal()
	var watches sync.WaitGroup
	defer watches.Wait()
	for _, resource := range apiDefinitions {
		watched := definitions{client: client.Resource(resource), changed: changed}
		watches.Go(func() { reflector.Run(ctx, resource.Resource, watched, watched) })
	}

	poll := time.NewTicker(pollInterval)
	defer poll.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-poll.C:
		case <-changed:
			wake.Pause(ctx, publishLag)
		}
		if err := c.Refresh(ctx); err != nil && ctx.Err() == nil {
			log.WithError(err).Warn("Could not refresh the cluster's kinds")
		}
	}
}

// definitions is both ends of a Reflector that only signals changes. Its errors need no report, since the poll
// makes up for them.
type definitions struct {
	client  metadata.ResourceInterface
	changed wake.Signal
}

// ListWithContext reads no more than the version to watch from.
func (d definitions) ListWithContext(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
	list, err := d.client.List(ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return nil, err
	}
	list.Continue = ""
	return list, nil
}

// WatchWithContext signals too, for what changed while there was no watch.
func (d definitions) WatchWithContext(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	events, err := d.client.Watch(ctx, options)
	if err == nil {
		d.changed.Raise()
	}
	return events, err
}

func (d definitions) Update(any) error {
	d.changed.Raise()
	return nil
}

func (d definitions) Add(item any) error        { return d.Update(item) }
func (d definitions) Delete(item any) error     { return d.Update(item) }
func (definitions) Replace([]any, string) error { return nil }
func (definitions) Resync() error               { return nil }
