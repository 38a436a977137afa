package resourceproxy

import (
	"net/http"
	"net/url"

	"github.com/hubward/hubward/internal/kube/apistatus"
)

// guardSecrets keeps the Secrets in the agent's namespace, which hold its key and the rendered Secrets of
// every app, from anyone who comes through the proxy. A request for them is refused, writes too, since those
// answer with the object. A list or watch across namespaces is narrowed by a selector in target, so the API
// server does the filtering, in every encoding and page.
func guardSecrets(request apiRequest, target *url.URL, agentNamespace string) error {
	if request.APIGroup != "" || request.Resource != "secrets" {
		return nil
	}
	switch request.Namespace {
	case agentNamespace:
		return apistatus.Errorf(http.StatusForbidden,
			"secrets in namespace %q are forbidden: they are the Hubward agent's own, and the proxy never serves them", agentNamespace)
	case "":
		query := target.Query()
		selector := "metadata.namespace!=" + agentNamespace
		if own := query.Get("fieldSelector"); own != "" {
			// The caller's part goes last, where a trailing backslash cannot escape the comma.
			selector += "," + own
		}
		query.Set("fieldSelector", selector)
		target.RawQuery = query.Encode()
	}
	return nil
}
