package signin

import (
	"context"
	"errors"
	"time"

	"github.com/sirupsen/logrus"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/retry"

	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/internal/identity/grant"
	"github.com/hubward/hubward/internal/identity/oidc"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/ops/wake"
)

const (
	// turnTime is how long one replica has to renew a sign-in: for the trade, and for fetching new keys.
	turnTime = 3 * limit.ProviderAnswerTime
	saveTime = 10 * time.Second
	turnPoll = 100 * time.Millisecond
)

// renewal is how one try ended.
type renewal struct {
	record *grant.Grant
	err    error
}

// renew has the provider vouch again. A refresh token may work only once, so replicas take turns, by writing to the record.
func (s *Service) renew(ctx context.Context, claims *auth.Claims) (*grant.Grant, error) {
	outcome, err := s.renewals.Get(ctx, []byte(claims.ID), func(ctx context.Context) (renewal, error) {
		record, ours, err := s.awaitTurn(ctx, claims.ID)
		if ours {
			record, err = s.refresh(context.WithoutCancel(ctx), record, claims.SignInKey)
		}
		return renewal{record, err}, nil
	})
	if err != nil {
		return nil, apierrors.NewServiceUnavailable("the sign-in could not be renewed in time")
	}
	return outcome.record, outcome.err
}

// awaitTurn returns a record that another replica has renewed, or one that is now ours to renew.
func (s *Service) awaitTurn(ctx context.Context, id string) (record *grant.Grant, ours bool, err error) {
	for again := true; again; again = wake.Pause(ctx, turnPoll) {
		if record, err = s.grants.Get(ctx, id); err != nil {
			return nil, false, s.hubError(err)
		}
		now := time.Now()
		if now.Before(record.SignIn.Vouched) {
			return record, false, nil
		} else if now.Before(record.SignIn.Turn) {
			continue
		}
		record.SignIn.Turn = now.Add(turnTime + saveTime)
		if err := s.grants.Save(ctx, record); err == nil {
			return record, true, nil
		} else if !apierrors.IsConflict(err) {
			return nil, false, s.hubError(err)
		}
	}
	return nil, false, apierrors.NewServiceUnavailable("the identity provider has not yet answered whether the sign-in still stands")
}

// refresh outlasts the request that caused it: an answer that is dropped may hold the only refresh token that works.
func (s *Service) refresh(ctx context.Context, record *grant.Grant, key string) (*grant.Grant, error) {
	keyring, purpose := s.config.Authority.Keyring(), refreshPurpose(record.ID, key)
	refreshToken, err := keyring.Open(purpose, record.SignIn.RefreshToken)
	if err != nil {
		return nil, s.drop(ctx, record, errors.New("it cannot be asked again"))
	}
	asking, cancel := context.WithTimeout(ctx, turnTime)
	defer cancel()
	answer, verdict := s.config.Provider.Refresh(asking, string(refreshToken))
	if verdict == nil && (answer.Subject != record.SignIn.Subject || answer.Name != record.Subject) {
		verdict = errors.New("it now gives another name")
	}
	s.refreshes.WithLabelValues(result(verdict)).Inc()
	if verdict == nil {
		record.Groups, record.SignIn.Vouched = answer.Groups, answer.Expires
	} else if !errors.Is(verdict, oidc.ErrUnavailable) {
		return nil, s.drop(ctx, record, verdict)
	}
	if answer.RefreshToken != "" {
		if record.SignIn.RefreshToken, err = keyring.Seal(purpose, []byte(answer.RefreshToken)); err != nil {
			return nil, err
		}
	}
	if err := s.endTurn(ctx, record); err != nil {
		return nil, s.hubError(err)
	} else if verdict != nil {
		return nil, providerError(verdict)
	}
	return record, nil
}

func (s *Service) endTurn(ctx context.Context, record *grant.Grant) error {
	ctx, cancel := context.WithTimeout(ctx, saveTime)
	defer cancel()
	record.SignIn.Turn = time.Time{}
	passing := func(err error) bool { return !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) }
	return retry.OnError(retry.DefaultBackoff, passing, func() error { return s.grants.Save(ctx, record) })
}

// drop ends a sign-in that the provider has refused, and returns what to tell its holder.
func (s *Service) drop(ctx context.Context, record *grant.Grant, why error) error {
	ctx, cancel := context.WithTimeout(ctx, saveTime)
	defer cancel()
	log := s.config.Log.WithFields(logrus.Fields{"user": record.Subject, "token": record.ID})
	log.WithError(why).Info("The identity provider no longer vouches for a sign-in")
	if err := s.grants.Delete(ctx, record.ID); err != nil {
		log.WithError(err).Warn("Could not clear away a sign-in that has ended")
	}
	return Ended("the identity provider no longer vouches for the sign-in: " + why.Error())
}
