package apply

import (
	"context"
	"maps"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/hubward/hubward/internal/kube/diff"
	"github.com/hubward/hubward/internal/kube/ignore"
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
	yieldPlaceholders(wanted, live.Object)
	k, err := keepIgnored(maps.Clone(wanted), live, request)
	if err != nil {
		return true, nil, err
	}
	wanted = ignore.Mark(k.differences.Wanted).Without(wanted)
	if _, scales := replicasOf(wanted); scales {
		autoscaled, err := c.isAutoscaled(ctx, request, live)
		if err != nil {
			return true, nil, err
		}
		if autoscaled {
			unstructured.RemoveNestedField(wanted, "spec", "replicas")
		}
	}
	return !diff.Contains(ignore.Mark(k.differences.Live).Without(live.Object), wanted), otherManagers(live), nil
}
