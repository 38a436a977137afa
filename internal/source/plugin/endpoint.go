package plugin

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/hubward/hubward/internal/source/repoaccess"
	"github.com/hubward/hubward/internal/source/webhook"
)

// defaultSecret holds the tokens that are written $key.
const defaultSecret = "hubward-plugins"

// Objects finds registrations, on the hub or in a file.
type Objects struct {
	ConfigMap func(name string) (*corev1.ConfigMap, bool)
	Secret    func(name string) (*corev1.Secret, bool)
	// Where says where they are looked for, as in "in the principal's namespace".
	Where string
}

// endpoint is a checked registration. The operator gives URL and token together; an AppSet names only the pair.
type endpoint struct {
	url     *url.URL
	token   string
	ca      string
	timeout time.Duration
}

// TokenSecret returns the name of the Secret that a plugin's ConfigMap refers to, if any.
func (o Objects) TokenSecret(configMap string) string {
	found, exists := o.ConfigMap(configMap)
	if !exists {
		return ""
	}
	if name, _, valid := splitReference(found.Data["token"]); valid {
		return name
	}
	return ""
}

func splitReference(text string) (secret, key string, valid bool) {
	text, valid = strings.CutPrefix(strings.TrimSpace(text), "$")
	if secret, key, named := strings.Cut(text, ":"); named {
		return secret, key, valid
	}
	return defaultSecret, text, valid
}

func (o Objects) endpoint(name string) (found endpoint, err error) {
	configMap, exists := o.ConfigMap(name)
	if !exists {
		return found, fmt.Errorf("there is no ConfigMap %s %s", name, o.Where)
	}
	get := func(key string) string { return strings.TrimSpace(configMap.Data[key]) }
	base, err := url.Parse(get("baseUrl"))
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return found, errors.New("baseUrl in its ConfigMap must be an http:// or https:// URL")
	}
	found = endpoint{url: base.JoinPath("api/v1/getparams.execute"), ca: get("ca.crt"), timeout: defaultTimeout}
	if text := get("requestTimeout"); text != "" {
		if found.timeout, err = parseTimeout(text); err != nil {
			return found, fmt.Errorf("requestTimeout in its ConfigMap %w", err)
		}
	}
	if reference := get("token"); reference != "" {
		found.token, err = o.token(reference, base)
	}
	return found, err
}

func (o Objects) token(reference string, to *url.URL) (string, error) {
	name, key, valid := splitReference(reference)
	if !valid {
		return "", errors.New("token in its ConfigMap must refer to a Secret, as $secret:key, or as $key in Secret " + defaultSecret)
	}
	secret, exists := o.Secret(name)
	switch {
	case !exists:
		return "", fmt.Errorf("its token is in Secret %s, and there is none %s", name, o.Where)
	case strings.HasPrefix(string(secret.Type), "hubward.io/"), name == webhook.SecretName, secret.Type == corev1.SecretTypeServiceAccountToken:
		return "", fmt.Errorf("Secret %s is Hubward's own, and is refused as a token", name) //nolint:staticcheck // A kind's name.
	case repoaccess.IsRepositorySecret(secret):
		return "", fmt.Errorf("Secret %s holds a repository's credentials, and is refused as a token", name) //nolint:staticcheck // A kind's name.
	case !slices.Contains([]corev1.SecretType{"", corev1.SecretTypeOpaque, corev1.SecretTypeBasicAuth}, secret.Type):
		// Such are the principal's TLS key and Helm's record of its values.
		return "", fmt.Errorf("Secret %s is of type %s, and is refused as a token", name, secret.Type) //nolint:staticcheck // A kind's name.
	}
	token := strings.TrimSpace(string(secret.Data[key]))
	if token == "" {
		return "", fmt.Errorf("its token is key %s of Secret %s, which is missing or empty", key, name)
	}
	if strings.ContainsAny(token, "\r\n") {
		return "", fmt.Errorf("its token, key %s of Secret %s, has more than one line", key, name)
	}
	if repoaccess.InClear(to) && !isService(to.Hostname()) && strings.TrimSpace(string(secret.Data[repoaccess.PlainHTTPKey])) != "true" {
		return "", fmt.Errorf(`its token is not sent to %s over plain HTTP: use https or a Service's name, as in NAME.NAMESPACE.svc, or set %s: "true" in Secret %s`,
			to.Host, repoaccess.PlainHTTPKey, name)
	}
	return token, nil
}

// isService reports whether a host can only be a Service of the hub's own cluster, where most plugins have no TLS.
func isService(host string) bool {
	rooted := strings.TrimSuffix(host, ".")
	return !strings.ContainsAny(host, ".:") || strings.HasSuffix(rooted, ".svc") || strings.HasSuffix(rooted, ".svc.cluster.local")
}
