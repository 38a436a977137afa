package apply

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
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
	return !contains(live.Object, wanted), rivals(live), nil
}

// contains allows for what the API server does to a manifest: it adds defaults, drops empty values and
// rewrites quantities.
func contains(live, wanted any) bool {
	switch wanted := wanted.(type) {
	case nil:
		return true
	case map[string]any:
		members, _ := live.(map[string]any)
		for name, value := range wanted {
			if !contains(members[name], value) {
				return false
			}
		}
		return true
	case []any:
		items, _ := live.([]any)
		if len(items) != len(wanted) {
			return false
		}
		for i := range wanted {
			if !contains(items[i], wanted[i]) {
				return false
			}
		}
		return true
	default:
		if live == nil {
			return wanted == "" || wanted == false || wanted == int64(0)
		}
		return live == wanted || isCanonicalQuantity(live, wanted)
	}
}

func isCanonicalQuantity(live, wanted any) bool {
	quantity, err := resource.ParseQuantity(fmt.Sprint(wanted))
	return err == nil && live == quantity.String()
}
