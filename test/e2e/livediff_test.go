package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/testkit/devtool"
	"github.com/hubward/hubward/internal/testkit/wait"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// pinnedImages has a cluster refuse a Deployment of the test's namespace whose image is tagged latest.
const pinnedImages = `apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: $NS}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [apps], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [deployments]}]}
  validations: [{expression: "!object.spec.template.spec.containers[0].image.endsWith(':latest')", message: images must be pinned}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: $NS}
spec:
  policyName: $NS
  validationActions: [Deny]
  matchResources: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS}}}
`

func webOfImage(tag string) files {
	return files{"apps/web/web.yaml": `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 1, selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: "example.test/web:` + tag + `"}]}}}}
`}
}

func payProject(namespaces string) files {
	return files{"appsets/payments.yaml": `{apiVersion: hubward.io/v1alpha1, kind: Project, metadata: {name: payments},
  spec: {documents: [{path: "teams/payments/**"}], clusters: {matchLabels: {env: prod}}, permit: {namespaces: [` + namespaces + `]}}}
`}
}

func TestDiffLiveSaysWhatEachClusterWouldDoAndWritesNothing(t *testing.T) {
	t.Parallel()
	f := newFleet(t, setup{Clusters: []string{"east", "west"}, Files: configMapApps("1", "store").with(webOfImage("1")).with(payProject("$NS")).
		with(inFolder("teams/payments/", configMapApp("ledger", "1"))).with(files{
		"clusters.yaml":              "east: {env: prod}\nwest: {}\nnorth: {}\n",
		"apps/store/claim.yaml":      "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}\n",
		"teams/payments/appset.yaml": teamAppSet("payments", "teams/payments/", "$NS", ""),
	})})
	policy := filepath.Join(f.Dir, "policy.yaml")
	must(t, os.WriteFile(policy, []byte(strings.ReplaceAll(pinnedImages, "$NS", f.ns)), 0o600))
	f.direct("west", "apply", "-f", policy).ok()
	f.onHub("apply", "-f", filepath.Join(devtool.Root, "docs", "roles", "team-pipeline.yaml")).ok()
	team := &twoTeams{fleet: f}
	payer := team.member("payer", "payments-planner")
	f.waitApplied()
	ledger := f.configMap("east", "ledger")
	edit := func(content files) {
		for name, text := range content {
			f.repo.Write(files{name: strings.ReplaceAll(text, "$NS", f.ns)})
		}
	}

	// The command's specs are the principal's, so an untouched checkout differs only where nothing runs.
	wait.For(t, "the hub to have each report", func() error {
		return contains(f.hubward("diff", "--live", "--cluster", "east,west").Stdout, "No app changes on any cluster.")
	})

	edit(webOfImage("latest").with(inFolder("teams/payments/", configMapApp("ledger", "2"))))
	must(t, os.Remove(filepath.Join(f.repo.Dir, "apps", "store", "claim.yaml")))
	wait.For(t, "the policy to count", func() error { return contains(f.hubward("diff", "--live").Stdout, "images must be pinned") })
	f.hubward("diff", "--live").exits(1, "1 of 3 clusters refuses this", "2 volumes would be left behind", "1 of 3 clusters is not checked",
		"Refused\n  on 1 cluster: west\n    web: Deployment "+f.ns+"/web: ", "on 1 cluster: north\n    store, web: the cluster has not joined")
	f.hubward("diff", "--live", "--base", "HEAD", "--cluster", "east", "-o", "markdown").exits(0,
		"<b>1 of 1 cluster accepts this; one Deployment restarts; one volume would be left behind.</b>", "+      - image: example.test/web:latest")

	// A team gets its own apps, within the Project as the hub has it and not as the change does.
	var report struct {
		Live struct {
			Verdict string
			Updates []struct{ Apps, Clusters []string }
		}
	}
	answer := team.as(payer, "diff", "--live", "-o", "json").ok()
	must(t, json.Unmarshal([]byte(answer), &report))
	if got := fmt.Sprint(report.Live); got != "{accepted [{[ledger] [east]}]}" || strings.Contains(answer, "west") || strings.Contains(answer, `"web"`) {
		t.Errorf("the team was told %s:\n%s", got, answer)
	}
	team.as(payer, "diff", "--live", "--base", "HEAD", "--app", "web").exits(3, "Nothing was checked", "none of your projects")
	edit(payProject("$NS, default").with(files{"teams/payments/apps/ledger/more.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: more, namespace: default}}\n"}))
	team.as(payer, "diff", "--live").exits(1, `namespace "default" is not permitted`, "the hub gives its project now")

	must(t, f.agent("west").Stop())
	f.waitConnection("west", v1alpha1.ConnectionDisconnected)
	f.hubward("diff", "--live", "--app", "web").exits(0, "No cluster refuses what could be checked; one Deployment restarts; 2 of 3 clusters are not checked", "web: the cluster is offline")
	f.requireUntouched("east", ledger)
	f.direct("east", "get", "deployment", "web", "-o", "yaml").exits(0, "example.test/web:1")

	must(t, f.principal().Stop())
	f.hubward("diff", "--live").exits(3, "nothing was checked: cannot reach the principal")
}
