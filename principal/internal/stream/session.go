package stream

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sirupsen/logrus"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/ops/wake"
	"github.com/hubward/hubward/pkg/api/agentv1"
	"github.com/hubward/hubward/principal/internal/fleet"
)

// mostWants is more than any agent has cause to ask for at once: a spec and some bundles for each app.
const mostWants = 16 * limit.AppsPerCluster

// session is one stream. Its receiving half only takes notes, so that nothing can make it fall behind.
type session struct {
	server    *Server
	cluster   string
	stream    agentv1.StreamService_ExchangeServer
	log       logrus.FieldLogger
	end       context.CancelCauseFunc
	silence   *time.Timer
	heartbeat time.Duration

	// stale: the snapshot may have changed. wanted: wants is not empty.
	stale, wanted wake.Signal
	// reported is the agent's latest status.
	reported atomic.Pointer[event.Status]
	// awaitsOrders is set while nothing can be sent for lack of them.
	awaitsOrders atomic.Bool
	// followsReports is set while the snapshot depends on what the agent has, as it does in a closed window.
	followsReports atomic.Bool

	mu    sync.Mutex
	wants []digest.Digest
	// sent is the digest of the last snapshot sent, and missed counts the heartbeats since that named another.
	sent   digest.Digest
	missed int
}

func newSession(server *Server, cluster string, stream agentv1.StreamService_ExchangeServer, end context.CancelCauseFunc) *session {
	return &session{
		server: server, cluster: cluster, stream: stream, end: end,
		log:   server.config.Log.WithField("cluster", cluster),
		stale: wake.NewSignal(), wanted: wake.NewSignal(),
		silence: time.AfterFunc(event.MissedHeartbeats*event.HeartbeatInterval, func() {
			end(status.Error(codes.DeadlineExceeded, "the agent's heartbeats stopped"))
		}),
	}
}

func (s *session) run(ctx context.Context) error {
	message, err := s.receive()
	if err != nil {
		return err
	}
	hello, ok := message.(*event.Hello)
	if !ok {
		return status.Error(codes.InvalidArgument, "a session must start with a hello")
	}
	if err := s.server.admit(ctx, s, hello); err != nil {
		return err
	}
	go func() { s.end((&sender{session: s, agent: hello}).run(ctx)) }()
	s.log.WithField("version", hello.AgentVersion).Info("Agent connected")

	for err == nil {
		s.silence.Reset(event.MissedHeartbeats * s.heartbeat)
		message, err = s.receive()
		switch message := message.(type) {
		case *event.Status:
			s.server.report(s, fleet.Tidy(message))
			if before := s.reported.Swap(message); before.Position() == nil || s.awaitsOrders.Load() || s.followsReports.Load() {
				s.stale.Raise()
			}
		case *event.Want:
			err = s.noteWant(message)
		case *event.Heartbeat:
			s.noteHeartbeat(message)
		}
	}
	return err
}

func (s *session) receive() (event.Message, error) {
	wire, err := s.stream.Recv()
	if err != nil {
		return nil, err
	}
	message, err := event.Decode(wire)
	if err != nil {
		return nil, status.Error(codes.InvalidArgument, err.Error())
	}
	return message, nil
}

func (s *session) noteWant(want *event.Want) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.wants)+len(want.Digests) > mostWants {
		return status.Errorf(codes.ResourceExhausted, "more than %d specs and bundles were asked for at once", mostWants)
	}
	s.wants = append(s.wants, want.Digests...)
	s.wanted.Raise()
	return nil
}

func (s *session) takeWants() []digest.Digest {
	s.mu.Lock()
	defer s.mu.Unlock()
	wants := s.wants
	s.wants = nil
	return wants
}

func (s *session) noteHeartbeat(heartbeat *event.Heartbeat) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if heartbeat.Snapshot == s.sent {
		s.missed = 0
		return
	}
	s.missed++
	s.stale.Raise()
}

func (s *session) noteSent(snapshot digest.Digest) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sent, s.missed = snapshot, 0
}

// snapshotWasLost allows for one heartbeat that crossed the snapshot on its way.
func (s *session) snapshotWasLost() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.missed > 1
}
