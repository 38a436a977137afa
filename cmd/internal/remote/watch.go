package remote

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hubward/hubward/internal/ops/wake"
)

const (
	// watchPatience is several of the principal's heartbeats.
	watchPatience = 30 * time.Second
	rewatchAfter  = 500 * time.Millisecond
)

// watch calls see with each new answer until it is done. Once it has had one, it outlasts a principal that
// restarts; only a refusal, or the end of ctx, makes it fail.
func watch[Answer any](ctx context.Context, c *client, route string, query url.Values, see func(Answer) (done bool, err error)) error {
	query.Set("watch", "true")
	answered := false
	for {
		var verdict error
		done, err := watchOnce(ctx, c, route, query, func(answer Answer) (done bool) {
			answered = true
			done, verdict = see(answer)
			return done || verdict != nil
		})
		refusal, refused := errors.AsType[*apierrors.StatusError](err)
		switch {
		case done:
			return verdict
		case ctx.Err() != nil:
			return ctx.Err()
		case !answered || refused && refusal.ErrStatus.Code < http.StatusInternalServerError:
			return err
		}
		wake.Pause(ctx, rewatchAfter)
	}
}

func watchOnce[Answer any](ctx context.Context, c *client, route string, query url.Values, see func(Answer) bool) (done bool, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	silence := time.AfterFunc(watchPatience, cancel)
	defer func() {
		// Left as a cancellation, this would pass for Ctrl-C.
		if !silence.Stop() && err != nil {
			err = fmt.Errorf("the principal at %s has said nothing for %s", c.origin, watchPatience)
		}
	}()
	stream, err := c.send(ctx, http.MethodGet, route, query, nil)
	if err != nil {
		return false, err
	}
	defer stream.Close()
	decoder := json.NewDecoder(heardReader{stream, silence})
	for {
		var answer Answer
		if err := decoder.Decode(&answer); err != nil {
			return false, fmt.Errorf("reading the principal's answer: %w", err)
		}
		if see(answer) {
			return true, nil
		}
	}
}

// heardReader puts off a timer for as long as something comes in.
type heardReader struct {
	io.Reader
	silence *time.Timer
}

func (r heardReader) Read(buffer []byte) (int, error) {
	r.silence.Reset(watchPatience)
	return r.Reader.Read(buffer)
}

// interrupted takes Ctrl-C as the normal end of a live view.
func interrupted(err error) error {
	if errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}
