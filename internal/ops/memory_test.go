package ops

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"runtime/debug"
	"sync"
	"testing"

	"github.com/hubward/hubward/internal/testkit/wait"
)

func TestTheLimitFollowsAHeapThatOutgrowsTheTargetAndComesBack(t *testing.T) {
	const target, held = 32 << 20, 96 << 20
	waitLimit := func(least, most int64) {
		t.Helper()
		wait.For(t, "the limit", func() error {
			runtime.GC()
			if limit := debug.SetMemoryLimit(-1); limit < least || limit > most {
				return fmt.Errorf("it is %d, not from %d to %d", limit, least, most)
			}
			return nil
		})
	}
	ctx, stop := context.WithCancel(t.Context())
	var keeping sync.WaitGroup
	keeping.Go(func() { KeepMemory(ctx, target) })
	waitLimit(target, target)

	heap := make([]byte, held)
	waitLimit(held+held/spareShare, 2*held)
	runtime.KeepAlive(heap)
	waitLimit(target, target)

	stop()
	keeping.Wait()
	waitLimit(math.MaxInt64, math.MaxInt64)
}
