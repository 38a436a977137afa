package resourceproxy

import (
	"net/http"
	"strings"
	"time"
)

// Write is a request that has changed something on a cluster, or opened a session in a pod. It has no body and no query.
type Write struct {
	At time.Time
	// As is the user whom the person acted as, if any.
	By, As  string
	Cluster string
	// Verb is create, update, patch, delete, exec, attach or port-forward.
	Verb string
	// Object has no name for a creation, whose name is in the body, nor for the deletion of a collection.
	Object      ObjectName
	Subresource string
}

// write returns the write that a call was, by the code of its answer.
func (c *call) write(code int) (Write, bool) {
	r := c.request
	if r.RequestInfo == nil || !r.IsResourceRequest || code >= http.StatusMultipleChoices || c.failure != "" {
		return Write{}, false
	}
	write := Write{
		At: c.started, By: c.person.Name, As: c.actAs.GetName(), Cluster: c.cluster, Verb: r.hubVerb(), Subresource: r.Subresource,
		Object: ObjectName{Group: r.APIGroup, Resource: r.Resource, Namespace: r.Namespace, Name: r.Name},
	}
	if r.APIGroup == "" && r.Resource == "namespaces" {
		write.Object.Namespace = ""
	}
	isReview := strings.HasSuffix(r.Resource, "reviews") && (r.APIGroup == "authentication.k8s.io" || r.APIGroup == "authorization.k8s.io")
	switch {
	case r.Subresource == "exec", r.Subresource == "attach":
		write.Verb, write.Subresource = r.Subresource, ""
	case r.Subresource == "portforward":
		write.Verb, write.Subresource = "port-forward", ""
	case isReview, write.Verb == "get":
		return write, false
	case r.reachesWorkload():
		// A workload need not know dry runs.
	case r.upgrade && r.method == http.MethodGet:
		// A watch or a log, over a WebSocket.
		return write, false
	case r.Verb == "delete" || r.Verb == "deletecollection" || r.Subresource == "eviction":
		return write, !c.target.Query().Has("dryRun") && !c.options.isDryRun()
	default:
		return write, !c.target.Query().Has("dryRun")
	}
	return write, true
}
