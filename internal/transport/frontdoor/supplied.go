package frontdoor

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	certutil "k8s.io/client-go/util/cert"

	"github.com/hubward/hubward/internal/identity/auth"
)

// reloadInterval paces reading the files again. Unlike file events, that works with every kind of mount.
const reloadInterval = time.Second

// suppliedCertificate is the last valid pair that the user's files held.
type suppliedCertificate struct {
	certFile, keyFile string
	pair              atomic.Pointer[tls.Certificate]

	// The rest is for whoever calls reload.
	certPEM, keyPEM []byte
	authorities     []byte
	publiclyTrusted bool
}

func (c *suppliedCertificate) get() *tls.Certificate { return c.pair.Load() }

func (c *suppliedCertificate) reload() error {
	if c.certFile == "" || c.keyFile == "" {
		return errors.New("a serving certificate needs both its certificate file and its key file")
	}
	certPEM, certErr := readPEM(c.certFile)
	keyPEM, keyErr := readPEM(c.keyFile)
	if err := errors.Join(certErr, keyErr); err != nil {
		return fmt.Errorf("reading the serving certificate: %w", err)
	}
	if c.get() != nil && bytes.Equal(certPEM, c.certPEM) && bytes.Equal(keyPEM, c.keyPEM) {
		return nil
	}
	pair, err := tls.X509KeyPair(certPEM, keyPEM)
	if err != nil {
		return fmt.Errorf("%s and %s are not a certificate and its key: %w", c.certFile, c.keyFile, err)
	}
	chain, err := certutil.ParseCertsPEM(certPEM)
	if err != nil {
		return fmt.Errorf("%s: %w", c.certFile, err)
	}
	c.certPEM, c.keyPEM = certPEM, keyPEM
	c.findAuthorities(chain)
	c.pair.Store(&pair)
	return nil
}

func readPEM(file string) ([]byte, error) {
	content, err := os.ReadFile(file)
	return bytes.TrimPrefix(content, []byte("\ufeff")), err
}

// findAuthorities settles what kubeconfigs should trust: the system's roots if they will do, else the end
// of the chain and the ca.crt that cert-manager and its like put beside the certificate.
func (c *suppliedCertificate) findAuthorities(chain []*x509.Certificate) {
	intermediates := x509.NewCertPool()
	for _, certificate := range chain[1:] {
		intermediates.AddCert(certificate)
	}
	_, err := chain[0].Verify(x509.VerifyOptions{Intermediates: intermediates})
	c.publiclyTrusted = err == nil

	c.authorities = auth.EncodeCertificates(chain[len(chain)-1])
	beside, _ := certutil.CertsFromFile(filepath.Join(filepath.Dir(c.certFile), "ca.crt"))
	for _, authority := range beside {
		if chain[len(chain)-1].CheckSignatureFrom(authority) == nil {
			c.authorities = auth.EncodeCertificates(authority)
		}
	}
}

// followSupplied reloads the user's certificate, and keeps the hub's note of how to trust it current.
func (d *Door) followSupplied(ctx context.Context) {
	// Comparing with what this replica last wrote, not with the hub, keeps replicas that differ from fighting.
	published := d.config.Authority.Keyring().ServingAuthorities
	var lastFailure string
	// It fails only by the end of ctx.
	_ = wait.PollUntilContextCancel(ctx, reloadInterval, true, func(ctx context.Context) (bool, error) {
		var authorities []byte
		var publiclyTrusted bool
		var err error
		if d.supplied != nil {
			err = d.supplied.reload()
			authorities, publiclyTrusted = d.supplied.authorities, d.supplied.publiclyTrusted
		}
		if err == nil && !bytes.Equal(authorities, published) {
			if err = d.config.Authority.PublishServing(ctx, authorities, publiclyTrusted); err == nil {
				published = authorities
			}
		}
		switch {
		case err == nil:
			lastFailure = ""
		case err.Error() != lastFailure && ctx.Err() == nil:
			lastFailure = err.Error()
			d.config.Log.WithError(err).Warn("Could not take up the serving certificate; the last valid one stays")
		}
		return err == nil && d.supplied == nil, nil
	})
}
