// Package simnode is a simulated node, for clusters that have no kubelet and no scheduler. It takes every pod,
// marks it ready or finished, and serves logs, exec, attach and port-forward to the real API server.
//
// It runs no program and pulls no image; package shell imitates a few commands. It listens on loopback only.
// See Behavior for how to make a pod go wrong.
package simnode

import (
	"context"
	"fmt"
	"net"
	"runtime"

	"github.com/sirupsen/logrus"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	storagev1client "k8s.io/client-go/kubernetes/typed/storage/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"

	"github.com/hubward/hubward/internal/testkit/loopback"
)

// Name is the name of the Node object.
const Name = "simulated-node"

// Config configures a node.
type Config struct {
	// Cluster is an administrator's access to an API server on this machine.
	Cluster *rest.Config
	Log     logrus.FieldLogger
}

// Run is the node until ctx ends. It outlasts restarts of the API server.
func Run(ctx context.Context, config Config) error {
	client, err := corev1client.NewForConfig(config.Cluster)
	if err != nil {
		return err
	}
	storage, err := storagev1client.NewForConfig(config.Cluster)
	if err != nil {
		return err
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.ParseIP(loopback.Host)})
	if err != nil {
		return err
	}
	defer listener.Close()
	if err := register(ctx, client.Nodes(), listener.Addr().(*net.TCPAddr).AddrPort().Port()); err != nil && ctx.Err() == nil {
		return fmt.Errorf("registering %s: %w", Name, err)
	}

	pods := newPods(client, storage.StorageClasses(), config.Log)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return serveKubeletAPI(ctx, listener, pods) })
	group.Go(func() error { return pods.run(ctx) })
	group.Go(func() error { return balanceLoad(ctx, client, config.Log) })
	return group.Wait()
}

func register(ctx context.Context, nodes corev1client.NodeInterface, port uint16) error {
	_, err := nodes.Create(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: Name, Labels: map[string]string{
		corev1.LabelHostname: Name, corev1.LabelOSStable: "linux", corev1.LabelArchStable: runtime.GOARCH,
	}}}, metav1.CreateOptions{})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return err
	}
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		node, err := nodes.Get(ctx, Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		// Admission taints a new node as not ready, and no controller here would take that back.
		node.Spec.Taints = nil
		if node, err = nodes.Update(ctx, node, metav1.UpdateOptions{}); err != nil {
			return err
		}
		node.Status = nodeStatus(port)
		_, err = nodes.UpdateStatus(ctx, node, metav1.UpdateOptions{})
		return err
	})
}

func nodeStatus(port uint16) corev1.NodeStatus {
	capacity := corev1.ResourceList{
		corev1.ResourceCPU:    resource.MustParse("1000"),
		corev1.ResourceMemory: resource.MustParse("4Ti"),
		corev1.ResourcePods:   resource.MustParse("10000"),
	}
	return corev1.NodeStatus{
		Capacity:        capacity,
		Allocatable:     capacity,
		Addresses:       []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: loopback.Host}},
		DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: int32(port)}},
		Conditions: []corev1.NodeCondition{{
			Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "Simulated", Message: "this node runs no containers",
			LastHeartbeatTime: metav1.Now(), LastTransitionTime: metav1.Now(),
		}},
		NodeInfo: corev1.NodeSystemInfo{
			KubeletVersion: "simulated", ContainerRuntimeVersion: "simulated://1", OSImage: "simulated",
			OperatingSystem: "linux", Architecture: runtime.GOARCH,
		},
	}
}
