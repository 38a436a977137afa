package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/kube/mask"
)

// namedCauses is how many of a refusal's fields its gist names.
const namedCauses = 3

var (
	// refusalPhrases name who refused and why, and no value. MayBeImmutable and IsLasting go by some of them.
	refusalPhrases = mask.NewPhrases(
		`admission webhook "[\w.-]+" denied the request`, `failed calling webhook "[\w.-]+"`,
		`ValidatingAdmissionPolicy '[\w.-]+'(?: with binding '[\w.-]+')? denied request`,
		`User "[\w.:@/-]+" cannot \w+ resource "[\w/]+" in API group "[\w.-]*"(?: in the namespace "[\w-]+"| at the cluster scope)?`,
		`(?:field is )?(?i:immutable)`, `exceeded quota`, `failed to create typed patch object`, `field not declared in schema`,
		`expected (?:string|numeric|boolean|list|map)`, `violates PodSecurity`, `is being terminated`, `already allocated`,
		`service account [\w.-]+/[\w.-]+, which the app's project acts as, does not exist`,
		`system:serviceaccount:[\w.-]+:[\w.-]+`, `is attempting to grant RBAC permissions not currently held`, `service account [\w./-]+, which the app's project acts as, does not exist`,
	)
	// fieldPath ends before the key of a map, which a template may have made from a value.
	fieldPath   = regexp.MustCompile(`^[a-zA-Z][a-zA-Z\d]*(?:\.[a-zA-Z][a-zA-Z\d]*|\[\d{1,3}\])*`)
	causeTypes  = regexp.MustCompile(`^FieldValue([A-Za-z]+)$`)
	ownFailures = []error{context.Canceled, context.DeadlineExceeded, ErrHelms, ErrNoReplacement}
	// bracketingGroups are built in, and so write a map's key in brackets. Others under k8s.io, such as the Gateway API's, are custom.
	bracketingGroups = []string{
		"admissionregistration.k8s.io", "apiextensions.k8s.io", "networking.k8s.io", "rbac.authorization.k8s.io", "scheduling.k8s.io", "storage.k8s.io",
	}
)

// Withhold returns the failure of a request about an object whose values are secret. The API server, a webhook or a policy
// may quote one in any form, so of their words only a gist is left. An error that can quote nothing is returned as it is.
func Withhold(err error) error {
	var refusal apierrors.APIStatus
	switch {
	case errors.As(err, &refusal):
		return &mask.WithheldError{Gist: gistOf(refusal.Status(), err.Error()), Text: err.Error(), Cause: err}
	case err == nil, errors.As(err, new(*url.Error)), errors.As(err, new(*ClashError)), errors.As(err, new(*ArgoError)),
		slices.ContainsFunc(ownFailures, func(own error) bool { return errors.Is(err, own) }):
		return err
	}
	return &mask.WithheldError{Gist: strings.Join(append([]string{"it could not be applied"}, refusalPhrases.In(err.Error())...), ": "), Text: err.Error(), Cause: err}
}

func gistOf(status metav1.Status, text string) string {
	facts := slices.Concat(refusedFields(status.Details, text), refusalPhrases.In(text))
	answer := cmp.Or(http.StatusText(int(status.Code)), fmt.Sprint(status.Code))
	if status.Reason == metav1.StatusReasonInvalid {
		answer = string(status.Reason)
	}
	return strings.TrimSuffix("the API server refuses it ("+answer+"): "+strings.Join(facts, ", "), ": ")
}

func refusedFields(details *metav1.StatusDetails, text string) (causes []string) {
	if details == nil {
		return nil
	}
	// A webhook's path, or one into a custom resource, does not tell a map's keys from fields below its first step.
	hidesKeys := strings.Contains(text, "admission webhook") || strings.Contains(details.Group, ".") && !slices.Contains(bracketingGroups, details.Group)
	for _, cause := range details.Causes {
		path, kind := fieldPath.FindString(cause.Field), causeTypes.FindStringSubmatch(string(cause.Type))
		if path == "" || kind == nil || len(causes) == namedCauses {
			continue
		}
		if hidesKeys {
			path, _, _ = strings.Cut(path, ".")
		}
		if said := path + " (" + kind[1] + ")"; !slices.Contains(causes, said) {
			causes = append(causes, said)
		}
	}
	return causes
}
