package localcluster

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/hubward/hubward/internal/testkit/child"
	"github.com/hubward/hubward/internal/testkit/devtool"
	"github.com/hubward/hubward/internal/testkit/loopback"
)

// controllers are those that make sense with no real nodes, disks or network.
var controllers = []string{
	"deployment", "replicaset", "statefulset", "daemonset", "job", "cronjob", "ttl-after-finished",
	"namespace", "garbagecollector", "serviceaccount", "serviceaccount-token", "clusterrole-aggregation",
	"pvc-protection", "pv-protection",
}

// Cluster is a running control plane.
type Cluster struct {
	Name string
	// Kubeconfig is a file whose one context, named as the cluster, is its administrator.
	Kubeconfig string
	// Client is the administrator's.
	Client kubernetes.Interface
	// APIServer may be killed, and brought back with StartAPIServer.
	APIServer *child.Process

	dir    string
	port   *loopback.Port
	config *rest.Config
	// controllerManager is nil until StartControllers.
	controllerManager *child.Process
	// stopNode is nil until StartNode.
	stopNode func()
}

// StartCluster starts an API server, with RBAC on, and returns once it is ready. Flags are added to its own.
func (e *Etcd) StartCluster(ctx context.Context, name string, flags ...string) (*Cluster, error) {
	path, err := devtool.APIServer.Path(ctx)
	if err != nil {
		return nil, err
	}
	port, err := loopback.Reserve()
	if err != nil {
		return nil, err
	}
	c := &Cluster{Name: name, dir: filepath.Join(e.dir, name), port: port}
	c.APIServer = &child.Process{
		Name: "the API server of " + name, Path: path, LogFile: c.file("apiserver.log"),
		Args: append(c.apiServerFlags(e), flags...),
		// Start-up is mostly garbage collection otherwise.
		Env: []string{"GOGC=200"},
	}
	if err = c.prepare(); err == nil {
		err = c.StartAPIServer(ctx)
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Cluster) prepare() (err error) {
	if err := os.MkdirAll(c.dir, 0o700); err != nil {
		return err
	}
	credentials, err := c.writeCredentials()
	if err != nil {
		return err
	}
	c.config = &rest.Config{Host: "https://" + c.port.Address(), TLSClientConfig: credentials, QPS: -1}
	if c.Client, err = kubernetes.NewForConfig(c.config); err != nil {
		return err
	}
	c.Kubeconfig = c.file("kubeconfig")
	return WriteKubeconfig(c.Kubeconfig, Context{Name: c.Name, Config: c.config})
}

func (c *Cluster) apiServerFlags(etcd *Etcd) []string {
	return []string{
		"--etcd-servers=" + etcd.url(),
		"--etcd-prefix=/" + c.Name,
		"--etcd-count-metric-poll-period=0",
		"--bind-address=" + loopback.Host,
		"--advertise-address=" + loopback.Host,
		"--secure-port=" + strconv.Itoa(c.port.Number),
		"--tls-cert-file=" + c.file(servingCert),
		"--tls-private-key-file=" + c.file(servingKey),
		"--client-ca-file=" + c.file(caCert),
		"--authorization-mode=RBAC",
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file=" + c.file(tokenKey),
		"--service-account-signing-key-file=" + c.file(tokenKey),
		"--kubelet-preferred-address-types=InternalIP",
		"--kubelet-client-certificate=" + c.file(adminCert),
		"--kubelet-client-key=" + c.file(adminKey),
		"--service-cluster-ip-range=10.96.0.0/16",
		// Service IPs lead nowhere here, so webhooks and aggregated APIs must never be dialled by one.
		"--enable-aggregator-routing",
		// The reconciler refuses a loopback address.
		"--endpoint-reconciler-type=none",
		// It refuses pods until a controller has made the namespace's service account.
		"--disable-admission-plugins=ServiceAccount",
		"--allow-privileged",
		"--enable-priority-and-fairness=false",
		"--profiling=false",
	}
}

// StartAPIServer starts the API server, on its old address and data, and returns once it is ready.
func (c *Cluster) StartAPIServer(ctx context.Context) error {
	if err := c.APIServer.Start(); err != nil {
		return err
	}
	return c.APIServer.Await(ctx, func(ctx context.Context) error {
		if err := c.Client.Discovery().RESTClient().Get().AbsPath("/readyz").Do(ctx).Error(); err != nil {
			return err
		}
		_, err := c.Client.CoreV1().Namespaces().Get(ctx, metav1.NamespaceDefault, metav1.GetOptions{})
		return err
	})
}

// StartControllers starts the controller manager and returns once it acts. Where there is none to be had,
// the error is devtool.ErrUnavailable.
func (c *Cluster) StartControllers(ctx context.Context) error {
	path, err := devtool.ControllerManager.Path(ctx)
	if err != nil {
		return err
	}
	c.controllerManager = &child.Process{
		Name: "the controller manager of " + c.Name, Path: path, LogFile: c.file("controller-manager.log"),
		Args: []string{
			"--kubeconfig=" + c.Kubeconfig,
			"--controllers=" + strings.Join(controllers, ","),
			"--service-account-private-key-file=" + c.file(tokenKey),
			"--root-ca-file=" + c.file(caCert),
			"--leader-elect=false",
			"--secure-port=0",
			"--kube-api-qps=500",
			"--kube-api-burst=1000",
		},
	}
	if err := c.controllerManager.Start(); err != nil {
		return err
	}
	return c.controllerManager.Await(ctx, func(ctx context.Context) error {
		_, err := c.Client.CoreV1().ServiceAccounts(metav1.NamespaceDefault).Get(ctx, "default", metav1.GetOptions{})
		return err
	})
}

// RestartControllers starts the controller manager and the node again, which after an outage would back off for up to a minute.
func (c *Cluster) RestartControllers(ctx context.Context) error {
	if c.controllerManager == nil || c.stopNode == nil {
		return nil
	}
	c.controllerManager.Kill()
	c.stopNode()
	if err := c.StartControllers(ctx); err != nil {
		return err
	}
	return c.StartNode(ctx)
}

// Config returns a copy of the administrator's client configuration, which has no rate limit.
func (c *Cluster) Config() *rest.Config { return rest.CopyConfig(c.config) }

// Close kills the cluster's processes. Nothing in it is worth a graceful stop.
func (c *Cluster) Close() {
	if c.stopNode != nil {
		c.stopNode()
	}
	if c.controllerManager != nil {
		c.controllerManager.Kill()
	}
	c.APIServer.Kill()
	c.port.Release()
}

func (c *Cluster) file(name string) string { return filepath.Join(c.dir, name) }
