package tunnel

import (
	"context"
	"errors"
	"io"
	"strconv"
	"sync"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/pkg/api/agentv1"
)

var errNotAsked = status.Error(codes.NotFound, "no request of this cluster waits for that tunnel")

// service is the gRPC face of a Server.
type service struct {
	agentv1.UnimplementedTunnelServiceServer
	server *Server
}

func (s service) Listen(stream agentv1.TunnelService_ListenServer) error {
	cluster := auth.AgentName(stream.Context())
	if cluster == "" {
		return status.Error(codes.Unauthenticated, "only an agent that has joined may serve tunnels")
	}
	current := newControlStream(stream.Context())
	// Heartbeats go on while the session is judged.
	var admitting sync.WaitGroup
	admitting.Go(func() { s.server.admit(cluster, current) })

	err := signals{stream: stream, heartbeat: s.server.config.Heartbeat, outgoing: current.requests}.run(current.life)
	current.end(err)
	admitting.Wait()
	s.server.remove(cluster, current)
	s.server.config.Log.WithField("cluster", cluster).WithError(err).Debug("Tunnel session ended")
	return status.Error(codes.Unavailable, status.Convert(err).Message())
}

func (s service) Open(stream agentv1.TunnelService_OpenServer) error {
	// Looking only in the caller's own session keeps an agent from answering for another cluster.
	cluster := auth.AgentName(stream.Context())
	current := s.server.controlOf(cluster)
	if current == nil {
		return errNotAsked
	}
	waiting := current.claim(requestedID(stream.Context()))
	if waiting == nil {
		return errNotAsked
	}
	defer current.release()
	s.server.tunnelGauge.Inc()
	defer s.server.tunnelGauge.Dec()

	life, abort := context.WithCancelCause(current.life)
	defer abort(nil)
	tunnel := newConn(life, abort, stream, cluster, func() { abort(io.ErrClosedPipe) })
	select {
	case waiting.answer <- tunnel:
	case <-waiting.gone:
		return errNotAsked
	}
	go tunnel.receive()

	// Returning is how a server ends a stream. The status follows whatever was written.
	select {
	case <-life.Done():
	case <-stream.Context().Done():
		abort(context.Cause(stream.Context()))
	}
	if cause := context.Cause(life); !errors.Is(cause, io.ErrClosedPipe) {
		return status.Error(codes.Aborted, cause.Error())
	}
	return nil
}

// requestedID returns zero, which is never asked for, if the call names no tunnel.
func requestedID(ctx context.Context) uint64 {
	values := metadata.ValueFromIncomingContext(ctx, idKey)
	if len(values) != 1 {
		return 0
	}
	id, err := strconv.ParseUint(values[0], 10, 64)
	if err != nil {
		return 0
	}
	return id
}
