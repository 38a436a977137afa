package kinds

import (
	"context"
	"sync"
	"time"

	"github.com/sirupsen/logrus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/metadata"

	"github.com/hubward/hubward/internal/ops/wake"
)

const (
	// pollInterval catches a new Kubernetes version, and new kinds where watching for them is forbidden.
	pollInterval = time.Minute
	// publishLag is how far discovery may trail the object that defines an API.
	publishLag   = 500 * time.Millisecond
	rewatchPause = 5 * time.Second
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
		watches.Go(func() {
			for ok := true; ok; ok = wake.Pause(ctx, rewatchPause) {
				signalChanges(ctx, client.Resource(resource), changed)
			}
		})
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

// signalChanges returns when its watch ends. Errors need no report, since the poll makes up for them.
func signalChanges(ctx context.Context, client metadata.ResourceInterface, changed wake.Signal) {
	list, err := client.List(ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return
	}
	events, err := client.Watch(ctx, metav1.ListOptions{ResourceVersion: list.ResourceVersion})
	if err != nil {
		return
	}
	defer events.Stop()
	changed.Raise()
	for event := range events.ResultChan() {
		if event.Type == watch.Error {
			return
		}
		changed.Raise()
	}
}
