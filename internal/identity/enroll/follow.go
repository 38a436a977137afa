package enroll

import (
	"context"
	"time"

	"google.golang.org/grpc"

	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/internal/identity/revocation"
	"github.com/hubward/hubward/pkg/api/agentv1"
)

// handoutsPerSecond lets revocations that come in a burst reach a large fleet together. The first agents have each at once.
const handoutsPerSecond = 100

// Follow tells an agent of each change to the certificate authorities, and gives it the revocations to keep.
func (s *Service) Follow(request *agentv1.FollowRequest, stream grpc.ServerStreamingServer[agentv1.Authorities]) error {
	ctx := stream.Context()
	kept := s.config.Revocations.Remind(ctx, request.GetRevocations().GetSealed())
	keeps := request.GetRevocations() != nil
	// The request lasts as long as the stream.
	request.Reset()
	for {
		keyring, keysChanged := s.config.Authority.Watch()
		news := &agentv1.Authorities{Fingerprints: auth.Fingerprints(keyring.Authorities())}
		var revocationsChanged <-chan struct{}
		if keeps {
			var revoked revocation.Set
			if revoked, revocationsChanged = s.config.Revocations.Watch(); !kept.Covers(revoked) {
				current, err := s.handOut(ctx)
				if err != nil {
					return err
				}
				news.Revocations, revoked = &agentv1.Revocations{Sealed: current.Sealed}, current.Revoked
			}
			// Every agent's stream then shares one set.
			kept = revoked
		}
		if err := stream.Send(news); err != nil {
			return err
		}
		select {
		case <-keysChanged:
			// The key that sealed the agent's copy may have been retired.
			kept = nil
		case <-revocationsChanged:
		case <-ctx.Done():
			return nil
		}
	}
}

func (s *Service) handOut(ctx context.Context) (revocation.Copy, error) {
	if err := s.handouts.Wait(ctx); err != nil {
		return revocation.Copy{}, err
	}
	return s.config.Revocations.Seal()
}

// Remind swaps revocations with an agent. A restored hub refuses agents that have renewed since the backup, and needs
// theirs all the same; and an agent that is revoked keeps even that.
func (s *Service) Remind(ctx context.Context, request *agentv1.Revocations) (*agentv1.Revocations, error) {
	agent, err := identify(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := s.config.Authority.Keyring().VerifyAgent(agent.Certificate); err != nil {
		return nil, refuseAgent("%v: join again with a new token", err)
	}
	if !time.Now().Before(agent.Certificate.NotAfter) {
		return nil, agent.expired()
	}
	kept := s.config.Revocations.Remind(ctx, request.GetSealed())
	// A twin's copy is as old as the backup that it came from.
	if uid := s.cachedPin(agent.name).ClusterUID; uid == "" || uid == agent.site.uid {
		s.config.Revocations.Heard(agent.name)
	}
	if revoked, _ := s.config.Revocations.Watch(); kept.Covers(revoked) {
		return new(agentv1.Revocations), nil
	}
	current, err := s.config.Revocations.Seal()
	return &agentv1.Revocations{Sealed: current.Sealed}, answer(err)
}
