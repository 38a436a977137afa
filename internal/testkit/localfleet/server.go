package localfleet

import (
	"context"
	"path/filepath"

	"github.com/hubward/hubward/internal/testkit/child"
	"github.com/hubward/hubward/internal/testkit/loopback"
)

// Server is a principal's or an agent's process. It keeps its addresses when it is started again, and flags
// appended to its Args override earlier ones.
type Server struct {
	*child.Process
	// OpsURL has /healthz, /readyz and /metrics under it.
	OpsURL string
}

func (f *Fleet) newServer(name string, args ...string) (Server, error) {
	ops, err := f.reserveAddress()
	if err != nil {
		return Server{}, err
	}
	process := &child.Process{
		Name: name, Path: f.Binary, LogFile: filepath.Join(f.Dir, name+".log"),
		Args: append(args, "--namespace", f.Namespace, "--ops-listen", ops),
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.processes = append(f.processes, process)
	return Server{Process: process, OpsURL: "http://" + ops}, nil
}

// Up starts the process and returns once it is alive, which may be before it is ready.
func (s Server) Up(ctx context.Context) error {
	if err := s.Start(); err != nil {
		return err
	}
	return s.awaitProbe(ctx, "/healthz")
}

// AwaitReady returns once the process says that it is ready.
func (s Server) AwaitReady(ctx context.Context) error { return s.awaitProbe(ctx, "/readyz") }

// Metrics returns the process's metrics in Prometheus' text format.
func (s Server) Metrics(ctx context.Context) (string, error) {
	return loopback.Get(ctx, s.OpsURL+"/metrics")
}

func (s Server) awaitProbe(ctx context.Context, path string) error {
	return s.Await(ctx, func(ctx context.Context) error { return loopback.Probe(ctx, s.OpsURL+path) })
}
