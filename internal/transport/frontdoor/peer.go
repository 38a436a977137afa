package frontdoor

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"

	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/internal/limit"
)

// byteStream hides that a connection is TLS, since net/http hangs up on an application protocol that it does not know.
type byteStream struct{ net.Conn }

// CloseWrite tells the far end that nothing more will be sent.
func (s byteStream) CloseWrite() error { return s.Conn.(*tls.Conn).CloseWrite() }

// DialPeer connects to another replica's port. Each end proves to the other that it is a principal of this hub.
func (d *Door) DialPeer(ctx context.Context, address string) (net.Conn, error) {
	config := auth.PinnedTLS(auth.PeerProtocol, d.verifyPeer)
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return d.issued.get() }
	dialer := tls.Dialer{NetDialer: &net.Dialer{Timeout: limit.HandshakeTime}, Config: config}
	conn, err := dialer.DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("reaching the replica at %s: %w", address, err)
	}
	return byteStream{conn}, nil
}

func (d *Door) verifyPeer(chain []*x509.Certificate) error {
	return auth.VerifyPrincipal(chain, auth.Fingerprints(d.config.Authority.Keyring().Authorities()))
}
