package signin

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/sirupsen/logrus"
	"golang.org/x/oauth2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/internal/identity/grant"
	"github.com/hubward/hubward/internal/identity/oidc"
	"github.com/hubward/hubward/internal/limit"
)

const statePurpose = "sso-state/v1"

// Attempt is a sign-in that has begun. It travels sealed, as the state, so a stranger who begins one costs the hub nothing.
type Attempt struct {
	// Nonce also names the attempt.
	Nonce string
	// Port is where a command waits on 127.0.0.1. It is 0 for the page.
	Port uint16
	// Challenge ties the attempt to whoever has its PKCE verifier.
	Challenge string
}

// NewAttempt gives an attempt its nonce.
func NewAttempt(challenge string, port uint16) Attempt {
	return Attempt{Nonce: rand.Text(), Port: port, Challenge: challenge}
}

// Begin returns where a browser signs in, and the state that it will come back with.
func (s *Service) Begin(ctx context.Context, attempt Attempt) (address, state string, err error) {
	content := fmt.Appendf(nil, "%d %d %s %s", time.Now().Add(limit.LoginTime).Unix(), attempt.Port, attempt.Nonce, attempt.Challenge)
	if state, err = s.config.Authority.Keyring().Seal(statePurpose, content); err != nil {
		return "", "", err
	}
	if address, err = s.config.Provider.AuthURL(ctx, s.redirect.String(), state, attempt.Nonce, attempt.Challenge); err != nil {
		return "", "", providerError(err)
	}
	return address, state, nil
}

// Resume returns the attempt that the provider's response is to.
func (s *Service) Resume(response url.Values) (attempt Attempt, err error) {
	var expires int64
	content, err := s.config.Authority.Keyring().Open(statePurpose, response.Get("state"))
	if err == nil {
		_, err = fmt.Sscan(string(content), &expires, &attempt.Port, &attempt.Nonce, &attempt.Challenge)
	}
	if err != nil {
		return Attempt{}, apierrors.NewUnauthorized("this is no answer to a sign-in that began here")
	} else if time.Now().Unix() >= expires {
		return Attempt{}, Ended(fmt.Sprintf("the sign-in took longer than %s", limit.LoginTime))
	}
	return attempt, nil
}

// Finish trades the provider's response for a sign-in, and returns its lasting token.
func (s *Service) Finish(ctx context.Context, response url.Values, verifier string) (token string, err error) {
	attempt, err := s.Resume(response)
	switch {
	case err != nil:
		return "", err
	// The provider checks this too, unless it ignores PKCE.
	case oauth2.S256ChallengeFromVerifier(verifier) != attempt.Challenge:
		return "", apierrors.NewUnauthorized("this sign-in has been used, or was begun by another browser or command")
	case response.Has("error"):
		said := strings.TrimSpace(response.Get("error") + " " + response.Get("error_description"))
		return "", apierrors.NewUnauthorized(fmt.Sprintf("the identity provider did not sign you in: %.300q", said))
	}
	answer, err := s.config.Provider.Exchange(ctx, s.redirect.String(), response.Get("code"), verifier, attempt.Nonce)
	s.signIns.WithLabelValues(result(err)).Inc()
	if err != nil {
		s.config.Log.WithFields(logrus.Fields{"action": "single sign-on", "error": err.Error()}).Info("Request")
		return "", providerError(err)
	}
	return s.record(ctx, answer, attempt.Port == 0)
}

func (s *Service) record(ctx context.Context, answer oidc.Answer, browser bool) (token string, err error) {
	keyring, key := s.config.Authority.Keyring(), rand.Text()
	record := grant.New(keyring, auth.PersonToken, answer.Name, limit.SingleSignOnTime)
	record.Groups = answer.Groups
	record.SignIn = &grant.SignIn{Client: s.client(), Subject: answer.Subject, Vouched: answer.Expires, Browser: browser}
	if answer.RefreshToken == "" {
		record.Expires = answer.Expires.UTC()
	} else if record.SignIn.RefreshToken, err = keyring.Seal(refreshPurpose(record.ID, key), []byte(answer.RefreshToken)); err != nil {
		return "", err
	}
	claims := record.Claims()
	// The groups change with each renewal, and may not fit in a cookie.
	claims.Groups, claims.SignInKey, claims.Lasting = nil, key, true
	if token, err = keyring.Sign(auth.PersonToken, claims); err != nil {
		return "", err
	}
	for _, old := range surplus(s.cached(), record.Subject) {
		if err := s.grants.Delete(ctx, old.ID); err != nil {
			return "", s.hubError(err)
		}
	}
	if err := s.grants.Save(ctx, record); err != nil {
		return "", s.hubError(err)
	}
	s.config.Log.WithFields(logrus.Fields{"user": record.Subject, "action": "single sign-on", "token": record.ID, "groups": record.Groups}).Info("Request")
	return token, nil
}

func refreshPurpose(id, key string) string { return "sso-refresh/v1/" + id + "/" + key }

func (s *Service) cached() (records []*grant.Grant) {
	for _, secret := range s.config.Caches.Secrets.List() {
		if _, isGrant := grant.IDOf(secret.Name); !isGrant {
			continue
		}
		if record, err := grant.Decode(secret); err == nil {
			records = append(records, record)
		}
	}
	return records
}

// surplus returns the sign-ins that leave a user no room for one more.
func surplus(records []*grant.Grant, user string) []*grant.Grant {
	own := slices.DeleteFunc(records, func(record *grant.Grant) bool { return record.SignIn == nil || record.Subject != user })
	slices.SortFunc(own, func(a, b *grant.Grant) int { return a.Issued.Compare(b.Issued) })
	return own[:max(0, len(own)+1-limit.SignInsPerUser)]
}
