package resourceproxy

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/endpoints/request"
)

var requestParser = request.RequestInfoFactory{
	APIPrefixes:          sets.NewString("api", "apis"),
	GrouplessAPIPrefixes: sets.NewString("api"),
}

// apiRequest is a request as the API server will understand it.
type apiRequest struct {
	*request.RequestInfo
	method  string
	upgrade bool
}

// parseRequest reads a request whose URL on the cluster is target. It refuses a path that a server on the
// way might tidy into another one than was judged here.
func parseRequest(r *http.Request, target *url.URL) (apiRequest, error) {
	// The parser is not given the query, as it logs one that it cannot decode.
	info, err := requestParser.NewRequestInfo(&http.Request{Method: r.Method, URL: &url.URL{Path: target.Path}})
	if err != nil {
		return apiRequest{}, apierrors.NewBadRequest(err.Error())
	}
	if info.Verb == "list" && asksToWatch(target) {
		info.Verb = "watch"
	}
	parsed := apiRequest{
		RequestInfo: info,
		method:      r.Method,
		upgrade:     httpguts.HeaderValuesContainsToken(r.Header["Connection"], "Upgrade"),
	}
	if hasDotSegment(target.Path) || strings.Contains(target.Path, "//") && !parsed.reachesWorkload() {
		return apiRequest{}, apierrors.NewBadRequest(`the path has an empty, "." or ".." segment`)
	}
	return parsed, nil
}

func asksToWatch(target *url.URL) bool {
	values := target.Query()["watch"]
	return len(values) > 0 && values[0] != "0" && !strings.EqualFold(values[0], "false")
}

func hasDotSegment(path string) bool {
	for segment := range strings.SplitSeq(path, "/") {
		if segment == "." || segment == ".." {
			return true
		}
	}
	return false
}

// reachesWorkload reports whether the API server passes the request on to a pod, service or node.
func (r apiRequest) reachesWorkload() bool { return r.Subresource == "proxy" || r.Verb == "proxy" }

// opensSession reports whether the request starts a two-way stream, which may well begin as a GET.
func (r apiRequest) opensSession() bool {
	return r.upgrade || slices.Contains([]string{"exec", "attach", "portforward"}, r.Subresource)
}

// asksAboutSelf reports whether the request is `kubectl auth whoami` or `can-i`: a POST that stores nothing.
func (r apiRequest) asksAboutSelf() bool {
	if r.Verb != "create" || r.Subresource != "" || r.upgrade {
		return false
	}
	switch r.Resource + "." + r.APIGroup {
	case "selfsubjectreviews.authentication.k8s.io",
		"selfsubjectaccessreviews.authorization.k8s.io",
		"selfsubjectrulesreviews.authorization.k8s.io":
		return true
	}
	return false
}

// mostlyIdle reports whether the answer is likely to stay open for long and carry little.
func (r apiRequest) mostlyIdle() bool { return r.Verb == "watch" && !r.upgrade }

// answeredAtOnce reports whether the answer is surely one object or list, rather than a stream.
func (r apiRequest) answeredAtOnce() bool {
	return r.IsResourceRequest && r.Subresource == "" && r.Verb != "watch" && !r.reachesWorkload()
}

// hubVerb is the verb on clusters/proxy that the request needs, or "" for a method that Kubernetes has none for.
func (r apiRequest) hubVerb() string {
	switch {
	case r.opensSession():
		return "create"
	case r.asksAboutSelf():
		return "get"
	}
	switch r.method {
	case http.MethodGet, http.MethodHead, http.MethodOptions:
		return "get"
	case http.MethodPost:
		return "create"
	case http.MethodPut:
		return "update"
	case http.MethodPatch:
		return "patch"
	case http.MethodDelete:
		return "delete"
	}
	return ""
}

// subject names what the request is about, such as "pods/exec" or "/version".
func (r apiRequest) subject() string {
	switch {
	case !r.IsResourceRequest:
		return r.Path
	case r.Subresource != "":
		return r.Resource + "/" + r.Subresource
	}
	return r.Resource
}
