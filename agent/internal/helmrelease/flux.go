package helmrelease

import (
	"cmp"
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/kube/apply"
	"github.com/hubward/hubward/internal/render"
)

const fluxGroup = "helm.toolkit.fluxcd.io"

// fluxOf returns the HelmRelease whose labels Flux has put on an object, or the zero value.
func fluxOf(object *unstructured.Unstructured) render.ReleaseName {
	labels := object.GetLabels()
	return render.ReleaseName{Name: labels[fluxGroup+"/name"], Namespace: labels[fluxGroup+"/namespace"]}
}

// storageOf returns the namespace that has a release's records. It refuses one that Flux still reconciles: finding the
// records gone, Flux would install the chart anew.
func (r *Reader) storageOf(ctx context.Context, owner state.HelmOwner) (string, error) {
	if owner.Flux.Name == "" || owner.Flux.Namespace == "" {
		return owner.Namespace, nil
	}
	ref, view := state.Ref{Group: fluxGroup, Kind: "HelmRelease", Namespace: owner.Flux.Namespace, Name: owner.Flux.Name}, r.Kinds.View()
	target, _, err := view.Find(ref)
	if err != nil && !view.Failing(fluxGroup) {
		return ref.Namespace, nil
	}
	var live *unstructured.Unstructured
	if err == nil {
		live, err = apply.NewClient(r.Client).Get(ctx, target)
	}
	if err != nil {
		return "", fmt.Errorf("reading Flux's %s: %w", ref, err)
	} else if live == nil {
		return ref.Namespace, nil
	}
	if suspended, _, _ := unstructured.NestedBool(live.Object, "spec", "suspend"); !suspended {
		return "", fmt.Errorf("it is still managed by Flux's %s; set spec.suspend there first", ref)
	}
	used, _, _ := unstructured.NestedString(live.Object, "status", "storageNamespace")
	wanted, _, _ := unstructured.NestedString(live.Object, "spec", "storageNamespace")
	return cmp.Or(used, wanted, ref.Namespace), nil
}
