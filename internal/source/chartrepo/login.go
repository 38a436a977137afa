package chartrepo

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/hubward/hubward/internal/source/repoaccess"
)

// logIn opens the OCI repository of the request's chart. The library does only the logging in: its own client
// refuses a redirect to a private address, and knows neither Retry-After nor any limit on a list of tags.
func (r request) logIn(ctx context.Context, base http.RoundTripper) (registry, error) {
	hostname := r.location.URL().Hostname()
	guard := schemeGuard{next: r.obeyingPauses(base), plain: r.credential.PlainHTTP, local: repoaccess.IsLoopback(hostname)}
	var options []name.Option
	if guard.plain || guard.local {
		options = append(options, name.Insecure)
	}
	host, err := name.NewRegistry(r.location.Host, options...)
	if err != nil {
		return registry{}, err
	}
	repository, next := host.Repo(strings.TrimPrefix(r.location.Path, "/")), transport.NewUserAgent(guard, userAgent)
	challenge, err := transport.Ping(ctx, host, next)
	if err != nil {
		return registry{}, err
	}
	opened := registry{request: r, base: &url.URL{Scheme: repoaccess.HTTPS, Host: host.RegistryStr(), Path: "/v2/" + repository.RepositoryStr()}}
	if challenge.Insecure {
		opened.base.Scheme = repoaccess.HTTP
	}
	opened.transport, err = r.answer(ctx, challenge, repository, next)
	return opened, err
}

// answer returns a transport that meets a registry's challenge.
func (r request) answer(ctx context.Context, challenge *transport.Challenge, repository name.Repository, next http.RoundTripper) (http.RoundTripper, error) {
	login := authn.Anonymous
	if credential := r.credential; credential.Password != "" || credential.BearerToken != "" {
		login = authn.FromConfig(authn.AuthConfig{Username: credential.User(), Password: credential.Password, RegistryToken: credential.BearerToken})
	}
	if !strings.EqualFold(challenge.Scheme, "bearer") {
		return transport.FromToken(repository.Registry, login, next, challenge, nil)
	}
	// The library takes a token service at a private address only for the registry's own host and port.
	service, isNeighbour := neighbouringService(r.location.URL().Hostname(), challenge.Parameters["realm"])
	if !isNeighbour {
		service = repository.Registry
	}
	token := r.credential.BearerToken
	if token == "" {
		granted, err := transport.Exchange(ctx, service, login, next, []string{repository.Scope(transport.PullScope)}, challenge)
		if err != nil && strings.HasPrefix(err.Error(), "no token") {
			// The library's error quotes the answer.
			return nil, errors.New("the registry's token service gave no token")
		} else if err != nil {
			return nil, fmt.Errorf("logging in: %w", err)
		}
		token = cmp.Or(granted.AccessToken, granted.Token)
	}
	if isNeighbour {
		return transport.FromToken(repository.Registry, authn.FromConfig(authn.AuthConfig{RegistryToken: token}), next, &transport.Challenge{}, nil)
	}
	return transport.FromToken(repository.Registry, login, next, challenge, &transport.Token{Token: token})
}

// neighbouringService returns the host of a token service, if both it and its registry go by private addresses.
func neighbouringService(registry, realm string) (name.Registry, bool) {
	isPrivate := func(host string) bool {
		address, err := netip.ParseAddr(host)
		return repoaccess.IsLoopback(host) || err == nil && address.IsPrivate()
	}
	service, err := url.Parse(realm)
	if err != nil || !isPrivate(registry) || !isPrivate(service.Hostname()) {
		return name.Registry{}, false
	}
	host, err := name.NewRegistry(service.Host)
	return host, err == nil
}

// explain puts our own words in place of a registry's answer, which may echo the request.
func (r request) explain(err error) error {
	if asked, ok := errors.AsType[pause](err); ok {
		return asked
	}
	if refusal, ok := errors.AsType[*transport.Error](err); ok {
		return errors.New(strings.Replace(err.Error(), refusal.Error(), repoaccess.StatusError(refusal.StatusCode, r.credential).Error(), 1))
	}
	return err
}

type checkedKey struct{}

// withKnownDigest marks a download that will be checked, and so may be redirected to plain HTTP.
func withKnownDigest(ctx context.Context) context.Context {
	return context.WithValue(ctx, checkedKey{}, true)
}

// schemeGuard is needed since the library falls back on plain HTTP for any private address, and logs in to whichever
// token service the registry names.
type schemeGuard struct {
	next http.RoundTripper
	// plain says that the Secret allows plain HTTP. A local registry may use it anyway, but only on this machine.
	plain, local bool
}

func (g schemeGuard) RoundTrip(request *http.Request) (*http.Response, error) {
	toStorage := request.Response != nil && request.Context().Value(checkedKey{}) != nil && request.Header.Get("Authorization") == ""
	if request.URL.Scheme != repoaccess.HTTPS && !g.plain && !toStorage && (!g.local || repoaccess.InClear(request.URL)) {
		return nil, errors.New(`plain HTTP needs plainHTTP: "true" in the repository Secret`)
	}
	response, err := g.next.RoundTrip(request)
	if _, notTLS := errors.AsType[tls.RecordHeaderError](err); notTLS && !g.plain && !g.local {
		return nil, fmt.Errorf(`the registry does not answer with TLS, and plain HTTP needs plainHTTP: "true" in the repository Secret: %w`, err)
	}
	return response, err
}
