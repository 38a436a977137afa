package localfleet

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Status returns what the hub's Cluster object says.
func (f *Fleet) Status(ctx context.Context, cluster string) (v1alpha1.ClusterStatus, error) {
	object, err := f.HubClient.Clusters.Get(ctx, cluster, metav1.GetOptions{})
	if err != nil {
		return v1alpha1.ClusterStatus{}, err
	}
	return object.Status, nil
}

// CheckApplied returns nil if the cluster is connected and has applied all its apps as of a commit, or as far as rollouts let it.
func (f *Fleet) CheckApplied(ctx context.Context, cluster, commit string) error {
	status, err := f.Status(ctx, cluster)
	switch {
	case err != nil:
		return err
	case status.Connection != v1alpha1.ConnectionConnected:
		return fmt.Errorf("%s is not connected", cluster)
	case status.Commit != commit:
		return fmt.Errorf("%s has not received commit %.7s%s", cluster, commit, trouble(status))
	case status.Apps.Applied+status.Apps.Earlier != status.Apps.Total:
		return fmt.Errorf("%s has applied %d of %d apps%s", cluster, status.Apps.Applied, status.Apps.Total, trouble(status))
	}
	return nil
}

func trouble(status v1alpha1.ClusterStatus) string {
	if status.Message == "" {
		return ""
	}
	return ": " + status.Message
}

// AwaitConnected returns once the hub shows a cluster's agent as connected.
func (f *Fleet) AwaitConnected(ctx context.Context, agent *Agent) error {
	return agent.Await(ctx, func(ctx context.Context) error {
		status, err := f.Status(ctx, agent.ClusterName)
		if err == nil && status.Connection != v1alpha1.ConnectionConnected {
			return fmt.Errorf("%s is not connected%s", agent.ClusterName, trouble(status))
		}
		return err
	})
}
