package apply

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/hubward/hubward/internal/kube/ignore"
	"github.com/hubward/hubward/internal/kube/manifest"
)

// predecessors are the field managers of tools that deploy whole manifests, whose place Hubward takes.
// Controllers, and commands such as kubectl label that set one field, keep what they have.
var predecessors = []string{
	"kubectl", "kubectl-client-side-apply", "kubectl-last-applied", "kubectl-create", "kubectl-replace",
	"helm", "helm-controller", "kustomize-controller",
	"argocd-controller", "argocd-application-controller",
}

func isPredecessor(manager, subresource string) bool {
	return subresource == "" && slices.Contains(predecessors, manager)
}

// HasPredecessor reports whether a takeover of an object would remove what another tool has set and the manifest lacks.
func HasPredecessor(live *unstructured.Unstructured, rules ignore.Rules) bool {
	return !manifest.IsMetadataOnly(live) && slices.ContainsFunc(managedFields(live), func(entry map[string]any) bool {
		manager, _ := entry["manager"].(string)
		subresource, _ := entry["subresource"].(string)
		return isPredecessor(manager, subresource) && !trusts(rules, manager)
	})
}

// adopt moves the predecessors' fields to Hubward, which has just applied the object, and reports whether
// there were any. A manager that ignoreDifferences names keeps its own.
func (c *Client) adopt(ctx context.Context, request Request, live *unstructured.Unstructured) (bool, error) {
	target := request.Target
	if c.dry || !HasPredecessor(live, request.Ignore) {
		return false, nil
	}
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		patch, err := handoverPatch(live, request.Ignore)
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

func handoverPatch(live *unstructured.Unstructured, rules ignore.Rules) ([]byte, error) {
	entries := live.GetManagedFields()
	at := slices.IndexFunc(entries, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == FieldManager && entry.Operation == metav1.ManagedFieldsOperationApply && entry.FieldsV1 != nil
	})
	if at < 0 {
		return nil, errors.New("the object was replaced meanwhile")
	}
	ours, err := fieldsOf(entries[at])
	if err != nil {
		return nil, err
	}
	var kept []metav1.ManagedFieldsEntry
	taken := ours
	for i, entry := range entries {
		if entry.FieldsV1 == nil || !isPredecessor(entry.Manager, entry.Subresource) || trusts(rules, entry.Manager) {
			if i != at {
				kept = append(kept, entry)
			}
			continue
		}
		theirs, err := fieldsOf(entry)
		if err != nil {
			return nil, err
		}
		left := leftTo(entry.Manager, live, theirs.Difference(ours))
		if taken = taken.Union(theirs.Difference(left)); left.Empty() {
			continue
		}
		if err := setFields(entry, left); err != nil {
			return nil, err
		}
		kept = append(kept, entry)
	}
	if err := setFields(entries[at], taken); err != nil {
		return nil, err
	}
	return json.Marshal(map[string]any{
		"metadata": map[string]any{"resourceVersion": live.GetResourceVersion(), "managedFields": append(kept, entries[at])},
	})
}

// leftTo returns what a predecessor keeps of the fields that the manifest lacks. A Secret or ConfigMap made by hand
// often holds the very data that its manifest in git leaves out.
func leftTo(manager string, live *unstructured.Unstructured, lacking *fieldpath.Set) *fieldpath.Set {
	isConfigMap := live.GroupVersionKind().GroupKind() == schema.GroupKind{Kind: "ConfigMap"}
	switch {
	case manager == "kubectl-create" && (isConfigMap || manifest.IsSecret(live)):
		return lacking
	case !manifest.IsSecret(live) || !strings.HasPrefix(manager, "kubectl"):
		return fieldpath.NewSet()
	}
	return lacking.RecursiveDifference(fieldpath.NewSet(fieldpath.MakePathOrDie("metadata")))
}

func fieldsOf(entry metav1.ManagedFieldsEntry) (*fieldpath.Set, error) {
	encoded, err := entry.FieldsV1.MarshalJSON()
	if err != nil {
		return nil, err
	}
	set := fieldpath.NewSet()
	if err := set.FromJSON(bytes.NewReader(encoded)); err != nil {
		return nil, fmt.Errorf("reading the fields of %s: %w", entry.Manager, err)
	}
	return set, nil
}

func setFields(entry metav1.ManagedFieldsEntry, fields *fieldpath.Set) error {
	encoded, err := fields.ToJSON()
	if err != nil {
		return err
	}
	return entry.FieldsV1.UnmarshalJSON(encoded)
}
