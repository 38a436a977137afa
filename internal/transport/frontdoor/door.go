// Package frontdoor is the principal's one TLS port. It sorts connections by the application protocol that
// the client offers in its handshake, so that only agents and other replicas are asked for a certificate,
// and each kind of client is handed to a server of its own.
package frontdoor

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/sirupsen/logrus"
	"golang.org/x/net/netutil"

	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/ops/wake"
	"github.com/hubward/hubward/internal/transport"
)

const acceptRetry = 100 * time.Millisecond

// Config is what a Door needs.
type Config struct {
	Listener  net.Listener
	Authority *auth.Authority
	// Address is the HOST:PORT that clients dial.
	Address string
	// CertFile and KeyFile are the user's own certificate, shown to people in place of the principal's.
	CertFile, KeyFile string
	// OpenFiles is how many files the process may have open; zero asks the system.
	OpenFiles int
	Log       logrus.FieldLogger
	Metrics   prometheus.Registerer
}

// Door accepts connections and sorts them.
type Door struct {
	config                Config
	admission             *admission
	issued                *issuedCertificate
	supplied              *suppliedCertificate
	agents, peers, people *transport.Listener
	forAgents, forPeers   *tls.Config
	forPeople             *tls.Config
}

// New checks the address and the user's certificate, if any.
func New(config Config) (*Door, error) {
	host, _, err := net.SplitHostPort(config.Address)
	if err != nil {
		return nil, fmt.Errorf("the principal's address must be HOST:PORT: %w", err)
	}
	local := config.Listener.Addr()
	door := &Door{
		config: config, admission: newAdmission(config),
		issued: &issuedCertificate{authority: config.Authority, hosts: []string{host, "localhost", "127.0.0.1", "::1"}},
		agents: transport.NewListener(local), peers: transport.NewListener(local), people: transport.NewListener(local),
	}
	if _, err := door.issued.get(); err != nil {
		return nil, err
	}
	if config.CertFile != "" || config.KeyFile != "" {
		door.supplied = &suppliedCertificate{certFile: config.CertFile, keyFile: config.KeyFile}
		if err := door.supplied.reload(); err != nil {
			return nil, err
		}
		if err := door.supplied.get().Leaf.VerifyHostname(host); err != nil {
			config.Log.WithError(err).Warn("The serving certificate does not cover the principal's address")
		}
	}

	// An agent's certificate is judged with each call, where a refusal can carry its reason.
	door.forAgents = door.mutualTLS(auth.AgentProtocol, tls.RequestClientCert)
	door.forPeers = door.mutualTLS(auth.PeerProtocol, tls.RequireAnyClientCert)
	door.forPeers.VerifyConnection = func(state tls.ConnectionState) error { return door.verifyPeer(state.PeerCertificates) }
	door.forPeople = &tls.Config{
		MinVersion:         tls.VersionTLS12,
		NextProtos:         []string{"h2", "http/1.1"},
		GetCertificate:     door.certificateForPeople,
		GetConfigForClient: door.sort,
	}
	return door, nil
}

func (d *Door) mutualTLS(protocol string, clientAuth tls.ClientAuthType) *tls.Config {
	return &tls.Config{
		MinVersion:     tls.VersionTLS13,
		NextProtos:     []string{protocol},
		ClientAuth:     clientAuth,
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return d.issued.get() },
		// A resumed session would carry an old certificate past a renewal.
		SessionTicketsDisabled: true,
	}
}

func (d *Door) certificateForPeople(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	if d.supplied != nil {
		return d.supplied.get(), nil
	}
	return d.issued.get()
}

func (d *Door) sort(hello *tls.ClientHelloInfo) (*tls.Config, error) {
	switch {
	case slices.Contains(hello.SupportedProtos, auth.AgentProtocol):
		return d.forAgents, hello.Conn.(*admittedConn).admitAsAgent(hello.Context())
	case slices.Contains(hello.SupportedProtos, auth.PeerProtocol):
		return d.forPeers, nil
	}
	return d.forPeople, nil
}

// Agents returns the connections of agents, for a gRPC server with AgentCredentials.
func (d *Door) Agents() net.Listener { return d.agents }

// People returns the connections of everybody else, as *tls.Conn, for an http.Server.
func (d *Door) People() net.Listener { return d.people }

// Peers returns the connections that other replicas made with DialPeer.
func (d *Door) Peers() net.Listener { return d.peers }

// Run accepts connections until ctx ends. It closes the port; each server closes its own listener.
func (d *Door) Run(ctx context.Context) error {
	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	listener := netutil.LimitListener(d.config.Listener, d.admission.connections)
	running.Go(func() { <-ctx.Done(); _ = listener.Close() })
	running.Go(func() { d.followSupplied(ctx) })

	for {
		conn, err := listener.Accept()
		switch {
		case err == nil:
			running.Go(func() { d.admit(ctx, &admittedConn{Conn: conn, admission: d.admission}) })
		case ctx.Err() != nil:
			return nil
		case errors.Is(err, net.ErrClosed):
			return err
		default:
			// Running out of file descriptors, say, passes.
			d.config.Log.WithError(err).Warn("Could not accept a connection")
			wake.Pause(ctx, acceptRetry)
		}
	}
}

func (d *Door) admit(ctx context.Context, raw net.Conn) {
	ctx, cancel := context.WithTimeout(ctx, limit.HandshakeTime)
	defer cancel()
	conn := tls.Server(raw, d.forPeople)
	if err := conn.HandshakeContext(ctx); err != nil {
		if notTLS, ok := errors.AsType[tls.RecordHeaderError](err); ok && notTLS.Conn != nil {
			_, _ = io.WriteString(raw, "HTTP/1.0 400 Bad Request\r\n\r\nThis port speaks HTTPS only.\n")
		}
		d.config.Log.WithError(err).WithField("from", raw.RemoteAddr().String()).Debug("TLS handshake failed")
		_ = raw.Close()
		return
	}
	switch conn.ConnectionState().NegotiatedProtocol {
	case auth.AgentProtocol:
		d.agents.Offer(ctx, conn)
	case auth.PeerProtocol:
		d.peers.Offer(ctx, byteStream{conn})
	default:
		d.people.Offer(ctx, conn)
	}
}
