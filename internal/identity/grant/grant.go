// Package grant keeps the hub's record of the tokens that it has issued. A token is good only while its
// record exists, and package revocation keeps a backup from bringing that back.
// A record does not contain its token.
package grant

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/identity/auth"
)

const (
	secretType    = "hubward.io/token"
	secretPrefix  = "hubward-token-"
	formatVersion = "1"
	keyFormat     = "format"
	keyGrant      = "grant.json"
	keyRefresh    = "refresh-token.sealed"
	idLength      = 16
)

// Grant is the record of one join token, or of all the tokens of one kubeconfig or sign-in.
type Grant struct {
	ID   string         `json:"id"`
	Kind auth.TokenKind `json:"kind"`
	// Subject is a user, a cluster's name or, if Reusable, a pattern of names.
	Subject  string    `json:"subject"`
	Groups   []string  `json:"groups,omitempty"`
	Reusable bool      `json:"reusable,omitempty"`
	Issued   time.Time `json:"issued"`
	Expires  time.Time `json:"expires"`
	// Issuer is the fingerprint of the generation of keys that signed the token.
	Issuer string `json:"issuer"`
	// Replaces is the join key of the agent that held the name when a join token was made. The token may
	// displace that agent and no other.
	Replaces string `json:"replaces,omitempty"`
	// AnyCluster lets the token displace that agent from another cluster than the one it is on.
	AnyCluster bool `json:"anyCluster,omitempty"`
	// Clusters, if any, are the only ones that a person's tokens reach, sorted.
	Clusters []string `json:"clusters,omitempty"`
	// By is who asked for a person's tokens.
	By string `json:"by,omitempty"`
	// ClaimedBy is the key of the agent that is in the middle of spending a single-use token.
	ClaimedBy string `json:"claimedBy,omitempty"`
	// SignIn is set if the identity provider vouches for the person.
	SignIn *SignIn `json:"signIn,omitempty"`

	resourceVersion string
}

// SignIn is what a grant keeps of the identity provider's word.
type SignIn struct {
	// Client names the provider and the principal's account there, and Subject is its name for the person.
	Client  string `json:"client"`
	Subject string `json:"subject"`
	// Vouched is when the provider must be asked again.
	Vouched time.Time `json:"vouched"`
	// Turn is until when one replica is asking it, and no other may.
	Turn time.Time `json:"turn,omitzero"`
	// Browser says that the sign-in is the page's, and ends with its session.
	Browser bool `json:"browser,omitempty"`
	// RefreshToken is sealed, and is stored apart so that no listing has it.
	RefreshToken string `json:"-"`
}

// New returns a grant that starts now.
func New(keyring *auth.Keyring, kind auth.TokenKind, subject string, lifetime time.Duration) *Grant {
	now := time.Now().UTC()
	return &Grant{
		ID:      strings.ToLower(rand.Text()[:idLength]),
		Kind:    kind,
		Subject: subject,
		Issued:  now.Truncate(time.Second),
		// Tokens count in whole seconds; rounding up gives at least the lifetime asked for.
		Expires: now.Add(lifetime + time.Second - 1).Truncate(time.Second),
		Issuer:  keyring.Issuer(),
	}
}

// Claims returns what the grant's tokens have in common.
func (g *Grant) Claims() auth.Claims {
	return auth.Claims{
		RegisteredClaims: jwt.RegisteredClaims{
			ID:        g.ID,
			Subject:   g.Subject,
			IssuedAt:  jwt.NewNumericDate(g.Issued),
			ExpiresAt: jwt.NewNumericDate(g.Expires),
		},
		Groups:   g.Groups,
		Reusable: g.Reusable,
		Scoped:   len(g.Clusters) > 0,
	}
}

// SecretName returns the name of the Secret that holds a grant.
func SecretName(id string) string { return secretPrefix + id }

// IDOf returns the ID of the grant that a Secret's name stands for, if it stands for one.
func IDOf(secretName string) (id string, found bool) {
	return strings.CutPrefix(secretName, secretPrefix)
}

func (g *Grant) encode() (*corev1.Secret, error) {
	encoded, err := json.Marshal(g)
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: SecretName(g.ID), ResourceVersion: g.resourceVersion},
		Type:       secretType,
		Data:       map[string][]byte{keyFormat: []byte(formatVersion), keyGrant: encoded},
	}
	if g.SignIn != nil {
		secret.Data[keyRefresh] = []byte(g.SignIn.RefreshToken)
	}
	return secret, err
}

// Decode reads the grant in a Secret.
func Decode(secret *corev1.Secret) (*Grant, error) {
	if format := string(secret.Data[keyFormat]); format != formatVersion {
		return nil, fmt.Errorf("the Secret %s has format %q, and this version of Hubward reads %q", secret.Name, format, formatVersion)
	}
	grant := &Grant{resourceVersion: secret.ResourceVersion}
	if err := json.Unmarshal(secret.Data[keyGrant], grant); err != nil {
		return nil, fmt.Errorf("the Secret %s is damaged: %w", secret.Name, err)
	}
	if grant.SignIn != nil {
		grant.SignIn.RefreshToken = string(secret.Data[keyRefresh])
	}
	return grant, nil
}
