package apply

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
)

// noVersion is a resourceVersion that no object has, since etcd's first write gets 2. An apply that creates ignores it.
const noVersion = "1"

// patch applies a manifest to the object with that UID, or creates one if the UID is empty. Finding anything else is a conflict.
func (c *Client) patch(ctx context.Context, target Target, uid types.UID, manifest []byte, options metav1.PatchOptions) (*unstructured.Unstructured, error) {
	field, value := "uid", string(uid)
	if uid == "" {
		field, value = "resourceVersion", noVersion
	}
	manifest, err := withMetadata(manifest, field, value)
	if err != nil {
		return nil, err
	}
	// An apply refuses unknown fields in any case. Validation would parse it a second time, for duplicate keys that it cannot have.
	options.FieldValidation = metav1.FieldValidationIgnore
	live, err := c.resource(target).Patch(ctx, target.Name, types.ApplyPatchType, manifest, options)
	if isOtherObject(err) {
		return nil, apierrors.NewConflict(target.Resource.GroupResource(), target.Name, errors.New("it was replaced meanwhile"))
	}
	return live, err
}

// isOtherObject knows the refusal of a wrong UID, which the API server takes for a change to an immutable field.
func isOtherObject(err error) bool {
	var refusal apierrors.APIStatus
	return errors.As(err, &refusal) && refusal.Status().Details != nil &&
		slices.ContainsFunc(refusal.Status().Details.Causes, func(cause metav1.StatusCause) bool { return cause.Field == "metadata.uid" })
}

func withMetadata(manifest []byte, field, value string) (_ []byte, err error) {
	var object map[string]json.RawMessage
	if err = json.Unmarshal(manifest, &object); err != nil {
		return nil, err
	}
	metadata := map[string]any{}
	if err = json.Unmarshal(object["metadata"], &metadata); err != nil {
		return nil, err
	}
	metadata[field] = value
	if object["metadata"], err = json.Marshal(metadata); err != nil {
		return nil, err
	}
	return json.Marshal(object)
}
