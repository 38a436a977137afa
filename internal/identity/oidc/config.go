// Package oidc is the principal's client of an OpenID Connect provider: its keys, its ID tokens and what they
// say of a person, and the trades of a code or a refresh token for one.
package oidc

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"

	certutil "k8s.io/client-go/util/cert"

	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/internal/limit"
)

// Config names a provider, and says how to read its ID tokens.
type Config struct {
	Issuer, ClientID string
	// ClientSecretFile is read at each use, so that the secret can change. A public client has none.
	ClientSecretFile string
	// CAFile, if set, verifies the provider in place of the system's roots.
	CAFile string
	// RedirectURL, if set, replaces the one that follows from the principal's address.
	RedirectURL string
	// ExtraScopes are asked for besides openid. With none, the usual ones that the provider lists are.
	ExtraScopes []string

	UsernameClaim, UsernamePrefix string
	GroupsClaim, GroupsPrefix     string
	// RequiredClaims must each be in an ID token, with that value.
	RequiredClaims map[string]string
}

// Check says what is wrong with the settings. It reads no file and makes no request.
func (c Config) Check() error {
	if err := checkURL(c.Issuer); err != nil {
		return fmt.Errorf("the OIDC issuer %w", err)
	}
	switch {
	case strings.ContainsAny(c.Issuer, "?#"):
		return errors.New("the OIDC issuer cannot have a query or a fragment")
	case c.ClientID == "":
		return errors.New("an OIDC issuer needs a client ID")
	case c.UsernameClaim == "":
		return errors.New("the OIDC username claim is empty")
	}
	for _, prefix := range []string{c.UsernamePrefix, c.GroupsPrefix} {
		if err := auth.CheckUser(prefix + "name"); err != nil {
			return fmt.Errorf("%q cannot be an OIDC prefix: %w", prefix, err)
		}
	}
	return nil
}

// checkURL allows plain HTTP only where it does not leave the machine.
func checkURL(address string) error {
	parsed, err := url.Parse(address)
	switch {
	case err != nil || parsed.User != nil:
		return errors.New("must be a URL with no login in it")
	case parsed.Scheme == "https" && parsed.Host != "":
		return nil
	case parsed.Scheme == "http" && (parsed.Hostname() == "localhost" || net.ParseIP(parsed.Hostname()).IsLoopback()):
		return nil
	}
	return fmt.Errorf("must be an https:// URL, not %q", address)
}

func (c Config) clientSecret() (string, error) {
	if c.ClientSecretFile == "" {
		return "", nil
	}
	content, err := os.ReadFile(c.ClientSecretFile)
	if err != nil {
		return "", fmt.Errorf("reading the OIDC client secret: %w", err)
	}
	secret := strings.TrimSpace(string(content))
	if secret == "" {
		return "", fmt.Errorf("the OIDC client secret in %s is empty", c.ClientSecretFile)
	}
	return secret, nil
}

func (c Config) httpClient() (*http.Client, error) {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, DisableKeepAlives: true}
	if c.CAFile != "" {
		roots, err := certutil.NewPool(c.CAFile)
		if err != nil {
			return nil, fmt.Errorf("reading the OIDC provider's CA: %w", err)
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}
	}
	return &http.Client{Transport: confined{transport}, Timeout: limit.ProviderAnswerTime}, nil
}

// confined keeps every request encrypted, whatever the provider's documents and redirects say, and bounds each answer.
type confined struct{ http.RoundTripper }

func (c confined) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := checkURL(request.URL.String()); err != nil {
		return nil, fmt.Errorf("the provider's endpoint %w", err)
	}
	response, err := c.RoundTripper.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, limit.ProviderAnswerBytes)
	}
	return response, err
}
