package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/testkit/gittest"
	"github.com/hubward/hubward/internal/testkit/wait"
)

// waitSettings waits until a namespace has exactly these ConfigMaps of apps, each as name=field.
func (f *fleet) waitSettings(cluster, namespace, field string, wanted ...string) {
	f.t.Helper()
	wait.For(f.t, fmt.Sprint(wanted, " in ", namespace), func() error {
		listed := f.direct(cluster, "get", "configmaps", "--namespace", namespace, "--field-selector", "metadata.name!=kube-root-ca.crt",
			"-o", `jsonpath={range .items[*]}{.metadata.name}={`+field+`} {end}`).ok()
		if strings.TrimSpace(listed) != strings.Join(wanted, " ") {
			return fmt.Errorf("it has %q", listed)
		}
		return nil
	})
}

func TestAFeatureGetsItsOwnDirectoryElseDevElseNothing(t *testing.T) {
	t.Parallel()
	const builtFor = ".metadata.annotations.built-for"
	f := newFleet(t, setup{Example: "features", Clusters: []string{"preview"}, OwnClusters: true})
	f.waitSettings("preview", "feature-wishlist", builtFor, "cart=wishlist", "search=dev")

	f.commit(files{"apps/search/envs/ephemeral/coupons/kustomization.yaml": "resources: [../../../base]\ncommonAnnotations: {built-for: coupons}\n"})
	f.waitSettings("preview", "feature-coupons", builtFor, "cart=dev", "search=coupons")

	f.repo.Remove("apps/cart/envs/ephemeral/wishlist")
	f.waitSettings("preview", "feature-wishlist", builtFor)
	f.waitSettings("preview", "feature-coupons", builtFor, "cart=dev", "search=coupons")
}

func TestAFeatureBranchInOneRepoBringsTheOtherReposDev(t *testing.T) {
	t.Parallel()
	example, err := os.ReadFile("../../examples/feature-branches/appsets/branches.yaml")
	must(t, err)
	appSet, repos := string(example), map[string]*gittest.Repo{}
	branch := func(service, name string) {
		repos[service].Git("checkout", "-b", name)
		repos[service].Commit(files{"deploy/settings.yaml": configMapManifest(service, name)})
	}
	for _, service := range []string{"cart", "search"} {
		repos[service] = gittest.New(t)
		repos[service].Commit(files{"README.md": service})
		branch(service, "dev")
		appSet = strings.ReplaceAll(appSet, "https://git.example.test/"+service+".git", repos[service].Dir)
	}
	branch("cart", "ephemeral/wishlist")

	f := newFleet(t, setup{Example: "feature-branches", Clusters: []string{"preview"}, OwnClusters: true, Files: files{"appsets/branches.yaml": appSet}})
	f.waitSettings("preview", "branch-wishlist", ".data.value", "cart=ephemeral/wishlist", "search=dev")

	branch("search", "ephemeral/wishlist")
	f.waitSettings("preview", "branch-wishlist", ".data.value", "cart=ephemeral/wishlist", "search=ephemeral/wishlist")

	for _, repo := range repos {
		repo.Git("checkout", "dev")
		repo.Git("branch", "-D", "ephemeral/wishlist")
	}
	f.waitSettings("preview", "branch-wishlist", ".data.value")
}

func TestAFileAloneSwitchesAnInstanceOnWithLayeredValues(t *testing.T) {
	t.Parallel()
	f := newFleet(t, setup{Example: "hierarchy", Clusters: []string{"prod", "test"}})
	f.waitSettings("prod", "gateway", ".data.url", "gateway=https://www.example.test")
	f.waitSettings("test", "gateway", ".data.url", "gateway=https://gateway.test.lab.example.test")
	f.waitSettings("prod", "shop-data", ".data.size", "orders-db=3", "users-db=1")

	f.commit(files{
		"clusters/test/apps/orders-db.yaml": "template: database\nnamespace: shop-data\n",
		"fleet/values.yaml":                 "domain: corp.example.test\n",
	})
	f.waitSettings("test", "shop-data", ".data.url", "orders-db=https://orders-db.test.lab.example.test")
	f.waitSettings("prod", "shop-data", ".data.url", "orders-db=https://orders-db.prod.corp.example.test", "users-db=https://users-db.prod.corp.example.test")
	f.hubward("explain", "--cluster", "test", "--app", "orders-db").exits(0, "clusters/test/values.yaml:1", "fleet/values.yaml:1")

	t.Log("the script holds an instance until its operator is on the same cluster")
	f.waitSettings("prod", "jobs", ".data.url", "jobs=https://jobs.prod.corp.example.test")
	f.commit(files{"clusters/test/apps/jobs.yaml": "template: queue\n"})
	f.waitLog(f.principal().Server, "tools/operator.star:21", "jobs needs an instance of queue-operator on cluster test")
	f.commit(files{"clusters/test/apps/queues.yaml": "template: queue-operator\n"})
	f.waitSettings("test", "jobs", ".data.url", "jobs=https://jobs.test.lab.example.test")

	t.Log("an endless loop holds its own set, prints nothing on the hub, and is not run again for the next commit")
	f.commit(files{
		"tools/loop.star":   "def generate(ctx):\n    print('printed-marker')\n    while ctx.row:\n        pass\n",
		"appsets/loop.yaml": "apiVersion: hubward.io/v1alpha1\nkind: AppSet\nmetadata: {name: loop}\nspec: {generators: [matrix: {generators: [clusters: {}, script: {path: tools/loop.star}]}]}\n",
	})
	f.waitLog(f.principal().Server, "tools/loop.star", "is there an endless loop?")
	f.commit(files{"fleet/values.yaml": "domain: next.example.test\n"})
	f.waitSettings("prod", "jobs", ".data.url", "jobs=https://jobs.prod.next.example.test")
	metrics, err := f.principal().Metrics(t.Context())
	must(t, err)
	must(t, contains(metrics, `hubward_script_runs_total{outcome="limit"} 1`+"\n"))
	if contains(f.principal().Log(), "printed-marker") == nil {
		t.Error("the principal logged what a script printed")
	}
}
