package apply

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// HandBack gives Hubward's fields of an object to Argo CD's manager, and takes off the label of the agent in that namespace.
// It changes no other value. While Hubward shares a field, no server-side apply by Argo CD can remove it.
func (c *Client) HandBack(ctx context.Context, target Target, agent string) error {
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		live, err := c.Get(ctx, target)
		if err != nil || live == nil || !WrittenBy(agent, live) {
			return err
		}
		// An entry with no field is dropped, so an object that has only its name would show nothing to a running agent.
		mark := metav1.ManagedFieldsEntry{
			Manager: ArgoManager, Operation: metav1.ManagedFieldsOperationUpdate, APIVersion: live.GetAPIVersion(),
			Time: new(metav1.Now()), FieldsType: "FieldsV1", FieldsV1: &metav1.FieldsV1{},
		}
		if err := setFields(mark, fieldpath.NewSet(fieldpath.MakePathOrDie("metadata", "name"))); err != nil {
			return err
		}
		entries := []metav1.ManagedFieldsEntry{mark}
		for _, entry := range live.GetManagedFields() {
			switch entry.Manager {
			case FieldManager, rewriteManager, keepingManager, adoptionManager:
				entry.Manager, entry.Time = ArgoManager, new(metav1.Now())
			}
			if entries, err = addEntry(entries, entry); err != nil {
				return err
			}
		}
		patch, err := json.Marshal(map[string]any{"metadata": map[string]any{
			"resourceVersion": live.GetResourceVersion(), "managedFields": entries, "labels": map[string]any{LabelAgent: nil},
		}})
		if err != nil {
			return err
		}
		_, err = c.resource(target).Patch(ctx, target.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: FieldManager})
		return err
	})
}
