package forge

import (
	"maps"
	"net/http"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/source/repoaccess"
	"github.com/hubward/hubward/internal/testkit/forgetest"
	"github.com/hubward/hubward/internal/testkit/gittest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func TestAGeneratorsAPIIsReadAsInArgoCD(t *testing.T) {
	for _, c := range [][4]string{
		{"github", "", "https://api.github.com", "https://github.com/shop/cart"},
		{"github", "https://api.github.com/", "https://api.github.com", "https://github.com/shop/cart"},
		{"github", "https://api.shop.ghe.com", "https://api.shop.ghe.com", "https://shop.ghe.com/shop/cart"},
		{"github", "https://git.example.test/", "https://git.example.test/api/v3", "https://git.example.test/shop/cart"},
		{"github", "https://git.example.test/api/v3/", "https://git.example.test/api/v3", "https://git.example.test/shop/cart"},
		{"github", "https://api.example.test", "https://api.example.test", "https://api.example.test/shop/cart"},
		{"gitlab", "", "https://gitlab.com/api/v4", "https://gitlab.com/shop/cart"},
		{"gitlab", "https://example.test/git/api/v4", "https://example.test/git/api/v4", "https://example.test/git/shop/cart"},
		{"gitea", "https://example.test:3000/", "https://example.test:3000/api/v1", "https://example.test:3000/shop/cart"},
	} {
		at := must(vaultOf().locate(source.ForgeTarget{Forge: v1alpha1.Forge(c[0]), API: c[1], Name: "shop/cart"}))
		same(t, [2]string{at.API, at.web.String()}, [2]string{c[2], c[3]})
	}
	for _, c := range [][3]string{
		{"", "shop/cart", "api is required"},
		{"git.example.test", "shop/cart", "must be an https://"},
		{"https://me:" + forgetest.Token + "@git.example.test", "shop/cart", "with no user"},
		{"https://git.example.test/?a=", "shop/cart", "no query"},
		{"https://git.example.test", "shop/..", "is not the name"},
	} {
		_, err := vaultOf().locate(source.ForgeTarget{Forge: v1alpha1.ForgeGitea, API: c[0], Name: c[1]})
		failsWith(t, err, c[2])
	}
}

func TestASecretSaysWhereItsTokenMayGo(t *testing.T) {
	const own, other = "https://git.example.test", "https://other.example.test"
	secret := func(kind string, data texts) *corev1.Secret {
		data["key"] = forgetest.Token + "\n"
		return gittest.ArgoSecret(kind, "named", data)
	}
	typed := secret("", texts{"url": own})
	typed.Type = corev1.SecretTypeServiceAccountToken
	for name, c := range map[string]struct {
		secret    *corev1.Secret
		api, want string
	}{
		"any Secret":                  {secret("", texts{}), "", "does not say which forge it is for"},
		"a cluster's":                 {secret("cluster", texts{"server": own}), own, "does not say"},
		"labelled, on github.com":     {secret("scm-creds", texts{}), "", ""},
		"labelled, beside the fleet":  {secret("scm-creds", texts{}), own, ""},
		"labelled, on another port":   {secret("scm-creds", texts{}), own + ":8443", "does not say"},
		"labelled, elsewhere":         {secret("scm-creds", texts{}), other, "if that is " + other + ", add"},
		"with a url":                  {secret("", texts{"url": other + "/"}), other, ""},
		"with the API's url":          {secret("", texts{"url": "https://api.github.com"}), "", ""},
		"with a url over SSH":         {secret("repo-creds", texts{"url": "git@other.example.test:shop", "sshPrivateKey": "a\nb"}), other, ""},
		"with another url":            {secret("scm-creds", texts{"url": other}), own, "is not for " + own + "/shop/cart"},
		"with a longer host":          {secret("repo-creds", texts{"url": own}), own + ".example.test", "is not for"},
		"without TLS":                 {secret("", texts{"url": own}), "http://git.example.test", "is not for"},
		"for another owner":           {secret("", texts{"url": own + "/pay"}), own, "is not for"},
		"for another project":         {secret("", texts{"url": own, "project": "pay"}), own, "only for project pay"},
		"for this project":            {secret("", texts{"url": own, "project": "shop"}), own, ""},
		"of a type that has no token": {typed, own, "is refused as a token"},
		"missing":                     {&corev1.Secret{}, own, "there is none here"},
	} {
		t.Run(name, func(t *testing.T) {
			vault := vaultOf(c.secret)
			vault.Control = must(repoaccess.ParseGit("git@git.example.test:shop/fleet.git", ""))
			client, err := vault.Open(source.ForgeTarget{
				Forge: v1alpha1.ForgeGitHub, API: c.api, Name: "shop/cart", Project: "shop", Token: v1alpha1.TokenRef{SecretName: "named", Key: "key"},
			})
			if c.want != "" {
				failsWith(t, err, c.want)
			} else {
				same(t, tokenOf(must(client, err).credential), forgetest.Token)
			}
		})
	}
}

func TestAGitHubAppAsksOnlyItsOwnServer(t *testing.T) {
	app, mock, elsewhere := gittest.NewGitHub(t), forgetest.New(t, withPulls(1)()...), forgetest.New(t)
	a := &asking{Server: mock, t: t}
	a.intercept(func(state *forgetest.State, w http.ResponseWriter, r *http.Request) bool {
		if state.Token = "MARKER-42-1"; !strings.HasPrefix(r.URL.Path, "/api/v3/app/") {
			return false
		}
		app.Config.Handler.ServeHTTP(w, r)
		return true
	})
	data := maps.Clone(app.Secret)
	data["githubAppEnterpriseBaseUrl"], data["githubAppInstallationID"] = mock.URL+"/api/v3", "42"
	a.vault = vaultOf(gittest.ArgoSecret("repo-creds", "app", data))
	a.call.ForgeTarget = source.ForgeTarget{Forge: v1alpha1.ForgeGitHub, Name: "shop/cart", AppSecret: "app"}
	same(t, numbersOf(must(a.pulls())), []int64{1})
	a.call.API = elsewhere.URL
	_, err := a.pulls()
	failsWith(t, err, "the Secret app is not for "+elsewhere.URL)
	same(t, elsewhere.Requests(), nil)
}
