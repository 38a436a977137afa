package e2e

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	certutil "k8s.io/client-go/util/cert"

	"github.com/hubward/hubward/internal/testkit/devtool"
	"github.com/hubward/hubward/internal/testkit/loopback"
	"github.com/hubward/hubward/internal/testkit/wait"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// openWatch starts kubectl on a watch through the proxy. Once it has listed, it returns a check that passes
// when kubectl has exited.
func (f *fleet) openWatch(kubeconfig string) (ended func() error) {
	f.t.Helper()
	command := f.kubectlCommand(kubeconfig, "get", "--raw", "/api/v1/namespaces?watch=true&fieldSelector=metadata.name=default")
	output, err := command.StdoutPipe()
	must(f.t, errors.Join(err, command.Start()))
	_, err = output.Read(make([]byte, 1))
	must(f.t, err)
	var exited atomic.Bool
	go func() {
		_, _ = io.Copy(io.Discard, output)
		_ = command.Wait()
		// A kubectl that ran out of patience and was killed does not count.
		exited.Store(command.ProcessState.Exited())
	}()
	return func() error {
		if !exited.Load() {
			return errors.New("kubectl is still watching")
		}
		return nil
	}
}

// waitProxy waits until a kubeconfig reaches its current cluster.
func (f *fleet) waitProxy(kubeconfig string) {
	f.t.Helper()
	wait.For(f.t, "the proxy to answer", func() error {
		if output, err := f.kubectlCommand(kubeconfig, "get", "--raw", "/version").CombinedOutput(); err != nil {
			return fmt.Errorf("%w: %s", err, output)
		}
		return nil
	})
}

func TestAUsedExpiredOrForeignTokenEndsTheAgent(t *testing.T) {
	t.Parallel()
	f, foreign := newFleet(t, setup{}), newFleet(t, setup{Unstarted: true})
	foreign.startPrincipals()
	used, err := os.ReadFile(f.agent("east").TokenFile)
	must(t, err)
	expiring := strings.TrimSpace(f.admin("cluster", "join-token", "west", "--ttl", "1s").ok())
	elsewhere := []string{"--kubeconfig", f.agent("east").Cluster.Kubeconfig, "--namespace", f.ns, "--principal", f.Address}
	wait.For(t, "the token to expire", func() error {
		return contains(run(t, exec.CommandContext(f.ctx(), f.Binary, append([]string{"doctor", "--token", expiring}, elsewhere...)...)).Stdout, "expired at")
	})

	for reason, token := range map[string]string{
		"already been used": string(used),
		"expired at":        expiring,
		"another hub":       foreign.admin("cluster", "join-token", "west").ok(),
	} {
		agent := run(t, exec.CommandContext(f.ctx(), f.Binary, append([]string{"agent", "--ops-listen=", "--token", token}, elsewhere...)...))
		agent.exits(1, reason)
		if strings.Contains(agent.Stderr+f.principal().Log(), strings.TrimSpace(token)) {
			t.Errorf("the token that is refused as %q is in a log", reason)
		}
	}
}

func TestARevokedClusterIsCutOffAndJoinsAgain(t *testing.T) {
	t.Parallel()
	f := newFleet(t, setup{Files: configMapApps("one", "kept", "changed")})
	kept := f.waitValue("east", "kept", "one")
	f.waitProxy(f.kubeconfig())
	watchEnded := f.openWatch(f.kubeconfig())

	f.admin("cluster", "revoke", "east").ok()
	wait.For(t, "the tunnel to close", watchEnded)
	f.waitConnection("east", v1alpha1.ConnectionRevoked)
	f.waitLog(f.agent("east").Server, "was revoked")
	f.kubectl("east", "get", "--raw", "/version").exits(1, "ServiceUnavailable")
	f.admin("doctor", "east").exits(1, "east was revoked")
	f.commit(configMapApp("changed", "two"))

	must(t, os.WriteFile(f.agent("east").TokenFile, []byte(f.admin("cluster", "join-token", "east").ok()), 0o600))
	f.waitValue("east", "changed", "two")
	f.waitProxy(f.kubeconfig())
	f.requireUntouched("east", kept)
}

func TestAFleetOutlivesItsAgentsCertificates(t *testing.T) {
	t.Parallel()
	f := newFleet(t, setup{Files: configMapApps("one", "app"), PrincipalFlags: []string{"--agent-cert-ttl", "12s"}})
	f.waitLog(f.agent("east").Server, "Renewed the certificate", "expired at")
	f.commit(configMapApp("app", "two"))
	f.waitValue("east", "app", "two")
	f.waitProxy(f.kubeconfig())
}

func TestRotatingTheKeysDropsNoAgent(t *testing.T) {
	t.Parallel()
	f := newFleet(t, setup{Files: configMapApps("one", "app")})
	before, during := f.kubeconfig(), filepath.Join(f.Dir, "during.kubeconfig")
	f.waitProxy(before)

	f.admin("authority", "rotate").ok()
	must(t, f.WriteOperatorKubeconfig(f.ctx(), during))
	f.kubectl("east", "get", "--raw", "/version").ok()
	watchEnded := f.openWatch(during)
	f.admin("authority", "finish").ok()
	wait.For(t, "the agent to drop the old CA", func() error {
		secret, err := f.client("east").CoreV1().Secrets(f.Namespace).Get(f.ctx(), "hubward-agent-identity", metav1.GetOptions{})
		if err == nil && strings.Count(string(secret.Data["ca.crt"]), "BEGIN") != 1 {
			return errors.New("it trusts two")
		}
		return err
	})

	f.commit(configMapApp("app", "two"))
	f.waitValue("east", "app", "two")
	f.kubectl("east", "get", "--raw", "/version").exits(1, "unknown authority")
	if watchEnded() == nil {
		t.Error("a watch through the agent's tunnel was cut")
	}
	f.agent("east").Link.Cut()
	f.agent("east").Link.Restore()
	f.commit(configMapApp("app", "three"))
	f.waitValue("east", "app", "three")
	f.waitProxy(during)
}

func TestRevokingAPersonsTokenEndsTheirWatch(t *testing.T) {
	t.Parallel()
	f := newFleet(t, setup{})
	f.waitProxy(f.kubeconfig())
	watchEnded := f.openWatch(f.kubeconfig())
	f.admin("token", "revoke", "--user", "operator").ok()
	wait.For(t, "the watch to end", watchEnded)
	f.kubectl("east", "get", "--raw", "/version").exits(1, "revoked")
}

func TestAHubServiceAccountReachesOnlyWhatItsRoleNames(t *testing.T) {
	t.Parallel()
	f := newFleet(t, setup{Clusters: []string{"east-1", "west-1"}})
	f.onHub("create", "serviceaccount", "ci").ok()
	asAccount := []string{"--token", strings.TrimSpace(f.onHub("create", "token", "ci").ok())}
	f.waitProxy(f.kubeconfig())
	f.kubectl("east-1", append(asAccount, "get", "--raw", "/version")...).exits(1, "Forbidden", "clusters/proxy")

	f.onHub("apply", "-f", filepath.Join(devtool.Root, "docs", "roles", "one-cluster.yaml")).ok()
	f.onHub("create", "rolebinding", "ci", "--role", "east-1-reader", "--serviceaccount", f.Namespace+":ci").ok()
	wait.For(t, "the cluster to see the account, prefixed", func() error {
		return contains(f.kubectl("east-1", append(asAccount, "auth", "whoami")...).Stdout, "hubward:system:serviceaccount:"+f.Namespace+":ci")
	})
	f.kubectl("east-1", append(asAccount, "create", "configmap", "no")...).exits(1, `cannot create resource "clusters/proxy"`)
	f.kubectl("west-1", append(asAccount, "get", "--raw", "/version")...).exits(1, "Forbidden")
}

func TestAnAgentGoesThroughHTTPSProxyToAPrincipalWithItsOwnCertificate(t *testing.T) {
	t.Parallel()
	certFile, keyFile := filepath.Join(t.TempDir(), "tls.crt"), filepath.Join(t.TempDir(), "tls.key")
	certificate, key, err := certutil.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	must(t, errors.Join(err, os.WriteFile(certFile, certificate, 0o600), os.WriteFile(keyFile, key, 0o600)))
	f := newFleet(t, setup{Unstarted: true, PrincipalFlags: []string{"--tls-cert", certFile, "--tls-key", keyFile}})

	// Go uses no proxy for 127.0.0.1 or localhost, but does for a name under it. Nothing listens on this port.
	closed, err := loopback.Reserve()
	must(t, err)
	defer closed.Release()
	address := fmt.Sprint("hub.localhost:", closed.Number)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect || r.Host != address {
			t.Errorf("the proxy was asked to %s %s", r.Method, r.Host)
			return
		}
		connectTo(f.Address, w)
	}))
	defer proxy.Close()
	agent := f.agent("east")
	agent.Args = append(agent.Args, "--principal", address)
	agent.Env = append(agent.Env, "HTTPS_PROXY="+proxy.URL, "NO_PROXY=", "no_proxy=")

	f.start()
	f.waitProxy(f.kubeconfig())
}

// connectTo answers a CONNECT request with a pipe to the address.
func connectTo(address string, w http.ResponseWriter) {
	far, err := net.Dial("tcp", address)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	defer far.Close()
	near, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer near.Close()
	_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
	go func() { _, _ = io.Copy(far, near); _ = far.Close() }()
	_, _ = io.Copy(near, far)
}
