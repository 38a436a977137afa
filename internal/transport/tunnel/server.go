package tunnel

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/sirupsen/logrus"
	"google.golang.org/grpc"

	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/agentv1"
)

var errReplaced = errors.New("a newer session of this cluster replaced this one")

// ServerConfig configures a Server.
type ServerConfig struct {
	// Heartbeat is how often each side speaks on an idle session. Zero means event.HeartbeatInterval.
	Heartbeat time.Duration
	// OpenTimeout is how long an agent has to open a tunnel. Zero means limit.TunnelOpenTime.
	OpenTimeout time.Duration
	// Admit, if set, judges each session before it is given a request. It may take some seconds.
	Admit   func(context.Context) error
	Log     logrus.FieldLogger
	Metrics prometheus.Registerer
}

// Server is the principal's end of every agent's tunnels.
type Server struct {
	config       ServerConfig
	sessionGauge prometheus.Gauge
	tunnelGauge  prometheus.Gauge

	mu       sync.RWMutex
	controls map[string]*controlStream
	// judged has, for each cluster whose newest session waits for Admit, a channel that is closed with the verdict.
	judged map[string]chan struct{}
}

// NewServer returns a Server with no sessions.
func NewServer(config ServerConfig) *Server {
	config.Heartbeat = heartbeatOrDefault(config.Heartbeat)
	config.OpenTimeout = cmp.Or(config.OpenTimeout, limit.TunnelOpenTime)
	metrics := promauto.With(config.Metrics)
	return &Server{
		config:   config,
		controls: map[string]*controlStream{},
		judged:   map[string]chan struct{}{},
		sessionGauge: metrics.NewGauge(prometheus.GaugeOpts{
			Name: "hubward_tunnel_sessions", Help: "Agents whose proxy traffic this replica serves.",
		}),
		tunnelGauge: metrics.NewGauge(prometheus.GaugeOpts{
			Name: "hubward_tunnels_open", Help: "Open tunnels, in use or pooled.",
		}),
	}
}

// Register adds the tunnel service to a gRPC server, whose interceptor must set auth.AgentName.
func (s *Server) Register(server *grpc.Server) {
	agentv1.RegisterTunnelServiceServer(server, service{server: s})
}

// Dial opens a tunnel to a cluster's agent. The connection outlives ctx, and also has a CloseWrite method.
// Errors are or wrap ErrOffline, ErrNoAnswer, ErrBusy or that of ctx.
func (s *Server) Dial(ctx context.Context, cluster string) (net.Conn, error) {
	if err := s.awaitVerdict(ctx, cluster); err != nil {
		return nil, err
	}
	for {
		current := s.controlOf(cluster)
		if current == nil {
			return nil, ErrOffline
		}
		// A random ID, so that a late answer to another session or replica matches nothing here.
		tunnel, err := current.dial(ctx, rand.Uint64()|1, s.config.OpenTimeout)
		if !errors.Is(err, ErrOffline) || s.controlOf(cluster) == current {
			return tunnel, err
		}
	}
}

// awaitVerdict keeps a cluster whose only session is being judged from seeming offline.
func (s *Server) awaitVerdict(ctx context.Context, cluster string) error {
	s.mu.RLock()
	verdict, serving := s.judged[cluster], s.controls[cluster] != nil
	s.mu.RUnlock()
	if verdict == nil || serving {
		return nil
	}
	select {
	case <-verdict:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// admit makes a session the one that serves its cluster, or ends it.
func (s *Server) admit(cluster string, session *controlStream) {
	if s.config.Admit == nil {
		s.add(cluster, session)
		return
	}
	verdict := make(chan struct{})
	defer close(verdict)
	s.mu.Lock()
	s.judged[cluster] = verdict
	s.mu.Unlock()

	if err := s.config.Admit(session.life); err != nil {
		session.end(err)
	} else {
		s.add(cluster, session)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.judged[cluster] == verdict {
		delete(s.judged, cluster)
	}
}

func (s *Server) controlOf(cluster string) *controlStream {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.controls[cluster]
}

func (s *Server) add(cluster string, added *controlStream) {
	s.mu.Lock()
	previous := s.controls[cluster]
	s.controls[cluster] = added
	s.sessionGauge.Set(float64(len(s.controls)))
	s.mu.Unlock()

	if previous != nil {
		previous.end(errReplaced)
	}
}

// remove forgets a session, unless a newer one has taken its place.
func (s *Server) remove(cluster string, ended *controlStream) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.controls[cluster] == ended {
		delete(s.controls, cluster)
		s.sessionGauge.Set(float64(len(s.controls)))
	}
}
