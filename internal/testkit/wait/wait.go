// Package wait polls for a condition, in tests and in the tools that run local clusters.
package wait

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/hubward/hubward/internal/ops/wake"
)

// Patience is how long For waits. It is generous, since only a failing test spends it.
const Patience = 90 * time.Second

const (
	firstPause   = 5 * time.Millisecond
	longestPause = 200 * time.Millisecond
)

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
	for pause := firstPause; ; pause = min(pause*3/2, longestPause) {
		err := check()
		if err == nil {
			return nil
		}
		if !wake.Pause(ctx, pause) {
			return fmt.Errorf("%w; last seen: %w", context.Cause(ctx), err)
		}
	}
}
