package secretstore_test

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/hubward/hubward/internal/kube/secretstore"
	"github.com/hubward/hubward/internal/testkit/testcluster"
)

func TestMain(m *testing.M) { testcluster.Main(m) }

func newStore(t *testing.T) (*secretstore.Store, corev1client.SecretInterface) {
	t.Helper()
	t.Parallel()
	secrets := kubernetes.NewForConfigOrDie(testcluster.Config(t)).CoreV1().Secrets(testcluster.Namespace(t))
	return secretstore.New(secrets, "test"), secrets
}

func incompressible(seed byte, size int) []byte {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(content)
	return content
}

func save(t *testing.T, store *secretstore.Store, content []byte, previous secretstore.Revision) secretstore.Revision {
	t.Helper()
	revision, err := store.Save(t.Context(), "record", content, previous)
	if err != nil {
		t.Fatal(err)
	}
	return revision
}

func expectRecord(t *testing.T, store *secretstore.Store, secrets corev1client.SecretInterface, content []byte, wantSecrets int) {
	t.Helper()
	records, err := store.LoadAll(t.Context())
	if err != nil || !bytes.Equal(records["record"].Content, content) {
		t.Fatalf("read %d bytes (%v), want the %d that were saved", len(records["record"].Content), err, len(content))
	}
	if list, err := secrets.List(t.Context(), metav1.ListOptions{}); err != nil || len(list.Items) != wantSecrets {
		t.Fatalf("there are %d Secrets (%v), want %d", len(list.Items), err, wantSecrets)
	}
}

func TestARecordGrowsPastOneSecretAndShrinksAgain(t *testing.T) {
	store, secrets := newStore(t)
	var revision secretstore.Revision
	for i, step := range []struct{ bytes, secrets int }{{10, 1}, {2 << 20, 3}, {1 << 20, 2}, {0, 1}} {
		content := incompressible(byte(i), step.bytes)
		revision = save(t, store, content, revision)
		expectRecord(t, store, secrets, content, step.secrets)
	}
	if err := store.Delete(t.Context(), "record"); err != nil {
		t.Fatal(err)
	}
	expectRecord(t, store, secrets, nil, 0)
}

func TestAWriteOverAnOldRevisionLeavesTheRecordWhole(t *testing.T) {
	store, _ := newStore(t)
	old := save(t, store, []byte("first"), secretstore.Revision{})
	winner := incompressible(1, 1<<20)
	save(t, store, winner, old)
	for _, stale := range []secretstore.Revision{old, {}} {
		if _, err := store.Save(t.Context(), "record", incompressible(2, 1<<20), stale); !secretstore.IsStale(err) {
			t.Fatalf("the late write gave %v", err)
		}
	}
	if record, err := store.Load(t.Context(), "record"); err != nil || !bytes.Equal(record.Content, winner) {
		t.Fatalf("the winner's content is lost (%v)", err)
	}
}

func TestADamagedOrNewerRecordIsAnErrorAndNotAnEmptyOne(t *testing.T) {
	store, secrets := newStore(t)
	for key, want := range map[string]string{"content": "damaged", "format": "upgrade", "shards": "shard 1"} {
		if err := store.Delete(t.Context(), "record"); err != nil {
			t.Fatal(err)
		}
		save(t, store, []byte("content"), secretstore.Revision{})
		head, err := secrets.Get(t.Context(), store.SecretName("record"), metav1.GetOptions{})
		if err != nil {
			t.Fatal(err)
		}
		head.Data[key] = []byte("2")
		if _, err := secrets.Update(t.Context(), head, metav1.UpdateOptions{}); err != nil {
			t.Fatal(err)
		}
		if _, err := store.Load(t.Context(), "record"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("with another %s: %v", key, err)
		}
	}
}
