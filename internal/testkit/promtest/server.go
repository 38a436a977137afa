// Package promtest runs a real Prometheus for a test, on loopback. It scrapes the series that the test sets.
package promtest

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/hubward/hubward/internal/testkit/child"
	"github.com/hubward/hubward/internal/testkit/devtool"
	"github.com/hubward/hubward/internal/testkit/loopback"
	"github.com/hubward/hubward/internal/testkit/wait"
)

const (
	shownLogLines = 20
	// serialSeries tells which call of Set a scrape has seen.
	serialSeries = "promtest_serial"

	configuration = `
global: {scrape_interval: 200ms}
scrape_configs:
  - {job_name: test, static_configs: [{targets: [%q]}]}
`
)

// Server is one Prometheus. Its methods fail the test.
type Server struct {
	// Port is where it listens on loopback.Host.
	Port int

	t       testing.TB
	url     string
	process *child.Process

	mu     sync.Mutex
	series []string
	serial int
}

// New starts a Prometheus that has no series of the test's yet.
func New(t testing.TB) *Server {
	t.Helper()
	s, dir := &Server{t: t}, t.TempDir()
	port, err := loopback.Reserve()
	s.must(err)
	t.Cleanup(port.Release)
	target := httptest.NewServer(http.HandlerFunc(s.expose))
	t.Cleanup(target.Close)

	file := filepath.Join(dir, "prometheus.yaml")
	s.must(os.WriteFile(file, fmt.Appendf(nil, configuration, target.Listener.Addr().String()), 0o600))
	s.Port, s.url = port.Number, "http://"+port.Address()
	s.process = &child.Process{
		Name: "prometheus", Path: devtool.Prometheus.Require(t), LogFile: filepath.Join(dir, "prometheus.log"), Dir: dir,
		Args: []string{"--config.file", file, "--web.listen-address", port.Address(), "--storage.tsdb.path", filepath.Join(dir, "data")},
	}
	t.Cleanup(func() {
		s.Stop()
		if t.Failed() {
			t.Logf("the end of Prometheus's log:\n%s", s.process.Tail(shownLogLines))
		}
	})
	s.Start()
	return s
}

// Start starts Prometheus, at the same address and with what it had, and waits until it answers.
func (s *Server) Start() {
	s.t.Helper()
	s.must(s.process.Start())
	s.await(func(ctx context.Context) error { return loopback.Probe(ctx, s.url+"/-/ready") })
}

// Stop ends Prometheus at once, as an outage would.
func (s *Server) Stop() { s.process.Kill() }

// Set replaces the series, each a line such as `errors{pod="a"} 3`, and returns once queries see them.
// The first scrape comes five seconds after a start.
func (s *Server) Set(series ...string) {
	s.t.Helper()
	s.mu.Lock()
	s.series = series
	s.serial++
	query := url.QueryEscape(fmt.Sprintf("%s == %d", serialSeries, s.serial))
	s.mu.Unlock()
	s.await(func(ctx context.Context) error {
		answer, err := loopback.Get(ctx, s.url+"/api/v1/query?query="+query)
		if err == nil && !strings.Contains(answer, serialSeries) {
			err = fmt.Errorf("it has not scraped %q", series)
		}
		return err
	})
}

func (s *Server) expose(w http.ResponseWriter, _ *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, line := range s.series {
		fmt.Fprintln(w, line)
	}
	fmt.Fprintln(w, serialSeries, s.serial)
}

func (s *Server) await(ready func(context.Context) error) {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), wait.Patience)
	defer cancel()
	s.must(s.process.Await(ctx, ready))
}

func (s *Server) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatalf("Prometheus: %v", err)
	}
}
