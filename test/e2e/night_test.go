package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/testkit/gitea"
	"github.com/hubward/hubward/internal/testkit/gittest"
	"github.com/hubward/hubward/internal/testkit/wait"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const watchedRepo = `apiVersion: hubward.io/v1alpha1
kind: ControlRepo
spec:
  notifications:
    - {name: oncall, type: slack, secretRef: {name: oncall}, events: [failed, halted, approval]}
    - {name: checks, type: commitStatus}
`

func TestTheBadNightAsTheRunbookTellsIt(t *testing.T) {
	t.Parallel()
	prometheus, forge := newMonitoring(t), newForgeRepo(t, gitea.New(t, nil), "fleet")
	f := newFleet(t, setup{
		Clusters: []string{"east", "west"}, Unstarted: true, AgentFlags: []string{prometheus.agentFlag()}, PrincipalFlags: []string{"--poll-interval", "300ms"},
		Files: rollingBack(wavedApp("20", wave("canary", "checks: ["+prometheus.check("errors", "errors", "max: 1")+"]"))).
			with(files{"hubward.yaml": watchedRepo, "clusters.yaml": "east: {wave: canary}\nwest: {}\n"}),
		Repo: func(repo *gittest.Repo) string { forge.push(repo); return forge.url() },
	})
	push := func(poolSize, subject string) string {
		f.repo.Write(files{"apps/web/configmap.yaml": configMapManifest("web", poolSize)})
		f.repo.Git("commit", "-qam", subject, "--author", "Night Owl <owl@example.test>")
		return forge.push(f.repo)
	}
	f.trustForge(forge.server)
	f.expose(prometheus, "east")
	oncall := f.newReceiver("oncall")
	prometheus.Set("errors 0")
	f.start()
	forge.waitMark(f.repo.Head(), "hubward/checks", "success")
	untouched := f.waitValue("west", "web", "20")

	t.Log("a bad commit fails its check, rolls back by itself, marks the commit and sends one message")
	prometheus.Set("errors 7")
	bad := push("800", "Raise the pool size")
	oncall.waitMessage(1, "web has failed at wave canary and rolls back", "check errors is 7", bad[:7], "Night Owl", "Raise the pool size")
	forge.waitMark(bad, "hubward/checks", "failure", "canary")
	f.hubward("rollout", "abort", "web", "--wait").exits(0, "is back on commit")
	f.waitValue("east", "web", "20")
	f.requireUntouched("west", untouched)

	t.Log("a person finds it in the history")
	runbook := f.follow("docs/runbook.md", strings.NewReplacer(
		"--namespace shop", "--namespace "+f.ns, "shop", "web", "east-1", "east", "poolSize", "value",
		"hubward suspend", "hubward suspend --yes", "hubward resume", "hubward resume --yes", "hubward rollback", "hubward rollback --yes",
	))
	// This rollout has taken itself back, so the step that rolls back is for later.
	rollBack := runbook.blocks[1]
	runbook.blocks = append(runbook.blocks[:1], runbook.blocks[2:]...)
	must(t, contains(runbook.next("hubward history"), "Rolled back at wave canary", bad[:7], "Night Owl", "Raise the pool size"))

	t.Log("suspends, and fixes by hand")
	must(t, contains(runbook.next("hubward suspend"), "Its agent obeys"))
	byHand := f.waitValue("east", "web", "80")
	wait.For(t, "the drift to be shown", func() error {
		return contains(f.hubward("resume", "web", "--cluster", "east", "--dry-run").ok(), `-  value: "80"`, `+  value: "20"`)
	})
	must(t, contains(f.hubward("status").ok(), "Suspended: web on east", "raising the pool size by hand"))

	t.Log("commits the fix, which waits, and resumes")
	prometheus.Set("errors 0")
	fix := push("80", "Settle the pool size")
	f.hubward("wait", fix, "--timeout", "2s").exits(1)
	f.waitStatus("east", "to have heard of the fix", func(status v1alpha1.ClusterStatus) bool { return status.Commit == fix })
	f.requireUntouched("east", byHand)
	f.requireUntouched("west", untouched)
	values := f.valuesOf("east", "web")
	runbook.next("hubward resume")
	f.waitValue("west", "web", "80")
	forge.waitMark(fix, "hubward/checks", "success")
	forge.waitMark(bad, "hubward/checks", "failure")
	oncall.waitMessage(2, "Resolved")
	if status := runbook.next("hubward status"); strings.Contains(status, "Suspended") {
		t.Errorf("the status still has the suspension:\n%s", status)
	}
	wait.For(t, "the whole night to be on record", func() error {
		return contains(f.hubward("history", "web", "--cluster", "east").ok(), fix[:7], bad[:7], "raising the pool size by hand", "patch", "resume")
	})

	t.Log("a commit that passes its check and is bad all the same is rolled back by hand, until the next mends it")
	f.hubward("wait", push("8", "Shrink the pool")).ok()
	if seen := values("8"); !slices.Equal(seen, []string{"80", "8"}) {
		t.Errorf("the fix by hand was undone on the way: the value was %v", seen)
	}
	runbook.blocks = []string{rollBack}
	runbook.next("hubward rollback")
	f.waitValue("east", "web", "80")
	f.waitValue("west", "web", "80")
	f.hubward("wait", push("60", "Shrink the pool less")).ok()
	f.waitValue("west", "web", "60")
	oncall.requireCount(2)
}
