package apply

import (
	"context"
	"errors"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
)

// ErrNoReplacement says that deleting the object would gain nothing: there is none, or it can be changed in place.
var ErrNoReplacement = errors.New("it needs no replacement")

// MayBeImmutable reports whether a refusal is of the sort that a change to an immutable field gets. That has no reason
// code of its own, so CheckReplacement has to tell.
func MayBeImmutable(err error) bool {
	if err == nil {
		return false
	}
	// A webhook may refuse with any code, and for reasons that a deletion must not get around.
	_, denial, _ := strings.Cut(err.Error(), "denied the request")
	return apierrors.IsInvalid(err) || strings.Contains(strings.ToLower(denial), "immutable")
}

// IsLasting reports whether the API server refused the manifest itself, so that a quick retry cannot help.
func IsLasting(err error) bool {
	// A manifest that does not fit its schema is answered with a 500.
	return apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsRequestEntityTooLargeError(err) ||
		strings.Contains(err.Error(), "failed to create typed patch object")
}

// CheckReplacement returns nil if the manifest could be created once the live object is gone, and no update can reach
// it. Otherwise it returns ErrNoReplacement, a ClashError, or why the manifest would be refused. It writes nothing.
func (c *Client) CheckReplacement(ctx context.Context, request Request) error {
	var err error
	if request.Manifest, err = normalize(withoutServerFilled(request.Manifest)); err != nil {
		return err
	}
	replacement := &unstructured.Unstructured{}
	if err := replacement.UnmarshalJSON(request.Manifest); err != nil {
		return err
	}
	live, err := c.Get(ctx, request.Target)
	if err != nil {
		return err
	}
	if cede := exclusives[kindOf(replacement.Object)]; cede != nil && live != nil {
		cede(replacement.Object, live.Object)
	}
	holders, err := c.cedeToLeaving(ctx, request, replacement.Object)
	if err != nil {
		return err
	} else if live == nil && holders == nil {
		return ErrNoReplacement
	}
	_, err = c.resource(request.Target).Create(ctx, replacement, metav1.CreateOptions{
		DryRun: []string{metav1.DryRunAll}, FieldManager: FieldManager, FieldValidation: metav1.FieldValidationStrict,
	})
	switch {
	// The name is checked last, after validation and admission.
	case err != nil && !apierrors.IsAlreadyExists(err):
		return err
	case holders != nil:
		return &ClashError{Holders: holders}
	}
	if err = c.tryOverwrite(ctx, request, live); err == nil {
		return ErrNoReplacement
	} else if MayBeImmutable(err) {
		return nil
	}
	return err
}

// tryOverwrite asks whether the live object could be given the manifest's content and no other. If so, an apply was
// refused for what others have added.
func (c *Client) tryOverwrite(ctx context.Context, request Request, live *unstructured.Unstructured) error {
	var wanted map[string]any
	if err := json.Unmarshal(request.Manifest, &wanted); err != nil {
		return err
	}
	if _, err := keepIgnored(wanted, live, request); err != nil {
		return err
	}
	type operation struct {
		Op    string           `json:"op"`
		Path  jsontext.Pointer `json:"path"`
		Value any              `json:"value"`
	}
	var operations []operation
	for name := range live.Object {
		if _, stays := wanted[name]; !stays && name != "status" {
			operations = append(operations, operation{Op: "remove", Path: jsontext.Pointer("").AppendToken(name)})
		}
	}
	for name, value := range wanted {
		if name != "metadata" && name != "status" {
			operations = append(operations, operation{"add", jsontext.Pointer("").AppendToken(name), value})
		}
	}
	for _, name := range []string{"labels", "annotations"} {
		value, _ := descend(wanted, "metadata", name)
		operations = append(operations, operation{"add", jsontext.Pointer("/metadata").AppendToken(name), value})
	}
	patch, err := json.Marshal(operations)
	if err == nil {
		_, err = c.resource(request.Target).Patch(ctx, request.Name, types.JSONPatchType, patch, metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}, FieldManager: FieldManager})
	}
	return err
}
