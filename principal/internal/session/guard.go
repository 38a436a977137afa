package session

import (
	"context"
	"net/http"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Guard cancels each request that rests on a session once that has ended, which ends its watches and logs.
func (k *Keeper) Guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		held, err := k.cookie(r)
		// Signing in or out ends the very session that the request came with.
		if held == nil || err != nil || r.Header.Get("Authorization") != "" || r.URL.Path == v1alpha1.APIPath+"/session" || strings.HasPrefix(r.URL.Path, v1alpha1.APIPath+"/sso") {
			next.ServeHTTP(w, r)
			return
		}
		ctx, cancel := context.WithCancelCause(r.Context())
		defer cancel(nil)
		changed, remove := k.Records.waiters.Add(secretPrefix + held.id)
		defer remove()
		go func() { cancel(k.awaitEnd(ctx, held.ref, changed)) }()
		next.ServeHTTP(w, r.WithContext(ctx))
	})
}

// awaitEnd returns why a session has ended, or nil when the request does. While the hub cannot say, a stream stays open.
func (k *Keeper) awaitEnd(ctx context.Context, session ref, changed <-chan struct{}) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-changed:
		case <-time.After(limit.ReviewAge):
		}
		if err := k.Records.check(ctx, session); apierrors.IsUnauthorized(err) {
			return err
		}
	}
}
