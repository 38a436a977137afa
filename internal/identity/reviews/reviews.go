// Package reviews remembers what an API server has said about tokens and permissions.
package reviews

import (
	"context"
	"crypto/sha256"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/sync/singleflight"
	"k8s.io/apimachinery/pkg/util/cache"

	"github.com/hubward/hubward/internal/limit"
)

const reviewTimeout = 10 * time.Second

// Cache remembers an API server's answers briefly, and asks once for all who wait on one question.
//
// The caches of k8s.io/apiserver do not fit. Its token cache has no bound on its entries, which anybody can add
// to, and its authorizer's comes only with the webhook client, for which every agent would link 144 more packages.
type Cache[T any] struct {
	answers  *cache.LRUExpireCache
	inFlight singleflight.Group
	// slots keeps a flood of made-up tokens from becoming a flood at the API server.
	slots *semaphore.Weighted
	isYes func(T) bool
}

// New returns a cache that keeps a yes for limit.ReviewAge, and any other answer for limit.RefusalAge.
func New[T any](isYes func(T) bool) *Cache[T] {
	return &Cache[T]{answers: cache.NewLRUExpireCache(limit.RememberedReviews), slots: semaphore.NewWeighted(limit.ConcurrentReviews), isYes: isYes}
}

// Get returns the remembered answer to a question, or else asks. An error is not remembered.
func (r *Cache[T]) Get(ctx context.Context, question []byte, ask func(context.Context) (T, error)) (T, error) {
	key := sha256.Sum256(question)
	remembered, _ := r.answers.Get(key)
	answer, found := remembered.(T)
	if found {
		return answer, nil
	}
	asked := r.inFlight.DoChan(string(key[:]), func() (any, error) {
		// Others may be waiting, so the first caller's hanging up must not end the review.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), reviewTimeout)
		defer cancel()
		if err := r.slots.Acquire(ctx, 1); err != nil {
			return nil, err
		}
		defer r.slots.Release(1)
		answer, err := ask(ctx)
		if err != nil {
			return nil, err
		}
		age := limit.RefusalAge
		if r.isYes(answer) {
			age = limit.ReviewAge
		}
		r.answers.Add(key, answer, age)
		return answer, nil
	})
	select {
	case result := <-asked:
		answer, _ = result.Val.(T)
		return answer, result.Err
	case <-ctx.Done():
		return answer, ctx.Err()
	}
}
