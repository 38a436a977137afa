package resourceproxy

import (
	"net/http"
	"net/url"
	"slices"

	"github.com/hubward/hubward/internal/kube/apistatus"
)

// guardSecrets keeps the Secrets in the agent's namespace, which hold its key and the rendered Secrets of
// every app, from anyone who comes through the proxy. A request for them is refused, writes too, since those
// answer with the object. A list or watch across namespaces is narrowed by a selector in target, so the API
// server does the filtering, in every encoding and page.
func guardSecrets(request apiRequest, target *url.URL, agentNamespace string) error {
	if !request.isAboutSecrets() {
		return nil
	}
	switch request.Namespace {
	case agentNamespace:
		return apistatus.Errorf(http.StatusForbidden,
			"secrets in namespace %q are forbidden: they are the Hubward agent's own, and the proxy never serves them; "+
				"those with age keys can be created, applied with --server-side, and deleted", agentNamespace)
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

func (r apiRequest) isAboutSecrets() bool { return r.APIGroup == "" && r.Resource == "secrets" }

// barSecrets refuses every request about Secrets, and those that run a command where one may be mounted. The kubelet
// runs commands too.
func barSecrets(request apiRequest) error {
	entersPod := request.Resource == "pods" && slices.Contains([]string{"exec", "attach"}, request.Subresource) ||
		request.Subresource == "ephemeralcontainers" && request.method != http.MethodGet
	if request.isAboutSecrets() || request.APIGroup == "" && (entersPod || request.Resource == "nodes" && request.reachesWorkload()) {
		return apistatus.Errorf(http.StatusForbidden,
			"%s %s is refused: the proxy is barred from Secrets on this cluster, as its agent runs with --proxy-secrets=false", request.method, request.subject())
	}
	return nil
}
