package session

import (
	"net/http"
	"strings"

	"github.com/hubward/hubward/internal/kube/apistatus"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// checkOrigin refuses a request that something other than our own page may have caused. SameSite alone would
// let through a sibling domain, and another port of this host.
func checkOrigin(r *http.Request) error {
	site, origin := r.Header.Get("Sec-Fetch-Site"), r.Header.Get("Origin")
	// Through the proxy even a GET can reach a workload and act there.
	harmless := r.Method == http.MethodGet && strings.HasPrefix(r.URL.Path, v1alpha1.APIPath+"/")
	switch {
	case r.Header.Get("Upgrade") != "":
		return apistatus.Errorf(http.StatusForbidden, "a browser's session cannot open a WebSocket or any other upgraded connection")
	case site != "" && site != "same-origin" && site != "none", origin != "" && origin != "https://"+r.Host:
		return apistatus.Errorf(http.StatusForbidden, "a browser's session cannot be used from another site")
	case !harmless && r.Header.Get(v1alpha1.PageHeader) == "":
		return apistatus.Errorf(http.StatusForbidden, "a browser's session needs the header %s for this request", v1alpha1.PageHeader)
	}
	return nil
}
