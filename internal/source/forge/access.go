package forge

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/hubward/hubward/internal/kube/mask"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/source/repoaccess"
	"github.com/hubward/hubward/internal/source/repotoken"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const (
	// Argo CD's strict mode takes only Secrets with this label for a tokenRef.
	argoTypeLabel, argoTokenType = "argocd.argoproj.io/secret-type", "scm-creds"

	gitHubSite, gitLabSite = "https://github.com", "https://gitlab.com"
)

var (
	apiSuffixes = map[v1alpha1.Forge]string{v1alpha1.ForgeGitHub: "/api/v3", v1alpha1.ForgeGitLab: "/api/v4", v1alpha1.ForgeGitea: "/api/v1"}
	nameSegment = regexp.MustCompile(`^[\w.+-]+$`)
	// loginKeys are those of a repository Secret that the key which a tokenRef names takes the place of.
	loginKeys = []string{"username", "token", "bearerToken", "sshPrivateKey"}
)

// Vault finds what a generator names, on the hub or in a file.
type Vault struct {
	Secret    func(name string) (*corev1.Secret, bool)
	ConfigMap func(name string) (*corev1.ConfigMap, bool)
	// Where says where they are looked for, as in "in the principal's namespace".
	Where   string
	Keyring func() repoaccess.Keyring
	// Control is the control repo, whose server the operator has chosen.
	Control repoaccess.Location
}

// place is where a generator's repo or organization is.
type place struct {
	Repo

	// site is the forge's web address, and web that of the repo or organization. For an ID they are the same.
	site string
	web  repoaccess.Location
}

// Site returns the web address of the forge that a generator's api means.
func Site(forge v1alpha1.Forge, api string) (string, error) {
	switch {
	case api != "":
	case forge == v1alpha1.ForgeGitHub:
		return gitHubSite, nil
	case forge == v1alpha1.ForgeGitLab:
		return gitLabSite, nil
	default:
		return "", errors.New("api is required, as in https://gitea.example.test")
	}
	if parsed, err := url.Parse(api); err != nil || parsed.User != nil || parsed.Scheme != repoaccess.HTTPS && parsed.Scheme != repoaccess.HTTP {
		return "", fmt.Errorf("api must be an https:// or http:// URL with no user, not %q", mask.URL(api))
	}
	location, err := repoaccess.ParseGit(api, "")
	if err != nil {
		return "", fmt.Errorf("api: %w", err)
	}
	// Only GitHub's own hosts are known to have their API on another.
	if host, isAPI := strings.CutPrefix(location.Host, "api."); isAPI && knownForge(host) == v1alpha1.ForgeGitHub {
		location.Host = host
	}
	return strings.TrimSuffix(location.String(), apiSuffixes[forge]), nil
}

func apiAt(forge v1alpha1.Forge, site string) string {
	scheme, host, _ := strings.Cut(site, "://")
	switch {
	case forge != v1alpha1.ForgeGitHub:
	case knownForge(host) == forge:
		return scheme + "://api." + host
	case !strings.Contains(host, "/") && (strings.HasPrefix(host, "api.") || strings.Contains(host, ".api.")):
		return site
	}
	return site + apiSuffixes[forge]
}

func isID(target source.ForgeTarget) bool {
	return target.Forge == v1alpha1.ForgeGitLab && strings.Trim(target.Name, "0123456789") == ""
}

// locate makes no request, and sends nothing.
func (v Vault) locate(target source.ForgeTarget) (at place, err error) {
	for segment := range strings.SplitSeq(target.Name, "/") {
		if !nameSegment.MatchString(segment) || strings.Trim(segment, ".") == "" {
			return at, fmt.Errorf("%q is not the name of a repo or an organization", target.Name)
		}
	}
	if at.site, err = Site(target.Forge, cmp.Or(target.API, v.appAPI(target))); err != nil {
		return at, err
	}
	at.Repo = Repo{Forge: target.Forge, API: apiAt(target.Forge, at.site), Name: target.Name}
	web := at.site
	if !isID(target) {
		web += "/" + target.Name
	}
	at.web, err = repoaccess.ParseGit(web, "")
	at.web = at.web.In(target.Project)
	return at, err
}

// appAPI returns the API that the Secret of the generator's GitHub App names, if any.
func (v Vault) appAPI(target source.ForgeTarget) string {
	if target.AppSecret == "" {
		return ""
	}
	secret, found := v.Secret(target.AppSecret)
	if !found {
		return ""
	}
	return textOf(secret, "githubAppEnterpriseBaseUrl")
}

func textOf(secret *corev1.Secret, key string) string {
	return strings.TrimSpace(string(secret.Data[key]))
}

// spellings returns the URLs that sourceRepos may have for a repo or an organization. That over SSH names no port, and
// so vouches for no other than the usual one.
func (p place) spellings(name string) []string {
	urls := []string{strings.TrimSuffix(p.site+"/"+name, "/")}
	if host, isTLS := strings.CutPrefix(p.site, "https://"); isTLS && !strings.ContainsAny(host, ":/") {
		urls = append(urls, "git@"+host+":"+name)
	}
	return urls
}

// credential returns the login for a place. A document chooses among Secrets, and each Secret says where it may go.
func (v Vault) credential(target source.ForgeTarget, at place) (repoaccess.Credential, error) {
	ofRepo := v.Keyring().For(at.web)
	found := ofRepo
	if name := cmp.Or(target.AppSecret, target.Token.SecretName); name != "" {
		var err error
		if found, err = v.named(name, target, at); err != nil {
			return found, err
		}
		found = found.Via(ofRepo)
		found.Proxy, found.NoProxy = cmp.Or(found.Proxy, ofRepo.Proxy), cmp.Or(found.NoProxy, ofRepo.NoProxy)
		found.Insecure = found.Insecure || target.Insecure && ofRepo.TrustsAnyServer()
	}
	if !HasLogin(found) && found.ClientCert == "" {
		found.Insecure = found.Insecure || target.Insecure
	}
	if target.CA != (v1alpha1.CARef{}) {
		authorities, err := v.authorities(target.CA)
		if err != nil {
			return found, err
		}
		found.CA += "\n" + authorities
	}
	return found, found.Err()
}

func (v Vault) authorities(ref v1alpha1.CARef) (string, error) {
	configMap, found := v.ConfigMap(ref.ConfigMapName)
	if !found {
		return "", fmt.Errorf("caRef names ConfigMap %s, and there is none %s", ref.ConfigMapName, v.Where)
	}
	authorities := configMap.Data[ref.Key]
	if _, valid := repoaccess.NewHTTPTransport(authorities); !valid || authorities == "" {
		return "", fmt.Errorf("key %s of ConfigMap %s holds no PEM certificate", ref.Key, ref.ConfigMapName)
	}
	return authorities, nil
}

// named reads a Secret as a repository's, so that its url and its project bind it in the same way.
func (v Vault) named(name string, target source.ForgeTarget, at place) (none repoaccess.Credential, err error) {
	secret, exists := v.Secret(name)
	switch {
	case !exists:
		return none, fmt.Errorf("its credentials are in Secret %s, and there is none %s", name, v.Where)
	case !slices.Contains([]corev1.SecretType{"", corev1.SecretTypeOpaque, corev1.SecretTypeBasicAuth}, secret.Type):
		return none, fmt.Errorf("the Secret %s is of type %s, and is refused as a token", name, secret.Type)
	case textOf(secret, "project") != "" && textOf(secret, "project") != target.Project:
		return none, fmt.Errorf("the Secret %s is only for project %s", name, textOf(secret, "project"))
	}
	own := &corev1.Secret{Data: map[string][]byte{}}
	maps.Copy(own.Data, secret.Data)
	if own.Name, own.Labels = name, secret.Labels; !repoaccess.IsRepositorySecret(secret) {
		own.Labels = map[string]string{repoaccess.Label: "repository"}
	}
	if err := keepLogin(own, target); err != nil {
		return none, err
	}
	bound, err := v.boundTo(secret, target, at)
	if err != nil {
		return none, err
	}
	own.Data["url"] = []byte(bound)
	found := repoaccess.NewKeyring([]*corev1.Secret{own}).Trusting(v.ConfigMap).For(at.web)
	if found.Secret == "" {
		// The url may be a secret itself, as a notification's is.
		return none, fmt.Errorf("the Secret %s is not for %s, since its url is not a prefix of that", name, at.web)
	}
	if target.AppSecret == "" {
		found.Identity = repotoken.Identity{}
	} else if app := &found.Identity.GitHub; app.API != "" || at.site != gitHubSite {
		app.API = at.API
	}
	return found, nil
}

// keepLogin leaves in a copy of a Secret only the login that the generator asks for.
func keepLogin(secret *corev1.Secret, target source.ForgeTarget) error {
	token := textOf(secret, target.Token.Key)
	maps.DeleteFunc(secret.Data, func(key string, _ []byte) bool { return key == "password" || slices.Contains(loginKeys, key) })
	switch {
	case target.AppSecret != "" && textOf(secret, "githubAppPrivateKey") == "":
		return fmt.Errorf("the Secret %s has no githubAppPrivateKey", secret.Name)
	case target.AppSecret != "":
		return nil
	case token == "":
		return fmt.Errorf("its token is key %s of Secret %s, which is missing or empty", target.Token.Key, secret.Name)
	case strings.ContainsAny(token, "\r\n"):
		return fmt.Errorf("its token, key %s of Secret %s, has more than one line", target.Token.Key, secret.Name)
	}
	secret.Data["password"] = []byte(token)
	return nil
}

// boundTo returns the start of the web addresses that a Secret is for.
func (v Vault) boundTo(secret *corev1.Secret, target source.ForgeTarget, at place) (string, error) {
	written := textOf(secret, "url")
	switch {
	case written != "":
		return webPrefix(written, target.Forge, at), nil
	case target.AppSecret != "":
		return Site(target.Forge, textOf(secret, "githubAppEnterpriseBaseUrl"))
	case secret.Labels[argoTypeLabel] == argoTokenType && v.isChosen(at):
		return at.site, nil
	}
	return "", fmt.Errorf("the Secret %s does not say which forge it is for: if that is %s, add this address to it under the key url", secret.Name, at.site)
}

// isChosen reports whether a forge is one that no document has a say in: the public one of its kind, or the control repo's.
func (v Vault) isChosen(at place) bool {
	if public, err := Site(at.Forge, ""); err == nil && public == at.site {
		return true
	}
	control, err := Web(v.Control, nil)
	return err == nil && control.Scheme == at.web.Scheme && control.Host == at.web.Host
}

// webPrefix reads the url of a Secret, which may be that of the API, or one over SSH.
func webPrefix(written string, forge v1alpha1.Forge, at place) string {
	if site, err := Site(forge, written); err == nil && site == at.site {
		return site
	}
	if location, err := repoaccess.ParseGit(written, ""); err == nil && location.Scheme == repoaccess.SSH {
		if web, err := Web(location, nil); err == nil {
			return web.String()
		}
	}
	return written
}

// Open returns a client for a generator's repo or organization, with the generator's credential. It makes no request.
func (v Vault) Open(target source.ForgeTarget) (*Client, error) {
	at, err := v.locate(target)
	if err != nil {
		return nil, err
	}
	return v.open(target, at)
}

func (v Vault) open(target source.ForgeTarget, at place) (*Client, error) {
	credential, err := v.credential(target, at)
	if err != nil {
		return nil, err
	}
	return NewClient(at.Repo, at.web, credential)
}
