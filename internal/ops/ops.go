// Package ops serves what operators and their tools ask of a process: probes, metrics and profiles.
package ops

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/pprof"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

const headerTimeout = 10 * time.Second

// NewRegistry returns a registry with the metrics that every process has.
func NewRegistry() *prometheus.Registry {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	promauto.With(registry).NewGauge(prometheus.GaugeOpts{
		Name: "hubward_build_info", Help: "Always 1; the label says which version runs.",
		ConstLabels: prometheus.Labels{"version": Version()},
	}).Set(1)
	return registry
}

// Config configures Serve.
type Config struct {
	Listen  string
	Metrics prometheus.Gatherer
	// Ready says why the process cannot do its job yet, if it cannot.
	Ready func() error
	Pprof bool
}

// Serve answers plain HTTP until ctx ends.
func Serve(ctx context.Context, config Config) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", config.Listen)
	if err != nil {
		return fmt.Errorf("serving probes and metrics: %w", err)
	}
	routes := http.NewServeMux()
	// A part that cannot go on ends the process, so one that answers is alive. What it depends on is left
	// out, since a restart would not mend that.
	routes.HandleFunc("GET /healthz", probe(func() error { return nil }))
	routes.HandleFunc("GET /readyz", probe(config.Ready))
	routes.Handle("GET /metrics", promhttp.HandlerFor(config.Metrics, promhttp.HandlerOpts{}))
	if config.Pprof {
		routes.HandleFunc("/debug/pprof/", pprof.Index)
		routes.HandleFunc("/debug/pprof/profile", pprof.Profile)
		routes.HandleFunc("/debug/pprof/trace", pprof.Trace)
	}

	server := &http.Server{Handler: routes, ReadHeaderTimeout: headerTimeout}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func probe(check func() error) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if err := check(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		_, _ = fmt.Fprintln(w, "ok")
	}
}
