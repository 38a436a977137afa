// Package wait polls for a condition, in tests and in the tools that run local clusters.
package wait

import (
	"context"
	"fmt"
	"math"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// Patience is how long For waits. It is generous, since only a failing test spends it.
const Patience = 90 * time.Second

// polls are close together at first, since most conditions hold at once.
var polls = wait.Backoff{Duration: 5 * time.Millisecond, Factor: 1.5, Cap: 200 * time.Millisecond, Steps: math.MaxInt}

// For polls check until it returns nil, and fails the test with its last error if it never does.
func For(t testing.TB, what string, check func() error) {
	t.Helper()
	// Not t.Context, which has ended by the time that cleanups run.
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	if err := Until(ctx, check); err != nil {
		t.Fatalf("waiting for %s: %v", what, err)
	}
}

// Until polls check until it returns nil. When ctx ends first, the error holds the cause and check's last error.
func Until(ctx context.Context, check func() error) error {
	var last error
	err := polls.DelayFunc().Until(ctx, true, true, func(context.Context) (bool, error) {
		last = check()
		return last == nil, nil
	})
	if err != nil {
		return fmt.Errorf("%w; last seen: %w", context.Cause(ctx), last)
	}
	return nil
}
