package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/testkit/gittest"
	"github.com/hubward/hubward/internal/testkit/manual"
	"github.com/hubward/hubward/internal/testkit/wait"
)

const ledgerApps = `apiVersion: hubward.io/v1alpha1
kind: AppSet
metadata: {name: ledger}
spec:
  generators: [{clusters: {}}]
  template:
    metadata: {name: ledger}
    spec: {destination: {namespace: ledger-books}, source: {path: books}}
`

// teamsGuide returns the Project that docs/teams.md gives a team with its own repo, and its commands, for a repo at a URL.
func teamsGuide(t *testing.T, url string) (project string, calls [][]string) {
	for _, page := range manual.Pages(t) {
		for _, block := range page.Blocks {
			text := strings.ReplaceAll(block.Text, "https://git.example.test/ledger.git", url)
			switch {
			case !strings.Contains(block.Position, "docs/teams.md"):
			case block.Language == "sh":
				more, err := manual.Calls(text)
				must(t, err)
				calls = append(calls, more...)
			case strings.Contains(text, "{name: ledger}"):
				project = text
			}
		}
	}
	return project, calls
}

func TestTeamsShipTheirOwnAppsAsTheGuideSays(t *testing.T) {
	t.Parallel()
	ledger := gittest.New(t)
	ledger.Commit(files{"deploy/apps.yaml": ledgerApps, "books/map.yaml": configMapManifest("books", "1")})
	project, calls := teamsGuide(t, ledger.Dir)
	f := newFleet(t, setup{Example: "teams", Clusters: []string{"east-2"}, Files: files{
		"appsets/ledger.yaml": project, "clusters.yaml": "east-2: {env: prod}\n",
		"appsets/own.yaml": everyDirectory, "apps/own/map.yaml": configMapManifest("own", "1"), "apps/old/map.yaml": configMapManifest("old", "1"),
	}})
	waitFor := func(namespace, name, text string) {
		t.Helper()
		wait.For(t, namespace+"/"+name, func() error {
			return contains(f.direct("east-2", "get", "configmap", name, "--namespace", namespace, "-o", "jsonpath={.data}").Stdout, text)
		})
	}
	f.direct("east-2", "create", "secret", "generic", "hubward-sops-payments", "--namespace", f.Namespace, "--from-file", filepath.Join(f.repo.Dir, "demo-keys")).ok()
	f.waitApplied()
	waitFor("pay-api", "limits", "500")
	waitFor("search", "search", "looking for")
	waitFor("ledger-books", "books", "1")

	// The team's pipeline has the two clones side by side, and does not mind another team's mistake.
	work := t.TempDir()
	for dir, from := range map[string]string{"control": f.repo.Dir, "ledger": ledger.Dir} {
		run(t, exec.CommandContext(t.Context(), "git", "clone", "--quiet", from, filepath.Join(work, dir))).ok()
	}
	write := func(name, text string) { must(t, os.WriteFile(filepath.Join(work, name), []byte(text), 0o600)) }
	in := func(dir string, args []string) outcome {
		command := exec.CommandContext(t.Context(), f.Binary, args...)
		command.Dir = filepath.Join(work, dir)
		return run(t, command)
	}
	write("control/teams/search/apps.yaml", "a: [")
	write("control/appsets/payments.yaml", strings.Replace(f.repo.Git("show", "HEAD:appsets/payments.yaml"), `"pay-*"`, `"pay-*", refunds`, 1))
	write("ledger/books/map.yaml", configMapManifest("books", "2"))
	in("control", []string{"validate"}).exits(1, "teams/search/apps.yaml")
	in("control", calls[0][1:]).exits(0, "rendered 1 app")
	in("control", calls[1][1:]).exits(0, "Project payments is changed", "refunds")
	in("ledger", calls[2][1:]).exits(0, "rendered 1 app")
	in("ledger", calls[3][1:]).exits(0, `-  value: "1"`, `+  value: "2"`)
	in("ledger", []string{"validate", "--repo", "../control", "--project", "ledger", "--source", "https://git.example.test/slip.git=."}).exits(1, "nothing was read from the checkout")
	write("ledger/books/map.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: books, namespace: pay-api}}\n")
	in("ledger", calls[2][1:]).exits(1, `namespace "pay-api" is not permitted`)

	ledger.Commit(files{"books/map.yaml": configMapManifest("books", "3")})
	waitFor("ledger-books", "books", "3")

	// A team's broken file holds its own app, while the platform removes one.
	ledger.Commit(files{"deploy/apps.yaml": "a: ["})
	f.waitTrouble("east-2", "deploy/apps.yaml")
	f.repo.Remove("apps/old")
	f.waitGone("east-2", "old")

	// Even with every namespace, a team does not get the agent's.
	ledger.Commit(files{"deploy/apps.yaml": ledgerApps, "books/more.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: more, namespace: " + f.Namespace + "}}\n"})
	f.commit(files{"appsets/ledger.yaml": strings.Replace(project, `"ledger-*"`, `"*"`, 1)})
	f.waitTrouble("east-2", "denies it")

	f.repo.Remove("appsets/ledger.yaml")
	wait.For(t, "the deletion to wait for approval", func() error {
		shown := f.hubward("approve", "east-2", "--dry-run")
		return contains(shown.Stdout+shown.Stderr, "Project ledger has been removed")
	})
	waitFor("ledger-books", "books", "3")
}
