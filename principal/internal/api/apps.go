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
	*rights
	cluster *summary.Cluster
	// seenBy is set if the person sees it by its project, and not by its cluster.
	seenBy *summary.Team
}

// app returns the app of that name on the cluster in a call's path, if the person may see it.
func (s *Server) app(c *call, name string) (*placedApp, error) {
	placed := &placedApp{rights: s.rights(c)}
	var err error
	if placed.cluster, placed.seenBy, err = placed.rights.cluster(); placed.cluster != nil {
		placed.App = placed.cluster.App(name)
	}
	switch state := placed.view.State; {
	case placed.seenBy != nil && !state.Evaluated():
		return nil, apierrors.NewServiceUnavailable("the control repo has not been evaluated yet")
	case placed.seenBy != nil && placed.App == nil:
		return nil, alsoLacking(err, fmt.Sprintf("no project that they may get has an app %q there", name))
	case placed.cluster == nil && !apierrors.IsNotFound(err):
		return nil, err
	case !state.Evaluated():
		return nil, apierrors.NewServiceUnavailable(state.Outage())
	case placed.cluster == nil:
		return nil, err
	case placed.App == nil:
		return nil, apistatus.Errorf(http.StatusNotFound, "cluster %s has no app %q", placed.cluster.Name, name)
	}
	return placed, nil
}

// openApp is app for what takes the proxy too, which no project's grant opens.
func (s *Server) openApp(c *call, name string) (*placedApp, error) {
	if err := s.allow(c, "get", "clusters", "proxy", c.PathValue("cluster")); err != nil {
		return nil, err
	}
	app, err := s.app(c, name)
	if err == nil && app.Withheld {
		return nil, apistatus.Errorf(http.StatusForbidden, "cluster %s has another project's content under the name %q so far", app.cluster.Name, name)
	}
	return app, err
}

func (s *Server) getApp(c *call) error {
	return answerOrWatch(s, c, func() (*v1alpha1.AppDetails, error) {
		app, err := s.app(c, c.PathValue("app"))
		if err != nil {
			return nil, err
		}
		details, err := app.view.Details(app.cluster, app.App)
		if err != nil {
			return nil, err
		}
		if details.RunningCommit = details.AppSummary.Commit; app.hasProjects(app.seenBy) {
			details.ReadOnly = !app.mayOnCluster("create", "sync", details.Cluster) && !app.mayOperate(app.view.Syncers(app.App, false))
			details.DeniedProxyVerbs, details.Denied = app.deniedProxyVerbs(details.Cluster), app.deniedActions(details.Cluster, app.App)
		}
		return details, nil
	})
}

func (s *Server) getValues(c *call) error {
	app, err := s.openApp(c, c.PathValue("app"))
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
	if app.seenBy != nil {
		// A row has its cluster's keys, and a parent may be any project's.
		traced.Keys, traced.Parents, traced.Problems = []v1alpha1.TracedValue{}, nil, app.view.ProblemsFor(app.seenBy, traced.Problems)
	} else if s.allow(c, "list", "clusters", "", "") != nil {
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
	app, err := s.openApp(c, c.PathValue("app"))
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
