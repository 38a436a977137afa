package access

import (
	"context"
	"net/http"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/internal/identity/grant"
	"github.com/hubward/hubward/internal/limit"
)

// shortRequest is how long a request runs before it is watched. Most end sooner, and cost nothing.
const shortRequest = 200 * time.Millisecond

type guardKey struct{}

// guardedRequest is a request that Authenticate may put under watch.
type guardedRequest struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	once   sync.Once

	mu sync.Mutex
	// granted is what Authorize has allowed the request.
	granted sets.Set[Permission]
}

func (g *guardedRequest) relyOn(permission Permission) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.granted.Insert(permission)
}

func (g *guardedRequest) reliedOn() []Permission {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.granted.UnsortedList()
}

// Guard cancels each request that a handler has passed to Authenticate once its token is revoked or expires,
// or its person loses a permission that Authorize gave it. That ends watches, logs and terminals. The context's
// cause is then the Unauthorized or Forbidden error.
func (g *Gate) Guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		ctx, cancel := context.WithCancelCause(request.Context())
		defer cancel(nil)
		guarded := &guardedRequest{ctx: ctx, cancel: cancel, granted: sets.New[Permission]()}
		next.ServeHTTP(response, request.WithContext(context.WithValue(ctx, guardKey{}, guarded)))
	})
}

func (g *Gate) watch(ctx context.Context, token string, person auth.Person) {
	guarded, ok := ctx.Value(guardKey{}).(*guardedRequest)
	if !ok {
		return
	}
	guarded.once.Do(func() {
		timer := time.AfterFunc(shortRequest, func() { guarded.cancel(g.awaitRefusal(guarded, token, person)) })
		context.AfterFunc(guarded.ctx, func() { timer.Stop() })
	})
}

// awaitRefusal returns why a request may not go on, or nil when it ends. While the management cluster
// cannot say, a stream stays open: that is when people need it most.
func (g *Gate) awaitRefusal(guarded *guardedRequest, token string, person auth.Person) error {
	ctx := guarded.ctx
	var recordChanged <-chan struct{}
	if person.TokenID != "" {
		changed, remove := g.secrets.Add(grant.SecretName(person.TokenID))
		defer remove()
		recordChanged = changed
	}
	for {
		_, keysChanged := g.config.Authority.Watch()
		_, revocationsChanged := g.config.Revocations.Watch()
		due, err := g.recheck(ctx, token, person)
		if err != nil {
			return err
		}
		for _, permission := range guarded.reliedOn() {
			// Waiting out a silent management cluster for each permission would put off the token's expiry.
			if allowed, err := g.allowed(ctx, person, permission); err != nil {
				break
			} else if !allowed {
				return g.lacking(person, permission)
			}
		}
		next := limit.ReviewAge
		if !due.IsZero() {
			next = min(next, max(time.Until(due), shortRequest))
		}
		select {
		case <-ctx.Done():
			return nil
		case <-recordChanged:
		case <-keysChanged:
		case <-revocationsChanged:
		case <-time.After(next):
		}
	}
}
