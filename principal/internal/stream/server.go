// Package stream is the principal's end of the agents' streams. It serves what has already been derived:
// no connection causes an evaluation or a write to the hub, except to record which cluster an agent is on.
package stream

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/sirupsen/logrus"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/internal/ops/wake"
	"github.com/hubward/hubward/pkg/api/agentv1"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/fleet"
	"github.com/hubward/hubward/principal/internal/wanted"
)

// Config configures a Server.
type Config struct {
	Wanted *wanted.Feed
	Fleet  *fleet.View
	// Requests returns what people have asked of a cluster's agent.
	Requests func(cluster string) v1alpha1.ClusterSpec
	// Orders, if set, returns a cluster's, or nil if they are not known yet. Forgot says that the agent has its own from a past that the hub has lost.
	Orders func(state *wanted.State, cluster string, reported *event.Orders) (orders *event.Orders, forgot bool)
	// Ordered fires whenever that may answer otherwise, and names the clusters whose orders have changed.
	Ordered *wake.Topic
	// Origins, if set, says what brought some of a cluster's targets.
	Origins func(state *wanted.State, cluster string, targets []wanted.Target) []event.Origin
	// Pins may be nil.
	Pins Pins
	// Vouch, if set, says why the agent behind a stream may not speak for its name from the cluster with that UID.
	Vouch   func(ctx context.Context, clusterUID string) error
	Log     logrus.FieldLogger
	Metrics prometheus.Registerer
}

// Server serves one session for each connected agent.
type Server struct {
	agentv1.UnimplementedStreamServiceServer

	config                            Config
	snapshots, blobs, bytes, refusals prometheus.Counter

	// mu also orders this replica's writes to the fleet view, so that an old session cannot overwrite a new one's.
	// Every session waits for it, so nothing routine is logged under it.
	mu       sync.Mutex
	sessions map[string]*session
}

// NewServer starts nothing.
func NewServer(config Config) *Server {
	counter := func(name, help string) prometheus.Counter {
		return promauto.With(config.Metrics).NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	server := &Server{
		config:    config,
		sessions:  map[string]*session{},
		snapshots: counter("hubward_snapshots_sent_total", "Snapshots sent to agents."),
		blobs:     counter("hubward_blobs_sent_total", "Specs and bundles sent to agents."),
		bytes:     counter("hubward_blob_bytes_sent_total", "Bytes of specs and bundles sent to agents."),
		refusals:  counter("hubward_blobs_refused_total", "Requests for a spec or bundle that the agent's snapshot did not name."),
	}
	promauto.With(config.Metrics).NewGaugeFunc(prometheus.GaugeOpts{
		Name: "hubward_sessions", Help: "Agents connected to this replica.",
	}, func() float64 {
		server.mu.Lock()
		defer server.mu.Unlock()
		return float64(len(server.sessions))
	})
	return server
}

// Register adds the service to a gRPC server whose interceptor authenticates agents.
func (s *Server) Register(server *grpc.Server) { agentv1.RegisterStreamServiceServer(server, s) }

// Exchange is one session.
func (s *Server) Exchange(stream agentv1.StreamService_ExchangeServer) error {
	cluster := auth.AgentName(stream.Context())
	if cluster == "" {
		return status.Error(codes.Unauthenticated, "the stream needs an agent's certificate")
	}
	ctx, end := context.WithCancelCause(stream.Context())
	defer end(nil)
	session := newSession(s, cluster, stream, end)
	defer session.silence.Stop()

	// Send and Recv can block for as long as the peer likes; returning from here is what ends them.
	go func() { end(session.run(ctx)) }()
	<-ctx.Done()
	if s.release(session) {
		session.log.WithField("cause", status.Convert(context.Cause(ctx)).Message()).Info("Agent disconnected")
	}
	return context.Cause(ctx)
}

// admit makes a session the one that speaks for its cluster.
func (s *Server) admit(ctx context.Context, session *session, hello *event.Hello) error {
	if err := event.CheckProtocol(hello.Protocol); err != nil {
		session.log.WithError(err).Warn("Refused an agent")
		return status.Error(codes.FailedPrecondition, err.Error())
	}
	if s.config.Vouch != nil {
		if err := s.config.Vouch(ctx, hello.ClusterUID); err != nil {
			return err
		}
	}
	heartbeat := cmp.Or(time.Duration(hello.HeartbeatMillis)*time.Millisecond, event.HeartbeatInterval)
	session.heartbeat = min(max(heartbeat, event.FastestHeartbeat), event.SlowestHeartbeat)

	s.mu.Lock()
	defer s.mu.Unlock()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	// While the management cluster is down, a cluster that has no UID on record gets none.
	if holder := s.config.Fleet.Get(session.cluster); holder != nil && holder.Connected && holder.Hello.ClusterUID != hello.ClusterUID {
		return s.refuseTwin(session, holder, hello)
	}
	if previous := s.sessions[session.cluster]; previous != nil {
		previous.end(status.Error(codes.Aborted, "a newer session of this agent has taken over"))
	}
	s.sessions[session.cluster] = session
	s.config.Fleet.Set(fleet.Local, &fleet.Report{
		Cluster: session.cluster, Connected: true, Since: time.Now(), Hello: *hello, Conflict: s.conflict(session.cluster),
	})
	return nil
}

func (s *Server) conflict(cluster string) string {
	return s.config.Requests(cluster).Agent.Conflict(cluster)
}

// NoteTwin brings into a cluster's report what the hub's record says of a twin, which any replica may have refused.
func (s *Server) NoteTwin(cluster string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	conflict := s.conflict(cluster)
	if current := s.config.Fleet.From(fleet.Local, cluster); current != nil && current.Conflict != conflict {
		s.amendLocked(cluster, func(report *fleet.Report) { report.Conflict = conflict })
	}
}

func (s *Server) refuseTwin(session *session, holder *fleet.Report, hello *event.Hello) error {
	conflict := fmt.Sprintf("two clusters use the name %q: %s is connected and %s is refused; give each a name and a join token of its own",
		session.cluster, holder.Hello.ClusterUID, hello.ClusterUID)
	session.log.Error(conflict)
	s.amendLocked(session.cluster, func(report *fleet.Report) { report.Conflict = conflict })
	return status.Error(codes.AlreadyExists, conflict)
}

// report records a status, unless its session has been replaced.
func (s *Server) report(session *session, latest *event.Status) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sessions[session.cluster] == session {
		s.amendLocked(session.cluster, func(report *fleet.Report) { report.Status = latest })
	}
}

// release reports whether the session was the one that spoke for its cluster.
func (s *Server) release(session *session) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sessions[session.cluster] != session {
		return false
	}
	delete(s.sessions, session.cluster)
	s.amendLocked(session.cluster, func(report *fleet.Report) { *report = *report.Lost(time.Now()) })
	return true
}

func (s *Server) amendLocked(cluster string, change func(*fleet.Report)) {
	if current := s.config.Fleet.From(fleet.Local, cluster); current != nil {
		next := *current
		change(&next)
		s.config.Fleet.Set(fleet.Local, &next)
	}
}
