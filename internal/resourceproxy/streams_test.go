package resourceproxy

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/hubward/hubward/internal/testkit/wait"
)

const (
	watchLine = "GET /api/v1/pods?watch=true"
	execPath  = "/api/v1/namespaces/a/pods/b/exec"
	logLine   = "GET /api/v1/namespaces/a/pods/b/log?follow=true"
)

func flush(w http.ResponseWriter) { _ = http.NewResponseController(w).Flush() }

func TestStatusHeadersAndBodiesPassUnchanged(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.startAgent("east", mockCluster(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.Header()["Warning"] = []string{`299 - "one"`, `299 - "two"`}
		w.Header().Set("Content-Type", r.Header.Get("Accept"))
		w.Header().Set("Content-Encoding", r.Header.Get("Accept-Encoding"))
		w.WriteHeader(http.StatusConflict)
		_, _ = w.Write(body)
	}))

	body := make([]byte, 30<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(body)
	const table = "application/json;as=Table;v=v1;g=meta.k8s.io"
	request := r.request(t.Context(), "PATCH /api/v1/x", "Accept: "+table, "Accept-Encoding: gzip", "Expect: 100-continue")
	request.Body = io.NopCloser(bytes.NewReader(body))
	got := r.send(request)
	if got.code != http.StatusConflict || got.body != string(body) || len(got.header["Warning"]) != 2 ||
		got.header.Get("Content-Type") != table || got.header.Get("Content-Encoding") != "gzip" {
		t.Errorf("got %d, %d bytes and %v", got.code, len(got.body), got.header)
	}
}

func TestATinyEventIsFlushedAndACutStreamLooksCut(t *testing.T) {
	t.Parallel()
	for _, culprit := range []string{"API server", "agent"} {
		for _, line := range []string{watchLine, logLine} {
			r, cut := newRig(t), make(chan struct{})
			stop := r.startAgent("east", mockCluster(t, func(w http.ResponseWriter, r *http.Request) {
				fmt.Fprint(w, "x")
				flush(w)
				select {
				case <-cut:
				case <-r.Context().Done():
				}
				panic(http.ErrAbortHandler)
			}))
			body := r.stream(line)
			_, err := io.ReadFull(body, make([]byte, 1))
			must(t, err)

			if culprit == "agent" {
				stop()
			} else {
				close(cut)
			}
			if _, err := io.ReadAll(body); err == nil {
				t.Errorf("%s, cut by the %s, ended as if it were whole", line, culprit)
			}
		}
	}
}

// endlessLog counts what it writes to a log's reader, and answers any other request with "ok".
func endlessLog(written *atomic.Int64) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.URL.Path, "/log") {
			fmt.Fprint(w, "ok")
			return
		}
		for lines := bytes.Repeat([]byte("a line\n"), 4<<10); ; written.Add(int64(len(lines))) {
			if _, err := w.Write(lines); err != nil {
				written.Store(-1)
				return
			}
		}
	}
}

func TestAStalledReaderBlocksNoOtherRequest(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	var written atomic.Int64
	r.startAgent("east", mockCluster(t, endlessLog(&written)))
	stalled := r.stream(logLine)

	// Beside the tunnel's window, the client's own window and the kernel's socket buffers fill up.
	const everyBuffer = 48 << 20
	wait.For(t, "the log to stand still", func() error {
		before := written.Load()
		for range 50 {
			r.call("GET /api").is(http.StatusOK, "ok")
		}
		if now := written.Load(); now != before || now < 1<<20 {
			return fmt.Errorf("it went from %d to %d bytes", before, now)
		}
		return nil
	})
	if written.Load() > everyBuffer {
		t.Errorf("%d bytes wait for the stalled reader", written.Load())
	}

	must(t, stalled.Close())
	wait.For(t, "the cluster to stop writing", func() error { return equal(written.Load(), -1) })
}

func equal[T comparable](got, want T) error {
	if got != want {
		return fmt.Errorf("got %v, want %v", got, want)
	}
	return nil
}

func TestCancelledWatchesLeaveNothingBehind(t *testing.T) {
	r := newRig(t)
	var watches, served atomic.Int64
	r.startAgent("east", mockCluster(t, func(w http.ResponseWriter, r *http.Request) {
		served.Add(1)
		watches.Add(1)
		defer watches.Add(-1)
		flush(w)
		<-r.Context().Done()
	}))
	must(t, r.stream(watchLine).Close())
	baseline := goleak.IgnoreCurrent()

	var clients sync.WaitGroup
	for client := range uint64(20) {
		clients.Go(func() {
			random := rand.New(rand.NewPCG(client, 0))
			for round := range 50 {
				// Most are cancelled at some point of the way there, and every fifth once it is open.
				patience := time.Duration(random.Int64N(int64(5 * time.Millisecond)))
				if round%5 == 0 {
					patience = wait.Patience
				}
				ctx, cancel := context.WithTimeout(t.Context(), patience)
				if response, err := r.server.Client().Do(r.request(ctx, watchLine)); err == nil {
					_ = response.Body.Close()
				}
				cancel()
			}
		})
	}
	clients.Wait()
	if served.Load() < 200 {
		t.Errorf("only %d watches reached the cluster", served.Load())
	}

	wait.For(t, "the cluster's watches to end", func() error { return equal(watches.Load(), 0) })
	wait.For(t, "goroutines to end", func() error {
		r.front.tunnels.CloseIdleConnections()
		return goleak.Find(baseline)
	})
}

func TestAnUpgradeKeepsEarlyBytesAndHalfClose(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.startAgent("east", mockCluster(t, func(w http.ResponseWriter, r *http.Request) {
		conn, buffered, err := http.NewResponseController(w).Hijack()
		if err != nil {
			t.Errorf("the upgrade came over %s: %v", r.Proto, err)
			return
		}
		defer conn.Close()
		fmt.Fprintf(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: %s\r\nSet-Cookie: a=b\r\n\r\nhello ", r.Header.Get("Upgrade"))
		input, _ := io.ReadAll(buffered)
		fmt.Fprintf(conn, "%s", input)
	}))

	for _, protocol := range []string{"websocket", "SPDY/3.1"} {
		conn, err := tls.Dial("tcp", r.server.Listener.Addr().String(), r.clientTLS())
		must(t, err)
		fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: hub\r\nAuthorization: Bearer oncall-token\r\nConnection: Upgrade\r\nUpgrade: %s\r\n\r\nearly ", execPath, protocol)
		reader := bufio.NewReader(conn)
		response, err := http.ReadResponse(reader, nil)
		must(t, err)
		must(t, response.Body.Close())
		if response.StatusCode != http.StatusSwitchingProtocols || len(response.Cookies()) > 0 {
			t.Fatalf("%s: got %s and %v", protocol, response.Status, response.Header)
		}

		fmt.Fprint(conn, "late")
		must(t, conn.CloseWrite())
		if got, err := io.ReadAll(reader); string(got) != "hello early late" {
			t.Errorf("%s: got %q and %v", protocol, got, err)
		}
		_ = conn.Close()
	}
}

func TestARefusedUpgradeIsRelayedAndOpensNoPipe(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.startAgent("east", mockCluster(t, func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprint(w, "no WebSocket here")
	}))
	conn, err := tls.Dial("tcp", r.server.Listener.Addr().String(), r.clientTLS())
	must(t, err)
	defer conn.Close()
	reader := bufio.NewReader(conn)

	// Were the connection spliced after the refusal, the second request would reach the cluster with no token.
	for _, step := range []struct{ headers, want string }{
		{"Authorization: Bearer oncall-token\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n", "no WebSocket here"},
		{"", "unknown token"},
	} {
		fmt.Fprintf(conn, "GET %s HTTP/1.1\r\nHost: hub\r\n%s\r\n", execPath, step.headers)
		response, err := http.ReadResponse(reader, nil)
		must(t, err)
		if body, _ := io.ReadAll(response.Body); !strings.Contains(string(body), step.want) {
			t.Errorf("got %s %q, want %q", response.Status, body, step.want)
		}
		must(t, response.Body.Close())
	}
}

// finishedCommand has output left to read, and takes no more input.
type finishedCommand struct {
	io.Reader
	refused chan struct{}
}

func (c finishedCommand) Write([]byte) (int, error) {
	c.refused <- struct{}{}
	return 0, io.ErrClosedPipe
}

func (finishedCommand) Close() error { return nil }

func (c finishedCommand) RoundTrip(*http.Request) (*http.Response, error) {
	header := http.Header{"Connection": {"Upgrade"}, "Upgrade": {"websocket"}}
	return &http.Response{StatusCode: http.StatusSwitchingProtocols, ProtoMajor: 1, ProtoMinor: 1, Header: header, Body: c}, nil
}

func TestAPingToAFinishedCommandDoesNotCutItsOutput(t *testing.T) {
	t.Parallel()
	output, outputWriter := io.Pipe()
	command := finishedCommand{Reader: output, refused: make(chan struct{})}
	r := newRig(t)
	r.front.tunnels.RegisterProtocol("http", command)
	response := r.open(r.request(t.Context(), "GET "+execPath, "Connection: Upgrade", "Upgrade: websocket"))
	defer response.Body.Close()

	for range 2 {
		_, err := fmt.Fprint(response.Body.(io.Writer), "ping")
		must(t, err)
		select {
		case <-command.refused:
		case <-time.After(wait.Patience):
			t.Fatal("the session ended at the first ping")
		}
	}
	fmt.Fprint(outputWriter, "the tail")
	must(t, outputWriter.Close())
	if got, err := io.ReadAll(response.Body); string(got) != "the tail" {
		t.Errorf("got %q and %v", got, err)
	}
}
