package resourceproxy

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/hubward/hubward/internal/kube/apistatus"
)

// Mode is how much a cluster's owner lets through the proxy, whatever RBAC would allow.
type Mode string

const (
	// ModeOff lets nothing through.
	ModeOff Mode = "off"
	// ModeReadOnly lets through what reads objects and logs, and nothing that writes or reaches into a workload.
	ModeReadOnly Mode = "read-only"
	// ModeFull leaves the decision to RBAC.
	ModeFull Mode = "full"
)

// readableSubresources are those whose GET is known only to read. Any other may be a way in, as the console of
// a virtual machine is.
var readableSubresources = []string{"", "status", "scale", "log", "approval", "ephemeralcontainers", "resize"}

// ParseMode returns the Mode of that name.
func ParseMode(name string) (Mode, error) {
	if mode := Mode(name); mode == ModeOff || mode == ModeReadOnly || mode == ModeFull {
		return mode, nil
	}
	return "", fmt.Errorf("unknown proxy mode %q: use %s, %s or %s", name, ModeOff, ModeReadOnly, ModeFull)
}

func (m Mode) check(request apiRequest) error {
	switch {
	case m == ModeOff:
		return apistatus.Errorf(http.StatusForbidden, "the proxy is off on this cluster: its agent runs with --proxy %s", m)
	case m == ModeReadOnly && !request.onlyReads():
		return apistatus.Errorf(http.StatusForbidden, "%s %s is refused: the proxy is read-only on this cluster, as its agent runs with --proxy %s",
			request.method, request.subject(), m)
	}
	return nil
}

func (r apiRequest) onlyReads() bool {
	if r.asksAboutSelf() {
		return true
	}
	if r.method != http.MethodGet && r.method != http.MethodHead {
		return false
	}
	// Watches and logs are also served over WebSocket, one way.
	if r.upgrade && r.Verb != "watch" && r.Subresource != "log" {
		return false
	}
	return !r.reachesWorkload() && slices.Contains(readableSubresources, r.Subresource)
}
