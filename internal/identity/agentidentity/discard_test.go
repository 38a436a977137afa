package agentidentity

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/internal/testkit/authtest"
	"github.com/hubward/hubward/internal/testkit/testcluster"
	"github.com/hubward/hubward/internal/testkit/wait"
)

func TestMain(m *testing.M) { testcluster.Main(m) }

func TestOnlyTheTokenThatWasJoinedWithLeavesTheNamespace(t *testing.T) {
	h := authtest.NewHub(t)
	used, id := h.Issue(auth.JoinToken, "east")
	next, _ := h.Issue(auth.JoinToken, "east")
	namespace := testcluster.Namespace(t)
	secrets := testcluster.Client(t).CoreV1().Secrets(namespace)
	for name, data := range map[string]map[string]string{
		"hubward-join-token-5f7": {"token": used + "\n"},
		"hubward-join-token":     {"token": next},
		"own":                    {"token": used, "password": "kept"},
		"env":                    {"env": "A=b\nHUBWARD_TOKEN=" + used + "\n"},
		"immutable":              {"token": used},
	} {
		meta := metav1.ObjectMeta{Name: name, Annotations: map[string]string{corev1.LastAppliedConfigAnnotation: "all of it"}}
		_, err := secrets.Create(t.Context(), &corev1.Secret{ObjectMeta: meta, StringData: data, Immutable: new(name == "immutable")}, metav1.CreateOptions{})
		authtest.Must(t, err)
	}

	identity := New(Config{Kube: testcluster.Client(t), Namespace: namespace, Log: h.Log})
	identity.use(&state{joinToken: id})
	var running sync.WaitGroup
	running.Go(func() { identity.discardToken(t.Context()) })
	t.Cleanup(running.Wait)

	want := "env map[env:A=b\nHUBWARD_TOKEN=\n] 0\nhubward-join-token map[token:" + next + "] 1\nimmutable map[token:] 0\nown map[password:kept token:] 0\n"
	wait.For(t, "the token to go", func() error {
		list, err := secrets.List(t.Context(), metav1.ListOptions{})
		if err != nil {
			return err
		}
		var got strings.Builder
		for _, secret := range list.Items {
			fmt.Fprintf(&got, "%s %s %d\n", secret.Name, secret.Data, len(secret.Annotations))
		}
		if got.String() != want {
			return fmt.Errorf("the namespace has\n%s", &got)
		}
		return nil
	})
}

func TestATokenWithinOtherTextLeavesHelmsRecord(t *testing.T) {
	token, id := authtest.NewHub(t).Issue(auth.JoinToken, "east")
	record := func(env string) string {
		return fmt.Sprintf(`{"config":{"env":%q},"manifest":"env: %s"}`, env, base64.StdEncoding.EncodeToString([]byte(env)))
	}
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	_, err := io.WriteString(zipper, record("HUBWARD_TOKEN="+token+"\nA=b"))
	authtest.Must(t, err)
	authtest.Must(t, zipper.Close())

	cleaned, _ := recordWithoutToken(base64.StdEncoding.AppendEncode(nil, zipped.Bytes()), func(_ string, claims *auth.Claims) bool { return claims.ID == id })
	unzipped, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(cleaned)))
	authtest.Must(t, err)
	if got, err := io.ReadAll(unzipped); err != nil || string(got) != record("HUBWARD_TOKEN=\nA=b") {
		t.Errorf("got %v and %s", err, got)
	}
}
