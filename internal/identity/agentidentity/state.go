package agentidentity

import (
	"context"
	"crypto/ecdsa"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	certutil "k8s.io/client-go/util/cert"

	"github.com/hubward/hubward/internal/identity/auth"
)

const (
	// SecretName is the Secret that holds an agent's key and certificate, in the agent's namespace.
	SecretName = "hubward-agent-identity"

	secretType    = "hubward.io/agent-identity"
	formatVersion = "1"

	keyFormat      = "format"
	keyAuthorities = "ca.crt"
	keyNext        = "next.key"
	keyAddress     = "address"
	keyJoinToken   = "join-token-id"
	keyRenewAt     = "renew-at"
)

// errUnreadable marks a Secret that no retry will make sense of.
var errUnreadable = errors.New("cannot be read")

// state is the agent's Secret.
type state struct {
	// secret is nil until the Secret exists.
	secret *corev1.Secret
	// next is the key to get a certificate for. It is stored before asking, so that the request can be
	// repeated after a crash, and so that two processes of one agent ask for the same.
	next *ecdsa.PrivateKey

	// The rest is set once the agent has joined.
	certificate *tls.Certificate
	authorities []string
	address     string
	joinToken   string
	renewAt     time.Time
}

func (s *state) joined() bool { return s.certificate != nil }
func (s *state) name() string { return s.certificate.Leaf.Subject.CommonName }

func decode(secret *corev1.Secret) (*state, error) {
	data := secret.Data
	if format := string(data[keyFormat]); format != formatVersion {
		return nil, fmt.Errorf("it has format %q, and this version of Hubward reads %q", format, formatVersion)
	}
	stored := &state{secret: secret, address: string(data[keyAddress]), joinToken: string(data[keyJoinToken])}
	var err error
	if encoded, present := data[keyNext]; present {
		if stored.next, err = auth.ParseKey(encoded); err != nil {
			return nil, fmt.Errorf("%s: %w", keyNext, err)
		}
	}
	if _, joined := data[corev1.TLSCertKey]; !joined {
		return stored, nil
	}
	certificate, err := tls.X509KeyPair(data[corev1.TLSCertKey], data[corev1.TLSPrivateKeyKey])
	if err != nil {
		return nil, err
	}
	authorities, err := certutil.ParseCertsPEM(data[keyAuthorities])
	if err != nil {
		return nil, fmt.Errorf("%s: %w", keyAuthorities, err)
	}
	stored.certificate, stored.authorities = &certificate, auth.Fingerprints(authorities)
	// Without a readable time, the certificate is renewed at once.
	stored.renewAt, _ = time.Parse(time.RFC3339, string(data[keyRenewAt]))
	return stored, nil
}

func (i *Identity) load(ctx context.Context) (*state, error) {
	secret, err := i.config.Kube.CoreV1().Secrets(i.config.Namespace).Get(ctx, SecretName, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return new(state), nil
	} else if err != nil {
		return nil, fmt.Errorf("reading the agent's identity: %w", err)
	}
	stored, err := decode(secret)
	if err != nil {
		return nil, fmt.Errorf("the Secret %s/%s %w: %w; delete it to join again with a new token", i.config.Namespace, SecretName, errUnreadable, err)
	}
	return stored, nil
}

// save changes the Secret's data. It fails if the Secret has changed since it was read.
func (i *Identity) save(ctx context.Context, stored *state, edit func(data map[string][]byte)) (*state, error) {
	secret := stored.secret.DeepCopy()
	if secret == nil {
		secret = &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Name: SecretName},
			Type:       secretType,
			Data:       map[string][]byte{keyFormat: []byte(formatVersion)},
		}
	}
	edit(secret.Data)
	if _, err := decode(secret); err != nil {
		return nil, fmt.Errorf("the principal's answer is unusable: %w", err)
	}
	secret, err := i.write(ctx, secret)
	if err != nil {
		return nil, fmt.Errorf("storing the agent's identity: %w", err)
	}
	return decode(secret)
}

func (i *Identity) write(ctx context.Context, secret *corev1.Secret) (*corev1.Secret, error) {
	core := i.config.Kube.CoreV1()
	secrets := core.Secrets(i.config.Namespace)
	if secret.ResourceVersion != "" {
		return secrets.Update(ctx, secret, metav1.UpdateOptions{})
	}
	created, err := secrets.Create(ctx, secret, metav1.CreateOptions{})
	if !apierrors.IsNotFound(err) {
		return created, err
	}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: i.config.Namespace}}
	if _, err := core.Namespaces().Create(ctx, namespace, metav1.CreateOptions{}); err != nil && !apierrors.IsAlreadyExists(err) {
		return nil, fmt.Errorf("namespace %q does not exist, and creating it failed: %w", namespace.Name, err)
	}
	return secrets.Create(ctx, secret, metav1.CreateOptions{})
}

// restore stores again an identity whose Secret was deleted under the running agent.
func (i *Identity) restore(ctx context.Context, lost *state) (*state, error) {
	i.config.Log.Warnf("Secret %s was deleted; putting it back", SecretName)
	return i.save(ctx, new(state), func(data map[string][]byte) { maps.Copy(data, lost.secret.Data) })
}
