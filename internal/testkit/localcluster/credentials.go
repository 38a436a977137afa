package localcluster

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/keyutil"

	"github.com/hubward/hubward/internal/testkit/loopback"
)

// The files in a cluster's directory.
const (
	caCert      = "ca.crt"
	servingCert = "serving.crt"
	servingKey  = "serving.key"
	adminCert   = "admin.crt"
	adminKey    = "admin.key"
	tokenKey    = "service-accounts.key"
)

const certificateLife = 365 * 24 * time.Hour

// writeCredentials gives the cluster a CA of its own, so that one cluster's credentials never open another,
// and returns the administrator's.
func (c *Cluster) writeCredentials() (rest.TLSClientConfig, error) {
	var none rest.TLSClientConfig
	ca, err := issue(nil, &x509.Certificate{
		Subject: pkix.Name{CommonName: c.Name}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	})
	if err != nil {
		return none, err
	}
	serving, err := issue(ca, &x509.Certificate{
		Subject: pkix.Name{CommonName: "kube-apiserver"}, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		IPAddresses: []net.IP{net.ParseIP(loopback.Host)}, DNSNames: []string{"localhost"},
	})
	if err != nil {
		return none, err
	}
	admin, err := issue(ca, &x509.Certificate{
		Subject:     pkix.Name{CommonName: "admin", Organization: []string{"system:masters"}},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	})
	if err != nil {
		return none, err
	}
	signingKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return none, err
	}
	for name, content := range map[string][]byte{
		caCert: ca.certPEM, tokenKey: signingKey,
		servingCert: serving.certPEM, servingKey: serving.keyPEM,
		adminCert: admin.certPEM, adminKey: admin.keyPEM,
	} {
		if err := os.WriteFile(c.file(name), content, 0o600); err != nil {
			return none, err
		}
	}
	return rest.TLSClientConfig{CAData: ca.certPEM, CertData: admin.certPEM, KeyData: admin.keyPEM}, nil
}

type keyPair struct {
	template        *x509.Certificate
	key             *ecdsa.PrivateKey
	certPEM, keyPEM []byte
}

// issue signs a certificate for a new key; with no issuer, by that key.
func issue(issuer *keyPair, template *x509.Certificate) (*keyPair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	pair := &keyPair{template: template, key: key}
	if issuer == nil {
		issuer = pair
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(certificateLife)
	template.KeyUsage |= x509.KeyUsageDigitalSignature
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.template, key.Public(), issuer.key)
	if err != nil {
		return nil, err
	}
	pair.certPEM = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	pair.keyPEM, err = keyutil.MarshalPrivateKeyToPEM(key)
	return pair, err
}
