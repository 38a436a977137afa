package enroll_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/identity/agentidentity"
	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/internal/identity/grant"
	"github.com/hubward/hubward/internal/testkit/authtest"
	"github.com/hubward/hubward/internal/testkit/loopback"
)

type config = agentidentity.Config

func reusable(g *grant.Grant) { g.Reusable = true }

func TestATokenJoinsOnceAndARestartIgnoresIt(t *testing.T) {
	t.Parallel()
	p := startPrincipal(t, 0)
	token := p.token("east")
	a := startAgent(t, config{Token: token})
	a.connect("east")
	key := p.pinned("east").Key

	startAgent(t, config{Token: token}).mustEnd("already been used")
	a.restart().connect("east")
	if p.pinned("east").Key != key {
		t.Error("the pin moved")
	}
	must(t, p.Client.Clusters.Delete(t.Context(), "east", metav1.DeleteOptions{}))
	startAgent(t, config{Token: token}).mustEnd("already been used")
}

func TestABadTokenEndsTheAgentWithTheReason(t *testing.T) {
	t.Parallel()
	p := startPrincipal(t, 0)
	person, _ := p.Issue(auth.PersonToken, "oncall")
	revoked, id := p.Issue(auth.JoinToken, "edge-*", reusable)
	must(t, p.Grants.Delete(t.Context(), id))
	for reason, given := range map[string]config{
		"expired at":          {Token: p.token("east", func(g *grant.Grant) { g.Expires = time.Now().Add(-time.Minute) })},
		"another hub":         {Token: startPrincipal(t, 0).token("east"), Address: p.Address},
		"was revoked":         {Token: revoked, Name: "edge-1"},
		"not a join token":    {Token: person},
		"not a Hubward token": {Token: "hello"},
		"has no token":        {},
		"no such file":        {TokenFile: filepath.Join(t.TempDir(), "missing")},
		`not "west"`:          {Token: p.token("east"), Name: "west"},
		"give the agent a":    {Token: p.token("edge-*", reusable)},
		`"core-1" does not`:   {Token: p.token("edge-*", reusable), Name: "core-1"},
	} {
		startAgent(t, given).mustEnd(reason)
	}
}

func TestOfAgentsThatRaceForATokenOneWins(t *testing.T) {
	t.Parallel()
	const racers = 5
	p := startPrincipal(t, 0)
	token := p.token("east")
	ended := make(chan error, racers)
	agents := make([]*agent, racers)
	for i := range agents {
		agents[i] = startAgent(t, config{Token: token})
		go func() { ended <- <-agents[i].ended }()
	}
	for range racers - 1 {
		mustFail(t, authtest.Receive(t, "a loser", ended), "already been used")
	}
	authtest.AwaitLog(t, p.Logged, "A cluster joined")
}

func TestAJoinWhoseAnswerWasLostFinishesAfterARestart(t *testing.T) {
	t.Parallel()
	p := startPrincipal(t, 0)
	p.loseAnswersTo("Join")
	token := p.token("east")
	a := startAgent(t, config{Token: token})
	authtest.Receive(t, "a join", p.lost)
	a.stop()

	p.loseAnswersTo("nothing")
	startAgent(t, config{Token: token}).mustEnd("already been used")
	a.restart().connect("east")
}

func TestAnAgentWaitsForThePrincipalAtAnyAddress(t *testing.T) {
	t.Parallel()
	p := startPrincipal(t, 0)
	relay, err := loopback.StartRelay(p.Address)
	must(t, err)
	defer relay.Close()
	relay.Cut()
	a := startAgent(t, config{Token: p.token("east"), Address: relay.Address()})
	authtest.AwaitLog(t, a.logged, "the principal at "+relay.Address())
	relay.Restore()
	a.connect("east")
}

func TestAReusableTokenNeverTakesANameThatHasJoined(t *testing.T) {
	t.Parallel()
	p := startPrincipal(t, 0)
	token := p.token("edge-*", reusable)
	first := startAgent(t, config{Token: token, Name: "edge-1"}).connect("edge-1")
	startAgent(t, config{Token: token, Name: "edge-2"}).connect("edge-2")

	startAgent(t, config{Token: token, Name: "edge-1"}).mustEnd("has already joined")
	must(t, first.expectName("edge-1"))
	p.revoke("edge-2")
	startAgent(t, config{Token: token, Name: "edge-2"}).mustEnd("was revoked")
}

func TestOnlyATokenMadeAfterAJoinDisplacesTheAgent(t *testing.T) {
	t.Parallel()
	p := startPrincipal(t, 0)
	spare := p.token("east")
	first := startAgent(t, config{Token: p.token("east")}).connect("east")
	startAgent(t, config{Token: spare}).mustEnd("has already joined")

	replacing := p.token("east", func(g *grant.Grant) { g.Replaces = p.pinned("east").JoinKey })
	startAgent(t, config{Token: replacing}).connect("east")
	mustFail(t, first.end(), "another agent has joined")
}

func TestRevokingEndsSessionsAndTheRunningAgentTakesANewToken(t *testing.T) {
	t.Parallel()
	p := startPrincipal(t, 0)
	file := filepath.Join(t.TempDir(), "token")
	must(t, os.WriteFile(file, []byte("\ufeff"+p.token("east")+"\r\n"), 0o600))
	a := startAgent(t, config{TokenFile: file})
	open := a.connect("east")

	p.revoke("east")
	mustFail(t, open.end(), "was revoked")
	_, err := a.tryConnect("east")
	mustFail(t, err, "was revoked")

	must(t, os.WriteFile(file, []byte(p.token("east")), 0o600))
	open = a.connect("east")
	must(t, p.Client.Clusters.Delete(t.Context(), "east", metav1.DeleteOptions{}))
	mustFail(t, open.end(), "was removed")
}

func TestAnAgentJoinsAHubThatLostAllState(t *testing.T) {
	t.Parallel()
	before, after := startPrincipal(t, 0), startPrincipal(t, 0)
	relay, err := loopback.StartRelay(before.Address)
	must(t, err)
	defer relay.Close()
	a := startAgent(t, config{Token: before.token("east"), Address: relay.Address()})
	a.connect("east")

	relay.Route(after.Address)
	_, err = a.tryConnect("east")
	mustFail(t, err, "the hub has new keys")
	a.config.Token = after.token("east")
	a.restart().connect("east")
}
