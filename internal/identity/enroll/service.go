// Package enroll is the principal's side of an agent's identity: it swaps join tokens for certificates,
// renews those, and admits to every stream only the agent that a Cluster object pins.
package enroll

import (
	"cmp"
	"context"
	"crypto/x509"
	"fmt"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/sirupsen/logrus"
	"golang.org/x/time/rate"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/internal/identity/grant"
	"github.com/hubward/hubward/internal/identity/revocation"
	"github.com/hubward/hubward/internal/kube/hub"
	"github.com/hubward/hubward/pkg/api/agentv1"
)

// DefaultCertificateLifetime is how long an agent's certificate lasts. It is renewed after a third of
// that, so a cluster can be away for the other two.
const DefaultCertificateLifetime = 90 * 24 * time.Hour

// Config is what a Service needs.
type Config struct {
	Hub         *hub.Client
	Caches      *hub.Caches
	Authority   *auth.Authority
	Revocations *revocation.Ledger
	// Connected reports whether a cluster's agent has a session with any replica.
	Connected func(cluster string) bool
	// CertificateLifetime is DefaultCertificateLifetime if zero.
	CertificateLifetime time.Duration
	Log                 logrus.FieldLogger
	Metrics             prometheus.Registerer
}

// Service implements agentv1.EnrollServiceServer.
type Service struct {
	agentv1.UnimplementedEnrollServiceServer

	config   Config
	grants   *grant.Store
	clusters *hub.Waiters
	requests *prometheus.CounterVec
	// handouts paces the sending of new revocations to the fleet.
	handouts *rate.Limiter
}

// New starts nothing.
func New(config Config) *Service {
	config.CertificateLifetime = cmp.Or(config.CertificateLifetime, DefaultCertificateLifetime)
	return &Service{
		config:   config,
		grants:   grant.NewStore(config.Hub),
		clusters: hub.NewWaiters(config.Caches.Clusters),
		handouts: rate.NewLimiter(handoutsPerSecond, handoutsPerSecond),
		requests: promauto.With(config.Metrics).NewCounterVec(prometheus.CounterOpts{
			Name: "hubward_enroll_requests_total",
			Help: "Requests by agents to join or to renew a certificate, by gRPC code.",
		}, []string{"request", "code"}),
	}
}

// Register adds the service to the agents' server, which must also have StreamInterceptor.
func (s *Service) Register(server *grpc.Server) { agentv1.RegisterEnrollServiceServer(server, s) }

// Run clears away the records of expired tokens, and of twins that have gone, until ctx ends.
func (s *Service) Run(ctx context.Context) error {
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() { s.forgetTwins(ctx) })
	return s.grants.Sweep(ctx, s.config.Log)
}

// Check judges a token without spending it, or else the caller's certificate.
func (s *Service) Check(ctx context.Context, request *agentv1.CheckRequest) (*agentv1.CheckResponse, error) {
	name, err := s.nameCaller(ctx, request)
	response := &agentv1.CheckResponse{UnixMilliseconds: time.Now().UnixMilli()}
	// The principal keeps a Cluster object for every name in the map.
	if cluster, known := s.config.Caches.Clusters.Get(name); err == nil && !known {
		response.Concern = fmt.Sprintf("cluster %q is not in the cluster map, so it would get no apps", name)
	} else if err == nil && request.GetToken() == "" {
		response.Concern = cluster.Status.Message
	}
	if code := status.Code(err); code == codes.PermissionDenied || code == codes.Unauthenticated {
		response.Refusal, err = status.Convert(err).Message(), nil
	}
	return response, answer(err)
}

func (s *Service) nameCaller(ctx context.Context, request *agentv1.CheckRequest) (string, error) {
	if request.GetToken() == "" {
		agent, err := s.admit(ctx)
		if err != nil {
			return "", err
		}
		return agent.name, nil
	}
	approved, err := s.validate(ctx, request.GetToken(), request.GetName(), "")
	if err != nil {
		return "", err
	}
	return approved.cluster.Name, nil
}

// parseRequest checks that the caller holds the key that it wants a certificate for.
func parseRequest(encoded []byte) (*x509.CertificateRequest, error) {
	request, err := x509.ParseCertificateRequest(encoded)
	if err == nil {
		err = request.CheckSignature()
	}
	if err != nil {
		return nil, status.Errorf(codes.InvalidArgument, "the certificate request is invalid: %v", err)
	}
	return request, nil
}

func (s *Service) credentials(keyring *auth.Keyring, certificate *x509.Certificate) *agentv1.Credentials {
	return &agentv1.Credentials{
		Certificate:            auth.EncodeCertificates(certificate),
		Authorities:            auth.EncodeCertificates(keyring.Authorities()...),
		RenewAfterMilliseconds: (s.config.CertificateLifetime / 3).Milliseconds(),
	}
}

// answer tells the agent to try again after any error that is not a verdict.
func answer(err error) error {
	if _, isVerdict := status.FromError(err); isVerdict {
		return err
	}
	return status.Errorf(codes.Unavailable, "the principal could not use the management cluster: %v", err)
}
