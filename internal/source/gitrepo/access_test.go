package gitrepo

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/golang-jwt/jwt/v5"
	corev1 "k8s.io/api/core/v1"

	"github.com/hubward/hubward/internal/source/repoaccess"
	"github.com/hubward/hubward/internal/testkit/gittest"
)

// copied is what was taken from Argo CD for one repo.
type copied struct {
	repository, template, authorities files
	knownHosts                        string
}

// expect reads the repo, which must work unless there is a wanted error.
func (c copied) expect(t *testing.T, address, wanted string) {
	t.Helper()
	location, err := repoaccess.ParseGit(address, ".")
	must(t, err)
	var secrets []*corev1.Secret
	if c.repository != nil {
		secrets = append(secrets, gittest.ArgoSecret("repository", "repo", changed(c.repository, "url", address)))
	}
	if c.template != nil {
		secrets = append(secrets, gittest.ArgoSecret("repo-creds", "template", changed(c.template, "url", strings.TrimSuffix(address, "rg/fleet.git"))))
	}
	keyring := repoaccess.NewKeyring(secrets).Trusting(gittest.ConfigMaps(map[string]files{
		repoaccess.KnownHostsConfigMap: {"ssh_known_hosts": c.knownHosts}, repoaccess.AuthoritiesConfigMap: c.authorities,
	}))
	tree, err := latest(t, NewPool(t.TempDir(), func() repoaccess.Keyring { return keyring }).Open(location), "")
	if wanted == "" {
		must(t, err)
		requireFiles(t, tree, files{"a": "1"})
	} else if requireError(t, err, wanted); strings.Contains(err.Error(), "MARKER") {
		t.Errorf("a secret is in %q", err)
	}
}

func oneCommit(t *testing.T) *gittest.Repo {
	t.Parallel()
	repo := gittest.New(t)
	repo.Commit(files{"a": "1"})
	return repo
}

func hostOf(t *testing.T, address string) string {
	parsed, err := url.Parse(address)
	must(t, err)
	return parsed.Host
}

func TestArgoCDsSecretsOverHTTPS(t *testing.T) {
	server := oneCommit(t).ServeHTTPS(token)
	login, trusted := files{"password": token}, files{"127.0.0.1": server.Secret["ca.crt"], "other.example.test": "damaged"}
	copied{template: login}.expect(t, server.URL, "certificate")
	copied{template: login, authorities: trusted}.expect(t, server.URL, "")
	copied{template: login, authorities: files{"git.example.test": server.Secret["ca.crt"]}}.expect(t, server.URL, "certificate")
	copied{template: login, authorities: files{"127.0.0.1": "damaged"}}.expect(t, server.URL, "127.0.0.1 in ConfigMap argocd-tls-certs-cm")
	copied{template: login, repository: files{"insecure": "True"}}.expect(t, server.URL, "")
	copied{template: changed(login, "insecure", "true")}.expect(t, server.URL, "insecure in Secret template is not used")
	copied{template: files{"password": "MARKER"}, repository: files{}, authorities: trusted}.expect(t, server.URL, "from Secret template")
	copied{repository: files{"password": token, "bearerToken": "MARKER", "forceHttpBasicAuth": "true"}, authorities: trusted}.expect(t, server.URL, "")

	before := server.Requests.Load()
	copied{repository: files{"useAzureWorkloadIdentity": "true"}, authorities: trusted}.expect(t, server.URL, "useAzureWorkloadIdentity in Secret repo is not supported")
	if server.Requests.Load() != before {
		t.Error("a Secret that is refused led to a request")
	}
}

func TestArgoCDsSecretsOverSSH(t *testing.T) {
	repo := oneCommit(t)
	server, other := repo.ServeSSH(), repo.ServeSSH()
	login, known := files{"sshPrivateKey": server.Secret["sshPrivateKey"]}, server.Secret["knownHosts"]
	host, _, _ := strings.Cut(known, " ")
	_, otherKey, _ := strings.Cut(other.Secret["knownHosts"], " ")
	copied{template: login}.expect(t, server.URL, "or the ConfigMap argocd-ssh-known-hosts-cm")
	copied{template: login, knownHosts: "# Hosts\nbad.example.test ssh-rsa damaged\n" + known + " a long comment here\r\n"}.expect(t, server.URL, "")
	copied{template: login, knownHosts: host + " " + otherKey}.expect(t, server.URL, "not the one in ConfigMap argocd-ssh-known-hosts-cm")
	copied{template: changed(login, "knownHosts", host+" "+otherKey), knownHosts: known}.expect(t, server.URL, "not the one in knownHosts in Secret template")
	for _, key := range []string{"insecure", "insecureIgnoreHostKey"} {
		copied{template: login, repository: files{key: "true"}, knownHosts: host + " " + otherKey}.expect(t, server.URL, "")
	}
}

func TestASecretsProxyCarriesHTTPSAndSSH(t *testing.T) {
	overEachProtocol(t, func(t *testing.T, repo *gittest.Repo, server *gittest.Server) {
		repo.Commit(files{"a": "1"})
		proxy := gittest.NewProxy(t, hostOf(t, server.URL))
		for _, test := range []struct {
			scheme, noProxy string
			used            bool
		}{
			{"http://", "", true}, {"socks5://", ".example.test, 127.0.0.1:1", true}, {"", "10.0.0.0/8", true},
			{"http://", "other.example.test,127.0.0.1", false}, {"socks5://", "127.0.0.0/8", false}, {"http://", "*", false},
		} {
			before := proxy.Tunnels.Load()
			copied{template: changed(server.Secret, "proxy", test.scheme+proxy.Address), repository: files{"noProxy": test.noProxy}}.expect(t, server.URL, "")
			if used := proxy.Tunnels.Load() > before; used != test.used {
				t.Errorf("%+v: the proxy was used: %t", test, used)
			}
		}
		copied{template: changed(server.Secret, "proxy", "ftp://ci:MARKER@"+proxy.Address)}.expect(t, server.URL, "proxy in Secret template must be")
	})
}

func TestAGitHubAppLogsInWithAnInstallationsToken(t *testing.T) {
	server, github := oneCommit(t).ServeHTTPS("MARKER-42-1"), gittest.NewGitHub(t)
	trusted := files{"127.0.0.1": server.Secret["ca.crt"]}
	copied{template: github.Secret}.expect(t, server.URL, "certificate")
	copied{template: github.Secret, authorities: trusted}.expect(t, server.URL, "")
	copied{template: github.Secret, repository: files{"insecure": "true"}}.expect(t, server.URL, "")
	for key, want := range map[[2]string]string{
		{"githubAppInstallationID", "41"}:   "401 Unauthorized (the credentials are from Secret template)",
		{"githubAppInstallationID", "43"}:   "getting a token for installation 43 of GitHub App 7: the server answered 404",
		{"githubAppID", "8"}:                "finding the installation of GitHub App 8: the server answered 401",
		{"githubAppID", ""}:                 "githubAppID in Secret template is missing",
		{"githubAppPrivateKey", "a MARKER"}: "githubAppPrivateKey is not an RSA private key",
	} {
		copied{template: changed(github.Secret, key[0], key[1]), authorities: trusted}.expect(t, server.URL, want)
	}
}

func TestACloudsIdentityIsExchangedForAToken(t *testing.T) {
	server := oneCommit(t).ServeHTTPS("MARKER-cloud")
	key, encoded := gittest.RSAKey()
	routes := http.NewServeMux()
	grant := func(w http.ResponseWriter, granted bool, token string) {
		if w.Header().Set("Content-Type", "application/json"); !granted {
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprintf(w, `{"access_token": %q, "token_type": "Bearer", "expires_in": 3599}`, token)
	}
	routes.HandleFunc("POST /token", func(w http.ResponseWriter, r *http.Request) {
		_, err := jwt.Parse(r.PostFormValue("assertion"), func(*jwt.Token) (any, error) { return &key.PublicKey, nil }, jwt.WithIssuer("ci@example.test"))
		grant(w, err == nil, "MARKER-cloud")
	})
	routes.HandleFunc("POST /tenant/oauth2/v2.0/token", func(w http.ResponseWriter, r *http.Request) {
		sent := fmt.Sprintln(r.PostFormValue("grant_type"), r.PostFormValue("client_id"), r.PostFormValue("client_secret"), r.PostFormValue("scope"))
		grant(w, sent == "client_credentials client MARKER-right 499b84ac-1321-427f-aa17-267ca6975798/.default\n", "MARKER-cloud")
	})
	issuer := httptest.NewTLSServer(routes)
	defer issuer.Close()
	google := func(kind, email string) files {
		file, err := json.Marshal(files{"type": cmp.Or(kind, "service_account"), "client_email": email, "private_key": encoded, "token_uri": issuer.URL + "/token"})
		must(t, err)
		return files{"gcpServiceAccountKey": string(file)}
	}
	azure := files{"azureServicePrincipalTenantID": "tenant", "azureServicePrincipalClientId": "client", "azureActiveDirectoryEndpoint": issuer.URL}
	for _, test := range []struct {
		secret files
		want   string
	}{
		{google("", "ci@example.test"), ""},
		{google("", "other@example.test"), "getting a token for gcpServiceAccountKey: the server answered 401"},
		{google("external_account", "ci@example.test"), "no other type is supported"},
		{changed(azure, "azureServicePrincipalClientSecret", "MARKER-right"), ""},
		{changed(azure, "azureServicePrincipalClientSecret", "MARKER-wrong"), "Azure service principal: the server answered 401"},
	} {
		copied{template: test.secret, authorities: files{"127.0.0.1": server.Secret["ca.crt"]}}.expect(t, server.URL, test.want)
	}
}
