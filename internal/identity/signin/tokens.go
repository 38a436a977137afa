package signin

import (
	"context"
	"errors"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/sirupsen/logrus"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/internal/identity/grant"
	"github.com/hubward/hubward/internal/identity/revocation"
	"github.com/hubward/hubward/internal/limit"
)

// Person returns whom a verified token of a sign-in stands for, and asks the provider again if its word has run out.
// The token's own expiry is the caller's to check.
func (s *Service) Person(ctx context.Context, claims *auth.Claims) (auth.Person, error) {
	record, err := s.standing(ctx, claims)
	if err != nil {
		return auth.Person{}, err
	}
	person, err := auth.PersonNamed(record.Subject, record.Groups)
	person.Cluster, person.TokenID, person.Expires, person.Vouched = claims.Cluster, record.ID, claims.ExpiresAt.Time, record.SignIn.Vouched
	return person, err
}

func (s *Service) standing(ctx context.Context, claims *auth.Claims) (*grant.Grant, error) {
	if err := s.config.Revocations.CheckToken(ctx, claims.ID); errors.Is(err, revocation.ErrUnsure) {
		return nil, apierrors.NewServiceUnavailable(err.Error())
	} else if err != nil {
		return nil, s.hubError(err)
	}
	record, err := s.read(ctx, claims.ID)
	switch {
	case err != nil:
		return nil, s.hubError(err)
	case record.SignIn == nil || record.SignIn.Client != s.client():
		return nil, Ended("the sign-in was with another identity provider")
	case !time.Now().Before(record.Expires):
		return nil, Ended("the sign-in has expired")
	case time.Now().Before(record.SignIn.Vouched):
		return record, nil
	}
	return s.renew(ctx, claims)
}

func (s *Service) read(ctx context.Context, id string) (*grant.Grant, error) {
	if secret, found := s.config.Caches.Secrets.Get(grant.SecretName(id)); found {
		return grant.Decode(secret)
	}
	// The cache may not yet have a record that was made a moment ago.
	return s.grants.Get(ctx, id)
}

func (s *Service) lasting(token string) (*auth.Claims, error) {
	claims, err := s.config.Authority.Keyring().Verify(auth.PersonToken, token)
	if err != nil || !claims.Lasting {
		return nil, apierrors.NewUnauthorized("this takes the token that `hubward login` keeps")
	}
	return claims, nil
}

// ShortToken trades a sign-in's lasting token, which the caller has authenticated, for one that kubectl may pass around.
func (s *Service) ShortToken(lasting, cluster string) (token string, expires time.Time, err error) {
	claims, err := s.lasting(lasting)
	if err != nil {
		return "", expires, err
	}
	if soon := time.Now().Add(limit.CredentialTime); soon.Before(claims.ExpiresAt.Time) {
		claims.ExpiresAt = jwt.NewNumericDate(soon)
	}
	claims.IssuedAt, claims.Cluster, claims.Lasting = jwt.NewNumericDate(time.Now()), cluster, false
	token, err = s.config.Authority.Keyring().Sign(auth.PersonToken, *claims)
	return token, claims.ExpiresAt.Time, err
}

// End ends the sign-in of a lasting token. It needs no word from the provider.
func (s *Service) End(ctx context.Context, lasting string) error {
	claims, err := s.lasting(lasting)
	if err != nil {
		return err
	}
	if err := s.grants.Delete(ctx, claims.ID); err != nil {
		return s.hubError(err)
	}
	s.config.Log.WithFields(logrus.Fields{"user": claims.Subject, "action": "end sign-in", "token": claims.ID}).Info("Request")
	return nil
}

// EndWithSession ends the sign-in that a browser's session rested on, if it was that browser's own and not a command's.
func (s *Service) EndWithSession(ctx context.Context, token string) {
	claims, err := s.lasting(token)
	if err != nil {
		return
	}
	if record, err := s.read(ctx, claims.ID); err == nil && record.SignIn != nil && record.SignIn.Browser {
		// Only the cookie had the token, so a record that stays behind does no harm.
		_ = s.End(ctx, token)
	}
}
