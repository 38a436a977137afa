package report

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/agent/internal/model"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/kube/ignore"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// upkeepOf returns nil for an object that the app does not keep in place. Answer adds the fields that it keeps.
func upkeepOf(a *model.App, entry *state.Entry) *v1alpha1.Upkeep {
	if !a.MayRepair(entry) || a.Latest() == nil || a.HasLetGo(entry) {
		return nil
	}
	// A Job that has had its time to live is not made again.
	expired := (entry.Expires || entry.GivenTTL) && (entry.Succeeded || entry.Failure != "")
	return &v1alpha1.Upkeep{Repairs: a.Latest().SelfHeal && !expired}
}

// withKeptFields goes by what was last applied, which is what a repair applies again, and not by content that still waits.
func withKeptFields(upkeep *v1alpha1.Upkeep, applied state.Object) *v1alpha1.Upkeep {
	if upkeep == nil {
		return &v1alpha1.Upkeep{}
	}
	whole := keptFields(&applied)
	whole.Repairs = upkeep.Repairs
	return whole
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
	// A manager's field is not ignored once a person has taken it, and an expression over a limit ignores nothing.
	pointers, _ := object.Find(manifest.Object)
	ignored := ignore.Mark(pointers)
	kept := func(pointer jsontext.Pointer) any {
		if ignored.Covers(pointer) {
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
