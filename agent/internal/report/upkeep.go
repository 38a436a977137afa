package report

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/agent/internal/model"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// upkeepOf goes by what was last applied, which is what a repair applies again, and not by content that still waits.
func upkeepOf(a *model.App, entry *state.Entry) *v1alpha1.Upkeep {
	if !a.MayRepair(entry) || a.Latest() == nil || a.HasLetGo(entry) {
		return &v1alpha1.Upkeep{}
	}
	upkeep := keptFields(&entry.Object)
	// A Job that has had its time to live is not made again.
	expired := (entry.Expires || entry.GivenTTL) && (entry.Succeeded || entry.Failure != "")
	upkeep.Repairs = a.Latest().SelfHeal && !expired
	return upkeep
}

// keptFields finds the fields that a scale or a restart would take from a workload's manifest.
func keptFields(object *state.Object) *v1alpha1.Upkeep {
	upkeep := &v1alpha1.Upkeep{Autoscaled: object.Autoscaled}
	if object.Group != "apps" {
		return upkeep
	}
	manifest, err := object.Decode()
	if err != nil {
		return upkeep
	}
	kept := func(pointer jsontext.Pointer) any {
		if slices.ContainsFunc(object.Ignore, func(ignored string) bool { return strings.HasPrefix(string(pointer)+"/", ignored+"/") }) {
			return nil
		}
		value, _, _ := unstructured.NestedFieldNoCopy(manifest.Object, slices.Collect(pointer.Tokens())...)
		return value
	}
	if replicas, set := kept("/spec/replicas").(int64); set && !object.Autoscaled {
		upkeep.Replicas = &replicas
	}
	upkeep.RestartedAt = kept("/spec/template/metadata/annotations/kubectl.kubernetes.io~1restartedAt") != nil
	return upkeep
}
