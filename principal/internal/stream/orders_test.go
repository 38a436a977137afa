package stream

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/testkit/wait"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func (a *testAgent) obey(orders *event.Orders, _ bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.obeyed = append(a.obeyed, fmt.Sprint(orders.Serial, " after ", len(a.snapshots)))
}

func (b *bench) waitObeyed(agent *testAgent, want string) {
	b.Helper()
	wait.For(b, "the orders", func() error {
		agent.mu.Lock()
		defer agent.mu.Unlock()
		if got := strings.Join(agent.obeyed, ", "); got != want {
			return fmt.Errorf("got %q, want %q", got, want)
		}
		return nil
	})
}

func TestOrdersGoAheadOfEverySnapshotAndWithoutAny(t *testing.T) {
	b := newBench(t)
	suspension := []event.Order{{Order: v1alpha1.Order{ID: "one", Kind: v1alpha1.OrderSuspension}}}
	b.orders.Store(&event.Orders{Serial: 1, Orders: suspension})
	early := b.connect("east", "uid", time.Minute)
	b.waitObeyed(early, "1 after 0")
	early.stop()

	b.orders.Store(nil)
	b.publish("first", "west/a=1")
	before, agent := b.asked.Load(), b.connect("west", "uid", time.Minute)
	wait.For(t, "the session to find the orders unknown", func() error {
		if b.asked.Load() == before {
			return errors.New("it has not asked")
		}
		return nil
	})
	b.orders.Store(&event.Orders{Serial: 2, Orders: suspension})
	b.ordered.Publish()
	b.waitCommit(agent, "first")
	b.waitObeyed(agent, "2 after 0")

	// A write that is about other clusters is no news.
	b.orders.Store(&event.Orders{Serial: 3, Orders: suspension})
	b.publish("second", "west/a=2")
	b.waitCommit(agent, "second")

	// A resume is followed by a snapshot that is as new as it, also if nothing else has changed.
	b.publish("second", "west/a=2")
	b.orders.Store(&event.Orders{Serial: 4, Sequence: b.sequence})
	b.ordered.Publish("west")
	wait.For(t, "the latest sequence", func() error {
		if snapshots := agent.received(); snapshots[len(snapshots)-1].Sequence != b.sequence {
			return errors.New("it has not come")
		}
		return nil
	})
	wait.For(t, "the resume", func() error {
		agent.mu.Lock()
		defer agent.mu.Unlock()
		if len(agent.obeyed) != 2 || !strings.HasPrefix(agent.obeyed[1], "4 ") {
			return fmt.Errorf("got %q", agent.obeyed)
		}
		return nil
	})
}
