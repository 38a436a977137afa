package resourceproxy

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/tunnel"
)

// statusCallerLeft is the customary code for a request whose caller gave up. Only logs and metrics see it.
const statusCallerLeft = 499

var reasons = map[int]metav1.StatusReason{
	http.StatusUnauthorized:       metav1.StatusReasonUnauthorized,
	http.StatusForbidden:          metav1.StatusReasonForbidden,
	http.StatusNotFound:           metav1.StatusReasonNotFound,
	http.StatusMethodNotAllowed:   metav1.StatusReasonMethodNotAllowed,
	http.StatusTooManyRequests:    metav1.StatusReasonTooManyRequests,
	http.StatusBadGateway:         "BadGateway",
	http.StatusServiceUnavailable: metav1.StatusReasonServiceUnavailable,
	http.StatusGatewayTimeout:     metav1.StatusReasonTimeout,
}

// failure is an answer of the proxy's own, in the form that Kubernetes clients understand.
func failure(code int32, format string, args ...any) *apierrors.StatusError {
	return &apierrors.StatusError{ErrStatus: metav1.Status{
		Status:  metav1.StatusFailure,
		Code:    code,
		Reason:  reasons[int(code)],
		Message: limit.Clip(fmt.Sprintf(format, args...), limit.MessageBytes),
	}}
}

func unknownCluster(cluster string) error {
	return failure(http.StatusNotFound, "cluster %q is not known to this hub", cluster)
}

// unreachable explains why a request to a cluster's agent got no answer.
func unreachable(ctx context.Context, cluster string, err error) error {
	switch {
	case isStatus(err):
		return err
	case errors.Is(ctx.Err(), context.Canceled):
		return failure(statusCallerLeft, "the request was cancelled")
	case errors.Is(err, tunnel.ErrOffline):
		return failure(http.StatusServiceUnavailable, "cluster %q is offline: %v", cluster, tunnel.ErrOffline)
	case errors.Is(err, tunnel.ErrBusy):
		return failure(http.StatusTooManyRequests, "cluster %q: %v", cluster, err)
	case errors.Is(err, tunnel.ErrNoAnswer) || isTimeout(err):
		return failure(http.StatusGatewayTimeout, "cluster %q did not answer in time: %v", cluster, err)
	}
	return failure(http.StatusBadGateway, "the connection to the agent of cluster %q failed: %v", cluster, err)
}

func isStatus(err error) bool {
	_, ok := errors.AsType[*apierrors.StatusError](err)
	return ok
}

func isTimeout(err error) bool {
	failed, ok := errors.AsType[net.Error](err)
	return ok && failed.Timeout()
}

func statusOf(err error) metav1.Status {
	known, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok {
		known = apierrors.NewInternalError(err)
	}
	status := known.Status()
	status.Kind, status.APIVersion = "Status", "v1"
	return status
}

func writeStatus(w http.ResponseWriter, err error) {
	status := statusOf(err)
	writeJSON(w, int(status.Code), status)
}

func writeJSON[T any](w http.ResponseWriter, code int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-cache, private")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(body) // A failure means that nobody is left to tell.
}
