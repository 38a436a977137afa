package auth

import (
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"slices"
	"time"
)

const (
	authorityLifetime = 20 * 365 * 24 * time.Hour
	// backdating lets a machine whose clock is behind accept a certificate made a moment ago.
	backdating = 24 * time.Hour
)

// generation is a certificate authority and the token signing key that was made with it.
type generation struct {
	id         string
	authority  *x509.Certificate
	issuingKey *ecdsa.PrivateKey
	signingKey *ecdsa.PrivateKey
}

// Provider is what commands that have only the management cluster to ask need to know of the identity provider.
type Provider struct {
	// Issuer is empty if there is none.
	Issuer string
	// UserPrefix starts the name of each person whom it vouches for.
	UserPrefix string
}

// Keyring is the hub's keys at one moment, and how the principal is reached. Only EditKeyring's
// own copy is ever changed.
//
// It has one generation of keys, or two during a rotation. Then both are trusted, the newer one issues
// agents' certificates and tokens, and the principal still shows a certificate of the older one, which is
// the only one that everybody is known to trust.
type Keyring struct {
	// Address is the HOST:PORT at which agents and people reach the principal.
	Address string
	// ServingAuthorities is the PEM that verifies the user's own serving certificate, if there is one.
	ServingAuthorities []byte
	// PubliclyTrusted says that the system's roots verify the user's own serving certificate.
	PubliclyTrusted bool
	Provider        Provider

	generations []generation
}

// NewKeyring makes new keys.
func NewKeyring(address string) (*Keyring, error) {
	first, err := newGeneration()
	if err != nil {
		return nil, err
	}
	return &Keyring{Address: address, generations: []generation{first}}, nil
}

func newGeneration() (generation, error) {
	issuingKey, err := NewKey()
	if err != nil {
		return generation{}, err
	}
	signingKey, err := NewKey()
	if err != nil {
		return generation{}, err
	}
	template := &x509.Certificate{
		// Distinct subjects keep clients that look an issuer up by name from confusing two generations.
		Subject:               pkix.Name{CommonName: "Hubward CA " + rand.Text()[:8]},
		NotBefore:             time.Now().Add(-backdating),
		NotAfter:              time.Now().Add(authorityLifetime),
		KeyUsage:              x509.KeyUsageCertSign,
		IsCA:                  true,
		BasicConstraintsValid: true,
		MaxPathLenZero:        true,
	}
	authority, err := sign(template, template, &issuingKey.PublicKey, issuingKey)
	if err != nil {
		return generation{}, err
	}
	return generation{Fingerprint(authority.RawSubjectPublicKeyInfo), authority, issuingKey, signingKey}, nil
}

func (k *Keyring) oldest() generation { return k.generations[0] }
func (k *Keyring) newest() generation { return k.generations[len(k.generations)-1] }

// Established returns the older generation alone, which every backup since the last rotation has.
func (k *Keyring) Established() *Keyring { return &Keyring{generations: k.generations[:1]} }

// Authorities returns the trusted certificate authorities, oldest first.
func (k *Keyring) Authorities() []*x509.Certificate {
	authorities := make([]*x509.Certificate, len(k.generations))
	for i, generation := range k.generations {
		authorities[i] = generation.authority
	}
	return authorities
}

// ClientAuthorities returns the PEM with which people verify the principal, or nil if the system's roots do.
func (k *Keyring) ClientAuthorities() []byte {
	if k.PubliclyTrusted {
		return nil
	}
	return slices.Concat(EncodeCertificates(k.Authorities()...), k.ServingAuthorities)
}

// Issuer returns the fingerprint of the generation that issues agents' certificates and tokens.
func (k *Keyring) Issuer() string { return k.newest().id }

// Rotating reports whether a rotation has started and not finished.
func (k *Keyring) Rotating() bool { return len(k.generations) > 1 }

// StartRotation adds a generation. It suits EditKeyring.
func (k *Keyring) StartRotation() error {
	if k.Rotating() {
		return errors.New("a rotation is already under way")
	}
	next, err := newGeneration()
	if err != nil {
		return err
	}
	k.generations = []generation{k.oldest(), next}
	return nil
}

// FinishRotation drops the older generation. It suits EditKeyring.
func (k *Keyring) FinishRotation() error {
	if !k.Rotating() {
		return errors.New("no rotation is under way")
	}
	k.generations = []generation{k.newest()}
	return nil
}
