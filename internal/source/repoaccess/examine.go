package repoaccess

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Finding is something amiss in a repository Secret, or in one of Argo CD's ConfigMaps. It quotes no value.
type Finding struct {
	// Fatal says that some repo cannot be read because of it.
	Fatal   bool
	Message string
}

// Examine finds what can be found without a request. It also returns how many of the Secrets are for repos.
func Examine(secrets []*corev1.Secret, find ConfigMaps) (findings []Finding, count int) {
	ring := NewKeyring(secrets).Trusting(find)
	for _, secret := range secrets {
		if IsRepositorySecret(secret) {
			findings, count = append(findings, ring.examine(secret)...), count+1
		}
	}
	if _, bad := readableHosts(ring.knownHosts); len(bad) > 0 {
		findings = append(findings, Finding{Message: fmt.Sprintf("line %d of %s in ConfigMap %s is not a host's key, and is left out", bad[0], knownHostsKey, KnownHostsConfigMap)})
	}
	for _, host := range slices.Sorted(maps.Keys(ring.authorities)) {
		if err := checkAuthority(host, ring.authorities[host]); err != nil {
			findings = append(findings, Finding{true, err.Error()})
		}
	}
	// A template's mistake is also that of each Secret which inherits from it.
	slices.SortFunc(findings, func(a, b Finding) int { return strings.Compare(a.Message, b.Message) })
	return slices.Compact(findings), count
}

func (k Keyring) examine(secret *corev1.Secret) (findings []Finding) {
	keys := keysOf(secret)
	registered, location, err := keys.register()
	if err != nil {
		return []Finding{{true, "the url of Secret " + secret.Name + " is missing or not valid"}}
	}
	warn := func(format string, args ...any) {
		findings = append(findings, Finding{Message: fmt.Sprintf(format, args...)})
	}
	if unread := keys.unread(); len(unread) > 0 {
		warn("Secret %s has keys that mean nothing: %s", secret.Name, strings.Join(unread, ", "))
	}
	if keys.flag("enableLfs") {
		warn("enableLfs in Secret %s is not supported: an app that reads a file in Git LFS is held", secret.Name)
	}
	if registered.passedOver != "" {
		warn("%s", registered.passedOver)
	} else if registered.TrustsAnyServer() {
		warn("Secret %s is insecure: the server's certificate or host key is not checked", secret.Name)
	}
	location = location.In(registered.project)
	credential := k.trusting(registered.Credential, location)
	if chosen := k.For(location); chosen.Secret == secret.Name {
		credential = chosen
	}
	if err := credential.check(location); err != nil {
		findings = append(findings, Finding{true, err.Error()})
	}
	return findings
}

func (c Credential) check(location Location) error {
	switch {
	case c.Err() != nil, location.Scheme == File:
		return c.Err()
	case location.Scheme == SSH:
		_, err := c.Signer()
		return err
	case location.Scheme == HTTP && InClear(location.URL()) && !c.PlainHTTP && (cmp.Or(c.basic(), c.BearerToken, c.Query) != "" || !c.Identity.IsZero()):
		return fmt.Errorf("%w (%s)", plainHTTPError(location.URL()), c.Origin())
	}
	if err := c.Identity.Check(); err != nil {
		return fmt.Errorf("%w (%s)", err, c.Origin())
	}
	_, err := NewTransport(location, c)
	return err
}
