package enroll

import (
	"context"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const confirmTimeout = 5 * time.Second

// caller is the far end of a call, as its certificate describes it.
type caller struct {
	*auth.AgentConnection
	name, key string
	site      site
}

func identify(ctx context.Context) (*caller, error) {
	if far, ok := peer.FromContext(ctx); ok {
		if conn, ok := far.AuthInfo.(*auth.AgentConnection); ok && conn.Certificate != nil {
			return &caller{conn, conn.Certificate.Subject.CommonName, auth.Fingerprint(conn.Certificate.RawSubjectPublicKeyInfo), declaredSite(ctx)}, nil
		}
	}
	return nil, refuseAgent("the agent showed no certificate: it must join first")
}

// StreamInterceptor admits only a cluster's pinned agent, sets auth.AgentName, and ends the stream when the
// cluster is revoked or removed, another agent joins in its name, or the certificate expires.
func (s *Service) StreamInterceptor() grpc.StreamServerInterceptor {
	return func(server any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
		agent, err := identify(stream.Context())
		if err != nil {
			return err
		}
		changed, remove := s.clusters.Add(agent.name)
		defer remove()
		if err := s.checkStream(stream.Context(), agent); err != nil {
			return answer(err)
		}

		ctx, cancel := context.WithCancel(auth.WithAgentName(stream.Context(), agent.name))
		defer cancel()
		// Only returning from here ends the stream and frees a handler that is blocked on it.
		finished := make(chan error, 1)
		go func() { finished <- handler(server, admittedStream{stream, ctx}) }()
		expiry := time.NewTimer(time.Until(agent.Certificate.NotAfter))
		defer expiry.Stop()
		for {
			select {
			case err := <-finished:
				return err
			case <-expiry.C:
				return agent.expired()
			case <-changed:
				if err := s.check(ctx, agent); err != nil {
					return answer(err)
				}
			}
		}
	}
}

// checkStream lets a restored hub first learn whether it has revoked the agent since the backup.
func (s *Service) checkStream(ctx context.Context, agent *caller) error {
	if err := s.check(ctx, agent); err != nil {
		return err
	}
	if !agent.site.declared {
		// Such an agent keeps no revocations, so there is no more to wait for.
		s.config.Revocations.Heard(agent.name)
	}
	if !s.config.Revocations.Restoring() {
		return nil
	}
	select {
	case <-s.config.Revocations.Settled():
		return s.check(ctx, agent)
	case <-ctx.Done():
		return ctx.Err()
	}
}

type admittedStream struct {
	grpc.ServerStream
	ctx context.Context
}

func (s admittedStream) Context() context.Context { return s.ctx }

func (s *Service) admit(ctx context.Context) (*caller, error) {
	agent, err := identify(ctx)
	if err != nil {
		return nil, err
	}
	return agent, s.check(ctx, agent)
}

// check holds a new connection to the pinned key and cluster. One that was admitted belongs to that agent from then
// on, so that renewals and rotations do not cut sessions or tunnels.
func (s *Service) check(ctx context.Context, agent *caller) error {
	if !time.Now().Before(agent.Certificate.NotAfter) {
		return agent.expired()
	}
	if joinKey := agent.AdmittedAs.Load(); joinKey != nil {
		pinned, err := s.admitted(ctx, agent, *joinKey)
		if err == nil && agent.site.declared {
			err = s.checkSite(ctx, agent, pinned)
		}
		return err
	}

	issuer, err := s.config.Authority.Keyring().VerifyAgent(agent.Certificate)
	if err != nil {
		return refuseAgent("%v: join again with a new token", err)
	}
	pinned, err := s.pinned(ctx, agent.name, agent.checkKey)
	if err == nil && agent.site.declared {
		err = s.checkSite(ctx, agent, pinned)
	}
	if err == nil && pinned.Key != agent.key {
		err = s.movePin(ctx, agent, issuer)
	}
	if err == nil {
		agent.AdmittedAs.Store(&pinned.JoinKey)
	}
	return err
}

// admitted returns the pin of an agent whose connection was admitted, if it still holds its name.
func (s *Service) admitted(ctx context.Context, agent *caller, joinKey string) (v1alpha1.AgentIdentity, error) {
	return s.pinned(ctx, agent.name, func(pinned v1alpha1.AgentIdentity) error {
		return agent.checkPinned(pinned, pinned.JoinKey == joinKey)
	})
}

// pinned returns a cluster's pin if accept does. The cache may lag a join, so only the API server can refuse.
func (s *Service) pinned(ctx context.Context, name string, accept func(v1alpha1.AgentIdentity) error) (v1alpha1.AgentIdentity, error) {
	judge := func(pinned v1alpha1.AgentIdentity) error {
		pinned.Revoked = pinned.Revoked || s.config.Revocations.HasAgent(pinned)
		return accept(pinned)
	}
	if cluster, found := s.config.Caches.Clusters.Get(name); found && judge(cluster.Spec.Agent) == nil {
		return cluster.Spec.Agent, nil
	}
	ctx, cancel := context.WithTimeout(ctx, confirmTimeout)
	defer cancel()
	cluster, err := s.config.Hub.Clusters.Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return v1alpha1.AgentIdentity{}, refuseAgent("cluster %q was removed from the hub: join again with a new token", name)
	} else if err != nil {
		return v1alpha1.AgentIdentity{}, err
	}
	return cluster.Spec.Agent, judge(cluster.Spec.Agent)
}

func (c *caller) checkKey(pinned v1alpha1.AgentIdentity) error {
	return c.checkPinned(pinned, c.key == pinned.Key || c.key == pinned.NextKey)
}

func (c *caller) checkPinned(pinned v1alpha1.AgentIdentity, matches bool) error {
	switch {
	case pinned.Revoked:
		return refuseAgent("cluster %q was revoked: join again with a new token", c.name)
	case pinned.Key == "":
		return refuseAgent("the hub has no record that cluster %q joined: join again with a new token", c.name)
	case !matches:
		return refuseAgent("the hub pins another key for cluster %q: another agent has joined under this name, or this certificate was replaced. "+
			"If the other is meant to have the name, uninstall this agent; if not, give this one a token from `hubward cluster join-token %[1]s --replace`", c.name)
	}
	return nil
}

func (c *caller) expired() error {
	return refuseAgent("the certificate that this connection was made with expired at %s", c.Certificate.NotAfter.UTC().Format(time.RFC3339))
}

func refuseAgent(format string, args ...any) error {
	return status.Errorf(codes.Unauthenticated, format, args...)
}
