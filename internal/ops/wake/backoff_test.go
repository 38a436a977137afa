package wake_test

import (
	"slices"
	"testing"
	"time"

	"github.com/hubward/hubward/internal/ops/wake"
)

func TestDelaysFillTheRangeUnderACeilingThatDoubles(t *testing.T) {
	const s = time.Second
	for name, c := range map[string]struct {
		first, last time.Duration
		ceilings    []time.Duration
	}{
		"up to the cap":         {s, 6 * s, []time.Duration{s, 2 * s, 4 * s, 6 * s, 6 * s, 6 * s}},
		"a cap under the first": {6 * s, s, []time.Duration{s, s}},
	} {
		backoff, drawn := wake.NewBackoff(c.first, c.last), make([][]time.Duration, len(c.ceilings))
		for range 1000 {
			for step := range drawn {
				drawn[step] = append(drawn[step], backoff.Next())
			}
			backoff.Reset()
		}
		for step, ceiling := range c.ceilings {
			shortest, longest := slices.Min(drawn[step]), slices.Max(drawn[step])
			if shortest < ceiling/10 || shortest > ceiling/5 || longest < ceiling*9/10 || longest > ceiling {
				t.Errorf("%s: step %d waits from %s to %s, under a ceiling of %s", name, step, shortest, longest, ceiling)
			}
		}
	}
}
