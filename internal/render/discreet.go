package render

import (
	"context"
	"errors"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/internal/kube/mask"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// A template may quote a secret in any shape, so masking cannot clean a sensitive app's errors. Their text is withheld,
// unless it is marked as one that cannot hold a value.

const (
	withheldText     = "the app does not render, and the error's text is withheld, as it may quote a secret"
	withPlaceholders = " (the app's encrypted values were placeholders)"
	notChecked       = "the app is not checked, as it does not render while whole objects or files are encrypted: "
)

type discreetError struct{ error }

func (e discreetError) Unwrap() error { return e.error }

// discreet marks an error, which may be nil, as one that quotes no value.
func discreet(err error) error {
	if err == nil {
		return nil
	}
	return discreetError{err}
}

func isDiscreet(err error) bool {
	_, marked := errors.AsType[discreetError](err)
	return marked
}

// seesSecrets reports whether the render's texts may hold a secret.
func (r *renderer) seesSecrets() bool {
	return len(r.Spec.EncryptedFiles()) > 0 && !r.Placeholders || len(r.Spec.ValuesFrom()) > 0 && r.Values.Read
}

// shown returns an error with no more than its place, if its text may hold a secret.
func (r *renderer) shown(err error) error {
	if isDiscreet(err) || !r.seesSecrets() {
		return err
	}
	problem, _ := errors.AsType[v1alpha1.Problem](err)
	place := v1alpha1.Problem{Severity: v1alpha1.SeverityError, File: problem.File, Line: problem.Line, Message: withheldText}
	return &mask.WithheldError{Gist: place.Error(), Text: err.Error(), Cause: place}
}

// masked hides the secrets in a text that names objects or files, since a chart may put one into a name.
func (r *renderer) masked(text string) string {
	if len(r.result.Secrets) == 0 {
		return text
	}
	return mask.Text(text, r.result.Secrets...)
}

// ReferenceText returns all that a reference to an object tells of it, for a search for secrets.
func ReferenceText(object *unstructured.Unstructured) string {
	return strings.Join([]string{object.GetAPIVersion(), object.GetKind(), object.GetNamespace(), object.GetName(), object.GetGenerateName(), ""}, "\x00")
}

// quoted matches where a warning repeats what was rendered.
var quoted = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// conclude makes the outcome of a render fit to leave the cluster.
func (r *renderer) conclude(ctx context.Context, err error) error {
	problem, placed := errors.AsType[v1alpha1.Problem](err)
	switch {
	case err == nil && r.seesSecrets():
		for i, warning := range r.result.Warnings {
			r.result.Warnings[i] = r.masked(quoted.ReplaceAllString(warning, mask.Placeholder))
		}
		return nil
	case err == nil, isDiscreet(err), ctx.Err() != nil && errors.Is(err, ctx.Err()):
		return err
	case r.seesSecrets():
		return r.shown(err)
	case !placed || len(r.result.Sealed) == 0:
		return err
	case r.encrypted.guessed:
		problem.Severity, problem.Message = v1alpha1.SeverityWarning, notChecked+problem.Message
	default:
		problem.Message += withPlaceholders
	}
	return problem
}
