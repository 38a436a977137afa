package enroll_test

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/identity/agentidentity"
	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/internal/testkit/authtest"
	"github.com/hubward/hubward/internal/testkit/testcluster"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func TestAnAgentOutlivesItsCertificateAndASessionDoesNot(t *testing.T) {
	t.Parallel()
	p := startPrincipal(t, 9*time.Second)
	a := startAgent(t, config{Token: p.token("east")})
	mustFail(t, a.connect("east").end(), "expired at")
	a.connect("east")
	if pinned := p.pinned("east"); pinned.Key == pinned.JoinKey {
		t.Error("the renewal kept the key")
	}
}

func TestAnAgentKilledInMidRenewalKeepsAKeyThatWorks(t *testing.T) {
	t.Parallel()
	p := startPrincipal(t, 0)
	a := startAgent(t, config{Token: p.token("east")})
	a.connect("east")
	p.loseAnswersTo("Renew")
	p.EditKeyring((*auth.Keyring).StartRotation)
	authtest.Receive(t, "a renewal", p.lost)

	a = a.restart()
	a.connect("east")
	promised := p.pinned("east")
	if promised.Key != promised.JoinKey || promised.NextKey == "" {
		t.Fatalf("the pin is %+v", promised)
	}
	p.loseAnswersTo("nothing")
	p.awaitPin("east", "the renewal to finish", func(pinned v1alpha1.AgentIdentity) bool { return pinned.Key == promised.NextKey })
	a.restart().connect("east")
}

func TestARotationCutsNoSessionAndRetiresTheOldKey(t *testing.T) {
	t.Parallel()
	p := startPrincipal(t, 0)
	a := startAgent(t, config{Token: p.token("east")})
	open := a.connect("east")
	secrets := testcluster.Client(t).CoreV1().Secrets
	original, err := secrets(a.config.Namespace).Get(t.Context(), agentidentity.SecretName, metav1.GetOptions{})
	must(t, err)

	p.EditKeyring((*auth.Keyring).StartRotation)
	p.awaitPin("east", "a certificate from the new CA", func(pinned v1alpha1.AgentIdentity) bool { return pinned.Issuer == p.Authority.Keyring().Issuer() })

	elsewhere := testcluster.Namespace(t)
	_, err = secrets(elsewhere).Create(t.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: original.Name}, Data: original.Data}, metav1.CreateOptions{})
	must(t, err)
	stale, err := agentidentity.New(config{Kube: testcluster.Client(t), Namespace: elsewhere}).ProbeCertificate(t.Context())
	if err != nil || !strings.Contains(stale.Refusal, "pins another key") {
		t.Errorf("the replaced certificate gave %+v, %v", stale, err)
	}

	during := p.pinned("east").Key
	p.EditKeyring((*auth.Keyring).FinishRotation)
	p.awaitPin("east", "the agent to drop the old CA", func(pinned v1alpha1.AgentIdentity) bool { return pinned.Key != during })
	must(t, open.expectName("east"))
	tunnel, err := openSession(t.Context(), open.conn)
	must(t, err)
	must(t, tunnel.expectName("east"))
	a.restart().connect("east")
}

func TestAnAgentThatWasAwayCatchesUpWithARotation(t *testing.T) {
	t.Parallel()
	p := startPrincipal(t, 0)
	a := startAgent(t, config{Token: p.token("east")})
	a.connect("east")
	a.stop()
	p.EditKeyring((*auth.Keyring).StartRotation)
	a.restart().connect("east")
	p.awaitPin("east", "a certificate from the new CA", func(pinned v1alpha1.AgentIdentity) bool { return pinned.Issuer == p.Authority.Keyring().Issuer() })
}
