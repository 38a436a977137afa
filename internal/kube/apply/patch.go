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
	manifest, err := normalize(manifest)
	if err == nil {
		manifest, err = withMetadata(manifest, field, value)
	}
	if err != nil {
		return nil, err
	}
	// An apply refuses unknown fields in any case. Validation would parse it a second time, for duplicate keys that it cannot have.
	options.FieldValidation = metav1.FieldValidationIgnore
	live, err := c.resource(target).Patch(ctx, target.Name, types.ApplyPatchType, manifest, options)
	if failsValidation(err) && hasBlanks(manifest) {
		object := &unstructured.Unstructured{}
		if object.UnmarshalJSON(manifest) == nil && dropRefusedBlanks(object.Object, err) {
			if manifest, err = object.MarshalJSON(); err == nil {
				live, err = c.resource(target).Patch(ctx, target.Name, types.ApplyPatchType, manifest, options)
			}
		}
	}
	if isOtherObject(err) {
		return nil, replacedMeanwhile(target)
	}
	return live, err
}

func replacedMeanwhile(target Target) error {
	return apierrors.NewConflict(target.Resource.GroupResource(), target.Name, errors.New("it was replaced meanwhile"))
}

// isOtherObject knows the refusal of a wrong UID, which the API server takes for a change to an immutable field.
func isOtherObject(err error) bool {
	return slices.ContainsFunc(causesOf(err), func(cause metav1.StatusCause) bool { return cause.Field == "metadata.uid" })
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
