package forge

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"k8s.io/utils/lru"

	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/ops/wake"
)

// rememberedAnswers bounds what is kept for one account. Forgetting costs only a request.
const rememberedAnswers = 5 * limit.ForgeListItems

// PausedError says that a forge has asked to be left alone.
type PausedError struct{ Until time.Time }

func (e *PausedError) Error() string {
	return "the forge's rate limit is reached, and it is not asked again before " + e.Until.UTC().Format(time.RFC3339)
}

// account is one credential on one forge, which is what a rate limit counts by. Its requests take turns.
type account struct {
	// turn is held while the fields below are used. Unlike a mutex it can be waited for with a context.
	turn chan struct{}
	// pausedUntil is when the next request may be sent.
	pausedUntil time.Time
	// answers has a *remembered for each route.
	answers *lru.Cache
}

// remembered is an answer, cut down to the fields that are read.
type remembered struct {
	// asked is when the request was sent.
	asked time.Time
	etag  string
	// content is JSON, or nil for something that was not found.
	content []byte
	paging  paging
}

func newAccount() *account {
	return &account{turn: make(chan struct{}, 1), answers: lru.New(rememberedAnswers)}
}

func (a *account) take(ctx context.Context) (release func(), err error) {
	select {
	case a.turn <- struct{}{}:
		return func() { <-a.turn }, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// awaitPause sits out a short pause, and refuses to ask during a long one.
func (a *account) awaitPause(ctx context.Context) error {
	left := time.Until(a.pausedUntil)
	if left > limit.ForgePauseTime {
		return &PausedError{a.pausedUntil}
	} else if left > 0 {
		wake.Pause(ctx, left)
	}
	return context.Cause(ctx)
}

// reason says what went wrong in words that are the same each time, since a new error makes a new release.
func reason(err error) error {
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("the forge did not answer within %s", limit.ForgeRequestTime)
	}
	if lookup, failed := errors.AsType[*net.DNSError](err); failed {
		return fmt.Errorf("the forge cannot be reached: looking up %s failed", lookup.Name)
	}
	if network, failed := errors.AsType[*net.OpError](err); failed {
		return fmt.Errorf("the forge cannot be reached: %w", network.Err)
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the forge's answer was cut off")
	}
	return err
}
