// Package apistatus makes and sends errors as Kubernetes Status objects, which kubectl prints as it does the
// API server's own.
package apistatus

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/limit"
)

var reasons = map[int]metav1.StatusReason{
	http.StatusBadRequest:         metav1.StatusReasonBadRequest,
	http.StatusUnauthorized:       metav1.StatusReasonUnauthorized,
	http.StatusForbidden:          metav1.StatusReasonForbidden,
	http.StatusNotFound:           metav1.StatusReasonNotFound,
	http.StatusMethodNotAllowed:   metav1.StatusReasonMethodNotAllowed,
	http.StatusConflict:           metav1.StatusReasonConflict,
	http.StatusTooManyRequests:    metav1.StatusReasonTooManyRequests,
	http.StatusBadGateway:         "BadGateway",
	http.StatusServiceUnavailable: metav1.StatusReasonServiceUnavailable,
	http.StatusGatewayTimeout:     metav1.StatusReasonTimeout,
}

// Errorf returns an error with an HTTP status code, and the reason that goes with it.
func Errorf(code int, format string, args ...any) error {
	return &apierrors.StatusError{ErrStatus: metav1.Status{
		Status:  metav1.StatusFailure,
		Code:    int32(code),
		Reason:  reasons[code],
		Message: limit.Clip(fmt.Sprintf(format, args...), limit.MessageBytes),
	}}
}

// Is reports whether an error carries a Status.
func Is(err error) bool {
	_, ok := errors.AsType[*apierrors.StatusError](err)
	return ok
}

// Of returns an error's Status, which is an internal error if it carries none.
func Of(err error) metav1.Status {
	known, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok {
		known = apierrors.NewInternalError(err)
	}
	status := known.Status()
	status.Kind, status.APIVersion = "Status", "v1"
	return status
}

// Write answers a request with an error's Status.
func Write(w http.ResponseWriter, err error) {
	status := Of(err)
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(int(status.Code))
	_ = json.NewEncoder(w).Encode(status) // A failure means that nobody is left to tell.
}
