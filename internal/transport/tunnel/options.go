package tunnel

import (
	"google.golang.org/grpc"

	"github.com/hubward/hubward/internal/limit"
)

const (
	// idKey is the metadata key under which an agent says which request a tunnel answers.
	idKey = "hubward-tunnel"

	// connectionWindowBytes bounds only what is in flight: gRPC credits the connection on arrival,
	// whether or not a stream's reader keeps up.
	connectionWindowBytes = 16 << 20
	writeBufferBytes      = 64 << 10
)

// ServerOptions sizes the windows and buffers of the gRPC server that serves tunnels. Windows are static
// because gRPC would otherwise let each stalled stream grow to 16 MiB. An idle connection holds no buffer:
// the write buffer is borrowed, and TLS already buffers reads.
func ServerOptions() []grpc.ServerOption {
	return []grpc.ServerOption{
		grpc.StaticStreamWindowSize(limit.TunnelWindowBytes),
		grpc.StaticConnWindowSize(connectionWindowBytes),
		grpc.WriteBufferSize(writeBufferBytes),
		grpc.ReadBufferSize(0),
	}
}

// DialOptions is ServerOptions for the agent's end.
func DialOptions() []grpc.DialOption {
	return []grpc.DialOption{
		grpc.WithStaticStreamWindowSize(limit.TunnelWindowBytes),
		grpc.WithStaticConnWindowSize(connectionWindowBytes),
		grpc.WithWriteBufferSize(writeBufferBytes),
	}
}
