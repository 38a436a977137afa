package notify

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/hubward/hubward/internal/source/repoaccess"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const (
	caKey            = "ca.crt"
	authorizationKey = "authorization"
)

var (
	addressKeys = []string{"url", "address", "webhookURL", "webhookUrl", "webhook-url", "webhook_url", "URL"}
	signingKeys = []string{"key", "secret", "signingKey", "signingSecret", "hmacKey", "hmac", "token"}
)

// secrets finds one in the principal's namespace.
type secrets func(name string) (*corev1.Secret, bool)

// open returns a notification's Secret, and the address in it. Whoever can commit can name any Secret, so all that is
// read from one goes only to the address in that very Secret. No error quotes a value.
func (find secrets) open(name string) (*corev1.Secret, *url.URL, error) {
	secret, found := find(name)
	switch {
	case !found:
		return nil, nil, fmt.Errorf("there is no Secret %s in the principal's namespace", name)
	case repoaccess.IsRepositorySecret(secret) || secret.Labels["argocd.argoproj.io/secret-type"] != "" || cmp.Or(secret.Type, corev1.SecretTypeOpaque) != corev1.SecretTypeOpaque:
		return nil, nil, fmt.Errorf("the Secret %s has another purpose: a notification needs an Opaque one of its own", name)
	}
	written := valueOf(secret, addressKeys...)
	if written == "" {
		return nil, nil, fmt.Errorf("the Secret %s has no url", name)
	}
	address, err := url.Parse(written)
	if err != nil || address.Host == "" || address.Scheme != repoaccess.HTTPS && address.Scheme != repoaccess.HTTP {
		return nil, nil, fmt.Errorf("the url in Secret %s is not a URL that starts with https://", name)
	}
	if plain, _ := strconv.ParseBool(valueOf(secret, repoaccess.PlainHTTPKey)); repoaccess.InClear(address) && !plain {
		return nil, nil, fmt.Errorf(`the url in Secret %s has no TLS: use https, or set %s: "true" there`, name, repoaccess.PlainHTTPKey)
	}
	return secret, address, nil
}

// valueOf returns the first of some keys that has a value. One made from a file or by echo ends in a newline.
func valueOf(secret *corev1.Secret, keys ...string) (value string) {
	for _, key := range keys {
		value = cmp.Or(value, strings.TrimSpace(string(secret.Data[key])))
	}
	return value
}

// endpoint is where a chat's or a webhook's messages go.
type endpoint struct {
	address           *url.URL
	ca, authorization string
	// key is nil for a webhook that is not signed.
	key []byte
}

func (find secrets) endpoint(spec v1alpha1.Notification) (to endpoint, err error) {
	secret, address, err := find.open(spec.SecretRef.Name)
	if err != nil {
		return to, err
	}
	to = endpoint{address: address, ca: valueOf(secret, caKey)}
	if spec.Type != v1alpha1.NotifyWebhook {
		return to, nil
	}
	to.authorization = valueOf(secret, authorizationKey)
	if to.key, err = signingKey(valueOf(secret, signingKeys...)); err != nil {
		return to, fmt.Errorf("the key in Secret %s %w", secret.Name, err)
	}
	// What goes unsigned must not be a slip.
	known := slices.Concat(addressKeys, []string{caKey, authorizationKey, repoaccess.PlainHTTPKey})
	for _, key := range slices.Sorted(maps.Keys(secret.Data)) {
		if to.key == nil && !slices.Contains(known, key) {
			return to, errors.New("the Secret " + secret.Name + " has " + key + `, and no value under "key" to sign with`)
		}
	}
	return to, nil
}
