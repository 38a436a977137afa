package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/testkit/gittest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const appPerBranch = `apiVersion: hubward.io/v1alpha1
kind: AppSet
metadata: {name: previews}
spec:
  generators:
    - matrix:
        generators:
          - clusters: {}
          - git: {branches: [{pattern: "preview-*"}]}
  template:
    metadata: {name: "{{branch}}"}
    spec:
      destination: {namespace: $NS}
      source: {path: "previews/{{branch}}"}
`

func TestTheFleetFollowsOnlySignedCommits(t *testing.T) {
	t.Parallel()
	key, next := gittest.NewSSHKey(t, "ed25519"), gittest.NewSSHKey(t, "ed25519")
	file := filepath.Join(t.TempDir(), "allowed-signers")
	allow := func(content string) {
		must(t, os.WriteFile(file+".new", []byte(content), 0o600))
		must(t, os.Rename(file+".new", file))
	}
	allow(key.Line())
	f := newFleet(t, setup{
		Clusters: []string{"east", "west"}, Replicas: 2, PrincipalFlags: []string{"--allowed-signers", file},
		Files: wavedApp("1", wave("canary", ""), wave("prod", "approval: manual")).with(files{"clusters.yaml": "east: {wave: canary}\nwest: {wave: prod}\n"}),
	})
	refusedEverywhere := func(value float64) {
		t.Helper()
		for _, principal := range f.Principals {
			f.waitMetric(principal.Server, "hubward_control_repo_refused", value)
		}
	}
	restart := func() {
		t.Helper()
		for _, principal := range f.Principals {
			must(t, principal.Stop())
		}
		f.startPrincipals()
		f.waitConnected()
	}

	t.Log("A first start with an unsigned head")
	f.hubward("wait", f.repo.Head()).exits(1, "is refused: it is not signed")
	f.hubward("validate", "--allowed-signers", file).exits(1, f.repo.Head(), "it is not signed")
	f.repo.SignWith(key)
	first := f.commit(nil)
	f.hubward("validate", "--allowed-signers", file).exits(0, "Valid")
	f.waitValue("east", "web", "1")
	f.waitRollout(v1alpha1.RolloutAwaitingApproval, "prod")

	t.Log("An unsigned head changes nothing, also across a restart, and the rollout of the signed commit goes on")
	before := f.configMap("east", "web")
	f.repo.SignWith(gittest.SSHKey{})
	unsigned := f.repo.Remove("apps")
	f.hubward("wait", unsigned).exits(1, "is refused: it is not signed")
	restart()
	refusedEverywhere(1)
	f.hubward("status").exits(0, unsigned, "it is not signed")
	f.hubward("status", "-o", "json").exits(0, `"refusal"`)
	f.hubward("rollout", "promote", "web").ok()
	f.waitValue("west", "web", "1")
	f.hubward("wait", first).exits(0, "is healthy")
	f.requireUntouched("east", before)

	t.Log("A branch gives a row only if it is signed")
	f.repo.Git("branch", "preview-bad")
	f.repo.Git("reset", "--hard", first)
	f.repo.Git("branch", "preview-good")
	f.repo.SignWith(key)
	f.commit(files{
		"appsets/previews.yaml":               appPerBranch,
		"previews/preview-good/manifest.yaml": configMapManifest("good", "1"), "previews/preview-bad/manifest.yaml": configMapManifest("bad", "1"),
	})
	f.waitValue("east", "good", "1")
	refusedEverywhere(0)
	f.hubward("status").exits(0, "branch preview-bad", unsigned)
	if listed := f.direct("east", "get", "configmaps").ok(); strings.Contains(listed, "bad") {
		t.Errorf("the unsigned branch made an app:\n%s", listed)
	}

	t.Log("A key that is removed stops its rollout, and its commit is not replayed")
	last := f.commit(configMapApp("web", "2"))
	before = f.waitValue("east", "web", "2")
	f.waitRollout(v1alpha1.RolloutAwaitingApproval, "prod")
	behind := f.configMap("west", "web")
	allow(next.Line())
	refusedEverywhere(1)
	f.hubward("rollout", "promote", "web")
	restart()
	refusedEverywhere(1)
	f.hubward("wait", last).exits(1, "not among the allowed signers")
	f.requireUntouched("east", before)
	f.requireUntouched("west", behind)
	f.configMap("east", "good")

	f.repo.SignWith(next)
	f.commit(wavedApp("3", wave("canary", ""), wave("prod", "")))
	f.waitValue("west", "web", "3")
	refusedEverywhere(0)

	allow("# nobody\n")
	refusedEverywhere(1)
	f.hubward("principal", "--repo", f.repo.Dir, "--allowed-signers", file).exits(1, "allowed-signers:1: the file has no key")
	f.hubward("principal", "--repo", f.repo.Dir, "--allowed-signers", "").exits(2, "needs the name of a file")
}
