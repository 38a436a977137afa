package agentidentity

import (
	"context"
	"crypto/rand"
	"crypto/x509"
	"errors"
	"fmt"
	"time"

	"github.com/sirupsen/logrus"
	"google.golang.org/grpc/codes"
	corev1 "k8s.io/api/core/v1"

	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/pkg/api/agentv1"
)

func (i *Identity) join(ctx context.Context, stored *state, given *parsedToken) error {
	stored, request, err := i.prepareKey(ctx, stored)
	if err != nil {
		return err
	}
	to := i.joinEndpoint(stored, given)
	issued, err := call(ctx, to, func(ctx context.Context, principal agentv1.EnrollServiceClient) (*agentv1.Credentials, error) {
		return principal.Join(ctx, &agentv1.JoinRequest{Token: given.token, Name: given.name, CertificateRequest: request})
	})
	if failed, ok := errors.AsType[callError](err); ok && failed.status.Code() == codes.PermissionDenied {
		return tokenError{failed.status.Message()}
	} else if errors.Is(err, ErrOtherHub) {
		return tokenError{fmt.Sprintf("it is from another hub than the one at %s, whose certificate is not from the CA that the token pins "+
			"(or something in between ends TLS, and should pass it through)", to.address)}
	} else if err != nil {
		return fmt.Errorf("joining: %w", err)
	}
	if err := i.accept(ctx, stored, issued, given.address, given.claims.ID); err != nil {
		return err
	}
	i.announced.Store(nil)
	i.config.Log.WithFields(logrus.Fields{"cluster": given.name, "principal": given.address}).Info("Joined the hub")
	return nil
}

// joinEndpoint shows the certificate that the agent had, if any, as a sign that its cluster is the one that held the name.
func (i *Identity) joinEndpoint(stored *state, given *parsedToken) endpoint {
	return endpoint{address: given.address, authorities: given.claims.Authorities, certificate: stored.certificate, clusterUID: i.clusterUID.Load()}
}

func (i *Identity) renew(ctx context.Context, stored *state) error {
	stored, request, err := i.prepareKey(ctx, stored)
	if err != nil {
		return err
	}
	issued, err := call(ctx, i.endpoint(stored), func(ctx context.Context, principal agentv1.EnrollServiceClient) (*agentv1.Credentials, error) {
		return principal.Renew(ctx, &agentv1.RenewRequest{CertificateRequest: request})
	})
	if err != nil {
		return fmt.Errorf("renewing the certificate: %w", err)
	}
	if err := i.accept(ctx, stored, issued, stored.address, stored.joinToken); err != nil {
		return err
	}
	// The check is the new key's first use, on which the hub stops taking the old one.
	i.needsCheck.Store(true)
	i.config.Log.WithField("expires", i.current.Load().certificate.Leaf.NotAfter).Info("Renewed the certificate")
	return nil
}

// prepareKey makes sure that the next key is stored, and returns a certificate request for it.
func (i *Identity) prepareKey(ctx context.Context, stored *state) (*state, []byte, error) {
	if stored.next == nil {
		key, err := auth.NewKey()
		if err != nil {
			return nil, nil, err
		}
		encoded, err := auth.EncodeKey(key)
		if err != nil {
			return nil, nil, err
		}
		if stored, err = i.save(ctx, stored, func(data map[string][]byte) { data[keyNext] = encoded }); err != nil {
			return nil, nil, err
		}
	}
	request, err := x509.CreateCertificateRequest(rand.Reader, new(x509.CertificateRequest), stored.next)
	return stored, request, err
}

// accept stores the certificate for the next key, and only then uses it.
func (i *Identity) accept(ctx context.Context, stored *state, issued *agentv1.Credentials, address, joinToken string) error {
	renewAt := time.Now().Add(time.Duration(issued.GetRenewAfterMilliseconds()) * time.Millisecond)
	stored, err := i.save(ctx, stored, func(data map[string][]byte) {
		data[corev1.TLSPrivateKeyKey] = data[keyNext]
		delete(data, keyNext)
		data[corev1.TLSCertKey], data[keyAuthorities] = issued.GetCertificate(), issued.GetAuthorities()
		data[keyAddress], data[keyJoinToken] = []byte(address), []byte(joinToken)
		data[keyRenewAt] = []byte(renewAt.UTC().Format(time.RFC3339Nano))
	})
	if err == nil {
		i.use(stored)
	}
	return err
}
