package e2e

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/identity/agentidentity"
	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/internal/identity/revocation"
	"github.com/hubward/hubward/internal/testkit/localfleet"
	"github.com/hubward/hubward/internal/testkit/wait"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// backUpIdentities returns a function that stops the principals and puts the hub's Secrets and pins back, on machines
// with empty caches. With keepUIDs the keys' Secret stays the same object, as it does in a snapshot of etcd.
func (f *fleet) backUpIdentities(keepUIDs bool) (restore func()) {
	f.t.Helper()
	secrets := f.Hub.Client.CoreV1().Secrets(f.Namespace)
	wait.For(f.t, "the principal to finish starting", func() error {
		_, err := secrets.Get(f.ctx(), revocation.SecretName, metav1.GetOptions{})
		return err
	})
	saved, err := secrets.List(f.ctx(), metav1.ListOptions{})
	must(f.t, err)
	clusters, err := f.HubClient.Clusters.List(f.ctx(), metav1.ListOptions{})
	must(f.t, err)
	return func() {
		for _, principal := range f.Principals {
			principal.Kill()
			must(f.t, os.RemoveAll(principal.CacheDir))
		}
		for _, secret := range saved.Items {
			if keepUIDs && secret.Name == auth.SecretName {
				continue
			}
			if err := secrets.Delete(f.ctx(), secret.Name, metav1.DeleteOptions{}); !apierrors.IsNotFound(err) {
				must(f.t, err)
			}
			secret.ResourceVersion, secret.UID = "", ""
			_, err := secrets.Create(f.ctx(), &secret, metav1.CreateOptions{})
			must(f.t, err)
		}
		for _, cluster := range clusters.Items {
			must(f.t, f.HubClient.EditCluster(f.ctx(), cluster.Name, func(spec *v1alpha1.ClusterSpec) error { *spec = cluster.Spec; return nil }))
		}
	}
}

// waitKept waits until a cluster's agent has stored all that the hub has revoked.
func (f *fleet) waitKept(cluster string) {
	f.t.Helper()
	keyring, err := auth.LoadKeyring(f.ctx(), f.HubClient)
	must(f.t, err)
	wait.For(f.t, cluster+" to keep the revocations", func() error {
		var kept, revoked *corev1.Secret
		if kept, err = f.client(cluster).CoreV1().Secrets(f.Namespace).Get(f.ctx(), agentidentity.RevocationsSecretName, metav1.GetOptions{}); err != nil {
			return err
		}
		if revoked, err = f.Hub.Client.CoreV1().Secrets(f.Namespace).Get(f.ctx(), revocation.SecretName, metav1.GetOptions{}); err != nil {
			return err
		}
		content, err := json.Marshal(revocation.Open(keyring, string(kept.Data["sealed"])))
		return errors.Join(err, contains(string(content), string(revoked.Data["revoked.json"])))
	})
}

func (f *fleet) colleague(name string, flags ...string) (kubeconfig string) {
	f.t.Helper()
	kubeconfig = filepath.Join(f.Dir, name+".kubeconfig")
	must(f.t, f.WriteKubeconfig(f.ctx(), kubeconfig, append([]string{"--user", name, "--group", localfleet.OperatorGroup}, flags...)...))
	return kubeconfig
}

func (f *fleet) askFleet(kubeconfig, address string) outcome {
	f.t.Helper()
	return run(f.t, f.kubectlCommand(kubeconfig, "--server", "https://"+address, "get", "--raw", v1alpha1.APIPath+"/fleet"))
}

func TestNothingRevokedComesBackWithASnapshotOfEtcd(t *testing.T) {
	t.Parallel()
	f := newFleet(t, setup{Clusters: []string{"east", "west"}, Replicas: 2})
	stayer, leaver := f.kubeconfig(), f.colleague("leaver")
	reusable := f.admin("cluster", "join-token", "edge-*", "--reusable").ok()
	restore := f.backUpIdentities(true)

	// West is away, and so knows of none of this, and is the first to come back.
	f.agent("west").Link.Cut()
	f.admin("token", "revoke", "--user", "leaver", strings.TrimSpace(reusable)).ok()
	f.admin("cluster", "revoke", "west").ok()
	f.waitKept("east")
	f.agent("east").Kill()
	restore()
	f.agent("west").Link.Restore()
	f.agent("east").Link.Route(f.Principals[1].Address)
	f.startPrincipals()
	f.startAgent("east")

	for _, principal := range f.Principals {
		f.askFleet(leaver, principal.Address).exits(1, "revoked")
		f.askFleet(stayer, principal.Address).ok()
	}
	f.hubward("doctor", "edge-1", "--token", reusable, "--kubeconfig", os.DevNull).exits(1, "the token was revoked")
	f.waitConnection("west", v1alpha1.ConnectionRevoked)
}

func TestARestoredHubTakesNoOldTokenUntilAnAgentIsBack(t *testing.T) {
	t.Parallel()
	f := newFleet(t, setup{})
	stayer, leaver := f.kubeconfig(), f.colleague("leaver")
	restore := f.backUpIdentities(false)
	f.admin("token", "revoke", "--user", "leaver").ok()
	f.waitKept("east")
	f.agent("east").Kill()
	restore()
	f.startPrincipals()

	f.askFleet(f.colleague("newcomer"), f.Address).ok()
	f.askFleet(leaver, f.Address).exits(1, "restored from a backup")
	f.startAgent("east")
	wait.For(t, "the other tokens to work", func() error { return contains(f.askFleet(stayer, f.Address).Stdout, "east") })
	f.askFleet(leaver, f.Address).exits(1, "revoked")

	// After a restart, which might be a snapshot of etcd, it takes no agent to read.
	f.agent("east").Kill()
	must(t, f.principal().Stop())
	f.startPrincipals()
	f.askFleet(stayer, f.Address).ok()
	sync := func() outcome {
		return run(t, f.kubectlCommand(stayer, "--server", "https://"+f.Address, "create", "--raw", v1alpha1.APIPath+"/clusters/east/sync", "-f", os.DevNull))
	}
	sync().exits(1, "can only read")
	f.startAgent("east")
	wait.For(t, "the token to get further", func() error { return contains(sync().Stderr, "BadRequest") })
}
