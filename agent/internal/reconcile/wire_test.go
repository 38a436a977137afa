package reconcile

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
)

var errCut = errors.New("the agent has been killed")

// wire sits between an agent and the API server. It records requests, and can fail them or kill the agent.
type wire struct {
	mu       sync.Mutex
	requests []string
	dead     bool
	// fuse counts down with each write, before it is sent and again before it is answered. At zero the agent dies.
	fuse int
	// refused are beginnings of "METHOD path" that are answered with 403.
	refused  []string
	inFlight sync.WaitGroup
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

func (w *wire) wrap(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(request *http.Request) (*http.Response, error) {
		line, writes := request.Method+" "+request.URL.Path, request.Method != http.MethodGet
		alive, refused := w.admit(line, writes)
		switch {
		case !alive:
			return nil, errCut
		case !writes:
			return next.RoundTrip(request)
		}
		defer w.inFlight.Done()
		if refused {
			return &http.Response{StatusCode: http.StatusForbidden, Body: io.NopCloser(bytes.NewBufferString("refused by policy")), Request: request}, nil
		}
		// A write that has left lands, and does so before the next agent starts.
		response, err := next.RoundTrip(request.WithContext(context.WithoutCancel(request.Context())))
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.burn(); w.dead && err == nil {
			return nil, errors.Join(errCut, response.Body.Close())
		}
		return response, err
	})
}

func (w *wire) admit(line string, writes bool) (alive, refused bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if writes {
		w.burn()
	}
	if w.dead {
		return false, false
	}
	if w.requests = append(w.requests, line); writes {
		w.inFlight.Add(1)
	}
	return true, slices.ContainsFunc(w.refused, func(prefix string) bool { return strings.HasPrefix(line, prefix) })
}

func (w *wire) burn() {
	if w.fuse > 0 {
		w.fuse--
		w.dead = w.dead || w.fuse == 0
	}
}

func (w *wire) cut() {
	w.mu.Lock()
	w.dead = true
	w.mu.Unlock()
	w.inFlight.Wait()
}

func (w *wire) isCut() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.dead
}

func (w *wire) dieAfter(steps int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.fuse = steps
}

func (w *wire) refuse(prefixes ...string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.refused = prefixes
}

// take returns the requests since the last call.
func (w *wire) take() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	requests := w.requests
	w.requests = nil
	return requests
}

// takeWrites returns those of them that were not reads.
func (w *wire) takeWrites() []string {
	return slices.DeleteFunc(w.take(), func(line string) bool { return strings.HasPrefix(line, http.MethodGet) })
}

func matching(lines []string, phrases ...string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return !hasAll(line, phrases) })
}
