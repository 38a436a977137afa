package repoaccess

import (
	"crypto/x509"
	"fmt"
	"net/url"
	"strings"

	"golang.org/x/crypto/ssh"
	corev1 "k8s.io/api/core/v1"
)

// Argo CD finds these ConfigMaps by their names, whatever their labels.
const (
	KnownHostsConfigMap  = "argocd-ssh-known-hosts-cm"
	AuthoritiesConfigMap = "argocd-tls-certs-cm"
	knownHostsKey        = "ssh_known_hosts"
)

// ConfigMaps finds a ConfigMap by its name.
type ConfigMaps func(name string) (*corev1.ConfigMap, bool)

// Trusting adds the host keys and certificate authorities of Argo CD's ConfigMaps.
func (k Keyring) Trusting(find ConfigMaps) Keyring {
	if hosts, found := find(KnownHostsConfigMap); found {
		k.knownHosts = hosts.Data[knownHostsKey]
	}
	if authorities, found := find(AuthoritiesConfigMap); found {
		k.authorities = make(map[string]string, len(authorities.Data))
		for host, certificates := range authorities.Data {
			k.authorities[strings.ToLower(host)] += certificates + "\n"
		}
	}
	return k
}

// trusting completes a credential. A Secret that lists host keys is held to those alone.
func (k Keyring) trusting(c Credential, location Location) Credential {
	if location.Scheme == SSH {
		if c.KnownHosts == "" {
			c.KnownHosts, _ = readableHosts(k.knownHosts)
			c.sharedHosts = c.KnownHosts != ""
		}
		return c
	}
	c.hostCA = k.authorities[location.URL().Hostname()]
	if issuer, err := url.Parse(c.Identity.Issuer()); err == nil {
		c.issuerCA = k.authorities[strings.ToLower(issuer.Hostname())]
	}
	return c
}

// readableHosts leaves out the lines that cannot be read, as OpenSSH does, so that one host's slip harms no other.
func readableHosts(text string) (readable string, badLines []int) {
	var kept strings.Builder
	for i, line := range strings.Split(text, "\n") {
		fields := strings.Fields(line)
		if len(fields) == 0 || fields[0][0] == '#' {
			continue
		}
		// The parser takes only a short comment after the key.
		count := 3
		if fields[0] == "@revoked" || fields[0] == "@cert-authority" {
			count++
		}
		line = strings.Join(fields[:min(count, len(fields))], " ") + "\n"
		if _, _, _, _, _, err := ssh.ParseKnownHosts([]byte(line)); err != nil {
			badLines = append(badLines, i+1)
		} else {
			kept.WriteString(line)
		}
	}
	return kept.String(), badLines
}

func checkAuthority(host, certificates string) error {
	if certificates != "" && !x509.NewCertPool().AppendCertsFromPEM([]byte(certificates)) {
		return fmt.Errorf("%s in ConfigMap %s holds no PEM certificate", host, AuthoritiesConfigMap)
	}
	return nil
}
