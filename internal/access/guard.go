package access

import (
	"context"
	"net/http"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hubward/hubward/internal/auth"
	"github.com/hubward/hubward/internal/grant"
	"github.com/hubward/hubward/internal/limit"
)

// shortRequest is how long a request runs before its token is watched. Most end sooner, and cost nothing.
const shortRequest = 200 * time.Millisecond

type guardKey struct{}

// guard is a request that Authenticate may put under watch.
type guard struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	once   sync.Once
}

// Guard cancels each request that a handler has passed to Authenticate once its token is revoked or expires,
// which ends watches, logs and terminals. The context's cause is then the Unauthorized error.
func (g *Gate) Guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		ctx, cancel := context.WithCancelCause(request.Context())
		defer cancel(nil)
		next.ServeHTTP(response, request.WithContext(context.WithValue(ctx, guardKey{}, &guard{ctx: ctx, cancel: cancel})))
	})
}

func (g *Gate) watch(ctx context.Context, token string, person auth.Person) {
	guarded, ok := ctx.Value(guardKey{}).(*guard)
	if !ok {
		return
	}
	guarded.once.Do(func() {
		timer := time.AfterFunc(shortRequest, func() { guarded.cancel(g.awaitRefusal(guarded.ctx, token, person)) })
		context.AfterFunc(guarded.ctx, func() { timer.Stop() })
	})
}

// awaitRefusal returns why a token is no longer good, or nil when ctx ends. While the management cluster
// cannot say, a stream stays open: that is when people need it most.
func (g *Gate) awaitRefusal(ctx context.Context, token string, person auth.Person) error {
	var recordChanged <-chan struct{}
	if person.TokenID != "" {
		changed, remove := g.secrets.Add(grant.SecretName(person.TokenID))
		defer remove()
		recordChanged = changed
	}
	for {
		_, keysChanged := g.config.Authority.Watch()
		_, err := g.identify(ctx, token)
		if apierrors.IsUnauthorized(err) {
			return err
		}
		next := limit.ReviewAge
		if person.TokenID != "" && err == nil {
			next = time.Until(person.Expires)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-recordChanged:
		case <-keysChanged:
		case <-time.After(next):
		}
	}
}
