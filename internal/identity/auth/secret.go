package auth

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	certutil "k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/retry"

	"github.com/hubward/hubward/internal/kube/hub"
)

const (
	// SecretName is the Secret that holds the Keyring, in the principal's namespace.
	SecretName = "hubward-authority"

	secretType    = "hubward.io/authority"
	formatVersion = "1"

	keyFormat          = "format"
	keyAddress         = "address"
	keyServing         = "serving-ca.crt"
	keyPubliclyTrusted = "publicly-trusted"
	keyProvider        = "oidc-issuer"
	keyUserPrefix      = "oidc-username-prefix"
	keyAuthority       = "ca.crt"
	keyIssuing         = "ca.key"
	keySigning         = "signing.key"
)

// generationPrefixes go before the keys of the Secret's first and second generation.
var generationPrefixes = []string{"", "next-"}

// errNoAuthority means that no principal has made its keys yet.
var errNoAuthority = errors.New("no principal has started")

// LoadKeyring reads the hub's keys.
func LoadKeyring(ctx context.Context, client *hub.Client) (*Keyring, error) {
	return EditKeyring(ctx, client, func(*Keyring) error { return nil })
}

// EditKeyring changes the stored keys, starting over when another writer got there first, and returns the
// result. It writes nothing when edit changes nothing or fails.
func EditKeyring(ctx context.Context, client *hub.Client, edit func(*Keyring) error) (keyring *Keyring, err error) {
	secrets := client.Kube.CoreV1().Secrets(client.Namespace)
	err = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		secret, err := secrets.Get(ctx, SecretName, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			return fmt.Errorf("%w in namespace %q of this cluster: there is no Secret %s", errNoAuthority, client.Namespace, SecretName)
		} else if err != nil {
			return fmt.Errorf("reading the hub's keys: %w", err)
		}
		if keyring, err = decodeKeyring(secret); err != nil {
			return err
		}
		before, err := keyring.encode()
		if err != nil {
			return err
		}
		if err := edit(keyring); err != nil {
			return err
		}
		after, err := keyring.encode()
		if err != nil || maps.EqualFunc(before, after, slices.Equal) {
			return err
		}
		// Keys that a later version added stay.
		maps.DeleteFunc(secret.Data, func(key string, _ []byte) bool { _, ours := before[key]; return ours })
		maps.Copy(secret.Data, after)
		_, err = secrets.Update(ctx, secret, metav1.UpdateOptions{})
		return err
	})
	return keyring, err
}

// createKeyring stores keys unless there are some, so that replicas that race all end with the winner's.
func createKeyring(ctx context.Context, client *hub.Client, keyring *Keyring) error {
	data, err := keyring.encode()
	if err != nil {
		return err
	}
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: SecretName}, Type: secretType, Data: data}
	_, err = client.Kube.CoreV1().Secrets(client.Namespace).Create(ctx, secret, metav1.CreateOptions{})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("storing the hub's keys: %w", err)
	}
	return nil
}

func (k *Keyring) encode() (map[string][]byte, error) {
	data := map[string][]byte{keyFormat: []byte(formatVersion), keyAddress: []byte(k.Address)}
	if len(k.ServingAuthorities) > 0 {
		data[keyServing] = k.ServingAuthorities
		data[keyPubliclyTrusted] = []byte(strconv.FormatBool(k.PubliclyTrusted))
	}
	if k.Provider.Issuer != "" {
		data[keyProvider], data[keyUserPrefix] = []byte(k.Provider.Issuer), []byte(k.Provider.UserPrefix)
	}
	for i, generation := range k.generations {
		prefix := generationPrefixes[i]
		issuing, issuingErr := EncodeKey(generation.issuingKey)
		signing, signingErr := EncodeKey(generation.signingKey)
		if err := errors.Join(issuingErr, signingErr); err != nil {
			return nil, err
		}
		data[prefix+keyAuthority] = EncodeCertificates(generation.authority)
		data[prefix+keyIssuing], data[prefix+keySigning] = issuing, signing
	}
	return data, nil
}

func decodeKeyring(secret *corev1.Secret) (*Keyring, error) {
	if format := string(secret.Data[keyFormat]); format != formatVersion {
		return nil, fmt.Errorf("the Secret %s has format %q, and this version of Hubward reads %q", SecretName, format, formatVersion)
	}
	keyring := &Keyring{
		Address:            string(secret.Data[keyAddress]),
		ServingAuthorities: secret.Data[keyServing],
		PubliclyTrusted:    string(secret.Data[keyPubliclyTrusted]) == "true",
		Provider:           Provider{Issuer: string(secret.Data[keyProvider]), UserPrefix: string(secret.Data[keyUserPrefix])},
	}
	for i, prefix := range generationPrefixes {
		if _, present := secret.Data[prefix+keyAuthority]; i > 0 && !present {
			break
		}
		generation, err := decodeGeneration(secret.Data, prefix)
		if err != nil {
			return nil, fmt.Errorf("the Secret %s is damaged: %w", SecretName, err)
		}
		keyring.generations = append(keyring.generations, generation)
	}
	return keyring, nil
}

func decodeGeneration(data map[string][]byte, prefix string) (generation, error) {
	authorities, err := certutil.ParseCertsPEM(data[prefix+keyAuthority])
	if err != nil {
		return generation{}, fmt.Errorf("%s: %w", prefix+keyAuthority, err)
	}
	issuingKey, err := ParseKey(data[prefix+keyIssuing])
	if err != nil {
		return generation{}, fmt.Errorf("%s: %w", prefix+keyIssuing, err)
	}
	if !issuingKey.PublicKey.Equal(authorities[0].PublicKey) {
		return generation{}, fmt.Errorf("%s is not the key of %s", prefix+keyIssuing, prefix+keyAuthority)
	}
	signingKey, err := ParseKey(data[prefix+keySigning])
	if err != nil {
		return generation{}, fmt.Errorf("%s: %w", prefix+keySigning, err)
	}
	return generation{Fingerprints(authorities)[0], authorities[0], issuingKey, signingKey}, nil
}
