package auth_test

import (
	"fmt"
	"slices"
	"testing"

	logtest "github.com/sirupsen/logrus/hooks/test"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/internal/kube/hub"
	"github.com/hubward/hubward/internal/testkit/authtest"
	"github.com/hubward/hubward/internal/testkit/testcluster"
	"github.com/hubward/hubward/internal/testkit/wait"
)

func TestMain(m *testing.M) { testcluster.Main(m) }

var must = authtest.Must

func TestReplicasThatStartTogetherShareOneAuthority(t *testing.T) {
	t.Parallel()
	client, err := hub.NewClient(testcluster.Config(t), testcluster.Namespace(t))
	must(t, err)
	issuers := make([]string, 8)
	var starts errgroup.Group
	for i := range issuers {
		starts.Go(func() error {
			log, _ := logtest.NewNullLogger()
			authority, err := auth.OpenAuthority(t.Context(), auth.AuthorityConfig{Hub: client, Caches: client.NewCaches(), Address: "hub.example.test:443", Log: log})
			if err == nil {
				issuers[i] = authority.Keyring().Issuer()
			}
			return err
		})
	}
	must(t, starts.Wait())
	if distinct := slices.Compact(issuers); len(distinct) != 1 {
		t.Errorf("the replicas have the authorities %q", distinct)
	}
}

func TestDeletedKeysArePutBackAndDamagedOnesIgnored(t *testing.T) {
	t.Parallel()
	h := authtest.NewHub(t)
	issuer := h.Authority.Keyring().Issuer()
	secrets := h.Client.Kube.CoreV1().Secrets(h.Client.Namespace)
	must(t, secrets.Delete(t.Context(), auth.SecretName, metav1.DeleteOptions{}))
	wait.For(t, "the keys to be back", func() error {
		keyring, err := auth.LoadKeyring(t.Context(), h.Client)
		if err == nil && keyring.Issuer() != issuer {
			return fmt.Errorf("the issuer is now %s", keyring.Issuer())
		}
		return err
	})

	_, err := secrets.Patch(t.Context(), auth.SecretName, types.MergePatchType, []byte(`{"stringData": {"ca.key": "oops"}}`), metav1.PatchOptions{})
	must(t, err)
	authtest.AwaitLog(t, h.Logged, "is damaged: ca.key")
	if h.Authority.Keyring().Issuer() != issuer {
		t.Error("the last good keys were dropped")
	}
}
