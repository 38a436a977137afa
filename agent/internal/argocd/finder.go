package argocd

import (
	"context"
	"fmt"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hubward/hubward/internal/kube/apply"
)

const (
	// An answer serves all the apps that ask for leastMemory, or for restFactor times as long as it took to get.
	leastMemory = time.Second
	restFactor  = 10
	pageSize    = 100
)

// Finder lists a cluster's Applications. It keeps no watch, which would cost for as long as Argo CD's definitions stay.
// The zero value is ready, and safe for concurrent use.
type Finder struct {
	// mu is held during requests, so that the first to ask answers for the rest.
	mu    sync.Mutex
	found *Applications
	until time.Time
}

// Find gives none to an agent that may not list them.
func (f *Finder) Find(ctx context.Context, client *apply.Client, resource schema.GroupVersionResource) (*Applications, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	began := time.Now()
	if began.Before(f.until) {
		return f.found, nil
	}
	found, options := NewApplications(), metav1.ListOptions{Limit: pageSize}
	for more := true; more; more = options.Continue != "" {
		page, err := client.List(ctx, resource, options)
		if apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
			break
		} else if err != nil {
			return nil, fmt.Errorf("listing Argo CD's Applications: %w", err)
		}
		for i := range page.Items {
			found.Add(&page.Items[i])
		}
		options.Continue = page.GetContinue()
	}
	f.found, f.until = found, time.Now().Add(max(leastMemory, restFactor*time.Since(began)))
	return found, nil
}
