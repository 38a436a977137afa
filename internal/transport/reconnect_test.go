package transport

import (
	"context"
	"errors"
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
	var delays backoff
	for range 10 {
		delays.next(time.Millisecond)
	}
	if delays.ceiling != lastCeiling {
		t.Errorf("sessions that end at once leave the ceiling at %s", delays.ceiling)
	}
	if delay := delays.next(stableAfter); delay <= 0 || delay > firstCeiling {
		t.Errorf("after a stable session the delay is %s", delay)
	}
}
