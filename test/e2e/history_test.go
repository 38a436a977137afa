package e2e

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/testkit/devtool"
	"github.com/hubward/hubward/internal/testkit/gittest"
	"github.com/hubward/hubward/internal/testkit/wait"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func commitAs(repo *gittest.Repo, author, subject string, content files) string {
	repo.Write(content)
	repo.Git("add", "--all")
	repo.Git("commit", "--quiet", "--allow-empty", "--author", author+" <"+author+"@example.test>", "--message", subject)
	return repo.Head()
}

// waitHistory waits until `hubward history` prints all the phrases, and returns that.
func (f *fleet) waitHistory(args []string, phrases ...string) (printed string) {
	f.t.Helper()
	wait.For(f.t, "the history", func() error {
		answer := f.hubward(append([]string{"history"}, args...)...)
		printed = answer.Stdout + answer.Stderr
		return contains(printed, phrases...)
	})
	return printed
}

func TestTheHistoryTellsWhatCameWhenAndWhoDidWhat(t *testing.T) {
	t.Parallel()
	own := gittest.New(t)
	commitAs(own, "developer", "Open the ledger", configMapApp("ledger", "1"))
	f := &twoTeams{fleet: newFleet(t, setup{
		Clusters: []string{"east", "west"}, Replicas: 2,
		Files: wavedApp("1", wave("canary", "")).with(files{
			"clusters.yaml": "east: {wave: canary}\nwest: {wave: prod}\n",
			"appsets/ledger.yaml": fmt.Sprintf(`{apiVersion: hubward.io/v1alpha1, kind: App, metadata: {name: ledger},
  spec: {project: payments, destination: {name: east, namespace: $NS}, source: {repoURL: %s, path: apps/ledger}}}`, own.Dir),
		}),
	})}
	f.waitValue("west", "web", "1")
	f.waitValue("east", "ledger", "1")
	f.waitRollout(v1alpha1.RolloutComplete, "")
	onWest := []string{"web", "--cluster", "west"}

	// A late wave gets the commit that brought the change, though the head has moved on and the leader has gone.
	f.commit(wavedApp("1", wave("canary", ""), wave("prod", "approval: manual")))
	f.waitApplied()
	raised := commitAs(f.repo, "releaser", "Raise the \x1b[2Jvalue", configMapApp("web", "2"))
	f.waitRollout(v1alpha1.RolloutAwaitingApproval, "prod")
	f.leader().Kill()
	commitAs(f.repo, "writer", "Mend a typo", files{"README.md": "nothing"})
	f.startPrincipals()
	f.waitApplied("east")
	for _, replica := range f.Principals {
		f.waitSeenWhole(replica)
	}
	f.hubward("rollout", "promote", "web", "--reason", "the canary is fine").ok()
	f.waitValue("west", "web", "2")
	f.waitHistory(onWest, raised[:7], "releaser", "Healthy (current)", "Raise the \uFFFD[2Jvalue", "the canary is fine")

	posted := commitAs(own, "developer", "Post the entries", configMapApp("ledger", "2"))
	f.waitValue("east", "ledger", "2")
	f.hubward("sync", "ledger", "--reason", "to be sure").ok()
	f.kubectl("east", "label", "configmap", "web", "tried=yes", "--dry-run=server").ok()
	f.kubectl("east", "delete", "configmap", "web", "--dry-run=server").ok()
	f.kubectl("east", "patch", "configmap", "ledger", "--patch", `{"data": {"value": "hunter2"}}`).ok()
	ledger := []string{posted[:7], "developer", "Post the entries", "to be sure", "patch configmaps ledger", "kubectl-patch", "data.value"}
	f.waitHistory([]string{"ledger"}, ledger...)

	timeline := f.waitHistory([]string{"--since", "1h"}, append(ledger, "completed", "kubeconfig")...)
	for phrase, times := range map[string]int{"changed 1 app: " + raised[:7]: 1, "the canary is fine": 1, "Mend a typo": 0, "hunter2": 0, "configmaps web": 0} {
		if strings.Count(timeline, phrase) != times {
			t.Errorf("the timeline does not have %q %d times", phrase, times)
		}
	}

	f.onHub("apply", "-f", filepath.Join(devtool.Root, "docs", "roles", "team.yaml")).ok()
	looker := f.member("looker", "payments-viewer")
	if seen := f.waitHistory([]string{"-o", "json", "--kubeconfig", looker}, ledger...); strings.Contains(seen, `"web"`) || strings.Contains(seen, "kubeconfig") {
		t.Errorf("the team sees more than its own:\n%s", seen)
	}
	f.as(looker, "history", "ledger", "--cluster", "east").exits(0, ledger...)
	f.as(looker, "history", "web", "--cluster", "east").exits(1, "no project that they may get")
	f.hubward("history", "wbe").exits(1, `no app "wbe"`)

	// An offline cluster has the hub's part, and when it is back its own again, with the commit that it missed.
	must(t, f.agent("west").Stop())
	f.waitConnection("west", v1alpha1.ConnectionDisconnected)
	f.waitHistory(onWest, raised[:7], "west (its agent is not connected)")
	unwaved := strings.NewReplacer("  rollout: {waves: []}\n", "", "$NS", f.ns).Replace(wavedApp("3")["appsets/web.yaml"])
	missed := commitAs(f.repo, "releaser", "Drop the waves", configMapApp("web", "3").with(files{"appsets/web.yaml": unwaved}))
	f.waitValue("east", "web", "3")
	commitAs(f.repo, "writer", "Mend another typo", files{"README.md": "still nothing"})
	f.waitApplied("east")
	f.startAgent("west")
	f.waitApplied("west")
	f.waitHistory([]string{"web"}, missed[:7], "east, west")
	var history v1alpha1.AppHistory
	must(t, json.Unmarshal([]byte(f.waitHistory(append(onWest, "-o", "json"), `"current": true`)), &history))
	if r := history.Revisions; len(r) != 3 || r[0].Commit.SHA != missed || r[1].Commit.SHA != raised {
		t.Fatalf("the revisions are %+v", r)
	}

	// Only the hub's inputs of that change still have the first content.
	f.hubward("rollback", "web", "--cluster", "west", "--to", history.Revisions[2].ID[:12], "--reason", "to compare", "--yes").ok()
	f.waitValue("west", "web", "1")
	f.waitHistory(onWest, "(rolled back by operator)", "to compare")
}
