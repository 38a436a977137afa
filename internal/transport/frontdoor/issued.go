package frontdoor

import (
	"crypto/tls"
	"sync"
	"time"

	"github.com/hubward/hubward/internal/identity/auth"
)

const reissueMargin = 90 * 24 * time.Hour

// issuedCertificate is this replica's own certificate. Its key never leaves the process.
type issuedCertificate struct {
	authority *auth.Authority
	hosts     []string

	mu          sync.Mutex
	certificate *tls.Certificate
	from        *auth.Keyring
}

func (c *issuedCertificate) get() (*tls.Certificate, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	keyring := c.authority.Keyring()
	// A browser that was told to accept this certificate asks again for each new one, so it is kept while it can be.
	if c.certificate != nil && c.from.Authorities()[0].Equal(keyring.Authorities()[0]) && time.Until(c.certificate.Leaf.NotAfter) > reissueMargin {
		return c.certificate, nil
	}
	certificate, err := keyring.IssuePrincipal(c.hosts...)
	if err != nil {
		return nil, err
	}
	c.certificate, c.from = certificate, keyring
	return certificate, nil
}
