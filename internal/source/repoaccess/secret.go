package repoaccess

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/hubward/hubward/internal/source/repotoken"
)

const (
	// Label marks a Secret, with the value "repository", as a repository's credentials.
	Label     = "hubward.io/secret-type"
	argoLabel = "argocd.argoproj.io/secret-type"
	// PlainHTTPKey with the value "true" lets what a Secret holds travel without TLS.
	PlainHTTPKey = "plainHTTP"
	// AllowStaleDigestsKey with the value "true" takes a chart whose digest is not the one in its repository's index.
	AllowStaleDigestsKey = "allowStaleDigests"
)

// secretKind says how a Secret's url is matched. Of two with the same url, the lower comes first.
type secretKind int

const (
	notForRepos secretKind = iota
	// own is for all that is at or below its url.
	own
	// argoRepository is for the one repo.
	argoRepository
	// argoTemplate is for every URL that starts with its url, and lends its credentials to a Secret that has none.
	argoTemplate
)

func kindOf(secret *corev1.Secret) secretKind {
	switch {
	case secret.Labels[Label] == "repository":
		return own
	case secret.Labels[argoLabel] == "repository":
		return argoRepository
	case secret.Labels[argoLabel] == "repo-creds":
		return argoTemplate
	}
	return notForRepos
}

// IsRepositorySecret reports whether a Secret has Hubward's or Argo CD's label for repository credentials.
func IsRepositorySecret(secret *corev1.Secret) bool { return kindOf(secret) != notForRepos }

// Selectors returns label selectors that together find the repository Secrets, each once.
func Selectors() []string {
	return []string{Label + "=repository", Label + "!=repository," + argoLabel + " in (repository,repo-creds)"}
}

// registration is one repository Secret.
type registration struct {
	Credential
	kind secretKind
	// prefix is the Key of its url. With wholeSegments that may not end in the middle of a name.
	prefix        string
	wholeSegments bool
	project       string
	// alias is the name by which a chart may mean url.
	alias, url string
	// hasLogin says that it has credentials, and so inherits none.
	hasLogin bool
}

// keys reads a Secret, and notes what was read and the first thing that is wrong.
type keys struct {
	secret  *corev1.Secret
	read    map[string]bool
	refusal string
}

func keysOf(secret *corev1.Secret) *keys { return &keys{secret: secret, read: map[string]bool{}} }

// text returns the first of some keys that has a value. One made from a file or by echo ends in a newline.
func (k *keys) text(names ...string) (value string) {
	for _, name := range names {
		k.read[name] = true
		value = cmp.Or(value, strings.TrimSpace(string(k.secret.Data[name])))
	}
	return value
}

func (k *keys) flag(name string) bool {
	value, err := strconv.ParseBool(cmp.Or(k.text(name), "false"))
	if err != nil {
		k.refuse(name, "must be true or false")
	}
	return value
}

func (k *keys) number(name string) int64 {
	value, err := strconv.ParseInt(cmp.Or(k.text(name), "0"), 10, 64)
	if err != nil || value < 0 {
		k.refuse(name, "must be a whole number")
	}
	return value
}

func (k *keys) refuse(name, why string) {
	k.refusal = cmp.Or(k.refusal, fmt.Sprintf("%s in Secret %s %s", name, k.secret.Name, why))
}

// unread returns the keys that mean nothing here, once the Secret has been read.
func (k *keys) unread() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(k.secret.Data)), func(name string) bool { return k.read[name] })
}

// register reads the whole Secret. It fails only if there is no telling which repos that is for.
func (k *keys) register() (registration, Location, error) {
	written := k.text("url")
	prefix, err := parsePrefix(written)
	if err != nil {
		return registration{}, prefix, err
	}
	r := registration{Credential: k.credential(), kind: kindOf(k.secret), prefix: prefix.Key(), project: k.text("project")}
	r.wholeSegments = r.kind != argoTemplate || prefix.Scheme == File || prefix.Path == "" || strings.HasSuffix(written, "/")
	inURL, _ := prefix.user.Password()
	r.Password, r.Query = cmp.Or(r.Password, inURL), prefix.query
	r.hasLogin = cmp.Or(r.Username, r.Password, r.BearerToken, r.SSHKey, r.ClientCert, r.Query) != "" || !r.Identity.IsZero()
	if r.kind != own && prefix.Scheme == SSH {
		// Argo CD logs in as the user of the app's URL.
		r.Username = ""
	} else {
		r.Username = cmp.Or(r.Username, prefix.user.Username())
	}
	if r.kind == argoTemplate && r.TrustsAnyServer() {
		r.Insecure, r.AnyGitServer = false, false
		r.passedOver = "insecure in Secret " + r.Secret + " is not used: as in Argo CD, it counts only in a repository Secret, and not in repo-creds"
	}
	if name := k.text("name"); r.kind != argoTemplate && prefix.Scheme != SSH && prefix.Scheme != File {
		// What is secret in the URL is in the credential already.
		r.alias, r.url = name, prefix.String()
	}
	k.checkType(prefix)
	r.refusal = k.refusal
	return r, prefix, nil
}

func (k *keys) credential() Credential {
	c := Credential{
		Secret:   k.secret.Name,
		Username: k.text("username"), Password: k.text("password", "token"), BearerToken: k.text("bearerToken"),
		SSHKey: k.text("sshPrivateKey"), KnownHosts: k.text("knownHosts"),
		CA: k.text("ca.crt"), ClientCert: k.text("tlsClientCertData"), ClientKey: k.text("tlsClientCertKey"),
		Insecure: k.flag("insecure"), AnyGitServer: k.flag("insecureIgnoreHostKey"),
		Proxy: k.text("proxy"), NoProxy: k.text("noProxy"),
		PlainHTTP: k.flag(PlainHTTPKey), AllowStaleDigests: k.flag(AllowStaleDigestsKey),
	}
	c.PlainHTTP = k.flag("insecureOCIForceHttp") || c.PlainHTTP
	// A password is always sent unasked, so all that is left of this key is that it outranks a token.
	if k.flag("forceHttpBasicAuth") && c.Password != "" {
		c.BearerToken = ""
	}
	if _, err := parseProxy(c.Proxy); c.Proxy != "" && err != nil {
		k.refuse("proxy", err.Error())
	}
	c.Identity = k.identity(cmp.Or(c.Password, c.BearerToken, c.SSHKey) != "")
	// None of these alters the files that are read: only the commits in use are fetched, and an LFS pointer is refused.
	k.number("depth")
	k.flag("enableLfs")
	k.flag("webhookManifestCacheWarmDisabled")
	return c
}

// identity takes the first that the Secret has, in Argo CD's order, unless it has something that outranks them all.
func (k *keys) identity(outranked bool) (identity repotoken.Identity) {
	app := repotoken.GitHubApp{
		ID: k.number("githubAppID"), Installation: k.number("githubAppInstallationID"),
		Key: k.text("githubAppPrivateKey"), API: k.text("githubAppEnterpriseBaseUrl"),
	}
	// Argo CD spells the IDs one way in repository, and the other in repo-creds.
	azure := repotoken.AzurePrincipal{
		Tenant: k.text("azureServicePrincipalTenantId", "azureServicePrincipalTenantID"),
		Client: k.text("azureServicePrincipalClientId", "azureServicePrincipalClientID"),
		Secret: k.text("azureServicePrincipalClientSecret"), Endpoint: k.text("azureActiveDirectoryEndpoint"),
	}
	google := k.text("gcpServiceAccountKey")
	if k.flag("useAzureWorkloadIdentity") {
		k.refuse("useAzureWorkloadIdentity", "is not supported: use a service principal, or a token as the password")
	}
	switch {
	case outranked:
	case app.Key != "":
		if identity.GitHub = app; app.ID == 0 {
			k.refuse("githubAppID", "is missing")
		}
	case google != "":
		identity.Google = repotoken.GoogleAccount(google)
	case azure.Secret != "":
		if identity.Azure = azure; azure.Tenant == "" || azure.Client == "" {
			k.refuse("azureServicePrincipalClientSecret", "needs azureServicePrincipalClientId and azureServicePrincipalTenantId")
		}
	}
	return identity
}

func (k *keys) checkType(prefix Location) {
	kind, isRegistry := strings.ToLower(k.text("type")), k.flag("enableOCI")
	switch {
	case kindOf(k.secret) == own:
	case !slices.Contains([]string{"", "git", "helm", "oci"}, kind):
		k.refuse("type", "must be git, helm or oci")
	case kind == "helm" && isRegistry && isWeb(prefix.Scheme):
		k.refuse("enableOCI", "needs a url with no scheme, or with oci://")
	}
}

func parsePrefix(text string) (Location, error) {
	switch {
	case filepath.IsAbs(text), strings.HasPrefix(text, "file://"), strings.HasPrefix(text, "ssh://"):
		return ParseGit(text, "")
	case strings.Contains(text, "://"), registryForm.MatchString(text):
	case strings.Contains(text, ":"):
		// The slash lets git@host: stand for the whole host.
		return ParseGit(text+"/", "")
	case strings.Contains(text, "@"):
		return ParseGit("ssh://"+text, "")
	}
	return ParseChart(text)
}
