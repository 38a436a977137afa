package rehearse

import (
	"errors"
	"regexp"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hubward/hubward/agent/internal/kinds"
	"github.com/hubward/hubward/internal/kube/apply"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// verdict is why a write is refused, or else not checked.
type verdict struct {
	cause   v1alpha1.Cause
	message string
	refuses bool
	// warns says that it was checked, and may fail later.
	warns bool
	// whole says that the message needs none of the server's words.
	whole bool
}

// The API server gives most of these only in words, under the same few codes.
var (
	deniedByAdmission = regexp.MustCompile(`admission webhook "[^"]*" denied the request|Policy '[^']*'.* denied request|violates PodSecurity`)
	lacksPermission   = regexp.MustCompile(`User "[^"]*" cannot |attempting to grant RBAC permissions|which the app's project acts as, does not exist`)
	overQuota         = regexp.MustCompile(`(exceeded|failed) quota`)
	lacksDryRun       = regexp.MustCompile(`does not support dry run|dry ?[rR]un is not supported`)
	noAnswer          = regexp.MustCompile(`failed calling webhook|status unknown for quota`)
)

// classify says why a request has failed, and whether that is a refusal of its content.
func classify(err error) (_ v1alpha1.Cause, refuses bool) {
	switch text := err.Error(); {
	case errors.Is(err, kinds.ErrUnserved), apierrors.IsMethodNotSupported(err):
		return v1alpha1.CauseAPI, true
	case errors.Is(err, apply.ErrHelms):
		return v1alpha1.CauseSecrets, false
	case errors.As(err, new(*apply.ArgoError)):
		return v1alpha1.CauseClash, true
	case deniedByAdmission.MatchString(text):
		return v1alpha1.CauseAdmission, true
	case apierrors.IsInvalid(err):
		return v1alpha1.CauseInvalid, true
	case lacksDryRun.MatchString(text):
		return v1alpha1.CauseSideEffects, false
	case noAnswer.MatchString(text):
		return v1alpha1.CauseUnavailable, false
	case overQuota.MatchString(text):
		return v1alpha1.CauseQuota, true
	case lacksPermission.MatchString(text):
		return v1alpha1.CausePermission, false
	case apierrors.IsForbidden(err):
		return v1alpha1.CauseAdmission, true
	case apply.IsLasting(err), apierrors.IsNotFound(err):
		return v1alpha1.CauseInvalid, true
	}
	return v1alpha1.CauseUnavailable, false
}

func causeOfWarning(text string) v1alpha1.Cause {
	switch {
	case strings.Contains(text, "is deprecated"):
		return v1alpha1.CauseAPI
	case strings.HasPrefix(text, "spec.") || strings.HasPrefix(text, "metadata."):
		return v1alpha1.CauseInvalid
	}
	return v1alpha1.CauseAdmission
}
