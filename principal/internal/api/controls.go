package api

import (
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hubward/hubward/internal/identity/access"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/summary"
)

// The marks in this file tell a person who has grants by project which controls are not theirs. They enforce nothing.

// may is true also when the management cluster cannot say: the request itself will then tell why.
func (r *rights) may(permission access.Permission) bool {
	allowed, known := r.asked[permission]
	if !known {
		allowed = !apierrors.IsForbidden(r.authorize(permission))
		r.asked[permission] = allowed
	}
	return allowed
}

func (r *rights) hasProjects(seenBy *summary.Team) bool {
	return seenBy != nil || r.mentions() != nil && r.mentions().OfProjects
}

// mayOnCluster reviews only a cluster that one of the person's roles names, so that a list of many costs no more than one.
func (r *rights) mayOnCluster(verb, subresource, cluster string) bool {
	permission := access.Permission{Verb: verb, Resource: "clusters", Subresource: subresource}
	return r.may(permission) || (r.mentions() == nil || r.mentions().Clusters.Has(cluster)) && r.may(named(permission, cluster))
}

func (r *rights) mayOperate(projects []string) bool {
	return !slices.ContainsFunc(projects, func(project string) bool { return project == "" || !r.may(named(operateProjects, project)) })
}

// markCluster marks a cluster's plans and apps, before their summaries are taken.
func (r *rights) markCluster(cluster *summary.Cluster, withApps bool) {
	if len(cluster.Plans) > 0 && !r.mayOnCluster("create", "approve", cluster.Name) {
		for i := range cluster.Plans {
			cluster.Plans[i].ReadOnly = !r.mayOperate(r.view.Approvers(cluster, &cluster.Plans[i]))
		}
	}
	for i := 0; withApps && i < len(cluster.All); i++ {
		cluster.All[i].Denied = r.deniedActions(cluster.Name, &cluster.All[i])
	}
	if withApps && !r.mayOnCluster("create", "sync", cluster.Name) {
		for i := range cluster.All {
			cluster.All[i].ReadOnly = !r.mayOperate(r.view.Syncers(&cluster.All[i], false))
		}
	}
}

func (r *rights) markRollouts(rollouts []v1alpha1.RolloutStatus) {
	steer := access.Permission{Verb: "create", Resource: "appsetstates", Subresource: "rollout"}
	for i := range rollouts {
		status := &rollouts[i]
		if status.Phase == v1alpha1.RolloutComplete {
			continue
		}
		status.ReadOnly = r.call.person.Only != nil ||
			!r.may(steer) && !r.mayOperate(r.view.Steerers(r.view.State.Rollout(status.AppSet))) && !r.may(named(steer, status.AppSet))
	}
}

func (r *rights) deniedOnCluster(cluster string) []string {
	return slices.DeleteFunc([]string{string(actSuspend), string(actResume)}, func(act string) bool { return r.mayOnCluster("create", act, cluster) })
}

// deniedProxyVerbs returns those that the page has a use for, and that the person lacks on a cluster.
func (r *rights) deniedProxyVerbs(cluster string) []string {
	return slices.DeleteFunc([]string{"get", "patch", "delete"}, func(verb string) bool {
		return r.may(access.Permission{Verb: verb, Resource: "clusters", Subresource: "proxy", Name: cluster})
	})
}
