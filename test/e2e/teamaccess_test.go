package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/testkit/devtool"
	"github.com/hubward/hubward/internal/testkit/gittest"
	"github.com/hubward/hubward/internal/testkit/wait"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// twoTeams is a fleet where payments has a repo of its own and the cluster east, and shop has a folder and west too.
// Each team has an app for each directory of its apps/, behind a manual wave on east.
type twoTeams struct {
	*fleet
	own *gittest.Repo
	// payer and shopper may operate their projects, and looker may only get payments. Each is a kubeconfig.
	payer, shopper, looker string
}

func teamAppSet(project, folder, namespace, more string) string {
	return fmt.Sprintf(`apiVersion: hubward.io/v1alpha1
kind: AppSet
metadata: {name: %[1]s-apps}
spec:
  generators: [{matrix: {generators: [{clusters: {}}, {git: {directories: [{path: "%[2]sapps/*"}]}}]}}]
  template:
    metadata: {name: "{{path.basename}}"}
    spec: {destination: {namespace: %[3]s}, source: {path: "{{path.path}}"}}
  %[4]s
`, project, folder, namespace, more)
}

const manualWave = "rollout: {waves: [{name: all, selector: {}, approval: manual}]}"

func inFolder(folder string, content files) files {
	moved := files{}
	for name, text := range content {
		moved[folder+name] = text
	}
	return moved
}

func newTwoTeams(t *testing.T) *twoTeams {
	t.Helper()
	f := &twoTeams{own: gittest.New(t)}
	project := func(name, documents, more string) string {
		return fmt.Sprintf("{apiVersion: hubward.io/v1alpha1, kind: Project, metadata: {name: %s}, spec: {documents: [%s], permit: {namespaces: [$NS]}%s}}", name, documents, more)
	}
	f.fleet = newFleet(t, setup{Unstarted: true, Files: inFolder("teams/shop/", configMapApp("shop-cart", "1").with(configMapApp("shop-till", "1"))).with(files{
		"clusters.yaml":          "east: {env: prod, zone: secret-zone}\nwest: {}\n",
		"appsets/payments.yaml":  project("payments", `{repoURL: `+f.own.Dir+`, revision: main, path: "deploy/**"}`, ", clusters: {matchLabels: {env: prod}}"),
		"appsets/shop.yaml":      project("shop", `{path: "teams/shop/**"}`, ""),
		"teams/shop/appset.yaml": teamAppSet("shop", "teams/shop/", "$NS", ""),
	})})
	f.own.Commit(configMapApp("ledger", "1").with(configMapApp("refunds", "1")).with(files{"deploy/apps.yaml": teamAppSet("payments", "", f.ns, ""), "apps/README": ""}))
	f.start()

	roles := filepath.Join(devtool.Root, "docs", "roles", "team.yaml")
	written, err := os.ReadFile(roles)
	must(t, err)
	shopRoles := filepath.Join(f.Dir, "shop-roles.yaml")
	must(t, os.WriteFile(shopRoles, []byte(strings.ReplaceAll(string(written), "payments", "shop")), 0o600))
	f.onHub("apply", "-f", roles, "-f", shopRoles).ok()
	f.payer, f.shopper, f.looker = f.member("payer", "payments-operator"), f.member("shopper", "shop-operator"), f.member("looker", "payments-viewer")
	f.waitValue("east", "ledger", "1")
	f.waitValue("east", "shop-till", "1")
	return f
}

func (f *twoTeams) member(user, role string) (kubeconfig string) {
	f.t.Helper()
	f.onHub("create", "rolebinding", user, "--role", role, "--group", user+"s").ok()
	kubeconfig = filepath.Join(f.Dir, user+".kubeconfig")
	must(f.t, f.WriteKubeconfig(f.ctx(), kubeconfig, "--user", user, "--group", user+"s"))
	wait.For(f.t, "the role to count", func() error { return contains(f.as(kubeconfig, "status").Stdout, "Clusters") })
	return kubeconfig
}

func (f *twoTeams) as(kubeconfig string, args ...string) outcome {
	f.t.Helper()
	return f.hubward(append(args, "--kubeconfig", kubeconfig)...)
}

func (f *twoTeams) raw(kubeconfig, path string) outcome {
	f.t.Helper()
	return run(f.t, f.kubectlCommand(kubeconfig, "--server", "https://"+f.Address, "get", "--raw", path))
}

// seesOnlyPayments looks through all that the API lists for a word about the other team, its cluster or a cluster's keys.
func (f *twoTeams) seesOnlyPayments() {
	f.t.Helper()
	for _, route := range []string{"/fleet?apps=true", "/grid", "/rollouts", "/clusters/east", "/clusters/east/apps/ledger"} {
		answer := f.raw(f.looker, v1alpha1.APIPath+route).ok()
		for _, hidden := range []string{"shop", "west", "secret-zone"} {
			if strings.Contains(answer, hidden) {
				f.t.Errorf("%s gives away %s: %s", route, hidden, answer)
			}
		}
	}
}

func (f *twoTeams) waitFor(kubeconfig, commit string, args ...string) outcome {
	f.t.Helper()
	return f.as(kubeconfig, append([]string{"wait", "--source", "file://" + f.own.Dir + "/@" + commit[:8], "--timeout", wait.Patience.String()}, args...)...)
}

func TestTwoTeamsSeeAndOperateOnlyTheirOwn(t *testing.T) {
	t.Parallel()
	f := newTwoTeams(t)

	t.Log("a team sees its apps, and neither the rest nor the clusters' APIs")
	f.as(f.looker, "status", "--apps", "-l", "env=prod").exits(0, "ledger", "refunds")
	f.seesOnlyPayments()
	f.raw(f.payer, "/clusters/east/version").exits(1, "clusters/proxy")
	f.raw(f.payer, v1alpha1.APIPath+"/clusters/east/apps/ledger/objects").exits(1, "clusters/proxy")
	f.as(f.looker, "sync", "ledger").exits(1, "may operate")
	f.as(f.payer, "sync", "shop-cart").exits(1, "no app")
	f.as(f.payer, "sync", "--cluster", "east").exits(0, "east will sync ledger, refunds")

	t.Log("its pipeline follows its own repo, whatever the other team breaks")
	f.commit(files{"teams/shop/broken.yaml": "shop: ["})
	f.as(f.shopper, "wait", "--source", f.repo.Dir+"@"+f.repo.Head()).exits(1, "1 error", "teams/shop/broken.yaml")
	first := f.own.Commit(configMapApp("ledger", "2"))
	second := f.own.Commit(configMapApp("refunds", "2"))
	f.waitFor(f.looker, second, "--project", "payments").exits(0, "is healthy: 1 of 1 cluster ready")
	if value := f.configMap("east", "refunds").Data["value"]; value != "2" {
		t.Errorf("the wait ended while the cluster had %s", value)
	}
	f.waitFor(f.looker, first).exits(0, "as part of "+second[:7])
	f.waitFor(f.kubeconfig(), first).exits(0)
	f.waitFor(f.looker, "0123456789", "--timeout", "1s").exits(1, "has not seen the commit; it has main at "+second[:7])
	f.waitFor(f.shopper, second).exits(1, "no app that you may see reads the repo")
	f.waitFor(f.looker, f.own.Commit(files{"deploy/typo.yaml": "kind: ["})).exits(1, "1 error", "deploy/typo.yaml")
	f.seesOnlyPayments()
	f.own.Remove("deploy/typo.yaml")
	f.repo.Remove("teams/shop/broken.yaml")

	t.Log("it steers its own rollout")
	f.waitFor(f.payer, f.own.Commit(files{"deploy/apps.yaml": teamAppSet("payments", "", f.ns, manualWave)})).exits(0)
	gated := f.own.Commit(configMapApp("ledger", "3"))
	wait.For(t, "the wave", func() error { return contains(f.as(f.looker, "rollout", "status").ok(), "awaits approval") })
	f.waitFor(f.looker, gated, "--timeout", "1s").exits(1, "0 of 1 cluster ready")
	for _, other := range []string{f.looker, f.shopper} {
		f.as(other, "rollout", "promote", "payments-apps").exits(1, "may operate")
	}
	f.as(f.payer, "rollout", "promote", "payments-apps").ok()
	f.waitFor(f.payer, gated).exits(0)
	f.waitFor(f.payer, f.own.Commit(files{"deploy/apps.yaml": teamAppSet("payments", "", f.ns, "")})).exits(0)

	t.Log("each approves its own removals, though they came together")
	f.agent("east").Kill()
	f.repo.Remove("teams/shop/apps")
	emptied := f.own.Remove("apps/ledger", "apps/refunds")
	for _, member := range []string{f.payer, f.shopper} {
		wait.For(t, "the removals", func() error { return contains(f.as(member, "status").ok(), "matches no") })
	}
	f.startAgent("east")
	f.waitPlans("east", 2)
	f.seesOnlyPayments()
	var theirs struct{ Plans []v1alpha1.Plan }
	must(t, json.Unmarshal([]byte(f.as(f.shopper, "approve", "--dry-run", "-o", "json").ok()), &theirs))
	f.as(f.payer, "approve", "--plan", theirs.Plans[0].ID).exits(1, "no plan")
	f.as(f.looker, "approve", "--yes").exits(1, "You may not approve this")
	f.as(f.payer, "approve", "--yes").exits(0, "Approved 1 plan")
	f.waitFor(f.payer, emptied).exits(0, "leaves no app")
	f.waitGone("east", "ledger")
	f.configMap("east", "shop-cart")
}

func TestATeamCostsNoReviewForEachClusterAndKeepsItsGrantsOnClusters(t *testing.T) {
	t.Parallel()
	const clusters = 300
	var clusterMap strings.Builder
	for i := range clusters {
		fmt.Fprintf(&clusterMap, "edge-%d: {}\n", i)
	}
	repo := configMapApps("1", "ledger").with(files{
		"clusters.yaml":      clusterMap.String(),
		"appsets/other.yaml": "{apiVersion: hubward.io/v1alpha1, kind: App, metadata: {name: other}, spec: {destination: {name: edge-7}, source: {path: apps/ledger}}}",
	})
	repo["appsets/everything.yaml"] += "      project: payments\n"
	f := &twoTeams{fleet: newFleet(t, setup{Files: repo, Unstarted: true, OwnHub: true})}
	f.startPrincipals()
	f.onHub("apply", "-f", filepath.Join(devtool.Root, "docs", "roles", "team.yaml")).ok()
	f.onHub("create", "role", "one", "--verb=get", "--resource=clusters.hubward.io", "--resource-name=edge-7").ok()
	f.onHub("create", "rolebinding", "one", "--role=one", "--user=looker").ok()
	looker := f.member("looker", "payments-viewer")

	reviews := func() (count int) {
		for line := range strings.Lines(f.onHub("get", "--raw", "/metrics").ok()) {
			if strings.HasPrefix(line, "apiserver_request_total") && strings.Contains(line, `"subjectaccessreviews"`) {
				var more int
				_, err := fmt.Sscan(line[strings.LastIndex(line, " "):], &more)
				must(t, err)
				count += more
			}
		}
		return count
	}
	wait.For(t, "the apps", func() error { return contains(f.as(looker, "status").ok(), fmt.Sprintf("Apps      %d", clusters+1)) })
	if count := reviews(); count == 0 || count > clusters/2 {
		t.Errorf("the hub has had %d access reviews", count)
	}
}
