// Package reflector runs client-go's Reflector for callers that act on an object's absence, and keep no objects.
package reflector

import (
	"context"
	"errors"
	"math"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
)

const pageSize = 250

// Run passes a list and its later changes to the store until ctx ends. After any failure it lists again.
func Run(ctx context.Context, name string, source cache.ListerWatcherWithContext, store cache.ReflectorStore) {
	reflector := cache.NewReflectorWithOptions(pagedSource{&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			// The Reflector would take a stale list, in one piece, and what that lacks would look deleted.
			options.ResourceVersion = ""
			return source.ListWithContext(ctx, options)
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			events, err := source.WatchWithContext(ctx, options)
			if err != nil {
				// Given the cause, it would resume after an outage, from a version that a restarted server refuses.
				return nil, errors.New(err.Error())
			}
			return events, nil
		},
	}}, nil, store, cache.ReflectorOptions{
		Name: name,
		// The default would leave changes unseen for up to a minute after an outage.
		Backoff: &wait.Backoff{Duration: 100 * time.Millisecond, Factor: 2, Jitter: 0.1, Cap: 5 * time.Second, Steps: math.MaxInt},
	})
	reflector.WatchListPageSize = pageSize
	reflector.RunWithContext(ctx)
}

// pagedSource turns streamed lists off. They bypass the source's list, where it cuts each page down to what it keeps.
type pagedSource struct{ *cache.ListWatch }

func (pagedSource) IsWatchListSemanticsUnSupported() bool { return true }
