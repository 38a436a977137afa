package repoaccess

import (
	"cmp"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/hubward/hubward/internal/kube/mask"
)

const (
	// Label marks a Secret, with the value "repository", as a repository's credentials.
	Label     = "hubward.io/secret-type"
	argoLabel = "argocd.argoproj.io/secret-type"
	// shortestToken keeps a value of a query such as ref=main from being masked all over a message.
	shortestToken = 8
	// PlainHTTPKey with the value "true" lets what a Secret holds travel without TLS.
	PlainHTTPKey = "plainHTTP"
	// AllowStaleDigestsKey with the value "true" takes a chart whose digest is not the one in its repository's index.
	AllowStaleDigestsKey = "allowStaleDigests"
)

// IsRepositorySecret reports whether a Secret has Hubward's or Argo CD's label for repository credentials.
func IsRepositorySecret(secret *corev1.Secret) bool {
	argo := secret.Labels[argoLabel]
	return secret.Labels[Label] == "repository" || argo == "repository" || argo == "repo-creds"
}

// Credential is the content of one repository Secret. The zero value is anonymous access.
type Credential struct {
	// Secret is the Secret's name.
	Secret                          string
	Username, Password, BearerToken string
	SSHKey, KnownHosts              string
	CA, ClientCert, ClientKey       string
	// PlainHTTP allows the credential to travel without TLS.
	PlainHTTP bool
	// Query goes with the requests to a Helm repository, and may hold a token.
	Query string
	// AllowStaleDigests says not to go by the digests in a Helm repository's index.
	AllowStaleDigests bool
}

type registration struct {
	prefix string
	Credential
}

// Keyring finds credentials by URL prefix.
type Keyring struct {
	// longestFirst is in order of precedence.
	longestFirst []registration
	// Unusable names the repository Secrets whose url cannot be read.
	Unusable []string
}

// NewKeyring takes the repository Secrets among secrets.
func NewKeyring(secrets []*corev1.Secret) Keyring {
	var ring Keyring
	for _, secret := range secrets {
		if !IsRepositorySecret(secret) {
			continue
		}
		// A value made from a file or by echo ends in a newline.
		get := func(key string) string { return strings.TrimSpace(string(secret.Data[key])) }
		prefix, err := parsePrefix(get("url"))
		if err != nil {
			ring.Unusable = append(ring.Unusable, secret.Name)
			continue
		}
		inURL, _ := prefix.user.Password()
		ring.longestFirst = append(ring.longestFirst, registration{prefix.Key(), Credential{
			Secret:   secret.Name,
			Username: cmp.Or(get("username"), prefix.user.Username()), Password: cmp.Or(get("password"), get("token"), inURL),
			BearerToken: get("bearerToken"),
			SSHKey:      get("sshPrivateKey"), KnownHosts: get("knownHosts"),
			CA: get("ca.crt"), ClientCert: get("tlsClientCertData"), ClientKey: get("tlsClientCertKey"),
			PlainHTTP: get(PlainHTTPKey) == "true" || get("insecureOCIForceHttp") == "true",
			Query:     prefix.query, AllowStaleDigests: get(AllowStaleDigestsKey) == "true",
		}})
	}
	slices.Sort(ring.Unusable)
	slices.SortFunc(ring.longestFirst, func(a, b registration) int {
		return cmp.Or(len(b.prefix)-len(a.prefix), strings.Compare(a.Secret, b.Secret))
	})
	return ring
}

func parsePrefix(text string) (Location, error) {
	switch {
	case filepath.IsAbs(text), strings.HasPrefix(text, "file://"), strings.HasPrefix(text, "ssh://"):
		return ParseGit(text, "")
	case !strings.Contains(text, "://") && strings.Contains(text, ":") && !registryForm.MatchString(text):
		// The slash lets git@host: stand for the whole host.
		return ParseGit(text+"/", "")
	}
	return ParseChart(text)
}

// Equal reports whether two keyrings give the same answers.
func (k Keyring) Equal(other Keyring) bool {
	return slices.Equal(k.longestFirst, other.longestFirst) && slices.Equal(k.Unusable, other.Unusable)
}

// For returns the credential whose prefix is the longest that ends on a boundary of the location's path.
// A user or password in the URL itself fills in what the Secret leaves out, and its query wins over the Secret's.
func (k Keyring) For(location Location) Credential {
	var found Credential
	key := location.Key() + "/"
	for _, candidate := range k.longestFirst {
		if strings.HasPrefix(key, candidate.prefix+"/") {
			found = candidate.Credential
			break
		}
	}
	password, _ := location.user.Password()
	found.Username = cmp.Or(found.Username, location.user.Username())
	found.Password = cmp.Or(found.Password, password)
	found.Query = cmp.Or(location.query, found.Query)
	return found
}

// Origin says where a credential came from, for a message about its refusal.
func (c Credential) Origin() string {
	switch {
	case c.Secret != "":
		return "the credentials are from Secret " + c.Secret
	case c.Username != "" || c.Password != "":
		return "the credentials are from the URL"
	}
	return "no repository Secret matches this URL"
}

// Mask hides the credential in text that a server may have had a hand in.
func (c Credential) Mask(text string) string {
	secrets := []string{c.basic(), c.Password, c.BearerToken, c.Query}
	for parameter := range strings.SplitSeq(c.Query, "&") {
		if _, value, _ := strings.Cut(parameter, "="); len(value) >= shortestToken {
			decoded, _ := url.QueryUnescape(value)
			secrets = append(secrets, value, decoded)
		}
	}
	if c.Password == "" && c.SSHKey == "" {
		secrets = append(secrets, c.Username)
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
