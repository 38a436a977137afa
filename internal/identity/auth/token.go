package auth

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/hubward/hubward/internal/limit"
)

// TokenKind is a token's audience. A token of one kind is useless as the other.
type TokenKind string

// The kinds of token.
const (
	JoinToken   TokenKind = "join"
	PersonToken TokenKind = "person"
)

const (
	tokenIssuer    = "hubward.io"
	audiencePrefix = "hubward.io/"
	keyIDLength    = 16
	// scopedSuffix ends the audience of a scoped token, so that a principal that would ignore the scope refuses it.
	scopedSuffix = "/scoped"
	// signInSuffix does the same for a principal that would not ask the identity provider.
	signInSuffix = "/sso"
)

// ErrNotOurs means that some text is not a token made by any Hubward.
var ErrNotOurs = errors.New("this is not a Hubward token, or not all of one")

// Claims is what a token says. Its subject is a cluster's name, a name pattern or a user.
type Claims struct {
	jwt.RegisteredClaims
	// Address and Authorities tell a joining agent where the principal is and how to recognise it.
	Address     string   `json:"address,omitempty"`
	Authorities []string `json:"authorities,omitempty"`
	// Reusable makes the subject of a join token a pattern.
	Reusable bool `json:"reusable,omitempty"`
	// Groups are a person's groups, and Cluster is where their requests go when the path names none.
	Groups  []string `json:"groups,omitempty"`
	Cluster string   `json:"cluster,omitempty"`
	// Scoped says that the token reaches only the clusters in its record, which may be too many to carry.
	Scoped bool `json:"scoped,omitempty"`
	// SignInKey is set in the tokens of a sign-in through the identity provider. It unseals the refresh token in their record.
	SignInKey string `json:"key,omitempty"`
	// Lasting marks the one token of a sign-in that can buy others.
	Lasting bool `json:"lasting,omitempty"`
}

func (c *Claims) audience(kind TokenKind) string {
	if c.SignInKey != "" {
		return audiencePrefix + string(kind) + signInSuffix
	}
	if c.Scoped {
		return audiencePrefix + string(kind) + scopedSuffix
	}
	return audiencePrefix + string(kind)
}

// Sign returns a token. A join token is given the principal's authorities.
func (k *Keyring) Sign(kind TokenKind, claims Claims) (string, error) {
	claims.Issuer = tokenIssuer
	claims.Audience = jwt.ClaimStrings{claims.audience(kind)}
	if kind == JoinToken {
		claims.Authorities = Fingerprints(k.Authorities())
	}
	token := jwt.NewWithClaims(jwt.SigningMethodES256, claims)
	token.Header["kid"] = k.newest().id[:keyIDLength]
	signed, err := token.SignedString(k.newest().signingKey)
	if len(signed) > limit.TokenBytes {
		return "", fmt.Errorf("the token would be %d bytes long, over the limit of %d", len(signed), limit.TokenBytes)
	}
	return signed, err
}

// ReadToken returns what a token of the given kind says, without checking that it is true.
func ReadToken(kind TokenKind, token string) (*Claims, error) {
	claims := new(Claims)
	if len(token) > limit.TokenBytes {
		return nil, ErrNotOurs
	}
	if _, _, err := jwt.NewParser().ParseUnverified(token, claims); err != nil || claims.Issuer != tokenIssuer || claims.ExpiresAt == nil {
		return nil, ErrNotOurs
	}
	if slices.Contains(claims.Audience, claims.audience(kind)) {
		return claims, nil
	}
	if kind == JoinToken {
		return nil, errors.New("this is a person's token, not a join token")
	}
	return nil, errors.New("this is a join token, which only an agent can use")
}

// Verify returns the claims of a token that this hub signed. It leaves CheckExpiry to the caller.
func (k *Keyring) Verify(kind TokenKind, token string) (*Claims, error) {
	claims, err := ReadToken(kind, token)
	if err != nil {
		return nil, err
	}
	errForeign := errors.New("the token is from another hub, or its signing key has been retired")
	_, err = jwt.Parse(token, func(parsed *jwt.Token) (any, error) {
		for _, generation := range k.generations {
			if parsed.Header["kid"] == generation.id[:keyIDLength] {
				return &generation.signingKey.PublicKey, nil
			}
		}
		return nil, errForeign
	}, jwt.WithValidMethods([]string{jwt.SigningMethodES256.Alg()}), jwt.WithoutClaimsValidation(), jwt.WithStrictDecoding())
	switch {
	case errors.Is(err, errForeign):
		return nil, errForeign
	case err != nil:
		return nil, errors.New("the token's signature is invalid: it was changed or cut short")
	}
	return claims, nil
}

// CheckExpiry fails once the token has expired.
func (c *Claims) CheckExpiry() error {
	if time.Now().Before(c.ExpiresAt.Time) {
		return nil
	}
	return fmt.Errorf("the token expired at %s", c.ExpiresAt.UTC().Format(time.RFC3339))
}

// ClusterName returns the name under which a join token lets an agent join, which may have asked for one.
func (c *Claims) ClusterName(asked string) (string, error) {
	switch {
	case !c.Reusable && (asked == "" || asked == c.Subject):
		return c.Subject, nil
	case !c.Reusable:
		return "", fmt.Errorf("the token is for cluster %q, not %q", c.Subject, asked)
	case asked == "":
		return "", fmt.Errorf("the token is for any cluster that matches %q: give the agent a --name", c.Subject)
	}
	if matches, _ := path.Match(c.Subject, asked); !matches {
		return "", fmt.Errorf("the token is for clusters that match %q, which %q does not", c.Subject, asked)
	}
	return asked, CheckClusterName(asked)
}

// CheckNamePattern says why a pattern cannot limit a reusable token.
func CheckNamePattern(pattern string) error {
	if CheckClusterName(strings.NewReplacer("*", "x", "?", "x").Replace(pattern)) != nil {
		return fmt.Errorf("%q is not a pattern of cluster names: use lower-case letters, digits, '-', '.', '*' and '?'", pattern)
	}
	return nil
}
