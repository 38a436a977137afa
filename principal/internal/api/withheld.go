package api

import (
	"net/http"
	"net/url"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/resourceproxy"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const (
	metadataOnly = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"
	whyWithheld  = "it may have values of an app with encrypted files or valuesFrom, whose manifests stay on the cluster"
)

// withheldView returns the view of an object that may have a sensitive app's secrets, and nil for any other. The hub cannot
// mask what it does not know, so it does not read such an object. Only the agent knows which they are.
func (s *Server) withheldView(c *call, location string, query url.Values) (*v1alpha1.ObjectView, error) {
	shown := resourceproxy.ObjectName{Group: query.Get("group"), Resource: query.Get("resource"), Namespace: query.Get("namespace"), Name: query.Get("name")}
	told, untold := s.Proxy.AppObjects(c.Context(), c.PathValue("cluster"), resourceproxy.ObjectsQuery{Shown: shown})
	// An agent of level 1 has no sensitive app, and does not know the question.
	if apierrors.IsNotFound(untold) || untold == nil && !told.Sensitive {
		return nil, nil
	}
	// The person's permission is judged before anything is told of the agent.
	var object metav1.PartialObjectMetadata
	if err := s.askClusterFor(c, metadataOnly, http.MethodGet, location, nil, &object); err != nil && !apierrors.IsNotFound(err) {
		return nil, err
	}
	return &v1alpha1.ObjectView{UID: string(object.UID), Withheld: whyWithheld}, untold
}
