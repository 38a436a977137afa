package testcluster_test

import (
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/hubward/hubward/internal/testkit/testcluster"
)

func TestMain(m *testing.M) { testcluster.Main(m) }

func TestStrangersAreRefused(t *testing.T) {
	config := testcluster.Config(t)
	config.Impersonate.UserName = "viewer"
	_, err := kubernetes.NewForConfigOrDie(config).CoreV1().Secrets(testcluster.Namespace(t)).List(t.Context(), metav1.ListOptions{})
	if !apierrors.IsForbidden(err) {
		t.Fatalf("got %v, want Forbidden", err)
	}
}
