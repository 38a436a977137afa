package testcluster_test

import (
	"errors"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/hubward/hubward/internal/testcluster"
	"github.com/hubward/hubward/internal/wait"
)

func TestMain(m *testing.M) {
	testcluster.WithControllers()
	testcluster.Main(m)
}

func TestStrangersAreRefused(t *testing.T) {
	config := testcluster.Config(t)
	config.Impersonate.UserName = "viewer"
	_, err := kubernetes.NewForConfigOrDie(config).CoreV1().Secrets(testcluster.Namespace(t)).List(t.Context(), metav1.ListOptions{})
	if !apierrors.IsForbidden(err) {
		t.Fatalf("got %v, want Forbidden", err)
	}
}

func TestControllersCollectOrphans(t *testing.T) {
	configMaps := testcluster.Client(t).CoreV1().ConfigMaps(testcluster.Namespace(t))
	orphan := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
		Name:            "orphan",
		OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "ConfigMap", Name: "gone", UID: "gone"}},
	}}
	if _, err := configMaps.Create(t.Context(), orphan, metav1.CreateOptions{}); err != nil {
		t.Fatal(err)
	}
	wait.For(t, "the orphan to go", func() error {
		if _, err := configMaps.Get(t.Context(), "orphan", metav1.GetOptions{}); !apierrors.IsNotFound(err) {
			return errors.Join(errors.New("it is still there"), err)
		}
		return nil
	})
}
