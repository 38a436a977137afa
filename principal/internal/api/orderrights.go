package api

import (
	"cmp"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hubward/hubward/internal/identity/access"
	"github.com/hubward/hubward/principal/internal/orders"
	"github.com/hubward/hubward/principal/internal/summary"
)

// action is a subresource of both clusters and projects.
type action string

const (
	actSuspend  action = "suspend"
	actRollback action = "rollback"
	actResume   action = "resume"
	actForce    action = "force"
)

// String is the verb.
func (a action) String() string {
	if a == actRollback {
		return "roll back"
	}
	return string(a)
}

func (a action) on(resource, name string) access.Permission {
	return access.Permission{Verb: "create", Resource: resource, Subresource: string(a), Name: name}
}

// has is may for enforcing: it fails when the management cluster cannot say.
func (r *rights) has(permission access.Permission) (bool, error) {
	if allowed, known := r.held[permission]; known {
		return allowed, nil
	}
	err := r.authorize(permission)
	if err != nil && !apierrors.IsForbidden(err) {
		return false, err
	}
	r.held[permission] = err == nil
	return err == nil, nil
}

func (r *rights) hasAny(permissions ...access.Permission) (bool, error) {
	for _, permission := range permissions {
		if allowed, err := r.has(permission); allowed || err != nil {
			return allowed, err
		}
	}
	return false, nil
}

// permits reports whether the person may do something on a cluster: by a grant on it, or on each of some projects. A cluster
// costs a review of its own only if the request or one of the person's roles names it.
func (r *rights) permits(act action, cluster string, isNamed bool, projects ...string) (bool, error) {
	if !r.call.person.Reaches(cluster) {
		return false, nil
	}
	allowed, err := r.has(act.on("clusters", ""))
	if !allowed && err == nil && (isNamed || r.mentions() == nil || r.mentions().Clusters.Has(cluster)) {
		allowed, err = r.has(act.on("clusters", cluster))
	}
	if allowed || err != nil || len(projects) == 0 || slices.Contains(projects, "") {
		return allowed, err
	}
	for _, project := range projects {
		grants := []access.Permission{act.on("projects", project)}
		if act != actForce {
			grants = append(grants, named(operateProjects, project))
		}
		if allowed, err := r.hasAny(grants...); !allowed {
			return false, err
		}
	}
	return true, nil
}

// require returns nil if the person may do something on a cluster that they have named, or to apps of all the given
// projects there. Its refusal tells nothing of the cluster.
func (r *rights) require(act action, cluster string, projects ...string) error {
	if allowed, err := r.permits(act, cluster, true, projects...); allowed || err != nil {
		return err
	}
	return r.refusal(act, cluster, true)
}

// refusal names the permission that is missing on a cluster, or with none on the fleet.
func (r *rights) refusal(act action, cluster string, ofApp bool) error {
	denied := r.server.Authorize(r.call.Context(), r.call.person, act.on("clusters", cluster))
	switch {
	case denied == nil:
		return apierrors.NewServiceUnavailable("your permissions have just changed: try again")
	case !apierrors.IsForbidden(denied) || !ofApp:
		return denied
	}
	return alsoLacking(denied, "no such app is there in a project for which they may "+act.String())
}

// offers is permits for a mark, which is true also when the management cluster cannot say.
func (r *rights) offers(act action, cluster string, projects ...string) bool {
	allowed, err := r.permits(act, cluster, false, projects...)
	return allowed || err != nil
}

// deniedActions returns those that the person may not do to an app.
func (r *rights) deniedActions(cluster string, app *summary.App) (denied []string) {
	projects := r.view.Syncers(app, false)
	if !r.view.State.Evaluated() {
		projects = []string{r.view.ProjectOf(cluster, app.Name)}
	}
	for _, act := range []action{actSuspend, actResume, actRollback, actForce} {
		if !r.offers(act, cluster, projects...) {
			denied = append(denied, string(act))
		}
	}
	return denied
}

func (r *rights) mayResume(order *orders.Order, cluster string) bool {
	return r.offers(actResume, cluster) || order.App != "" && r.offers(actResume, cluster, r.projectUnder(order, cluster))
}

// projectUnder returns the project of an order's app on a cluster, or else the one that it had when the order was made.
func (r *rights) projectUnder(order *orders.Order, cluster string) string {
	if order.App == "" {
		return ""
	}
	return cmp.Or(r.view.ProjectOf(cluster, order.App), order.Clusters[cluster].Project)
}
