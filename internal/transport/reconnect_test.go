package transport

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sirupsen/logrus/hooks/test"
)

func TestAFleetThatHasReachedTheCapDoesNotComeBackAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const agents = 200
		log, _ := test.NewNullLogger()
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		restart := time.Now().Add(10 * time.Minute)
		arrivals := make(chan time.Duration, agents)
		for range agents {
			go Reconnect(ctx, log, func(ctx context.Context) error {
				if time.Now().After(restart) {
					arrivals <- time.Since(restart)
					<-ctx.Done()
				}
				return errors.New("refused")
			})
		}
		perSecond := map[time.Duration]int{}
		for range agents {
			arrival := <-arrivals
			if arrival > lastCeiling {
				t.Errorf("an agent came back after %s", arrival)
			}
			perSecond[arrival.Truncate(time.Second)]++
		}
		for second, count := range perSecond {
			if count > agents/2 {
				t.Errorf("%d of %d agents came back in second %s", count, agents, second)
			}
		}
	})
}

func TestOnlyAStableSessionResetsTheBackoff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const brief, atTheCap = 100, 4
		log, _ := test.NewNullLogger()
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		var delays []time.Duration
		var ended time.Time
		Reconnect(ctx, log, func(context.Context) error {
			if !ended.IsZero() {
				delays = append(delays, time.Since(ended))
			}
			switch {
			case len(delays) < brief:
				time.Sleep(stableAfter - time.Millisecond)
			case len(delays) == brief:
				time.Sleep(stableAfter)
			default:
				stop()
			}
			ended = time.Now()
			return errors.New("hung up")
		})
		if capped := delays[atTheCap:brief]; slices.Min(capped) < lastCeiling/10 || slices.Max(capped) > lastCeiling {
			t.Errorf("after brief sessions the delays are from %s to %s", slices.Min(capped), slices.Max(capped))
		}
		if delay := delays[brief]; delay <= 0 || delay > firstCeiling {
			t.Errorf("after a stable session the delay is %s", delay)
		}
	})
}
