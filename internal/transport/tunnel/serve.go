package tunnel

import (
	"context"
	"fmt"
	"net"
	"strconv"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	"github.com/hubward/hubward/pkg/api/agentv1"
)

// Serve is the agent's side of one session: it opens each tunnel that the principal asks for and hands it to
// accept, on a goroutine of its own. It returns why the session ended, and its tunnels end with it.
func Serve(ctx context.Context, conn *grpc.ClientConn, heartbeat time.Duration, accept func(net.Conn)) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	client := agentv1.NewTunnelServiceClient(conn)
	stream, err := client.Listen(ctx)
	if err != nil {
		return fmt.Errorf("starting the tunnel session: %w", err)
	}
	err = signals{
		stream:    stream,
		heartbeat: heartbeatOrDefault(heartbeat),
		onOpen:    func(id uint64) { go open(ctx, client, id, accept) },
	}.run(ctx)
	return fmt.Errorf("the tunnel session ended: %w", err)
}

func open(ctx context.Context, client agentv1.TunnelServiceClient, id uint64, accept func(net.Conn)) {
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	stream, err := client.Open(metadata.AppendToOutgoingContext(ctx, idKey, strconv.FormatUint(id, 10)))
	if err != nil {
		// The connection is failing, which the session reports. The principal's request has its own deadline.
		return
	}
	// Cancelling would drop bytes that the principal has yet to read, so a close waits for it to end the stream.
	tunnel := newConn(ctx, abort, stream, "principal", func() { _ = stream.CloseSend() })
	go accept(tunnel)
	tunnel.receive()
}
