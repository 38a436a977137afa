package oidc

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	gooidc "github.com/coreos/go-oidc/v3/oidc"
	"github.com/go-jose/go-jose/v4"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/sirupsen/logrus"
	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"

	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/ops/wake"
)

// fetchBurst lets a new key be learned at once, even just after another fetch.
const fetchBurst = 3

// ErrUnavailable marks a failure that says nothing about the person. Its text is fit for anybody; the log has the cause.
var ErrUnavailable = errors.New("the identity provider is unavailable")

// Provider is what a principal knows of its identity provider.
type Provider struct {
	config Config
	client *http.Client
	log    logrus.FieldLogger

	latest   atomic.Pointer[knowledge]
	fetching singleflight.Group
	// allowance bounds the fetches that strangers can cause.
	allowance *rate.Limiter
	fetches   *prometheus.CounterVec
}

// knowledge is the last documents that were fetched whole, if any were, and how the last try ended.
type knowledge struct {
	*documents
	failure error
}

// documents is what a provider publishes.
type documents struct {
	AuthURL     string   `json:"authorization_endpoint"`
	TokenURL    string   `json:"token_endpoint"`
	KeysURL     string   `json:"jwks_uri"`
	Scopes      []string `json:"scopes_supported"`
	AuthMethods []string `json:"token_endpoint_auth_methods_supported"`

	keys []jose.JSONWebKey
}

// New checks the configuration and its files. It makes no request, so a provider that is down cannot fail it.
func New(config Config, log logrus.FieldLogger, metrics prometheus.Registerer) (*Provider, error) {
	if err := config.Check(); err != nil {
		return nil, err
	}
	if _, err := config.clientSecret(); err != nil {
		return nil, err
	}
	client, err := config.httpClient()
	if err != nil {
		return nil, err
	}
	p := &Provider{
		config: config, client: client, log: log.WithField("issuer", config.Issuer),
		allowance: rate.NewLimiter(rate.Every(limit.ProviderFetchSpacing), fetchBurst),
		fetches: promauto.With(metrics).NewCounterVec(prometheus.CounterOpts{
			Name: "hubward_oidc_key_fetches_total", Help: "Fetches of the identity provider's settings and keys, by result: ok or failed.",
		}, []string{"result"}),
	}
	p.latest.Store(&knowledge{failure: fmt.Errorf("%w: it has not answered yet", ErrUnavailable)})
	promauto.With(metrics).NewGaugeFunc(prometheus.GaugeOpts{
		Name: "hubward_oidc_provider_up", Help: "1 if the last fetch of the identity provider's settings and keys succeeded.",
	}, func() float64 {
		if p.latest.Load().failure != nil {
			return 0
		}
		return 1
	})
	return p, nil
}

// Config returns what the provider was made with.
func (p *Provider) Config() Config { return p.config }

// Run keeps the keys fresh until ctx ends, so that one which the provider has withdrawn stops counting.
func (p *Provider) Run(ctx context.Context) {
	var fetched time.Time
	for again := true; again; again = wake.Pause(ctx, limit.ProviderFetchSpacing) {
		if p.latest.Load().failure != nil || time.Since(fetched) > limit.ProviderKeysAge {
			p.fetch(ctx)
			fetched = time.Now()
		}
	}
}

// Probe says why the provider cannot be used, from a look that is at most a few seconds old.
func (p *Provider) Probe(ctx context.Context) error { return p.fetchSparingly(ctx).failure }

func (p *Provider) fetchSparingly(ctx context.Context) *knowledge {
	return p.shared(ctx, "sparing", func(ctx context.Context) *knowledge {
		if !p.allowance.Allow() {
			return p.latest.Load()
		}
		return p.fetch(ctx)
	})
}

func (p *Provider) fetch(ctx context.Context) *knowledge {
	return p.shared(ctx, "fetch", func(ctx context.Context) *knowledge {
		fetched, err := p.download(ctx)
		before, next, result := p.latest.Load(), &knowledge{documents: fetched}, "ok"
		if err != nil {
			next, result = &knowledge{before.documents, unavailable(err)}, "failed"
			if before.failure == nil || before.failure.Error() != next.failure.Error() {
				p.log.WithField("error", limit.Clip(err.Error(), limit.MessageBytes)).Warn("Cannot reach the identity provider")
			}
		} else if before.failure != nil {
			p.log.Info("The identity provider answers")
		}
		p.fetches.WithLabelValues(result).Inc()
		p.latest.Store(next)
		return next
	})
}

// shared does work once for all who ask meanwhile, and finishes it even if they leave.
func (p *Provider) shared(ctx context.Context, name string, work func(context.Context) *knowledge) *knowledge {
	select {
	case result := <-p.fetching.DoChan(name, func() (any, error) { return work(context.WithoutCancel(ctx)), nil }):
		known, _ := result.Val.(*knowledge)
		return known
	case <-ctx.Done():
		return &knowledge{p.latest.Load().documents, unavailable(ctx.Err())}
	}
}

func (p *Provider) download(ctx context.Context) (*documents, error) {
	discovered, err := gooidc.NewProvider(gooidc.ClientContext(ctx, p.client), p.config.Issuer)
	if err != nil {
		return nil, err
	}
	fetched := new(documents)
	if err := discovered.Claims(fetched); err != nil {
		return nil, err
	}
	// Browsers are sent there.
	if err := checkURL(fetched.AuthURL); err != nil {
		return nil, fmt.Errorf("its authorization endpoint %w", err)
	}
	if fetched.keys, err = p.downloadKeys(ctx, fetched.KeysURL); err != nil {
		return nil, fmt.Errorf("fetching its keys: %w", err)
	}
	return fetched, nil
}

// downloadKeys stands in for go-oidc's key set, which fetches for every token that it cannot verify, and at no other time.
func (p *Provider) downloadKeys(ctx context.Context, address string) (keys []jose.JSONWebKey, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Cache-Control", "no-cache")
	response, err := p.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, errors.New(response.Status)
	}
	var set struct {
		Keys []json.RawMessage `json:"keys"`
	}
	if err := json.NewDecoder(response.Body).Decode(&set); err != nil {
		return nil, err
	}
	for _, raw := range set.Keys {
		// A key of a kind that we do not know spoils no other.
		var key jose.JSONWebKey
		if json.Unmarshal(raw, &key) == nil && key.IsPublic() && key.Use != "enc" {
			keys = append(keys, key)
		}
	}
	if len(keys) == 0 {
		return nil, errors.New("none is a public signing key")
	}
	return keys, nil
}

// unavailable names the kind of a failure, and leaves out addresses and answers.
func unavailable(cause error) error {
	if mismatch, ok := errors.AsType[*gooidc.IssuerMismatchError](cause); ok {
		return fmt.Errorf("%w: it calls itself %.200q, and the principal's --oidc-issuer must be exactly that", ErrUnavailable, mismatch.Discovered)
	}
	if errors.As(cause, new(*tls.CertificateVerificationError)) {
		return fmt.Errorf("%w: the principal does not trust its certificate; see --oidc-ca-file", ErrUnavailable)
	}
	return fmt.Errorf("%w; the principal's log has the cause", ErrUnavailable)
}
