package api

import (
	"encoding/json"
	"net/http"
	"time"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/ops/wake"
)

const (
	// watchSpacing is the least time between two answers of a watch.
	watchSpacing = 100 * time.Millisecond
	// watchShare is how many times longer a watch rests than it worked, so that a large fleet slows it down
	// and not the principal.
	watchShare = 5
	// watchReview is how often an idle watch checks permissions again and shows that it is alive.
	watchReview = 5 * time.Second
	stalledFor  = 30 * time.Second
)

// answerOrWatch sends what read returns. With ?watch=true it goes on to send it again, as a line of JSON,
// whenever it has changed; a blank line is a heartbeat.
func answerOrWatch[T any](s *Server, c *call, read func() (T, error)) error {
	if c.URL.Query().Get("watch") != "true" {
		body, err := read()
		if err != nil {
			return err
		}
		return answer(c, body)
	}

	ctx, controller := c.Context(), http.NewResponseController(c.w)
	changed := wake.NewKeys()
	s.Feed.Changes.Subscribe(ctx, changed)
	s.Roster.Changes.Subscribe(ctx, changed)
	var sent digest.Digest
	for {
		began := time.Now()
		changed.Drain()
		line, err := encodeLine(read)
		if err != nil && sent.IsZero() {
			return err
		} else if err != nil {
			// It is too late for a status code. The client's next request gets the reason.
			return nil
		}
		if name := digest.Of(line); name == sent {
			line = []byte("\n")
		} else {
			sent = name
		}
		if !writeLine(c.w, controller, line) || !wake.Pause(ctx, max(watchSpacing, watchShare*time.Since(began))) {
			return nil
		}
		select {
		case <-ctx.Done():
			return nil
		case <-changed.Signal:
		case <-time.After(watchReview):
		}
	}
}

func encodeLine[T any](read func() (T, error)) ([]byte, error) {
	body, err := read()
	if err != nil {
		return nil, err
	}
	line, err := json.Marshal(body)
	return append(line, '\n'), err
}

func writeLine(w http.ResponseWriter, controller *http.ResponseController, line []byte) bool {
	if controller.SetWriteDeadline(time.Now().Add(stalledFor)) != nil {
		return false
	}
	_, err := w.Write(line)
	return err == nil && controller.Flush() == nil && controller.SetWriteDeadline(time.Time{}) == nil
}
