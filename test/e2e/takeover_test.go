package e2e

import (
	"errors"
	"os"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/identity/agentidentity"
	"github.com/hubward/hubward/internal/testkit/localfleet"
	"github.com/hubward/hubward/internal/testkit/wait"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// startEast starts the principals and the agent of east, and leaves west's unjoined.
func (f *fleet) startEast() {
	f.t.Helper()
	f.startPrincipals()
	f.join("east")
	f.waitConnected("east")
}

func (f *fleet) giveToken(agent *localfleet.Agent, args ...string) {
	f.t.Helper()
	must(f.t, os.WriteFile(agent.TokenFile, []byte(f.admin(append([]string{"cluster", "join-token"}, args...)...).ok()), 0o600))
}

// restoreEastOntoWest makes the agent of west a copy of east's, and returns it unstarted.
func (f *fleet) restoreEastOntoWest() *localfleet.Agent {
	f.t.Helper()
	identity, err := f.client("east").CoreV1().Secrets(f.Namespace).Get(f.ctx(), agentidentity.SecretName, metav1.GetOptions{})
	must(f.t, err)
	copied := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: identity.Name}, Type: identity.Type, Data: identity.Data}
	_, err = f.client("west").CoreV1().Secrets(f.Namespace).Create(f.ctx(), copied, metav1.CreateOptions{})
	must(f.t, err)
	return f.agent("west")
}

// whichCluster returns the UID of the cluster that answers for east through the proxy, or nothing.
func (f *fleet) whichCluster() string {
	f.t.Helper()
	return f.kubectl("east", "get", "namespace", "kube-system", "-o", "jsonpath={.metadata.uid}").Stdout
}

// requireOnlyEastAnswers asks each replica several times.
func (f *fleet) requireOnlyEastAnswers() {
	f.t.Helper()
	east := f.direct("east", "get", "namespace", "kube-system", "-o", "jsonpath={.metadata.uid}").ok()
	for _, principal := range f.Principals {
		f.Relay.Route(principal.Address)
		answers := 0
		wait.For(f.t, "east to answer through "+principal.Name, func() error {
			if got := f.whichCluster(); got == east {
				answers++
			} else if got != "" {
				f.t.Fatalf("%s answered for %s", got, east)
			}
			if answers < 4 {
				return errors.New("it has not done so often enough")
			}
			return nil
		})
	}
}

func TestAJoinTokenMovesANameToAnotherClusterOnlyIfMadeTo(t *testing.T) {
	t.Parallel()
	f := newFleet(t, setup{Clusters: []string{"east", "west"}, Files: configMapApps("one", "app"), Unstarted: true})
	f.startEast()
	f.waitValue("east", "app", "one")
	east, stray := f.agent("east"), f.agent("west")
	token := f.admin("cluster", "join-token", "east").ok()
	tryElsewhere := func() {
		command := f.AdminCommand(f.ctx())
		command.Args = []string{f.Binary, "agent", "--ops-listen=", "--token", token, "--kubeconfig", stray.Cluster.Kubeconfig, "--namespace", f.Namespace}
		run(t, command).exits(1, "this is another cluster", "--replace")
	}
	tryElsewhere()
	east.Kill()
	f.waitConnection("east", v1alpha1.ConnectionDisconnected)
	tryElsewhere()

	// The slip has not spent the token, with which the cluster itself gets over losing its key.
	f.direct("east", "delete", "secret", agentidentity.SecretName, "--namespace", f.Namespace).ok()
	must(t, os.WriteFile(east.TokenFile, []byte(token), 0o600))
	f.startAgent("east")
	f.waitConnected("east")

	f.giveToken(stray, "east", "--replace")
	f.startAgent("west")
	f.waitValue("west", "app", "one")
	f.waitLog(east.Server, "another agent has joined")
}

func TestAnAgentRestoredOntoAnotherClusterNeverAnswersForIt(t *testing.T) {
	t.Parallel()
	f := newFleet(t, setup{Clusters: []string{"east", "west"}, Replicas: 2, Unstarted: true})
	f.startEast()
	east, twin := f.agent("east"), f.restoreEastOntoWest()
	east.Link.Route(f.Principals[0].Address)
	twin.Link.Route(f.Principals[1].Address)
	f.startAgent("west")
	f.waitLog(twin.Server, "two clusters use the name")
	f.waitTrouble("east", "two clusters use the name")
	f.requireOnlyEastAnswers()

	east.Kill()
	f.waitConnection("east", v1alpha1.ConnectionDisconnected)
	twin.Kill()
	f.startAgent("west")
	f.kubectl("east", "get", "--raw", "/version").exits(1, "ServiceUnavailable")
	f.admin("doctor", "east").exits(1, "two clusters use the name")
	f.startAgent("east")
	f.waitConnected("east")
	f.requireOnlyEastAnswers()
}
