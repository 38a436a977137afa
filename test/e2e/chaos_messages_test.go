package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hubward/hubward/internal/testkit/wait"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const (
	chaosNotifications = `  notifications:
    - {name: oncall, type: webhook, secretRef: {name: oncall}, events: [failed, halted, approval, held, offline, drifted, suspended, pinned]}
`
	// endPatience covers the 216 heartbeats for which a cause that has flapped must stay away.
	endPatience = 5 * time.Minute
)

// chaosReceiver is a webhook that holds its messages to what is promised of them.
type chaosReceiver struct {
	*chaos
	// down has it refuse messages, and mute has it take them and then fail to say so.
	down, mute atomic.Bool

	mu sync.Mutex
	// bodies are by event ID. told has each incident's messages, and ended the incidents whose end has come.
	bodies  map[string]string
	told    map[string][]v1alpha1.Notice
	ended   map[string]bool
	repeats int
	wrong   error
}

func newChaosReceiver(c *chaos) *chaosReceiver {
	r := &chaosReceiver{chaos: c, bodies: map[string]string{}, told: map[string][]v1alpha1.Notice{}, ended: map[string]bool{}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, err := io.ReadAll(request.Body)
		down := err != nil || r.down.Load()
		if !down {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.wrong = errors.Join(r.wrong, r.take(body))
		}
		if down || r.mute.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	c.t.Cleanup(server.Close)
	c.onHub("create", "secret", "generic", "oncall", "--from-literal=url="+server.URL, "--from-literal=plainHTTP=true").ok()
	return r
}

func (r *chaosReceiver) take(body []byte) error {
	var event struct {
		ID   string
		Data v1alpha1.Notice
	}
	if err := json.Unmarshal(body, &event); err != nil {
		return err
	}
	if before, repeated := r.bodies[event.ID]; repeated {
		if r.repeats++; before != string(body) {
			return fmt.Errorf("one ID came with two contents:\n%s\n%s", before, body)
		}
		return nil
	}
	r.bodies[event.ID] = string(body)
	notice := event.Data
	switch {
	case r.ended[notice.Incident]:
		return fmt.Errorf("a message came after its incident's end: %s", body)
	case notice.Ended && r.told[notice.Incident] == nil:
		return fmt.Errorf("an end came with no beginning: %s", body)
	case notice.Ended:
		r.ended[notice.Incident] = true
		return nil
	}
	defer func() { r.told[notice.Incident] = append(r.told[notice.Incident], notice) }()
	// An order has a reason of its own, and never comes back. Any other cause may, once it has ended.
	isOrder := notice.Event == v1alpha1.EventSuspended || notice.Event == v1alpha1.EventPinned
	for incident, earlier := range r.told {
		if (isOrder || !r.ended[incident]) && slices.ContainsFunc(earlier, func(other v1alpha1.Notice) bool {
			return isOrder && other.Message == notice.Message || causeOf(other) == causeOf(notice)
		}) {
			return fmt.Errorf("a cause was told twice:\n%+v\n%s", earlier, body)
		}
	}
	return nil
}

func causeOf(notice v1alpha1.Notice) string {
	return fmt.Sprint(notice.Event, notice.Title, notice.Message, notice.Commit, notice.Apps, notice.Clusters)
}

func (r *chaosReceiver) check() {
	r.t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	must(r.t, r.wrong)
}

// waitAllEnded is for a fleet in which nothing is wrong any more.
func (r *chaosReceiver) waitAllEnded() {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(r.t.Context(), endPatience)
	defer cancel()
	must(r.t, wait.Until(ctx, func() error {
		r.mu.Lock()
		defer r.mu.Unlock()
		var open []string
		for incident, notices := range r.told {
			if !r.ended[incident] {
				open = append(open, fmt.Sprintf("%+v", notices))
			}
		}
		if len(open) > 0 || len(r.told) == 0 {
			return fmt.Errorf("of %d incidents, these have not been said to end:\n%s", len(r.told), strings.Join(open, "\n"))
		}
		return nil
	}))
	r.check()
}

func (r *chaosReceiver) tally() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return fmt.Sprintf("%d messages about %d incidents, and %d deliveries that repeated one", len(r.bodies), len(r.told), r.repeats)
}
