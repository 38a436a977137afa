package apply

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/util/retry"

	"github.com/hubward/hubward/internal/kube/ignore"
)

// discoverManagers gives a live object that has lost its field managers the one that an apply would, which shows its lists' keys.
func (r *rewrite) discoverManagers(ctx context.Context) error {
	if len(managedFields(r.live)) > 0 {
		return nil
	}
	nothing, err := json.Marshal(map[string]any{"apiVersion": r.live.GetAPIVersion(), "kind": r.live.GetKind(), "metadata": map[string]any{"name": r.live.GetName()}})
	if err != nil {
		return err
	}
	tried, err := r.client.patch(ctx, r.target, r.live.GetUID(), nothing, metav1.PatchOptions{FieldManager: rewriteManager, DryRun: []string{metav1.DryRunAll}})
	if err != nil {
		return err
	}
	r.live = r.live.DeepCopy()
	r.live.SetManagedFields(tried.GetManagedFields())
	return nil
}

// managersOf returns an object's field managers, as they can be sent back.
func (r *rewrite) managersOf(live *unstructured.Unstructured) (entries []metav1.ManagedFieldsEntry, err error) {
	for _, entry := range live.GetManagedFields() {
		// The API server keeps track of nothing if it cannot express the object in each manager's version.
		if isUnmergeable(r.refusal) {
			entry.APIVersion = live.GetAPIVersion()
		}
		if entries, err = addEntry(entries, entry); err != nil {
			return nil, err
		}
	}
	return entries, nil
}

// managersToSend returns the field managers that go with a draft.
func (r *rewrite) managersToSend() ([]metav1.ManagedFieldsEntry, error) {
	entries, err := r.managersOf(r.live)
	if err != nil || !r.marks || isMarked(r.live) {
		return entries, err
	}
	// The mark must come with the write. That takes the label from it, and an entry with no field would be dropped.
	mark, err := r.applyEntry(adoptionManager, map[string]any{"f:metadata": map[string]any{"f:name": map[string]any{}}})
	return append(entries, mark), err
}

// addEntry appends an entry, or joins it to one that the API server would not tell it from.
func addEntry(entries []metav1.ManagedFieldsEntry, entry metav1.ManagedFieldsEntry) ([]metav1.ManagedFieldsEntry, error) {
	at := slices.IndexFunc(entries, func(other metav1.ManagedFieldsEntry) bool {
		return other.Manager == entry.Manager && other.Operation == entry.Operation &&
			other.Subresource == entry.Subresource && other.APIVersion == entry.APIVersion
	})
	if at < 0 || entry.FieldsV1 == nil || entries[at].FieldsV1 == nil {
		return append(entries, entry), nil
	}
	first, err := fieldsOf(entries[at])
	if err != nil {
		return nil, err
	}
	second, err := fieldsOf(entry)
	if err != nil {
		return nil, err
	}
	return entries, setFields(entries[at], first.Union(second))
}

func (r *rewrite) applyEntry(manager string, fields map[string]any) (metav1.ManagedFieldsEntry, error) {
	version, _ := r.wanted["apiVersion"].(string)
	entry := metav1.ManagedFieldsEntry{
		Manager: manager, Operation: metav1.ManagedFieldsOperationApply, APIVersion: version,
		Time: new(metav1.Now()), FieldsType: "FieldsV1", FieldsV1: &metav1.FieldsV1{},
	}
	encoded, err := json.Marshal(fields)
	if err != nil {
		return entry, err
	}
	return entry, entry.FieldsV1.UnmarshalJSON(encoded)
}

// claim records the manifest's fields as an apply would have, so that later applies and the fingerprint work as ever.
func (r *rewrite) claim(ctx context.Context, written *unstructured.Unstructured) (claimed *unstructured.Unstructured, err error) {
	fields, err := claimedFields(r.wanted, written)
	if err != nil {
		return nil, err
	}
	// Controllers answer a write at once, which is no reason to begin again while they leave our fields alone.
	current, same := written, true
	err = retry.OnError(retry.DefaultRetry, func(err error) bool { return same && apierrors.IsConflict(err) }, func() error {
		patch, err := r.claimPatch(current, fields)
		if err != nil {
			return err
		}
		claimed, err = r.client.resource(r.target).Patch(ctx, r.target.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: FieldManager})
		if apierrors.IsConflict(err) {
			current, _ = r.client.Get(ctx, r.target)
			same = current != nil && current.GetUID() == written.GetUID() && fingerprint(fields, current, ignore.Rules{}) == fingerprint(fields, written, ignore.Rules{})
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("recording its fields as Hubward's: %w", err)
	}
	return claimed, nil
}

func (r *rewrite) claimPatch(live *unstructured.Unstructured, fields map[string]any) ([]byte, error) {
	claims := map[string]map[string]any{FieldManager: fields}
	if isMarked(live) {
		claims[adoptionManager] = map[string]any{"f:metadata": map[string]any{"f:labels": map[string]any{"f:" + LabelAgent: map[string]any{}}}}
	}
	entries, err := r.managersOf(live)
	if err != nil {
		return nil, err
	}
	entries = slices.DeleteFunc(entries, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == rewriteManager || claims[entry.Manager] != nil && entry.Operation == metav1.ManagedFieldsOperationApply
	})
	for manager, fields := range claims {
		entry, err := r.applyEntry(manager, fields)
		if err != nil {
			return nil, err
		}
		entries = append(entries, entry)
	}
	return json.Marshal(map[string]any{"metadata": map[string]any{"resourceVersion": live.GetResourceVersion(), "managedFields": entries}})
}

// claimedFields returns the FieldsV1 tree of a manifest that has just been written.
func claimedFields(wanted map[string]any, written *unstructured.Unstructured) (map[string]any, error) {
	root := spot{live: written.Object, owners: ownersOf(written)}
	fields, err := claimedMembers(root, wanted)
	if err != nil {
		return nil, err
	}
	unclaimed := []string{".", "f:apiVersion", "f:kind", "f:metadata/.", "f:metadata/f:name", "f:metadata/f:namespace"}
	if !root.member("status").owners.include(roleOurs) {
		// A status that has its own subresource was not written.
		unclaimed = append(unclaimed, "f:status")
	}
	for _, path := range unclaimed {
		unstructured.RemoveNestedField(fields, strings.Split(path, "/")...)
	}
	if metadata, _ := fields["f:metadata"].(map[string]any); len(metadata) == 0 {
		delete(fields, "f:metadata")
	}
	return fields, nil
}

func claimedValue(at spot, wanted any) (map[string]any, error) {
	switch wanted := wanted.(type) {
	case map[string]any:
		if !at.isWhole() {
			return claimedMembers(at, wanted)
		}
	case []any:
		if keys, keyed := at.owners.keys(); keyed {
			return claimedItems(newList(at, keys, wanted), wanted)
		}
	}
	return map[string]any{}, nil
}

func claimedMembers(at spot, wanted map[string]any) (map[string]any, error) {
	fields := map[string]any{".": map[string]any{}}
	for name, value := range wanted {
		member := at.member(name)
		below, err := claimedValue(member, value)
		if err != nil {
			return nil, err
		}
		// An empty list claims nothing of one that others may add to, and a blank nothing of a field that is not there or is theirs.
		items, isList := value.([]any)
		_, exists := descend(at.live, name)
		isVoid := isList && len(items) == 0 && member.owners.divide() || value == nil && (!exists || member.owners.include(roleController))
		if !isVoid {
			fields["f:"+name] = below
		}
	}
	return fields, nil
}

func claimedItems(l list, wanted []any) (map[string]any, error) {
	fields := map[string]any{}
	for index, identity := range l.identities {
		element, err := l.keys.element(identity, wanted[index])
		if err != nil {
			return nil, err
		}
		// Items that share a key are owned together, and whole.
		below := map[string]any{}
		if positions := l.positions[identity]; len(positions) == 1 {
			if below, err = claimedValue(l.item(positions[0], index), wanted[index]); err != nil {
				return nil, err
			}
		}
		fields[element] = below
	}
	return fields, nil
}
