package apply

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/hubward/hubward/internal/kube/diff"
)

// Differs reports whether the live object lacks a value that an apply would give it. It writes nothing.
func (c *Client) Differs(ctx context.Context, request Request) (differs bool, others []string, err error) {
	live, err := c.Get(ctx, request.Target)
	if err != nil || live == nil {
		return true, nil, err
	}
	var wanted map[string]any
	if err := json.Unmarshal(request.Manifest, &wanted); err != nil {
		return true, nil, err
	}
	delete(wanted, "status")
	keepLiveValues(wanted, live.Object, request.Ignore)
	if _, scales := replicasOf(wanted); scales {
		autoscaled, err := c.isAutoscaled(ctx, request, live)
		if err != nil {
			return true, nil, err
		}
		if autoscaled {
			unstructured.RemoveNestedField(wanted, "spec", "replicas")
		}
	}
	return !diff.Contains(live.Object, wanted), otherManagers(live), nil
}
