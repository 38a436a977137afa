package frontdoor

import (
	"context"
	"crypto/tls"
	"errors"
	"net"

	"google.golang.org/grpc/credentials"

	"github.com/hubward/hubward/internal/identity/auth"
)

// AgentCredentials gives the calls on each connection from Agents an *auth.AgentConnection.
func (d *Door) AgentCredentials() credentials.TransportCredentials {
	return handshakeDone{d.config.Authority}
}

// handshakeDone stands in for TLS in a gRPC server whose connections have already been through it.
type handshakeDone struct{ authority *auth.Authority }

func (h handshakeDone) ServerHandshake(conn net.Conn) (net.Conn, credentials.AuthInfo, error) {
	secured, ok := conn.(*tls.Conn)
	if !ok {
		return nil, nil, errors.New("the connection did not come through the front door")
	}
	agent := new(auth.AgentConnection)
	if chain := secured.ConnectionState().PeerCertificates; len(chain) > 0 {
		agent.Certificate = chain[0]
		if _, err := h.authority.Keyring().VerifyAgent(chain[0]); err == nil {
			return conn, agent, nil
		}
	}
	return newAnonymousConn(conn), agent, nil
}

func (handshakeDone) ClientHandshake(context.Context, string, net.Conn) (net.Conn, credentials.AuthInfo, error) {
	return nil, nil, errors.New("these credentials are for a server")
}

func (handshakeDone) Info() credentials.ProtocolInfo {
	return credentials.ProtocolInfo{SecurityProtocol: "tls"}
}
func (h handshakeDone) Clone() credentials.TransportCredentials { return h }
func (handshakeDone) OverrideServerName(string) error           { return nil }
