package agentidentity

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/status"

	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/pkg/api/agentv1"
)

const callTimeout = 30 * time.Second

// The ways in which a handshake with a principal fails.
var (
	ErrOtherHub = errors.New("its certificate is not from the pinned CA: it is another hub, the hub has new keys, or something in between ends TLS")
	ErrClock    = errors.New("this machine's clock, or the principal's, is wrong")
)

// Dial waits until the agent has joined, then returns a new connection to the principal, which the caller
// closes. Each of its handshakes uses the credentials of that moment. It goes through HTTPS_PROXY, if set.
func (i *Identity) Dial(ctx context.Context, options ...grpc.DialOption) (*grpc.ClientConn, error) {
	select {
	case <-i.joined:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	verify := func(chain []*x509.Certificate) error {
		err := verifyPrincipal(chain, i.current.Load().authorities)
		if errors.Is(err, ErrOtherHub) {
			i.noteRefusal()
		}
		return err
	}
	certificate := func() *tls.Certificate { return i.current.Load().certificate }
	options = append(slices.Clip(options), grpc.WithChainStreamInterceptor(i.observe), grpc.WithPerRPCCredentials(declaration{i.clusterUID.Load()}))
	return connect(i.address(i.current.Load()), verify, certificate, options...)
}

func connect(address string, verify func([]*x509.Certificate) error, certificate func() *tls.Certificate, options ...grpc.DialOption) (*grpc.ClientConn, error) {
	config := auth.PinnedTLS(auth.AgentProtocol, verify)
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		if shown := certificate(); shown != nil {
			return shown, nil
		}
		return new(tls.Certificate), nil
	}
	// Passing the name through leaves resolving it to the dialler, or to the proxy.
	conn, err := grpc.NewClient("passthrough:///"+address, append(options, grpc.WithTransportCredentials(credentials.NewTLS(config)))...)
	if err != nil {
		return nil, fmt.Errorf("the principal's address %q: %w", address, err)
	}
	return conn, nil
}

func verifyPrincipal(chain []*x509.Certificate, authorities []string) error {
	err := auth.VerifyPrincipal(chain, authorities)
	if errors.Is(err, auth.ErrUnknownAuthority) {
		return ErrOtherHub
	}
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		return fmt.Errorf("%w: %w", ErrClock, err)
	}
	return err
}

// endpoint is a principal, and how to meet it for one call.
type endpoint struct {
	address     string
	authorities []string
	certificate *tls.Certificate
	// clusterUID is nil if the call is not made for a cluster.
	clusterUID *string
}

// call makes one request on a connection of its own. Its error wraps why the principal was not trusted, or a gRPC status.
func call[T any](ctx context.Context, to endpoint, request func(context.Context, agentv1.EnrollServiceClient) (T, error)) (answer T, err error) {
	// gRPC keeps only the text of a handshake's error.
	var distrust atomic.Pointer[error]
	verify := func(chain []*x509.Certificate) error {
		err := verifyPrincipal(chain, to.authorities)
		distrust.Store(&err)
		return err
	}
	conn, err := connect(to.address, verify, func() *tls.Certificate { return to.certificate }, grpc.WithPerRPCCredentials(declaration{to.clusterUID}))
	if err != nil {
		return answer, err
	}
	defer func() { _ = conn.Close() }()
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if answer, err = request(ctx, agentv1.NewEnrollServiceClient(conn)); err == nil {
		return answer, nil
	}
	if cause := distrust.Load(); cause != nil && *cause != nil {
		return answer, fmt.Errorf("the principal at %s: %w", to.address, *cause)
	}
	return answer, callError{to.address, status.Convert(err)}
}

// callError prints a gRPC status without gRPC's framing.
type callError struct {
	address string
	status  *status.Status
}

func (e callError) Error() string {
	return fmt.Sprintf("the principal at %s: %s", e.address, e.status.Message())
}

func (e callError) GRPCStatus() *status.Status { return e.status }

// observe learns from the agent's own streams which connection is up, and when the principal refuses the agent.
func (i *Identity) observe(ctx context.Context, description *grpc.StreamDesc, conn *grpc.ClientConn, method string, open grpc.Streamer, options ...grpc.CallOption) (grpc.ClientStream, error) {
	if method == agentv1.StreamService_Exchange_FullMethodName || method == agentv1.TunnelService_Listen_FullMethodName {
		// So no agent counts as back, or serves anybody, before it has handed back what it keeps.
		if err := i.remind(ctx, conn); err != nil {
			return nil, err
		}
	}
	stream, err := open(ctx, description, conn, method, options...)
	if err != nil {
		return nil, err
	}
	if method != agentv1.EnrollService_Follow_FullMethodName {
		i.live.Store(conn)
		i.liveChanged.Raise()
	}
	return observedStream{stream, i}, nil
}

type observedStream struct {
	grpc.ClientStream
	identity *Identity
}

func (s observedStream) RecvMsg(message any) error {
	err := s.ClientStream.RecvMsg(message)
	if err != nil && status.Code(err) == codes.Unauthenticated {
		s.identity.noteRefusal()
	}
	return err
}
