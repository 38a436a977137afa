package enroll_test

import (
	"errors"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/identity/agentidentity"
	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/internal/identity/grant"
	"github.com/hubward/hubward/internal/testkit/authtest"
	"github.com/hubward/hubward/internal/testkit/testcluster"
	"github.com/hubward/hubward/internal/testkit/wait"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func (p *principal) editPin(name string, edit func(*v1alpha1.AgentIdentity)) {
	must(p.t, p.Client.EditCluster(p.t.Context(), name, func(spec *v1alpha1.ClusterSpec) error { edit(&spec.Agent); return nil }))
}

// awaitJoin opens no stream, which would record the cluster again as soon as a test took it off the record.
func (a *agent) awaitJoin() { authtest.AwaitLog(a.t, a.logged, "Joined the hub") }

// tokenAgain is what the command line makes for a name that has joined.
func (p *principal) tokenAgain(name string, replace bool) string {
	return p.token(name, func(g *grant.Grant) { g.Replaces, g.AnyCluster = p.pinned(name).JoinKey, replace })
}

func TestAClusterWithNoUIDOnRecordComesBackByItsOldCertificate(t *testing.T) {
	t.Parallel()
	p := startPrincipal(t, 0)
	a := startAgent(t, config{Token: p.token("east")})
	a.awaitJoin()
	a.stop()
	// So a backup looks that release 1 made before the agent's last renewal.
	p.editPin("east", func(pinned *v1alpha1.AgentIdentity) { pinned.ClusterUID, pinned.Key = "", "older" })

	a.config.Token = p.tokenAgain("east", false)
	startAgent(t, config{Token: a.config.Token}).mustEnd("no record of which cluster")
	a.restart().connect("east")
	if p.pinned("east").ClusterUID == "" {
		t.Error("the join recorded no cluster")
	}
}

func TestAnAgentThatJoinedWithNoUIDIsHeldToTheClusterItConnectsFrom(t *testing.T) {
	t.Parallel()
	p := startPrincipal(t, 0)
	a := startAgent(t, config{Token: p.token("east")})
	a.awaitJoin()
	a.stop()
	uid := p.pinned("east").ClusterUID
	p.editPin("east", func(pinned *v1alpha1.AgentIdentity) { pinned.ClusterUID = "" })
	a.restart().connect("east")
	p.awaitPin("east", "the cluster to be recorded", func(pinned v1alpha1.AgentIdentity) bool { return pinned.ClusterUID == uid })
}

func TestATwinGetsNoStreamAndCannotRenew(t *testing.T) {
	t.Parallel()
	p := startPrincipal(t, 0)
	a := startAgent(t, config{Token: p.token("east")})
	open := a.connect("east")
	p.editPin("east", func(pinned *v1alpha1.AgentIdentity) { pinned.ClusterUID = "elsewhere" })
	mustFail(t, open.end(), "two clusters use the name")
	a.stop()

	secrets := testcluster.Client(t).CoreV1().Secrets(a.config.Namespace)
	due, err := secrets.Get(t.Context(), agentidentity.SecretName, metav1.GetOptions{})
	must(t, err)
	delete(due.Data, "renew-at")
	_, err = secrets.Update(t.Context(), due, metav1.UpdateOptions{})
	must(t, err)
	a = a.restart()
	authtest.AwaitLog(t, a.logged, "renewing the certificate: the principal at "+p.Address+": two clusters use the name")
	if pinned := p.pinned("east"); pinned.NextKey != "" || pinned.Key != pinned.JoinKey || pinned.Twin == nil {
		t.Errorf("the pin is %+v", pinned)
	}

	a.config.Token = p.tokenAgain("east", true)
	a.restart().connect("east")
	if twin := p.pinned("east").Twin; twin != nil {
		t.Errorf("the twin %+v outlived the join", twin)
	}
}

func TestAnAgentsRevocationsOutliveTheKeyThatSealedThem(t *testing.T) {
	t.Parallel()
	p := startPrincipal(t, 0)
	token, spent := p.Issue(auth.JoinToken, "east")
	a := startAgent(t, config{Token: token})
	a.connect("east")
	p.EditKeyring((*auth.Keyring).StartRotation)
	p.awaitPin("east", "a certificate from the new CA", func(pinned v1alpha1.AgentIdentity) bool { return pinned.Issuer == p.Authority.Keyring().Issuer() })
	p.EditKeyring((*auth.Keyring).FinishRotation)

	wait.For(t, "a copy that the new key opens", func() error {
		kept, err := testcluster.Client(t).CoreV1().Secrets(a.config.Namespace).Get(t.Context(), agentidentity.RevocationsSecretName, metav1.GetOptions{})
		if err == nil && p.Revocations.Remind(t.Context(), string(kept.Data["sealed"]))[spent] == 0 {
			return errors.New("it lacks the spent token")
		}
		return err
	})
}
