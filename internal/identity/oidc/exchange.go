package oidc

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	gooidc "github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/hubward/hubward/internal/limit"
)

// Answer is what the provider gives for a code or a refresh token.
type Answer struct {
	Identity
	// RefreshToken is set even beside an error, since the provider may have retired the one that was sent.
	RefreshToken string
}

// AuthURL returns where a browser signs in. It fails if the provider is down, so that people are told and not sent there.
func (p *Provider) AuthURL(ctx context.Context, redirectURL, state, nonce, challenge string) (string, error) {
	known := p.fetchSparingly(ctx)
	if known.failure != nil {
		return "", known.failure
	}
	client := oauth2.Config{
		ClientID: p.config.ClientID, Endpoint: oauth2.Endpoint{AuthURL: known.AuthURL}, RedirectURL: redirectURL,
		Scopes: scopes(p.config.ExtraScopes, known.Scopes),
	}
	// Google gives a refresh token for access_type, and not for a scope.
	return client.AuthCodeURL(state, gooidc.Nonce(nonce), oauth2.AccessTypeOffline,
		oauth2.SetAuthURLParam("code_challenge", challenge), oauth2.SetAuthURLParam("code_challenge_method", "S256")), nil
}

// scopes asks for none that the provider does not list, since some refuse the whole request for one.
func scopes(extra, supported []string) []string {
	if len(extra) == 0 {
		extra = []string{gooidc.ScopeProfile, gooidc.ScopeEmail, "groups", gooidc.ScopeOfflineAccess}
		extra = slices.DeleteFunc(extra, func(scope string) bool {
			return !slices.Contains(supported, scope) && (len(supported) > 0 || scope == "groups")
		})
	}
	return append([]string{gooidc.ScopeOpenID}, slices.DeleteFunc(slices.Clone(extra), func(scope string) bool { return scope == gooidc.ScopeOpenID })...)
}

// Exchange trades a code. An error is a refusal, unless it is ErrUnavailable.
func (p *Provider) Exchange(ctx context.Context, redirectURL, code, verifier, nonce string) (Answer, error) {
	answer, answered, err := p.trade(ctx, code, func(ctx context.Context, client *oauth2.Config) (*oauth2.Token, error) {
		client.RedirectURL = redirectURL
		return client.Exchange(ctx, code, oauth2.VerifierOption(verifier))
	})
	if err == nil && answered != nonce {
		return Answer{}, errors.New("the ID token was made for another sign-in: its nonce differs")
	}
	return answer, err
}

// Refresh asks whether the provider still vouches for a person. An error is a no, unless it is ErrUnavailable.
func (p *Provider) Refresh(ctx context.Context, refreshToken string) (Answer, error) {
	answer, _, err := p.trade(ctx, refreshToken, func(ctx context.Context, client *oauth2.Config) (*oauth2.Token, error) {
		return client.TokenSource(ctx, &oauth2.Token{RefreshToken: refreshToken}).Token()
	})
	return answer, err
}

func (p *Provider) trade(ctx context.Context, offered string, ask func(context.Context, *oauth2.Config) (*oauth2.Token, error)) (answer Answer, nonce string, err error) {
	known := p.latest.Load()
	if known.documents == nil {
		if known = p.fetchSparingly(ctx); known.documents == nil {
			return answer, "", known.failure
		}
	}
	secret, err := p.config.clientSecret()
	if err != nil {
		return answer, "", p.explain(err)
	}
	// Left to guess the style, the library would offer a refused token twice.
	client := &oauth2.Config{ClientID: p.config.ClientID, ClientSecret: secret, Endpoint: oauth2.Endpoint{TokenURL: known.TokenURL, AuthStyle: oauth2.AuthStyleInHeader}}
	if secret == "" || slices.Contains(known.AuthMethods, "client_secret_post") && !slices.Contains(known.AuthMethods, "client_secret_basic") {
		client.Endpoint.AuthStyle = oauth2.AuthStyleInParams
	}
	token, err := ask(gooidc.ClientContext(ctx, p.client), client)
	if err != nil {
		return answer, "", p.explain(err, offered, secret)
	}
	answer.RefreshToken = token.RefreshToken
	raw, _ := token.Extra("id_token").(string)
	if raw == "" {
		return answer, "", errors.New("the provider sent no ID token")
	}
	// No stranger chose this token's key, so it may be fetched at once.
	answer.Identity, nonce, err = p.verify(ctx, raw, p.fetch)
	return answer, nonce, err
}

// explain tells the provider's no from a failure. It drops the body of the answer, and any secret that the provider repeats.
func (p *Provider) explain(err error, secrets ...string) error {
	said := err.Error()
	answered, _ := errors.AsType[*oauth2.RetrieveError](err)
	if answered != nil {
		said = strings.TrimSpace(answered.ErrorCode + " " + answered.ErrorDescription)
	}
	for _, secret := range secrets {
		if secret != "" {
			said = strings.ReplaceAll(said, secret, "***")
		}
	}
	said = limit.Clip(said, limit.MessageBytes)
	log := p.log.WithField("error", said)
	switch {
	case answered == nil:
	case answered.ErrorCode == "invalid_client":
		// A wrong secret must not sign everybody out.
		log.Warn("The identity provider refuses the principal's client ID or secret")
		return fmt.Errorf("%w: it refuses the principal's client ID or secret", ErrUnavailable)
	case isRefusal(answered):
		return fmt.Errorf("the provider answered %q", said)
	default:
		log = log.WithField("status", answered.Response.StatusCode)
	}
	log.Warn("The identity provider gave no token")
	return unavailable(err)
}

func isRefusal(answered *oauth2.RetrieveError) bool {
	status := answered.Response.StatusCode
	return status < http.StatusInternalServerError && status != http.StatusTooManyRequests &&
		!slices.Contains([]string{"", "server_error", "temporarily_unavailable", "slow_down"}, answered.ErrorCode)
}
