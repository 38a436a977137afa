package apply

import (
	"context"
	"errors"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// immutableWordings are how the API server says that a field cannot change. It has no reason code for that.
var immutableWordings = []string{
	"is immutable", "may not change once set", "cannot change roleRef", "updates to statefulset spec for fields other than",
	"pod updates may not change fields other than", "updates to parameters are forbidden", "updates to provisioner are forbidden",
}

// IsImmutable reports whether an apply was refused for changing a field that cannot change.
func IsImmutable(err error) bool {
	var refusal apierrors.APIStatus
	if !apierrors.IsInvalid(err) || !errors.As(err, &refusal) || refusal.Status().Details == nil {
		return false
	}
	return slices.ContainsFunc(refusal.Status().Details.Causes, func(cause metav1.StatusCause) bool {
		return slices.ContainsFunc(immutableWordings, func(wording string) bool { return strings.Contains(cause.Message, wording) })
	})
}

// IsLasting reports whether the API server refused the manifest itself, so that a quick retry cannot help.
func IsLasting(err error) bool {
	// A manifest that does not fit its schema is answered with a 500.
	return apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsRequestEntityTooLargeError(err) ||
		strings.Contains(err.Error(), "failed to create typed patch object")
}

// CheckReplacement returns why the manifest could not be created once the live object is gone.
func (c *Client) CheckReplacement(ctx context.Context, request Request) error {
	replacement := &unstructured.Unstructured{}
	if err := replacement.UnmarshalJSON(request.Manifest); err != nil {
		return err
	}
	_, err := c.resource(request.Target).Create(ctx, replacement, metav1.CreateOptions{
		DryRun: []string{metav1.DryRunAll}, FieldManager: FieldManager, FieldValidation: metav1.FieldValidationStrict,
	})
	// The name is checked last, after validation and admission.
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}
