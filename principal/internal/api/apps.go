package api

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hubward/hubward/internal/kube/apistatus"
	"github.com/hubward/hubward/internal/resourceproxy"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/summary"
)

// placedApp is an app with the one view of the fleet in which it was found.
type placedApp struct {
	*summary.App
	cluster *summary.Cluster
	view    summary.Fleet
}

// app returns the app in a call's path, if the person may get each of these subresources of its cluster.
func (s *Server) app(c *call, subresources ...string) (*placedApp, error) {
	cluster, name, view := c.PathValue("cluster"), c.PathValue("app"), s.view()
	for _, subresource := range append([]string{""}, subresources...) {
		if err := s.allow(c, "get", "clusters", subresource, cluster); err != nil {
			return nil, err
		}
	}
	if !view.State.Evaluated() {
		return nil, apierrors.NewServiceUnavailable(view.State.Outage())
	}
	if !view.Has(cluster) {
		return nil, apistatus.Errorf(http.StatusNotFound, "there is no cluster %q", cluster)
	}
	placed := &placedApp{cluster: view.Cluster(cluster, nil), view: view}
	if placed.App = placed.cluster.App(name); placed.App == nil {
		return nil, apistatus.Errorf(http.StatusNotFound, "cluster %s has no app %q", cluster, name)
	}
	return placed, nil
}

func (s *Server) getApp(c *call) error {
	return answerOrWatch(s, c, func() (*v1alpha1.AppDetails, error) {
		app, err := s.app(c)
		if err != nil {
			return nil, err
		}
		details, err := app.view.Details(app.cluster, app.App)
		if err == nil {
			details.RunningCommit = details.AppSummary.Commit
		}
		return details, err
	})
}

func (s *Server) getValues(c *call) error {
	app, err := s.app(c, "proxy")
	if err != nil {
		return err
	}
	details, err := app.view.Details(app.cluster, app.App)
	if err != nil {
		return err
	}
	pins := app.view.State.Release.Inputs[app.view.State.Origin(details.Cluster, app.Target).Pins]
	traced, err := s.Tracer.Trace(c.Context(), pins, details.Cluster, app.Name, s.whyWithhold(c, details))
	if err != nil {
		return apierrors.NewServiceUnavailable("the values cannot be traced now: " + err.Error())
	}
	if s.allow(c, "list", "clusters", "", "") != nil {
		// As in the fleet's status: a problem that belongs to no one cluster may name any of them.
		traced.Problems = slices.DeleteFunc(traced.Problems, func(problem v1alpha1.Problem) bool { return problem.Cluster != details.Cluster })
	}
	return answer(c, traced)
}

// whyWithhold follows Helm, whose values can be read by those who can read the Secrets beside the release:
// a chart may put any value into one. It returns nothing for such a person.
func (s *Server) whyWithhold(c *call, app *v1alpha1.AppDetails) string {
	review := authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{
		ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: "get", Resource: "secrets", Namespace: app.Namespace},
	}}
	err := s.askCluster(c, http.MethodPost, "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", &review, &review)
	switch {
	case err != nil:
		return "the cluster cannot say whether you may read its Secrets: " + err.Error()
	case !review.Status.Allowed:
		return fmt.Sprintf("a chart may put any value into a Secret, and cluster %s does not let you get Secrets in namespace %s",
			app.Cluster, cmp.Or(app.Namespace, "*"))
	}
	return ""
}

// getObjects leaves out the manifests, for which the cluster is asked one object at a time.
func (s *Server) getObjects(c *call) error {
	app, err := s.app(c, "proxy")
	if err != nil {
		return err
	}
	objects, err := s.Proxy.AppObjects(c.Context(), app.cluster.Name, resourceproxy.ObjectsQuery{App: app.Name})
	if err != nil {
		return err
	}
	censor := app.view.Censor(app.cluster.Name)
	for i := range objects.Objects {
		object := &objects.Objects[i]
		object.Wanted, object.HealthMessage = nil, censor.Text(object.HealthMessage)
	}
	return answer(c, objects)
}
