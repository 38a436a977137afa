package repoaccess

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/hubward/hubward/internal/source/repotoken"
)

// Token returns a short-lived token of the credential's Identity for a repo, or for its owner. A GitHub App's also serves GitHub's API.
func (c Credential) Token(ctx context.Context, repo Location) (repotoken.Token, error) {
	if err := c.Err(); err != nil {
		return repotoken.Token{}, err
	}
	token, err := c.Identity.Token(ctx, ownerOf(repo), issuerTransport{c})
	if err != nil {
		return token, fmt.Errorf("%s (%s)", c.Mask(err.Error()), c.Origin())
	}
	return token, nil
}

func ownerOf(repo Location) string {
	owner, _, _ := strings.Cut(strings.TrimPrefix(repo.Path, "/"), "/")
	return owner
}

// issuerTransport reaches the server that gives tokens. That is asked about once an hour, so no connection is kept.
type issuerTransport struct{ Credential }

func (i issuerTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	issuer := locate(request.URL)
	if !isWeb(issuer.Scheme) {
		return nil, fmt.Errorf("the URL of the server that gives tokens must start with %s://", HTTPS)
	}
	way := Credential{
		Secret: i.Secret, Inherited: i.Inherited, CA: i.CA, hostCA: i.issuerCA, ClientCert: i.ClientCert, ClientKey: i.ClientKey,
		Proxy: i.Proxy, NoProxy: i.NoProxy, PlainHTTP: i.PlainHTTP,
		// GitHub Enterprise has one certificate for git and its API. Google's and Azure's are always checked.
		Insecure: i.TrustsAnyServer() && i.Identity.GitHub.API != "",
	}
	transport, err := NewTransport(issuer, way)
	if err != nil {
		return nil, err
	}
	if transport.exposes(request) {
		return nil, plainHTTPError(request.URL)
	}
	transport.own.DisableKeepAlives = true
	return transport.RoundTrip(request)
}

func plainHTTPError(target *url.URL) error {
	return fmt.Errorf(`credentials are not sent to %s over plain HTTP: use https, or set %s: "true" in the repository Secret for this URL`,
		target.Host, PlainHTTPKey)
}
