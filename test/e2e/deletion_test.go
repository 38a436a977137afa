package e2e

import (
	"fmt"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/testkit/wait"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func (f *fleet) waitPlans(cluster string, plans int) {
	f.t.Helper()
	f.waitStatus(cluster, fmt.Sprintf("%d plans", plans), func(status v1alpha1.ClusterStatus) bool { return status.Plans == plans })
}

// waitOutput waits until a hubward command prints all the phrases.
func (f *fleet) waitOutput(args []string, phrases ...string) {
	f.t.Helper()
	wait.For(f.t, "hubward "+strings.Join(args, " "), func() error { return contains(f.hubward(args...).ok(), phrases...) })
}

func TestLosingEveryAppWaitsForApproval(t *testing.T) {
	t.Parallel()
	for reason, apps := range map[string][]string{"would lose every app": {"a"}, "would lose all or too many of its apps": {"a", "b"}} {
		t.Run(strings.Join(apps, " and "), func(t *testing.T) {
			t.Parallel()
			f := newFleet(t, setup{Files: configMapApps("one", apps...).with(files{"apps/README": ""})})
			f.waitApplied()
			a := f.configMap("east", "a")

			phrases, directories := []string{"east", reason, "ConfigMap"}, []string{}
			for _, app := range apps {
				phrases, directories = append(phrases, f.ns+"/"+app), append(directories, "apps/"+app)
			}
			f.repo.Remove(directories...)
			f.waitOutput([]string{"approve", "--dry-run"}, phrases...)
			f.requireUntouched("east", a)

			f.hubward("approve", "east", "--yes").ok()
			for _, app := range apps {
				f.waitGone("east", app)
			}
			f.waitPlans("east", 0)
		})
	}
}

func TestRevertingACommitThatNamedAPersonsSecretWaitsForApproval(t *testing.T) {
	t.Parallel()
	f := newFleet(t, setup{Files: configMapApps("one", "a")})
	f.waitApplied()
	f.direct("east", "create", "secret", "generic", "db", "--from-literal=password=x").ok()
	named := f.commit(files{"apps/a/db.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {user: app}}"})
	f.hubward("wait", named, "--timeout", "90s").ok()

	f.repo.Remove("apps/a/db.yaml")
	f.waitOutput([]string{"approve", "--dry-run"}, f.ns+"/db was not made by Hubward")
	f.direct("east", "annotate", "secret", "db", "hubward.io/prune=false").ok()
	f.waitPlans("east", 0)
	if password := f.direct("east", "get", "secret", "db", "-o", "jsonpath={.data.password}").ok(); password != "eA==" {
		t.Errorf("the password is %q", password)
	}
}

func TestLosingMostOfAnAppSetAcrossTheFleetWaitsForApproval(t *testing.T) {
	t.Parallel()
	// Each cluster loses three apps of four, too few to trip its own guard.
	clusters := []string{"east", "west"}
	f := newFleet(t, setup{Clusters: clusters, Files: configMapApps("one", "a", "b", "c", "stays")})
	f.waitApplied()
	west := f.configMap("west", "a")

	f.repo.Remove("apps/a", "apps/b", "apps/c")
	for _, cluster := range clusters {
		f.waitOutput([]string{"approve", cluster, "--dry-run"}, "across the fleet", f.ns+"/c")
	}
	f.hubward("approve", "east", "--yes").ok()
	f.waitGone("east", "a")

	// With east's gone the count is under the limit, and west's plan must wait all the same.
	f.commit(configMapApp("stays", "two"))
	f.waitValue("west", "stays", "two")
	f.waitOutput([]string{"approve", "west", "--dry-run"}, "across the fleet")
	f.requireUntouched("west", west)
	f.hubward("approve", "--yes").ok()
	f.waitGone("west", "a")
}

func TestAnEphemeralAppGoesWithItsNamespace(t *testing.T) {
	t.Parallel()
	set := strings.Replace(everyDirectory, "\nspec:\n", "\nspec:\n  ephemeral: true\n", 1)
	f := newFleet(t, setup{Controllers: true, Files: configMapApps("one", "a").with(files{"appsets/everything.yaml": set, "apps/README": ""})})
	f.waitValue("east", "a", "one")
	f.waitApplied()

	f.repo.Remove("apps/a")
	wait.For(t, "the namespace to go", func() error {
		namespace, err := f.client("east").CoreV1().Namespaces().Get(f.ctx(), f.ns, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			return nil
		}
		return fmt.Errorf("it is %q (%w)", namespace.Status.Phase, err)
	})
	f.waitStatus("east", "no apps", func(status v1alpha1.ClusterStatus) bool { return status.Apps.Total == 0 && status.Plans == 0 })
}
