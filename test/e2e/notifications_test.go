package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/testkit/gitea"
	"github.com/hubward/hubward/internal/testkit/gittest"
	"github.com/hubward/hubward/internal/testkit/wait"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const notifyingRepo = `apiVersion: hubward.io/v1alpha1
kind: ControlRepo
spec:
  notifications:
    - {name: oncall, type: slack, secretRef: {name: oncall}, events: [failed, halted, approval]}
    - {name: dead, type: webhook, secretRef: {name: dead}, events: [halted]}
    - {name: stuck, type: teams, secretRef: {name: stuck}}
    - {name: thief, type: webhook, secretRef: {name: forge}}
    - {name: west, type: webhook, secretRef: {name: west}, events: [halted, suspended, offline, complete], clusters: {matchLabels: {cluster: west}}}
    - {name: checks, type: commitStatus}
    - {name: astray, type: commitStatus, secretRef: {name: oncall}}
`

func notifyingProject(repoURL string) files {
	return files{"appsets/pay.yaml": `apiVersion: hubward.io/v1alpha1
kind: Project
metadata: {name: pay}
spec:
  documents: [{repoURL: "` + repoURL + `", path: "deploy/**"}]
  permit: {namespaces: [$NS]}
  notifications:
    - {name: team, type: webhook, secretRef: {name: team}, events: [failed]}
    - {name: checks, type: commitStatus, secretRef: {name: statuses}}
`}
}

func teamsApp(repoURL, namespace string) files {
	return configMapApp("ledger", "good").with(files{"deploy/ledger.yaml": `apiVersion: hubward.io/v1alpha1
kind: AppSet
metadata: {name: ledger}
spec:
  generators: [{clusters: {}}]
  template:
    metadata: {name: ledger}
    spec:
      destination: {namespace: ` + namespace + `}
      source: {repoURL: "` + repoURL + `", path: apps/ledger}
`})
}

func TestEachCauseIsToldOnceThroughAChangeOfLeaderAndPastADeadReceiver(t *testing.T) {
	t.Parallel()
	forge := gitea.New(t, nil)
	control, theirs, teams := newForgeRepo(t, forge, "fleet"), newForgeRepo(t, forge, "pay"), gittest.New(t)
	web := wavedApp("good", wave("canary", ""))
	web["appsets/web.yaml"] = strings.Replace(web["appsets/web.yaml"], "{waves:", "{onFailure: rollback, waves:", 1)
	f := newFleet(t, setup{
		Clusters: []string{"east", "west"}, Replicas: 2, Unstarted: true, PrincipalFlags: []string{"--heartbeat", "1s", "--poll-interval", "300ms"},
		Files: web.with(notifyingProject(theirs.url())).with(files{"hubward.yaml": notifyingRepo, "clusters.yaml": "east: {wave: canary}\nwest: {}\n"}),
		Repo:  func(repo *gittest.Repo) string { control.push(repo); return control.url() },
	})
	teams.Commit(teamsApp(theirs.url(), f.ns))
	theirs.push(teams)
	f.trustForge(forge)
	f.createHubSecret("statuses", nil, forgeLogin(t, forge, forge.URL+"/api/v1"))
	oncall, dead, stuck, west, team := f.newReceiver("oncall"), f.newReceiver("dead"), f.newReceiver("stuck"), f.newReceiver("west"), f.newReceiver("team")
	dead.answer(http.StatusServiceUnavailable)
	stuck.answer(neverAnswers)
	f.start()
	control.waitMark(f.repo.Head(), "hubward/checks", "success")
	theirs.waitMark(teams.Head(), "hubward/pay/checks", "success")
	f.hubward("notifications", "test", "oncall").exits(0, "oncall has taken the test")
	oncall.waitMessage(1, "A test by")

	f.repo.Write(refusedByTheAPIServer)
	f.repo.Git("add", "-A")
	f.repo.Git("commit", "-qm", "Wake <!channel> up", "--author", "Night Owl <owl@example.test>")
	bad := control.push(f.repo)
	oncall.waitMessage(2, "web has failed at wave canary and rolls back", "Not_A_Name", bad[:7], "Night Owl", "Wake &lt;!channel&gt; up", "/ui/rollouts")
	control.waitMark(bad, "hubward/checks", "failure", "canary")
	f.waitRollout(v1alpha1.RolloutAborted, "canary")
	wait.For(t, "warnings", func() error {
		return contains(f.hubward("status").Stdout,
			"dead is not delivered: the server answered 503", "thief is not delivered: the Secret forge has another purpose", "the url in Secret oncall is not a prefix")
	})
	leader := f.leader()
	f.waitMetric(leader.Server, `hubward_notification_failing{notification="dead"}`, 1)
	f.waitMetric(leader.Server, `hubward_notification_queued{notification="oncall"}`, 0)

	must(t, leader.Stop())
	dead.answer(http.StatusOK)
	dead.waitMessage(1, "io.hubward.notification.halted", bad)
	f.startPrincipals()
	f.commit(files{"hubward.yaml": notifyingRepo + "  apSets: []\n"})
	broken := control.push(f.repo)
	oncall.waitMessage(3, "hubward.yaml:12", "apSets", broken[:7])
	control.waitMark(broken, "hubward/checks", "failure", "hubward.yaml:12")
	f.commit(files{"hubward.yaml": notifyingRepo})
	control.push(f.repo)
	oncall.waitMessage(4, "Resolved: An error holds")
	f.repo.Remove("apps/web/invalid.yaml")
	control.waitMark(control.push(f.repo), "hubward/checks", "success")
	oncall.waitMessage(5, "Resolved: The rollout of web")
	dead.waitMessage(2, "io.hubward.notification.ended")
	control.waitMark(bad, "hubward/checks", "failure", "canary")

	f.commit(wavedApp("better", wave("canary", "approval: manual")))
	gated := control.push(f.repo)
	oncall.waitMessage(6, "Wave canary of web awaits approval", gated[:7])
	control.waitMark(gated, "hubward/checks", "pending")
	f.hubward("rollout", "promote", "web").ok()
	oncall.waitMessage(7, "No longer waiting")
	control.waitMark(gated, "hubward/checks", "success")
	west.waitAny("The rollout of web is complete", gated)

	// The team hears of its own app, and has heard of nothing else.
	teams.Commit(files{"apps/ledger/invalid.yaml": configMapManifest("Nor_This", "x")})
	theirBad := theirs.push(teams)
	team.waitMessage(1, "App ledger has failed", "Nor_This", theirBad, "?project=pay")
	oncall.waitMessage(8, "App ledger has failed")
	theirs.waitMark(theirBad, "hubward/pay/checks", "failure", "ledger on ")

	f.hubward("suspend", "web", "--all", "--reason", "a hot fix", "--yes").ok()
	west.waitAny("has suspended web on 2 clusters", "a hot fix")
	f.agent("west").Kill()
	west.waitAny("Cluster west is offline")
	if all := strings.Join(west.messages(), "\n"); strings.Contains(all, "canary") {
		t.Errorf("a receiver for west was told of the canary: %s", all)
	}

	f.hubward("notifications", "test", "checks", "--project", "pay").ok()
	theirs.waitMark(theirBad, "hubward/pay/checks/test", "success")
	f.hubward("notifications", "test", "thief").exits(1, "another purpose")
	f.hubward("notifications", "test", "nobody").exits(1, "there is no notification")
	viewer := f.Dir + "/viewer.kubeconfig"
	must(t, f.WriteKubeconfig(f.ctx(), viewer, "--user", "viewer"))
	f.hubward("notifications", "test", "oncall", "--kubeconfig", viewer).exits(1, "notifications/test")
	oncall.requireCount(8)
	dead.requireCount(2)
	team.requireCount(1)
	for _, replica := range f.Principals {
		if strings.Contains(replica.Log(), receiverPath) {
			t.Errorf("%s has logged a receiver's address", replica.Name)
		}
	}
}
