package admin

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/spf13/cobra"
	"google.golang.org/grpc"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/internal/identity/enroll"
	"github.com/hubward/hubward/internal/identity/issue"
	"github.com/hubward/hubward/internal/testkit/authtest"
	"github.com/hubward/hubward/internal/testkit/loopback"
	"github.com/hubward/hubward/internal/testkit/testcluster"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// withCluster stops the API server before testscript exits the process.
type withCluster struct{ *testing.M }

func (m withCluster) Run() int { return testcluster.Run(m.M) }

func TestMain(m *testing.M) {
	testscript.Main(withCluster{m}, map[string]func(){"hubward": func() {
		root := &cobra.Command{Use: "hubward"}
		root.AddCommand(Commands()...)
		os.Exit(cli.Execute(root))
	}})
}

// TestScripts gives each script a principal at $ADDRESS in namespace $HUB. It knows east, which has joined,
// and west, which has not. $SPOKE is a namespace with a service account that may do nothing, and nothing listens at $CLOSED.
func TestScripts(t *testing.T) {
	scripts, err := filepath.Glob("testdata/*.txtar")
	if len(scripts) == 0 {
		t.Fatalf("found no scripts: %v", err)
	}
	for _, script := range scripts {
		t.Run(strings.TrimSuffix(filepath.Base(script), ".txtar"), func(t *testing.T) {
			t.Parallel()
			variables := startPrincipal(t)
			testscript.Run(t, testscript.Params{Files: []string{script}, Setup: func(env *testscript.Env) error {
				env.Vars = append(env.Vars, variables...)
				return nil
			}})
		})
	}
}

func startPrincipal(t *testing.T) (variables []string) {
	h := authtest.NewHub(t)
	door := h.OpenDoor("", "")
	server := grpc.NewServer(grpc.Creds(door.AgentCredentials()))
	enroll.New(enroll.Config{Hub: h.Client, Caches: h.Caches, Authority: h.Authority, Revocations: h.Revocations, Log: h.Log}).Register(server)
	go issue.NewIssuer(issue.Config{Hub: h.Client, Log: h.Log}).Run(t.Context())
	go func() { _ = server.Serve(door.Agents()) }()
	t.Cleanup(server.Stop)

	east := &v1alpha1.Cluster{ObjectMeta: metav1.ObjectMeta{Name: "east", Labels: map[string]string{"env": "prod"}}}
	east.Spec.Agent = v1alpha1.AgentIdentity{Key: "key", JoinKey: "key", Issuer: h.Authority.Keyring().Issuer()}
	for _, cluster := range []*v1alpha1.Cluster{east, {ObjectMeta: metav1.ObjectMeta{Name: "west"}}} {
		_, err := h.Client.Clusters.Create(t.Context(), cluster, metav1.CreateOptions{})
		authtest.Must(t, err)
	}
	spoke := testcluster.Namespace(t)
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "powerless"}}
	_, err := h.Client.Kube.CoreV1().ServiceAccounts(spoke).Create(t.Context(), account, metav1.CreateOptions{})
	authtest.Must(t, err)
	closed, err := loopback.Reserve()
	authtest.Must(t, err)
	t.Cleanup(closed.Release)
	return []string{
		"KUBECONFIG=" + testcluster.Cluster(t).Kubeconfig, "HUB=" + h.Client.Namespace, "SPOKE=" + spoke, "ADDRESS=" + h.Address, "CLOSED=" + closed.Address(),
	}
}
