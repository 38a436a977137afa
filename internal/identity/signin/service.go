// Package signin keeps people signed in for as long as the identity provider vouches for them.
//
// A sign-in is a grant, so it is listed and revoked as a kubeconfig is. The provider's refresh token stays in that
// record, sealed with a key that only the holder's token has: neither the hub's Secrets nor a stolen token give it away.
// Errors are the API server's kinds, and fit for the caller.
package signin

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/sirupsen/logrus"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/internal/identity/grant"
	"github.com/hubward/hubward/internal/identity/oidc"
	"github.com/hubward/hubward/internal/identity/reviews"
	"github.com/hubward/hubward/internal/identity/revocation"
	"github.com/hubward/hubward/internal/kube/hub"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Config is what a Service needs.
type Config struct {
	Provider    *oidc.Provider
	Hub         *hub.Client
	Caches      *hub.Caches
	Authority   *auth.Authority
	Revocations *revocation.Ledger
	// Address is the HOST:PORT at which people reach the principal.
	Address string
	Log     logrus.FieldLogger
	Metrics prometheus.Registerer
}

// Service starts, renews and ends sign-ins. Any replica can do each step.
type Service struct {
	config   Config
	redirect *url.URL
	grants   *grant.Store
	// renewals has one renewal of a sign-in under way at a time, and spaces those that fail.
	renewals           *reviews.Cache[renewal]
	signIns, refreshes *prometheus.CounterVec
}

// New starts nothing.
func New(config Config) (*Service, error) {
	redirect := &url.URL{Scheme: "https", Host: strings.TrimSuffix(config.Address, ":443"), Path: v1alpha1.SSOCallbackPath}
	if given := config.Provider.Config().RedirectURL; given != "" {
		var err error
		if redirect, err = url.Parse(given); err != nil || redirect.Host == "" || given != "https://"+redirect.Host+v1alpha1.SSOCallbackPath {
			return nil, fmt.Errorf("the OIDC redirect URL must be https://HOST%s, not %q", v1alpha1.SSOCallbackPath, given)
		}
	}
	counter := func(name, help string) *prometheus.CounterVec {
		counts := promauto.With(config.Metrics).NewCounterVec(prometheus.CounterOpts{Name: name, Help: help + ", by result: ok, refused or unavailable."}, []string{"result"})
		for _, result := range []string{"ok", "refused", "unavailable"} {
			counts.WithLabelValues(result)
		}
		return counts
	}
	return &Service{
		config: config, redirect: redirect, grants: grant.NewStore(config.Hub),
		renewals:  reviews.New(func(renewal) bool { return false }),
		signIns:   counter("hubward_oidc_sign_ins_total", "Codes that were offered to the identity provider"),
		refreshes: counter("hubward_oidc_refreshes_total", "Refresh tokens that were offered to the identity provider"),
	}, nil
}

// Describe says how people sign in, and whether they can.
func (s *Service) Describe(ctx context.Context, probe bool) v1alpha1.SSO {
	described := v1alpha1.SSO{Issuer: s.config.Provider.Config().Issuer, RedirectURL: s.redirect.String()}
	if probe {
		if err := s.config.Provider.Probe(ctx); err != nil {
			described.Problem = err.Error()
		}
	}
	return described
}

// Origin is the scheme and host that browsers come back to, as a browser writes them.
func (s *Service) Origin() string {
	return "https://" + strings.ToLower(strings.TrimSuffix(s.redirect.Host, ":443"))
}

// Issued reports whether a token says that it is the provider's.
func (s *Service) Issued(token string) bool { return s.config.Provider.Issued(token) }

// Bearer returns the person behind one of the provider's ID tokens.
func (s *Service) Bearer(ctx context.Context, token string) (auth.Person, error) {
	identity, err := s.config.Provider.Verify(ctx, token)
	if err != nil {
		return auth.Person{}, providerError(err)
	}
	if s.config.Revocations.HasIDToken(identity.Name, identity.Issued) {
		return auth.Person{}, apierrors.NewUnauthorized("the ID token was revoked")
	}
	person, err := auth.PersonNamed(identity.Name, identity.Groups)
	person.Expires, person.Vouched = identity.Expires, identity.Expires
	return person, err
}

// client names the provider and our account with it. A sign-in counts for no other.
func (s *Service) client() string {
	config := s.config.Provider.Config()
	return config.ClientID + " at " + config.Issuer
}

func providerError(err error) error {
	if errors.Is(err, oidc.ErrUnavailable) {
		return apierrors.NewServiceUnavailable(err.Error())
	}
	return apierrors.NewUnauthorized(err.Error())
}

func result(err error) string {
	switch {
	case err == nil:
		return "ok"
	case errors.Is(err, oidc.ErrUnavailable):
		return "unavailable"
	}
	return "refused"
}

// Ended is the refusal of a sign-in that will never work again.
func Ended(why string) error {
	return apierrors.NewUnauthorized(why + "; sign in again, on the page or with `hubward login`")
}

// hubError keeps the cause for the log.
func (s *Service) hubError(cause error) error {
	if errors.Is(cause, grant.ErrNotFound) || apierrors.IsNotFound(cause) {
		return Ended("the sign-in has ended: it was signed out or revoked, or the identity provider no longer vouches for it")
	}
	if !errors.Is(cause, context.Canceled) {
		s.config.Log.WithError(cause).Warn("Cannot reach the record of a sign-in")
	}
	return apierrors.NewServiceUnavailable("the management cluster, which keeps the sign-ins, did not answer; the principal's log has the cause")
}
