package revocation_test

import (
	"errors"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/internal/identity/grant"
	"github.com/hubward/hubward/internal/identity/revocation"
	"github.com/hubward/hubward/internal/testkit/authtest"
	"github.com/hubward/hubward/internal/testkit/testcluster"
	"github.com/hubward/hubward/internal/testkit/wait"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func TestMain(m *testing.M) { testcluster.Main(m) }

var must = authtest.Must

func awaitRevoked(t *testing.T, h *authtest.Hub, id string) {
	t.Helper()
	wait.For(t, "the token to be revoked", func() error {
		_, err := h.Grants.Get(t.Context(), id)
		if !errors.Is(err, grant.ErrNotFound) || !errors.Is(h.Revocations.CheckToken(t.Context(), id), grant.ErrNotFound) {
			return errors.New("it is not")
		}
		return nil
	})
}

func TestARunningPrincipalUndoesARestoreBeneathIt(t *testing.T) {
	t.Parallel()
	h := authtest.NewHub(t)
	_, leaver := h.Issue(auth.PersonToken, "leaver")
	_, stayer := h.Issue(auth.PersonToken, "stayer")
	secrets := h.Client.Kube.CoreV1().Secrets(h.Client.Namespace)
	backup, err := secrets.Get(t.Context(), grant.SecretName(leaver), metav1.GetOptions{})
	must(t, err)
	_, err = revocation.Tokens(t.Context(), h.Client, func(g *grant.Grant) bool { return g.ID == leaver })
	must(t, err)
	awaitRevoked(t, h, leaver)

	must(t, secrets.Delete(t.Context(), revocation.SecretName, metav1.DeleteOptions{}))
	backup.ResourceVersion, backup.UID = "", ""
	_, err = secrets.Create(t.Context(), backup, metav1.CreateOptions{})
	must(t, err)
	awaitRevoked(t, h, leaver)
	other := h.Replica()
	awaitRevoked(t, other, leaver)
	must(t, other.Revocations.CheckToken(t.Context(), stayer))
}

func TestAnAgentCanNeitherReadNorMakeACopy(t *testing.T) {
	t.Parallel()
	h, foreign := authtest.NewHub(t), authtest.NewHub(t)
	_, id := h.Issue(auth.PersonToken, "oncall")
	foreign.Revocations.Add(revocation.Set{id: 1 << 40})
	theirs, err := foreign.Revocations.Seal()
	must(t, err)
	if strings.Contains(theirs.Sealed, id) {
		t.Error("the copy shows what is in it")
	}
	plain := `{"` + id + `": 1099511627776}`
	forAnotherPurpose, err := h.Authority.Keyring().Seal("session/v1", []byte(plain))
	must(t, err)
	forAnotherPurpose = h.Authority.Keyring().Issuer()[:16] + "." + forAnotherPurpose
	for _, copied := range []string{theirs.Sealed, plain, forAnotherPurpose} {
		if kept := h.Revocations.Remind(t.Context(), copied); len(kept) > 0 {
			t.Errorf("%s was read as %v", copied, kept)
		}
	}
	must(t, h.Revocations.CheckToken(t.Context(), id))
}

func TestAnAgentHasACopyForABackupFromBeforeARotation(t *testing.T) {
	t.Parallel()
	h := authtest.NewHub(t)
	backup, kept := h.Authority.Keyring(), ""
	revoke := func(id string) {
		h.Revocations.Add(revocation.Set{id: 1 << 40})
		given, err := h.Revocations.Seal()
		must(t, err)
		kept = revocation.Keep(kept, given.Sealed)
	}
	revoke("before")
	h.EditKeyring((*auth.Keyring).StartRotation)
	revoke("during")
	h.EditKeyring((*auth.Keyring).FinishRotation)
	if retired := h.Revocations.Remind(t.Context(), kept); len(retired) > 0 {
		t.Errorf("the retired key still vouches for %v", retired)
	}
	revoke("after")
	if old, current := revocation.Open(backup, kept), revocation.Open(h.Authority.Keyring(), kept); len(old) != 2 || len(current) != 3 || len(strings.Fields(kept)) != 2 {
		t.Errorf("the old keys open %v, and the new ones %v", old, current)
	}
}

func TestAnAgentRevokedInItsClusterAloneStaysRevoked(t *testing.T) {
	t.Parallel()
	h := authtest.NewHub(t)
	pinned := v1alpha1.AgentIdentity{Key: "key", JoinKey: "key", Revoked: true}
	_, err := h.Client.Clusters.Create(t.Context(), &v1alpha1.Cluster{ObjectMeta: metav1.ObjectMeta{Name: "east"}, Spec: v1alpha1.ClusterSpec{Agent: pinned}}, metav1.CreateOptions{})
	must(t, err)
	isRevoked := func() error {
		cluster, err := h.Client.Clusters.Get(t.Context(), "east", metav1.GetOptions{})
		if err == nil && (!cluster.Spec.Agent.Revoked || !h.Revocations.HasAgent(pinned)) {
			return errors.New("it is not")
		}
		return err
	}
	wait.For(t, "the agent to be revoked", isRevoked)
	must(t, h.Client.EditCluster(t.Context(), "east", func(spec *v1alpha1.ClusterSpec) error { spec.Agent.Revoked = false; return nil }))
	wait.For(t, "the agent to be revoked again", isRevoked)
}
