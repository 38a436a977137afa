package repoaccess

import (
	"cmp"
	"errors"
	"net/url"
	"strings"

	"github.com/hubward/hubward/internal/kube/mask"
	"github.com/hubward/hubward/internal/source/repotoken"
)

// shortestToken keeps a value of a query such as ref=main from being masked all over a message.
const shortestToken = 8

// Credential is how one repository is reached. The zero value is anonymous access.
type Credential struct {
	// Secret is the Secret's name, and Inherited that of the one which gave what it lacks.
	Secret, Inherited               string
	Username, Password, BearerToken string
	// Identity is exchanged for a token where there is no password.
	Identity                  repotoken.Identity
	SSHKey, KnownHosts        string
	CA, ClientCert, ClientKey string
	// Insecure takes any certificate or host key. AnyGitServer does so only for a git repo.
	Insecure, AnyGitServer bool
	Proxy, NoProxy         string
	// PlainHTTP allows the credential to travel without TLS.
	PlainHTTP bool
	// Query goes with the requests to a Helm repository, and may hold a token.
	Query string
	// AllowStaleDigests says not to go by the digests in a Helm repository's index.
	AllowStaleDigests bool

	// hostCA and issuerCA are what Argo CD's ConfigMap has for the repository's host and for that of Identity.
	hostCA, issuerCA string
	// sharedHosts says that KnownHosts are from Argo CD's ConfigMap.
	sharedHosts bool
	// withheld says that the asker is given no Secret's credentials.
	withheld bool
	// refusal is why the Secret cannot be used.
	refusal string
	// passedOver tells of a Secret, or a key of one, that was not used and that someone may have counted on.
	passedOver string
}

// Err returns why the Secret for this repository cannot be used. No request is made in that case.
func (c Credential) Err() error {
	if c.refusal == "" {
		return nil
	}
	return errors.New(c.refusal)
}

// ForCharts leaves out what is only for git. A chart's archive is often among a repo's releases, and so has the same URL prefix.
func (c Credential) ForCharts() Credential {
	c.Identity, c.AnyGitServer = repotoken.Identity{}, false
	return c
}

// Via returns the credential for a host to which the repository of another has pointed. It is reached in the same way,
// but a Secret of its own is never made less strict.
func (c Credential) Via(first Credential) Credential {
	c.CA, c.hostCA = cmp.Or(c.CA, first.CA), cmp.Or(c.hostCA, first.hostCA)
	if c.Secret == "" {
		c.Insecure, c.Proxy, c.NoProxy = first.Insecure, first.Proxy, first.NoProxy
	}
	return c
}

// TrustsAnyServer reports whether certificates and host keys go unchecked.
func (c Credential) TrustsAnyServer() bool { return c.Insecure || c.AnyGitServer }

// Origin says where a credential came from, for a message about its refusal.
func (c Credential) Origin() string {
	text := "no repository Secret matches this URL"
	switch {
	case c.withheld:
		text = "the app gets no credentials for this URL"
	case c.Secret != "":
		text = "the credentials are from Secret " + cmp.Or(c.Inherited, c.Secret)
	case c.Username != "" || c.Password != "":
		text = "the credentials are from the URL"
	}
	if c.passedOver != "" {
		text += "; " + c.passedOver
	}
	return text
}

// KnownHostsOrigin says where KnownHosts came from.
func (c Credential) KnownHostsOrigin() string {
	if c.sharedHosts {
		return "ConfigMap " + KnownHostsConfigMap
	}
	return "knownHosts in " + c.holder()
}

// holder names the Secrets that a key may be in.
func (c Credential) holder() string {
	if c.Inherited != "" {
		return "Secret " + c.Secret + " or " + c.Inherited
	}
	return "Secret " + c.Secret
}

// Mask hides the credential in text that a server may have had a hand in.
func (c Credential) Mask(text string) string {
	secrets := append(c.Identity.Secrets(), c.basic(), c.Password, c.BearerToken, c.Query)
	for parameter := range strings.SplitSeq(c.Query, "&") {
		if _, value, _ := strings.Cut(parameter, "="); len(value) >= shortestToken {
			decoded, _ := url.QueryUnescape(value)
			secrets = append(secrets, value, decoded)
		}
	}
	if c.Password == "" && c.SSHKey == "" {
		secrets = append(secrets, c.Username)
	}
	if proxy, err := parseProxy(c.Proxy); err == nil && proxy.User != nil {
		password, _ := proxy.User.Password()
		secrets = append(secrets, proxy.User.Username()+":"+password, password)
	}
	return mask.Text(text, secrets...)
}

// User returns the name to log in with. Hosts that take a token as the password want some name with it.
func (c Credential) User() string { return cmp.Or(c.Username, "x-access-token") }

// basic returns user:password, or nothing.
func (c Credential) basic() string {
	if c.Username == "" && c.Password == "" {
		return ""
	}
	return c.User() + ":" + c.Password
}
