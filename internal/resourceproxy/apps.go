package resourceproxy

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hubward/hubward/internal/kube/apistatus"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const appObjectsPath = "/v1/objects"

// ObjectsQuery asks for the objects of an app.
type ObjectsQuery struct {
	// App is empty to ask only whether Shown may have a sensitive app's secrets. An agent of level 1 then finds no app.
	App string
	// Secret, if set, is one of them that the agent is to compare with the live one. An agent of level 1 does not.
	Secret types.NamespacedName
	// Shown, if set, is one of them whose ignored differences the agent is to find. An agent of level 1 does not.
	Shown ObjectName
}

// ObjectName names an object as its URL does.
type ObjectName struct{ Group, Resource, Namespace, Name string }

// AppObjects asks a cluster's agent for the objects that one of its apps wants. It checks no permission, and
// works in every Mode. Its errors are Kubernetes status errors.
func (f *Front) AppObjects(ctx context.Context, cluster string, query ObjectsQuery) (*v1alpha1.AppObjects, error) {
	encoded := url.Values{
		"app": {query.App}, "namespace": {query.Secret.Namespace}, "secret": {query.Secret.Name},
		"shown": {query.Shown.Group, query.Shown.Resource, query.Shown.Namespace, query.Shown.Name},
	}.Encode()
	request := &http.Request{Method: http.MethodGet, URL: tunnelURL(cluster, url.URL{Path: appObjectsPath, RawQuery: encoded})}
	return askAgent[v1alpha1.AppObjects](ctx, f, cluster, request)
}

// serveAgent answers the principal's own questions.
func (b *Back) serveAgent(w http.ResponseWriter, r *http.Request) {
	for _, answer := range b.config.Answers {
		if r.URL.Path == answer.path {
			answer.serve(w, r)
			return
		}
	}
	if r.URL.Path != appObjectsPath || b.config.Objects == nil {
		apistatus.Write(w, apierrors.NewBadRequest("this agent does not serve "+r.URL.Path))
		return
	}
	asked := r.URL.Query()
	app, secret := asked.Get("app"), types.NamespacedName{Namespace: asked.Get("namespace"), Name: asked.Get("secret")}
	query := ObjectsQuery{App: app, Secret: secret}
	if shown := asked["shown"]; len(shown) == 4 {
		query.Shown = ObjectName{Group: shown[0], Resource: shown[1], Namespace: shown[2], Name: shown[3]}
	}
	objects, found := b.config.Objects(r.Context(), query)
	if !found {
		apistatus.Write(w, apistatus.Errorf(http.StatusNotFound, "the agent has no app %q", app))
		return
	}
	_ = json.NewEncoder(w).Encode(objects) // A failure means that the principal no longer waits.
}
