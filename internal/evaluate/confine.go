package evaluate

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/hubward/hubward/internal/evaluate/tenancy"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Confine bounds a spec that a team has written itself by its project, as this evaluation has that, and believes nothing
// that the spec says of its own rights. Present is the project's app of that name on the cluster, or nil. It reports
// whether the spec had claimed a wider permit or another account.
func (r *Result) Confine(spec *appspec.Spec, present *App) (narrowed bool, err error) {
	its := spec.App.Spec
	var grant tenancy.Grant
	switch {
	case r.projects == nil || r.Clusters[its.Destination.Name] == nil:
		err = fmt.Errorf("it is not known what project %s allows there", its.Project)
	case r.Projects[its.Project] == nil:
		grant, err = grantOf(present)
	default:
		var admitted tenancy.Admission
		admitted, err = r.projects.Admit(tenancy.Request{Project: its.Project, Cluster: its.Destination.Name, Namespace: its.Destination.Namespace, Argo: true})
		grant = admitted.Grant
	}
	if err != nil {
		return false, err
	}
	if narrowed = !tenancy.Within(spec.Permit, grant.Permit); narrowed {
		spec.Permit = tenancy.Both(spec.Permit, grant.Permit)
	}
	narrowed = narrowed || *cmp.Or(spec.ServiceAccount, new(v1alpha1.ServiceAccount)) != *cmp.Or(grant.ServiceAccount, new(v1alpha1.ServiceAccount))
	// Only an app with a permit is kept out of the agent's namespace.
	spec.Permit = cmp.Or(spec.Permit, &v1alpha1.Permit{Namespaces: []string{"*"}, ClusterResources: true})
	spec.ServiceAccount, spec.Isolated = grant.ServiceAccount, true
	if spec.KeysOf != "" {
		spec.KeysOf = its.Project
	}
	return narrowed, nil
}

// grantOf stands in for a project that only groups apps. Such a one gets no more than the namespace that its app has.
func grantOf(present *App) (tenancy.Grant, error) {
	if present == nil || present.Namespace == "" {
		return tenancy.Grant{}, errors.New("no Project says what its project may do, so only an app that already has a namespace on the cluster can be checked")
	}
	spec, err := appspec.Decode(present.Spec)
	if err != nil {
		return tenancy.Grant{}, err
	}
	return tenancy.Grant{Permit: tenancy.Both(spec.Permit, &v1alpha1.Permit{Namespaces: []string{present.Namespace}}), ServiceAccount: spec.ServiceAccount}, nil
}

// Reaches reports whether a cluster is among those of a Project, or with a namespace among the destinations of an AppProject.
func (r *Result) Reaches(project, cluster, namespace string) bool {
	if r.projects == nil || r.projects.ByName[project] == nil || r.Clusters[cluster] == nil {
		return false
	}
	p := r.projects.ByName[project]
	if p.Err != nil {
		return false
	} else if p.Team != nil {
		return p.Team.Clusters[cluster] != nil
	}
	_, err := p.Grant(cluster, namespace)
	return err == nil
}
