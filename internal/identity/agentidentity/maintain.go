package agentidentity

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sirupsen/logrus"

	"github.com/hubward/hubward/pkg/api/agentv1"
)

// maintain does whatever the identity needs now, and returns how long until it needs more.
func (i *Identity) maintain(ctx context.Context) (time.Duration, error) {
	// The Secret is read each time, since another process of this agent may have renewed during a rollout.
	stored, err := i.load(ctx)
	previous := i.current.Load()
	if err == nil && stored.secret == nil && previous != nil {
		stored, err = i.restore(ctx, previous)
	}
	if err == nil && previous == nil {
		err = i.prepare(ctx)
	}
	if err != nil {
		return 0, err
	}
	if !stored.joined() {
		given, err := i.readToken()
		if err == nil {
			err = i.join(ctx, stored, given)
		}
		return 0, err
	}
	i.use(stored)
	if previous == nil {
		i.announceStart(stored)
	}

	if i.needsCheck.Swap(false) {
		if err := i.revalidate(ctx, stored); err != nil {
			i.needsCheck.Store(true)
			return 0, err
		}
		return 0, nil
	}
	announced := i.announced.Load()
	if time.Now().Before(stored.renewAt) && (announced == nil || slices.Equal(*announced, stored.authorities)) {
		return time.Until(stored.renewAt), nil
	}
	if err := i.renew(ctx, stored); err != nil {
		// Checking tells a refusal from an outage, and a new token may mend the former.
		i.needsCheck.Store(true)
		return 0, err
	}
	i.announced.CompareAndSwap(announced, nil)
	return 0, nil
}

// prepare reads what the agent has to tell a principal.
func (i *Identity) prepare(ctx context.Context) error {
	if _, err := i.ReadClusterUID(ctx); err != nil {
		return err
	}
	return i.loadRevocations(ctx)
}

func (i *Identity) announceStart(stored *state) {
	log := i.config.Log.WithFields(logrus.Fields{"cluster": stored.name(), "principal": i.address(stored)})
	log.Info("Using the stored certificate")
	if i.config.Name != "" && i.config.Name != stored.name() {
		log.Warnf("This cluster joined as %q, so --name %s has no effect until that is revoked", stored.name(), i.config.Name)
	}
	if given := i.untriedToken(stored); given != nil {
		log.WithField("tokenFor", given.name).Info("The join token is not the one that this cluster joined with; it is used only if the certificate no longer works")
		i.needsCheck.Store(true)
	}
}

// untriedToken returns the agent's token, if it is one that has not been tried.
func (i *Identity) untriedToken(stored *state) *parsedToken {
	given, err := i.readToken()
	if err != nil || given.claims.ID == stored.joinToken || i.spentTokens[given.token] {
		return nil
	}
	return given
}

// revalidate has the principal check the certificate, and joins again if that fails and there is a new token.
func (i *Identity) revalidate(ctx context.Context, stored *state) error {
	verdict, err := check(ctx, i.endpoint(stored), new(agentv1.CheckRequest))
	refused := verdict.GetRefusal() != "" || errors.Is(err, ErrOtherHub)
	if verdict.GetRefusal() != "" {
		err = fmt.Errorf("the principal refuses this agent: %s", verdict.GetRefusal())
	}
	if err == nil {
		return nil
	}
	// A principal that does not answer may have moved to where the new token says.
	given := i.untriedToken(stored)
	if given == nil || !refused && given.address == i.address(stored) {
		return err
	}
	err = i.join(ctx, stored, given)
	if errors.As(err, new(tokenError)) {
		i.spentTokens[given.token] = true
	}
	return err
}

func check(ctx context.Context, to endpoint, request *agentv1.CheckRequest) (*agentv1.CheckResponse, error) {
	return call(ctx, to, func(ctx context.Context, principal agentv1.EnrollServiceClient) (*agentv1.CheckResponse, error) {
		return principal.Check(ctx, request)
	})
}
