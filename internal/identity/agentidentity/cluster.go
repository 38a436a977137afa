package agentidentity

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/identity/auth"
)

// ReadClusterUID returns the UID of kube-system, which by custom stands for the cluster's, or "" if the agent may
// not read it. Connections declare it from then on.
func (i *Identity) ReadClusterUID(ctx context.Context) (uid string, err error) {
	system, err := i.config.Kube.CoreV1().Namespaces().Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
	switch {
	case err == nil:
		uid = string(system.UID)
	case !apierrors.IsForbidden(err):
		return "", fmt.Errorf("reading the cluster's UID: %w", err)
	}
	i.clusterUID.Store(&uid)
	return uid, nil
}

// declaration tells the principal with each call which cluster it is made for, if any.
type declaration struct{ clusterUID *string }

func (d declaration) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	if d.clusterUID == nil {
		return nil, nil
	}
	return map[string]string{auth.ClusterUIDKey: *d.clusterUID}, nil
}

func (declaration) RequireTransportSecurity() bool { return true }
