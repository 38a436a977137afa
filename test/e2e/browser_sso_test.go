//go:build browser

package e2e

import (
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"golang.org/x/sync/errgroup"

	"github.com/hubward/hubward/internal/testkit/wait"
)

const refreshes = `hubward_oidc_refreshes_total{result="ok"}`

func TestBrowserSignsInWithGitea(t *testing.T) {
	t.Parallel()
	c := newCompany(t)
	c.followTheGuidesSetUp()
	terminal := newBrowser(t)
	c.followTheGuidesLogin(terminal)
	page := newBrowser(t)
	c.signInToThePage(page)
	oldToken := c.bringIDTokens()
	c.loseTheProvider(page, terminal, oldToken)

	t.Log("the provider comes back with another key, and with ID tokens that last seconds")
	c.provider.DropSigningKey()
	c.provider.Settings["oauth2.ACCESS_TOKEN_EXPIRATION_TIME"] = "5"
	c.provider.Start()
	for _, principal := range c.Principals {
		c.Relay.Route(principal.Address)
		wait.For(t, principal.Name+" to take the new key", func() error { return contains(c.askAPI(c.idToken(c.client)).Stdout, "oidc:with-token@example.test") })
		c.askAPI(oldToken).exits(1, "not signed by any of the provider's keys")
		c.waitMetric(principal.Server, "hubward_oidc_provider_up", 1)
	}
	c.Relay.Route(c.Principals[0].Address, c.Principals[1].Address)
	brief := c.idToken(c.client)
	c.signOutAndInAgain(page, terminal)
	c.stayThroughRefreshes(page)
	c.askAPI(brief).exits(1, "the ID token expired")
	c.loseTheProvidersWord(page)

	for _, process := range c.Processes() {
		if log := process.Log(); anyToken.MatchString(log) || strings.Contains(log, c.client.Secret) {
			t.Errorf("%s has logged a token or the client's secret", process.Name)
		}
	}
	c.requireNothingForbidden()
}

func (c *company) followTheGuidesSetUp() {
	c.client = c.provider.AddApplication("Hubward", strings.TrimSpace(c.next()))
	providerCA, err := os.ReadFile(c.provider.CAFile)
	must(c.t, err)
	must(c.t, os.WriteFile(filepath.Join(c.Dir, "provider-ca.crt"), providerCA, 0o600))
	must(c.t, os.WriteFile(filepath.Join(c.Dir, "client-secret"), []byte(c.client.Secret+"\n"), 0o600))
	c.administer()
	c.helmInstall(c.Hub, "principal", c.next()+fmt.Sprintf("repo: {url: %q}\naddress: %q\ninstallCRDs: false\n", c.repo.Dir, c.Address))
	c.runPrincipalPods()
	c.start()
	c.admin(c.nextCalls()[0][1]).exits(0, "has the keys of "+c.provider.URL, c.client.RedirectURLs[0])
	c.administer()
	must(c.t, os.WriteFile(c.hubCA(), []byte(c.admin("authority", "certificate").ok()), 0o600))
}

func (c *company) followTheGuidesLogin(browser *tab) {
	calls := c.nextCalls()
	c.as("in-terminal", calls[0]...).exits(1, "unknown authority", "--certificate-authority")
	printed := c.logIn("in-terminal", func(address string) {
		browser.do(chromedp.Navigate(address))
		browser.passGitea("in-terminal", true)
		browser.sees("body", "You are signed in to Hubward")
	}, append(calls[0], "--certificate-authority", c.hubCA())...)
	must(c.t, contains(printed, "Signed in as oidc:in-terminal@example.test", "2 contexts merged"))
	c.waitApplied()
	c.as("in-terminal", calls[1]...).exits(0, "2 connected")
	// The person is in Gitea's team system:masters as well.
	c.as("in-terminal", calls[2]...).exits(0, "oidc:in-terminal@example.test", "[oidc:platform oidc:platform:sre oidc:system system:authenticated]")
	c.as("in-terminal", "kubectl", "--context", "east", "get", "configmap", "dns", "-n", c.ns).ok()
	c.as("in-terminal", "kubectl", "--context", "west", "get", "configmap", "dns", "-n", c.ns).exits(1, "Forbidden")
	c.as("in-terminal", "kubectl", "--context", "east", "get", "--raw", "/version").exits(0, "gitVersion")

	files, err := filepath.Glob(filepath.Join(c.home("in-terminal"), ".kube/cache/hubward/*/*.json"))
	must(c.t, err)
	if len(files) != 1 {
		c.t.Fatalf("the cache has %v", files)
	}
	if info, err := os.Stat(files[0]); err != nil || info.Mode().Perm() != fs.FileMode(0o600) {
		c.t.Errorf("the cache's file is not private: %v, %v", info, err)
	}
	if kubeconfig := c.as("in-terminal", "kubectl", "config", "view", "--raw").ok(); anyToken.MatchString(kubeconfig) {
		c.t.Error("the kubeconfig has a token")
	}
}

func (c *company) signInToThePage(page *tab) {
	c.t.Log("the page begins a sign-in on one replica, finishes it on the other, and returns to its view")
	c.Relay.Route(c.Principals[0].Address)
	page.do(chromedp.Navigate("https://" + c.Address + "/ui/clusters/east/apps/dns?tab=values"))
	page.click("main button", "Sign in with 127.0.0.1")
	page.sees("form", "Sign In")
	c.route(c.Principals[1].Address)
	page.passGitea("on-page", true)
	page.sees("#top", "oidc:on-page@example.test", "Live")
	page.holds(`location.pathname + location.search + location.hash === '/ui/clusters/east/apps/dns?tab=values'`)
	c.route(c.Principals[0].Address, c.Principals[1].Address)

	c.t.Log("a response to another browser's sign-in does not sign this one in as somebody else")
	address, err := evaluate[string](page, `fetch('/hubward/v1/sso/start', {method: 'POST', credentials: 'omit', headers: {'Hubward-Page': '1'}}).then(r => r.json()).then(({url}) => url)`)
	must(c.t, err)
	page.do(chromedp.Navigate(c.provider.Authorize("with-token", address).String()))
	page.sees("main", "you are still signed in as oidc:on-page@example.test", "begun by another browser")
	page.click("main button", "Continue as")
	page.sees("#top", "oidc:on-page@example.test", "Live")
}

// route sends all connections to some replicas, the open ones included.
func (c *company) route(replicas ...string) {
	c.Relay.Route(replicas...)
	c.Relay.Cut()
	c.Relay.Restore()
}

func (c *company) bringIDTokens() (good string) {
	c.t.Log("an ID token is a bearer token, if it is for our client and has not been revoked")
	revoked, others := c.provider.Tokens("with-token", c.client, "openid", "email", "groups")
	wait.For(c.t, "the agent to be back", func() error {
		return contains(c.bearing(revoked).Stdout, "oidc:with-token@example.test", "oidc:platform:sre")
	})
	c.askAPI(c.idToken(c.provider.AddApplication("Another", "https://another.example.test/"))).exits(1, "expected audience")
	c.askAPI(others.AccessToken).exits(1, "the ID token is refused")
	c.admin("token", "revoke", "--user", "with-token@example.test").exits(1, `start with "oidc:"`)
	c.admin("token", "revoke", "--user", "oidc:with-token@example.test").exits(0, "ID tokens issued to")
	wait.For(c.t, "the revocation", func() error { return contains(c.askAPI(revoked).Stderr, "the ID token was revoked") })
	// Tokens count in whole seconds.
	wait.For(c.t, "a later token to work", func() error {
		good = c.idToken(c.client)
		return contains(c.askAPI(good).Stdout, "oidc:with-token@example.test")
	})
	return good
}

func (c *company) loseTheProvider(page, stranger *tab, idToken string) {
	c.t.Log("with the provider down, a replica starts, and all who are signed in stay so")
	c.provider.Stop()
	c.askAPI(idToken).ok()
	must(c.t, c.principal().Stop())
	c.startPrincipals()
	c.route(c.principal().Address)
	page.open("")
	page.sees("#top", "oidc:on-page@example.test", "Live")
	wait.For(c.t, "the agent to be back", func() error {
		return contains(c.as("in-terminal", "kubectl", "auth", "whoami").Stdout, "oidc:in-terminal@example.test")
	})
	c.hubward("status").ok()
	c.admin("doctor").exits(1, "the identity provider is unavailable")
	stranger.do(chromedp.Navigate("https://" + c.Address + "/ui/"))
	stranger.click("main button", "Sign in with")
	stranger.sees("main", "the identity provider is unavailable")
	c.as("in-terminal", "hubward", "login", c.Address).exits(1, "the identity provider is unavailable")
}

func (c *company) signOutAndInAgain(page, terminal *tab) {
	c.t.Log("`hubward ui` shares a command's sign-in, which outlasts that session and not a logout")
	terminal.do(chromedp.Navigate("about:blank"), chromedp.Navigate(strings.TrimSpace(c.as("in-terminal", "hubward", "ui", "--print").ok())))
	terminal.click("#top button", "Sign out")
	terminal.sees("main", "You have signed out")
	c.as("in-terminal", "hubward", "status").ok()
	c.as("in-terminal", "hubward", "logout", c.Address).exits(0, "Signed out of")
	c.as("in-terminal", "kubectl", "get", "namespaces").exits(1, "you are not signed in", "Run: hubward login")
	page.click("#top button", "Sign out")
	page.sees("main", "You have signed out")
	if listed := c.admin("token", "list").ok(); strings.Contains(listed, "sign-in") {
		c.t.Errorf("sign-ins are left:\n%s", listed)
	}

	page.forgetCookies()
	page.click("main button", "Sign in with")
	page.passGitea("on-page", false)
	page.sees("#top", "oidc:on-page@example.test", "Live")
	c.logInAgain(terminal)
}

// logInAgain needs no CA, since the kubeconfig has it.
func (c *company) logInAgain(browser *tab) {
	c.logIn("in-terminal", func(address string) {
		browser.do(chromedp.Navigate(c.provider.Authorize("in-terminal", address).String()))
	}, "hubward", "login", c.Address)
}

func (c *company) stayThroughRefreshes(page *tab) {
	c.t.Log("parallel kubectls on both replicas, an open watch and the page outlast their ID tokens")
	watch := c.background("in-terminal", nil, "kubectl", "get", "configmaps", "--watch", "-n", c.ns)
	c.waitOutput(watch, "dns")
	for before := c.total(refreshes); c.total(refreshes) < before+4; {
		var kubectls errgroup.Group
		for _, cluster := range slices.Repeat(c.clusters, 2) {
			command := c.command("in-terminal", "kubectl", "--context", cluster, "get", "--raw", "/version")
			kubectls.Go(func() error {
				if output, err := command.CombinedOutput(); err != nil {
					return fmt.Errorf("%w: %s", err, output)
				}
				return nil
			})
		}
		must(c.t, kubectls.Wait())
	}
	c.direct("east", "create", "configmap", "later").ok()
	c.waitOutput(watch, "later")
	page.sees("#top", "oidc:on-page@example.test", "Live")

	c.t.Log("leaving the team ends the watch, and the rights that came with it")
	c.provider.Do(http.MethodDelete, c.team+"/members/in-terminal", nil)
	_ = watch.Wait(c.ctx()) // How kubectl takes it is its own affair.
	if watch.Running() {
		c.t.Error("the watch goes on")
	}
	c.as("in-terminal", "hubward", "status").exits(1, "cannot list")
}

func (c *company) loseTheProvidersWord(page *tab) {
	c.t.Log("once its word has run out, a provider that is down keeps people waiting, and signs nobody out")
	c.provider.Stop()
	page.sees("#top", "Not live")
	wait.For(c.t, "the command's time to be up", func() error {
		return contains(c.as("in-terminal", "hubward", "status").Stderr, "the identity provider is unavailable")
	})
	c.provider.Start()
	page.sees("#top .live", "Live")

	c.t.Log("a sign-in ends when it is revoked, or the provider no longer knows the person")
	c.admin("token", "revoke", "--user", "oidc:in-terminal@example.test").exits(0, "for oidc:in-terminal@example.test revoked")
	wait.For(c.t, "the revocation", func() error {
		return contains(c.as("in-terminal", "hubward", "status").Stderr, "the sign-in has ended", "hubward login")
	})
	c.provider.Do(http.MethodDelete, "/admin/users/on-page?purge=true", nil)
	page.sees("main", "Your session has ended", "no longer vouches", "Sign in with")
}
