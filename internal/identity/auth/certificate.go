package auth

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"
)

const (
	// PrincipalName is in every principal's certificate and in no agent's. Agents and replicas check it in
	// place of the host that they dialled.
	PrincipalName = "principal.hubward.internal"

	agentOrganization = "hubward:agents"
	// principalLifetime is under the 398 days beyond which some systems refuse a serving certificate.
	principalLifetime = 365 * 24 * time.Hour
)

// ErrUnknownAuthority means that a certificate comes from none of the trusted authorities.
var ErrUnknownAuthority = errors.New("the certificate is not from a trusted authority")

func sign(template, parent *x509.Certificate, subject crypto.PublicKey, issuer *ecdsa.PrivateKey) (*x509.Certificate, error) {
	encoded, err := x509.CreateCertificate(rand.Reader, template, parent, subject, issuer)
	if err != nil {
		return nil, fmt.Errorf("signing a certificate: %w", err)
	}
	return x509.ParseCertificate(encoded)
}

// IssueAgent returns a client certificate for a cluster's agent.
func (k *Keyring) IssueAgent(cluster string, key crypto.PublicKey, lifetime time.Duration) (*x509.Certificate, error) {
	issuer := k.newest()
	return sign(&x509.Certificate{
		Subject:     pkix.Name{CommonName: cluster, Organization: []string{agentOrganization}},
		NotBefore:   time.Now().Add(-backdating),
		NotAfter:    time.Now().Add(lifetime),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}, issuer.authority, key, issuer.issuingKey)
}

// VerifyAgent returns the fingerprint of the authority that issued an agent's certificate. It leaves the
// certificate's dates to the caller.
func (k *Keyring) VerifyAgent(certificate *x509.Certificate) (string, error) {
	if !slices.Equal(certificate.Subject.Organization, []string{agentOrganization}) {
		return "", errors.New("the certificate is not an agent's")
	}
	for _, generation := range k.generations {
		if certificate.CheckSignatureFrom(generation.authority) == nil {
			return generation.id, nil
		}
	}
	return "", ErrUnknownAuthority
}

// IssuePrincipal returns a new key and a certificate for PrincipalName and the given hosts. The chain
// includes the authority, as a joining agent knows only its fingerprint.
func (k *Keyring) IssuePrincipal(hosts ...string) (*tls.Certificate, error) {
	key, err := NewKey()
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: PrincipalName},
		DNSNames:    []string{PrincipalName},
		NotBefore:   time.Now().Add(-backdating),
		NotAfter:    time.Now().Add(principalLifetime),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else if host != "" {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	issuer := k.oldest()
	leaf, err := sign(template, issuer.authority, &key.PublicKey, issuer.issuingKey)
	if err != nil {
		return nil, err
	}
	return &tls.Certificate{Certificate: [][]byte{leaf.Raw, issuer.authority.Raw}, PrivateKey: key, Leaf: leaf}, nil
}

// VerifyPrincipal checks that a chain is a principal's, from the authority with one of the given fingerprints.
func VerifyPrincipal(chain []*x509.Certificate, fingerprints []string) error {
	if len(chain) < 2 || !slices.Contains(fingerprints, Fingerprint(chain[1].RawSubjectPublicKeyInfo)) {
		return ErrUnknownAuthority
	}
	roots := x509.NewCertPool()
	roots.AddCert(chain[1])
	_, err := chain[0].Verify(x509.VerifyOptions{Roots: roots, DNSName: PrincipalName})
	return err
}

// PinnedTLS returns the settings for a TLS client that trusts a principal by VerifyPrincipal alone.
func PinnedTLS(protocol string, verify func(chain []*x509.Certificate) error) *tls.Config {
	return &tls.Config{
		MinVersion:         tls.VersionTLS13,
		NextProtos:         []string{protocol},
		InsecureSkipVerify: true, // VerifyConnection checks the chain, leaving the server name free for routing.
		VerifyConnection:   func(state tls.ConnectionState) error { return verify(state.PeerCertificates) },
	}
}
