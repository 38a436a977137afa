//go:build browser

package e2e

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	"github.com/hubward/hubward/internal/testkit/child"
	"github.com/hubward/hubward/internal/testkit/devtool"
	"github.com/hubward/hubward/internal/testkit/gitea"
	"github.com/hubward/hubward/internal/testkit/manual"
	"github.com/hubward/hubward/internal/testkit/wait"
)

// company is a fleet whose people sign in with Gitea. Each of them has a home directory, and no other kubeconfig than is in it.
type company struct {
	*fleet
	provider *gitea.Server
	client   gitea.Application
	// team is the route of platform:sre in Gitea's API.
	team string
	// guide has the blocks of docs/sso.md that are still to be followed.
	guide []manual.Block
}

func newCompany(t *testing.T) *company {
	t.Helper()
	c := &company{fleet: newFleet(t, setup{Clusters: []string{"east", "west"}, Replicas: 2, Unstarted: true, Files: configMapApps("one", "dns")})}
	pages := manual.Pages(t)
	c.guide = pages[slices.IndexFunc(pages, func(page manual.Page) bool { return page.Path == "docs/sso.md" })].Blocks
	// Each refresh token works once, so that two replicas which both used one would end a sign-in.
	c.provider = gitea.New(t, gitea.Settings{"oauth2.INVALIDATE_REFRESH_TOKENS": "true"})
	for _, user := range []string{"on-page", "in-terminal", "with-token"} {
		c.provider.AddUser(user)
	}
	c.provider.AddOrganization("platform")
	c.team = c.provider.AddTeam("platform", "sre", "on-page", "in-terminal", "with-token")
	c.provider.AddOrganization("system")
	c.provider.AddTeam("system", "masters", "in-terminal")
	return c
}

// next returns the guide's next block, with this test's names in place of the examples.
func (c *company) next() string {
	block := c.guide[0]
	c.guide = c.guide[1:]
	return strings.NewReplacer("ADDRESS", c.Address, "hubward.example.test", c.Address, "https://git.example.test", c.provider.URL, "CLIENT-ID", c.client.ID,
		"-n hubward", "-n "+c.Namespace, "east-1", "east", "clusterrolebinding sre", "clusterrolebinding "+c.Namespace).Replace(block.Text)
}

func (c *company) nextCalls() [][]string {
	c.t.Helper()
	calls, err := manual.Calls(c.next())
	must(c.t, err)
	return calls
}

// administer runs the next block's kubectl commands, each as the administrator of the context that it names.
func (c *company) administer() {
	c.t.Helper()
	kubeconfigs := map[string]string{"hub": c.HubKubeconfig, "east": c.agent("east").Cluster.Kubeconfig}
	for _, words := range c.nextCalls() {
		command := c.kubectlCommand(kubeconfigs[words[2]], words[3:]...)
		command.Dir = c.Dir
		run(c.t, command).ok()
	}
}

func (c *company) home(user string) string { return filepath.Join(c.Dir, "home-"+user) }

func (c *company) program(name string) string {
	if name == "kubectl" {
		return devtool.Kubectl.Require(c.t)
	}
	return c.Binary
}

func (c *company) environment(user string) []string {
	return []string{"HOME=" + c.home(user), "KUBECONFIG=", "DISPLAY=", "WAYLAND_DISPLAY=", "BROWSER="}
}

func (c *company) command(user string, words ...string) *exec.Cmd {
	command := exec.CommandContext(c.ctx(), c.program(words[0]), words[1:]...)
	command.Env = append(command.Environ(), c.environment(user)...)
	return command
}

// as runs hubward or kubectl on a person's machine.
func (c *company) as(user string, words ...string) outcome {
	c.t.Helper()
	return run(c.t, c.command(user, words...))
}

// background is as, for a command that goes on.
func (c *company) background(user string, environment []string, words ...string) *child.Process {
	c.t.Helper()
	process := &child.Process{
		Name: words[1], Path: c.program(words[0]), Args: words[1:], Env: append(c.environment(user), environment...), LogFile: filepath.Join(c.t.TempDir(), "log"),
	}
	must(c.t, process.Start())
	c.t.Cleanup(process.Kill)
	return process
}

func (c *company) waitOutput(process *child.Process, phrase string) {
	c.t.Helper()
	wait.For(c.t, process.Name+" to print "+phrase, func() error { return contains(process.Log(), phrase) })
}

// logIn runs `hubward login`, whose $BROWSER hands the address to visit. It returns what the command printed.
func (c *company) logIn(user string, visit func(address string), words ...string) string {
	c.t.Helper()
	browser := filepath.Join(c.t.TempDir(), "browser")
	must(c.t, os.WriteFile(browser, []byte("#!/bin/sh\nprintf %s \"$1\" > \"$0.part\" && mv \"$0.part\" \"$0.address\"\n"), 0o700))
	login := c.background(user, []string{"BROWSER=" + browser}, words...)
	var address []byte
	must(c.t, login.Await(c.ctx(), func(context.Context) (err error) { address, err = os.ReadFile(browser + ".address"); return err }))
	visit(string(address))
	if err := errors.Join(login.Wait(c.ctx()), contains(login.Log(), string(address))); err != nil {
		c.t.Fatalf("hubward login: %v\n%s", err, login.Log())
	}
	return login.Log()
}

// bearing asks the east cluster, through the proxy, whose token this is.
func (c *company) bearing(token string) outcome {
	c.t.Helper()
	return c.as("with-token", "kubectl", "--server", "https://"+c.Address+"/clusters/east", "--certificate-authority", c.hubCA(), "--token", token, "auth", "whoami")
}

// askAPI is the same question for the API, where kubectl prints the principal's own words.
func (c *company) askAPI(token string) outcome {
	c.t.Helper()
	return c.as("with-token", "kubectl", "--server", "https://"+c.Address, "--certificate-authority", c.hubCA(), "--token", token, "get", "--raw", "/hubward/v1/session")
}

func (c *company) hubCA() string { return filepath.Join(c.Dir, "hubward-ca.crt") }

func (c *company) idToken(client gitea.Application) string {
	c.t.Helper()
	token, _ := c.provider.Tokens("with-token", client, "openid", "email", "groups")
	return token
}

// total adds a metric up over the replicas.
func (c *company) total(series string) (sum float64) {
	c.t.Helper()
	for _, principal := range c.Principals {
		value, err := c.metric(principal.Server, series)
		must(c.t, err)
		sum += value
	}
	return sum
}

// passGitea fills in Gitea's login form, and consents if that is asked for.
func (p *tab) passGitea(user string, consent bool) {
	p.t.Helper()
	p.holds(`document.readyState === 'complete' && document.querySelector('#user_name')`)
	p.holds(`(document.querySelector('#user_name').value = %q, document.querySelector('#password').value = %q)`, user, gitea.Password)
	p.click("form button", "Sign In")
	if consent {
		p.click("form button", "Authorize Application")
	}
}

// forgetCookies makes the browser a stranger to Gitea and to the page.
func (p *tab) forgetCookies() {
	p.t.Helper()
	p.do(chromedp.Func(func(ctx context.Context, target *chromedp.Target) error {
		_, err := cdp.Call(ctx, target, network.ClearBrowserCookies, cdp.Empty{})
		return err
	}))
}
