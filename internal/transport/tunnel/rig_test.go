package tunnel

import (
	"context"
	"fmt"
	"net"
	"testing"
	"time"

	"github.com/sirupsen/logrus"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"

	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/internal/testkit/wait"
)

// rig is a principal's gRPC server, which takes an agent's name from the authority that it dials.
type rig struct {
	*Server
	t       testing.TB
	address string
}

type namedStream struct{ grpc.ServerStream }

func (s namedStream) Context() context.Context {
	ctx := s.ServerStream.Context()
	return auth.WithAgentName(ctx, metadata.ValueFromIncomingContext(ctx, ":authority")[0])
}

func newRig(t testing.TB, config ServerConfig) *rig {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	config.Log = logrus.New()
	r := &rig{Server: NewServer(config), t: t, address: listener.Addr().String()}
	server := grpc.NewServer(append(ServerOptions(), grpc.StreamInterceptor(
		func(service any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
			return handle(service, namedStream{stream})
		}))...)
	r.Register(server)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return r
}

func (r *rig) connect(cluster string) *grpc.ClientConn {
	r.t.Helper()
	conn, err := grpc.NewClient(r.address,
		append(DialOptions(), grpc.WithAuthority(cluster), grpc.WithTransportCredentials(insecure.NewCredentials()))...)
	must(r.t, err)
	r.t.Cleanup(func() { _ = conn.Close() })
	return conn
}

// agent is a running Serve.
type agent struct {
	accepted chan net.Conn
	ended    chan error
	stop     context.CancelFunc
}

// startAgent returns once the agent's session is the cluster's current one.
func (r *rig) startAgent(cluster string, heartbeat time.Duration) agent {
	r.t.Helper()
	ctx, stop := context.WithCancel(r.t.Context())
	a := agent{accepted: make(chan net.Conn, 1000), ended: make(chan error, 1), stop: stop}
	conn, previous := r.connect(cluster), r.controlOf(cluster)
	go func() { a.ended <- Serve(ctx, conn, heartbeat, func(tunnel net.Conn) { a.accepted <- tunnel }) }()
	r.waitSession(cluster, "begin", func(current *controlStream) bool { return current != nil && current != previous })
	return a
}

func (r *rig) waitSession(cluster, what string, wanted func(*controlStream) bool) {
	r.t.Helper()
	wait.For(r.t, "the session to "+what, func() error {
		if !wanted(r.controlOf(cluster)) {
			return fmt.Errorf("%s's has not", cluster)
		}
		return nil
	})
}

// pair returns the principal's and the agent's end of a new tunnel.
func (r *rig) pair(cluster string, a agent) (near, far *conn) {
	r.t.Helper()
	dialled, err := r.Dial(r.t.Context(), cluster)
	must(r.t, err)
	return dialled.(*conn), (<-a.accepted).(*conn)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
