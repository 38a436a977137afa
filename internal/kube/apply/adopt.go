package apply

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// predecessors are the field managers of tools that deploy whole manifests, whose place Hubward takes.
// Controllers, and commands such as kubectl label that set one field, keep what they have.
var predecessors = []string{
	"kubectl", "kubectl-client-side-apply", "kubectl-last-applied", "kubectl-create", "kubectl-replace",
	"helm", "helm-controller", "kustomize-controller",
	"argocd-controller", "argocd-application-controller",
}

func isPredecessor(live *unstructured.Unstructured, manager, subresource string) bool {
	// A Secret made by hand often holds the very data that its manifest in git leaves out.
	if manager == "kubectl-create" && live.GetKind() == "Secret" {
		return false
	}
	return subresource == "" && slices.Contains(predecessors, manager)
}

// adopt moves the predecessors' fields to Hubward, which has just applied the object, and reports whether
// there were any.
func (c *Client) adopt(ctx context.Context, target Target, live *unstructured.Unstructured) (bool, error) {
	if !slices.ContainsFunc(managedFields(live), func(entry map[string]any) bool {
		manager, _ := entry["manager"].(string)
		subresource, _ := entry["subresource"].(string)
		return isPredecessor(live, manager, subresource)
	}) {
		return false, nil
	}
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		patch, err := handoverPatch(live)
		if err != nil {
			return err
		}
		_, err = c.resource(target).Patch(ctx, target.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: FieldManager})
		if apierrors.IsConflict(err) {
			if current, _ := c.Get(ctx, target); current != nil {
				live = current
			}
		}
		return err
	})
	if err != nil {
		return false, fmt.Errorf("taking over the fields of the tool that made it: %w", err)
	}
	return true, nil
}

func handoverPatch(live *unstructured.Unstructured) ([]byte, error) {
	var (
		kept   []metav1.ManagedFieldsEntry
		ours   *metav1.ManagedFieldsEntry
		fields = fieldpath.NewSet()
	)
	for _, entry := range live.GetManagedFields() {
		isOurs := entry.Manager == FieldManager && entry.Operation == metav1.ManagedFieldsOperationApply
		if entry.FieldsV1 == nil || !isOurs && !isPredecessor(live, entry.Manager, entry.Subresource) {
			kept = append(kept, entry)
			continue
		}
		encoded, err := entry.FieldsV1.MarshalJSON()
		if err != nil {
			return nil, err
		}
		set := fieldpath.NewSet()
		if err := set.FromJSON(bytes.NewReader(encoded)); err != nil {
			return nil, fmt.Errorf("reading the fields of %s: %w", entry.Manager, err)
		}
		if fields = fields.Union(set); isOurs {
			ours = &entry
		}
	}
	if ours == nil {
		return nil, errors.New("the object was replaced meanwhile")
	}
	encoded, err := fields.ToJSON()
	if err != nil {
		return nil, err
	}
	if err := ours.FieldsV1.UnmarshalJSON(encoded); err != nil {
		return nil, err
	}
	return json.Marshal(map[string]any{
		"metadata": map[string]any{"resourceVersion": live.GetResourceVersion(), "managedFields": append(kept, *ours)},
	})
}
