package resourceproxy

import (
	"context"
	"errors"
	"net"
	"net/http"

	utilnet "k8s.io/apimachinery/pkg/util/net"

	"github.com/hubward/hubward/internal/kube/apistatus"
	"github.com/hubward/hubward/internal/transport/tunnel"
)

// statusCallerLeft is the customary code for a request whose caller gave up. Only logs and metrics see it.
const statusCallerLeft = 499

func unknownCluster(cluster string) error {
	return apistatus.Errorf(http.StatusNotFound, "cluster %q is not known to this hub", cluster)
}

// unreachable explains why a request to a cluster's agent got no answer.
func unreachable(ctx context.Context, cluster string, err error) error {
	switch {
	case apistatus.Is(err):
		return err
	case errors.Is(ctx.Err(), context.Canceled):
		return apistatus.Errorf(statusCallerLeft, "the request was cancelled")
	case errors.Is(err, tunnel.ErrOffline):
		return apistatus.Errorf(http.StatusServiceUnavailable, "cluster %q is offline: %v", cluster, tunnel.ErrOffline)
	case errors.Is(err, tunnel.ErrBusy):
		return apistatus.Errorf(http.StatusTooManyRequests, "cluster %q: %v", cluster, err)
	case errors.Is(err, tunnel.ErrNoAnswer) || isTimeout(err):
		return apistatus.Errorf(http.StatusGatewayTimeout, "cluster %q did not answer in time: %v", cluster, err)
	}
	return apistatus.Errorf(http.StatusBadGateway, "the connection to the agent of cluster %q failed: %v", cluster, err)
}

func isTimeout(err error) bool {
	failed, ok := errors.AsType[net.Error](err)
	return ok && failed.Timeout()
}

// warnOfFailedDiscovery repeats a failure as a warning, because kubectl discards the body of a failed
// discovery request, which is the first that it sends.
func warnOfFailedDiscovery(header http.Header, path, message string) {
	if path != "/api" && path != "/apis" {
		return
	}
	if warning, err := utilnet.NewWarningHeader(299, "-", message); err == nil {
		header.Add("Warning", warning)
	}
}
