package evaluate

import (
	"fmt"
	"reflect"

	"github.com/hubward/hubward/internal/evaluate/tenancy"
	"github.com/hubward/hubward/internal/render/appspec"
)

// Readmit says why the projects of this evaluation do not allow a spec of an earlier one. Present is the app as it is now,
// whose project, permit and account the earlier content will run under. With none, the spec's own must still be right.
func (r *Result) Readmit(earlier *appspec.Spec, present *App) error {
	if r.projects == nil {
		return fmt.Errorf("it is not known what project %s allows now", earlier.App.Spec.Project)
	}
	bound := earlier
	if present != nil {
		var err error
		if bound, err = appspec.Decode(present.Spec); err != nil {
			return err
		}
	}
	destination, project := earlier.App.Spec.Destination, bound.App.Spec.Project
	// A spec does not say whose document it came from, and an AppProject binds only Argo CD's.
	argo := r.Projects[project] != nil && (project != tenancy.Default || bound.Permit != nil)
	admitted, err := r.projects.Admit(tenancy.Request{Project: project, Cluster: destination.Name, Namespace: destination.Namespace, Argo: argo})
	if err != nil {
		return err
	}
	for i, one := range earlier.App.Spec.AllSources() {
		if err := admitted.CheckSource(sourceField(&earlier.App.Spec, i), one.RepoURL, one.Chart); err != nil {
			return err
		}
	}
	sameAccount := admitted.ServiceAccount == nil || reflect.DeepEqual(admitted.ServiceAccount, earlier.ServiceAccount)
	if present == nil && (!sameAccount || !tenancy.Within(earlier.Permit, admitted.Permit) || admitted.Isolated && !earlier.Isolated) {
		return fmt.Errorf("project %s allows less now, or has another service account: bring the app back in git", project)
	}
	return nil
}
