package reconcile

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hubward/hubward/agent/internal/kinds"
	"github.com/hubward/hubward/agent/internal/report"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/agent/internal/volumes"
)

// changes completes a forecast from the live cluster. It is called without the model.
func (c *controller) changes(ctx context.Context, forecast *report.Forecast) report.Changes {
	cluster, view := c.reconciler.clients.access, c.watches.kinds.View()
	as, unusable := cluster.As(forecast.Account)
	owners := map[string]*volumes.Owners{}
	return forecast.Changes(report.Reader{
		Object: func(object state.Ref) (*unstructured.Unstructured, error) {
			target, _, err := view.Locate(object)
			if errors.Is(err, kinds.ErrUnserved) || unusable != nil {
				return nil, unusable
			}
			return as.Objects.Get(ctx, target)
		},
		Volume: func(object state.Ref, uid types.UID) string {
			if owners[object.Namespace] == nil {
				found, err := volumes.Find(ctx, cluster.Own.Metadata, view, object.Namespace)
				if err != nil {
					return "may own a PersistentVolumeClaim, for all that the agent can tell"
				}
				owners[object.Namespace] = found
			}
			return owners[object.Namespace].Of(uid)
		},
	})
}
