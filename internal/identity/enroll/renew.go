package enroll

import (
	"context"

	"google.golang.org/grpc/status"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/pkg/api/agentv1"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Renew issues a certificate for a new key. The pin moves only when that key is first used, so an agent
// that never gets the answer, or dies before storing it, still has a key that works.
func (s *Service) Renew(ctx context.Context, request *agentv1.RenewRequest) (*agentv1.Credentials, error) {
	credentials, err := s.renew(ctx, request)
	err = answer(err)
	s.requests.WithLabelValues("renew", status.Code(err).String()).Inc()
	return credentials, err
}

func (s *Service) renew(ctx context.Context, request *agentv1.RenewRequest) (*agentv1.Credentials, error) {
	agent, err := s.admit(ctx)
	if err != nil {
		return nil, err
	}
	// A twin that renewed would shut the real agent out.
	if pinned := s.cachedPin(agent.name); !agent.site.declared && pinned.ClusterUID != "" {
		if err := s.checkUndeclared(agent.name); err != nil {
			return nil, err
		}
	}
	wanted, err := parseRequest(request.GetCertificateRequest())
	if err != nil {
		return nil, err
	}
	keyring := s.config.Authority.Keyring()
	certificate, err := keyring.IssueAgent(agent.name, wanted.PublicKey, s.config.CertificateLifetime)
	if err != nil {
		return nil, err
	}
	err = s.config.Hub.EditCluster(ctx, agent.name, func(spec *v1alpha1.ClusterSpec) error {
		if err := agent.checkKey(spec.Agent); err != nil {
			return err
		}
		spec.Agent.NextKey = auth.Fingerprint(wanted.RawSubjectPublicKeyInfo)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return s.credentials(keyring, certificate), nil
}

// movePin completes a renewal, now that the agent has shown that it holds the new certificate.
func (s *Service) movePin(ctx context.Context, agent *caller, issuer string) error {
	err := s.config.Hub.EditCluster(ctx, agent.name, func(spec *v1alpha1.ClusterSpec) error {
		if spec.Agent.NextKey == agent.key {
			spec.Agent.Key, spec.Agent.NextKey = agent.key, ""
			spec.Agent.Issuer, spec.Agent.Expires = issuer, &metav1.Time{Time: agent.Certificate.NotAfter}
		}
		return agent.checkKey(spec.Agent)
	})
	if err == nil {
		s.config.Log.WithField("cluster", agent.name).Debug("An agent renewed its certificate")
	}
	return err
}
