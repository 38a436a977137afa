// Package hub reads and writes Hubward's objects on the management cluster.
package hub

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/gentype"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// DefaultNamespace is where the principal lives, and an agent too, unless told otherwise.
const DefaultNamespace = "hubward"

// Client reaches the principal's namespace on the management cluster.
type Client struct {
	Namespace    string
	Kube         kubernetes.Interface
	Clusters     *gentype.ClientWithList[*v1alpha1.Cluster, *v1alpha1.ClusterList]
	AppSetStates *gentype.ClientWithList[*v1alpha1.AppSetState, *v1alpha1.AppSetStateList]
}

// NewClient makes no request.
func NewClient(config *rest.Config, namespace string) (*Client, error) {
	config = rest.CopyConfig(config)
	// Callers bound their own concurrency, and the API server has priority and fairness.
	config.QPS = -1
	kube, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, fmt.Errorf("making a client for the management cluster: %w", err)
	}

	scheme := runtime.NewScheme()
	if err := v1alpha1.AddToScheme(scheme); err != nil {
		return nil, err
	}
	config.APIPath = "/apis"
	config.GroupVersion = &v1alpha1.GroupVersion
	config.ContentType, config.AcceptContentTypes = runtime.ContentTypeJSON, runtime.ContentTypeJSON
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	ours, err := rest.RESTClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("making a client for the management cluster: %w", err)
	}

	parameters := runtime.NewParameterCodec(scheme)
	return &Client{
		Namespace: namespace,
		Kube:      kube,
		Clusters: gentype.NewClientWithList("clusters", ours, parameters, namespace,
			func() *v1alpha1.Cluster { return new(v1alpha1.Cluster) },
			func() *v1alpha1.ClusterList { return new(v1alpha1.ClusterList) }),
		AppSetStates: gentype.NewClientWithList("appsetstates", ours, parameters, namespace,
			func() *v1alpha1.AppSetState { return new(v1alpha1.AppSetState) },
			func() *v1alpha1.AppSetStateList { return new(v1alpha1.AppSetStateList) }),
	}, nil
}

// EditCluster changes a Cluster's spec, starting over when another writer got there first. It writes
// nothing when edit changes nothing or fails.
func (c *Client) EditCluster(ctx context.Context, name string, edit func(*v1alpha1.ClusterSpec) error) error {
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		cluster, err := c.Clusters.Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		before := cluster.Spec.DeepCopy()
		if err := edit(&cluster.Spec); err != nil {
			return err
		}
		if equality.Semantic.DeepEqual(before, &cluster.Spec) {
			return nil
		}
		_, err = c.Clusters.Update(ctx, cluster, metav1.UpdateOptions{})
		return err
	})
}
