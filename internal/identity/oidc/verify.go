package oidc

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	gooidc "github.com/coreos/go-oidc/v3/oidc"
	"github.com/go-jose/go-jose/v4"

	"github.com/hubward/hubward/internal/limit"
)

// algorithms has only those with a public key.
var algorithms = []jose.SignatureAlgorithm{
	jose.RS256, jose.RS384, jose.RS512, jose.ES256, jose.ES384, jose.ES512, jose.PS256, jose.PS384, jose.PS512, jose.EdDSA,
}

// Issued reports whether a token says that it is the provider's, truly or not. Such a token is shown to nobody else.
func (p *Provider) Issued(token string) bool {
	parts := strings.SplitN(token, ".", 3)
	if len(parts) < 3 {
		return false
	}
	plain := func(issuer string) string { return strings.TrimRight(strings.TrimPrefix(issuer, "https://"), "/") }
	if issuer := unverified(parts[1]).text("iss"); issuer != "" {
		return plain(issuer) == plain(p.config.Issuer)
	}
	// Gitea's access and refresh tokens name a key and no issuer.
	known, id := p.latest.Load(), unverified(parts[0]).text("kid")
	return id != "" && known.documents != nil && slices.ContainsFunc(known.keys, func(key jose.JSONWebKey) bool { return key.KeyID == id })
}

func unverified(part string) (said claims) {
	content, _ := base64.RawURLEncoding.DecodeString(strings.TrimRight(part, "="))
	_ = json.Unmarshal(content, &said) // What is no JSON says nothing.
	return said
}

// Verify returns whom an ID token vouches for. An error is a refusal, unless it is ErrUnavailable.
func (p *Provider) Verify(ctx context.Context, token string) (Identity, error) {
	identity, _, err := p.verify(ctx, token, p.fetchSparingly)
	return identity, err
}

func (p *Provider) verify(ctx context.Context, raw string, refetch func(context.Context) *knowledge) (identity Identity, nonce string, err error) {
	payload, err := p.checkSignature(ctx, raw, refetch)
	if err != nil {
		return identity, "", err
	}
	config := &gooidc.Config{ClientID: p.config.ClientID}
	for _, algorithm := range algorithms {
		config.SupportedSigningAlgs = append(config.SupportedSigningAlgs, string(algorithm))
	}
	token, err := gooidc.NewVerifier(p.config.Issuer, verifiedPayload(payload), config).Verify(ctx, raw)
	if expired, ok := errors.AsType[*gooidc.TokenExpiredError](err); ok {
		return identity, "", fmt.Errorf("the ID token expired at %s", expired.Expiry.UTC().Format(time.RFC3339))
	}
	var said claims
	if err == nil {
		err = token.Claims(&said)
	}
	if err == nil {
		identity = Identity{Subject: token.Subject, Issued: token.IssuedAt, Expires: token.Expiry}
		identity.Name, identity.Groups, err = p.config.identify(said)
	}
	if err == nil {
		err = identity.checkShape()
	}
	if err != nil {
		return Identity{}, "", errors.New("the ID token is refused: " + strings.TrimPrefix(err.Error(), "oidc: "))
	}
	return identity, token.Nonce, nil
}

func (i Identity) checkShape() error {
	switch {
	case i.Subject == "":
		return errors.New("it has no subject")
	case i.Issued.IsZero():
		return errors.New("it does not say when it was issued")
	case i.Expires.Sub(i.Issued) > limit.IDTokenTime:
		return fmt.Errorf("it lasts longer than the limit of %s", limit.IDTokenTime)
	}
	return nil
}

// verifiedPayload hands go-oidc what checkSignature has returned. Inside the library, a provider that is down
// would come out as a bad signature.
type verifiedPayload []byte

func (v verifiedPayload) VerifySignature(context.Context, string) ([]byte, error) { return v, nil }

func (p *Provider) checkSignature(ctx context.Context, raw string, refetch func(context.Context) *knowledge) ([]byte, error) {
	signed, err := jose.ParseSignedCompact(raw, algorithms)
	if err != nil {
		return nil, errors.New("the ID token is malformed, or is not signed with a public key's algorithm")
	}
	if payload, good := p.latest.Load().open(signed); good {
		return payload, nil
	}
	known := refetch(ctx)
	if payload, good := known.open(signed); good {
		return payload, nil
	} else if known.failure != nil {
		return nil, known.failure
	}
	return nil, errors.New("the ID token is not signed by any of the provider's keys")
}

func (k *knowledge) open(signed *jose.JSONWebSignature) (payload []byte, good bool) {
	if k.documents == nil {
		return nil, false
	}
	id := signed.Signatures[0].Header.KeyID
	for _, key := range k.keys {
		if id != "" && key.KeyID != id {
			continue
		}
		if payload, err := signed.Verify(key); err == nil {
			return payload, true
		}
	}
	return nil, false
}
