package report

import (
	"reflect"
	"testing"

	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func TestOnlyFieldsThatARepairWouldSetAreKept(t *testing.T) {
	const both = `{"replicas": 3, "template": {"metadata": {"annotations": {"kubectl.kubernetes.io/restartedAt": "then"}}}}`
	for name, c := range map[string]struct {
		spec       string
		ignore     []string
		autoscaled bool
		want       v1alpha1.Upkeep
	}{
		"neither is set":       {spec: `{"replicas": null}`},
		"a count of none":      {spec: `{"replicas": 0}`, want: v1alpha1.Upkeep{Replicas: new(int64(0))}},
		"both are set":         {spec: both, ignore: []string{"/spec/rep"}, want: v1alpha1.Upkeep{Replicas: new(int64(3)), RestartedAt: true}},
		"the count is ignored": {spec: both, ignore: []string{"/spec/replicas"}, want: v1alpha1.Upkeep{RestartedAt: true}},
		"a parent is ignored":  {spec: both, ignore: []string{"/spec"}},
		"it is autoscaled":     {spec: both, autoscaled: true, want: v1alpha1.Upkeep{Autoscaled: true, RestartedAt: true}},
	} {
		object := &state.Object{
			Ref: state.Ref{Group: "apps", Kind: "Deployment"}, Ignore: state.Ignore{Pointers: c.ignore}, Autoscaled: c.autoscaled,
			Manifest: []byte(`{"apiVersion": "apps/v1", "kind": "Deployment", "spec": ` + c.spec + `}`),
		}
		if got := keptFields(object); !reflect.DeepEqual(*got, c.want) {
			t.Errorf("%s: got %+v, want %+v", name, *got, c.want)
		}
	}
}
