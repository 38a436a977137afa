package evaluate

import (
	"slices"

	"github.com/hubward/hubward/internal/evaluate/tenancy"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Notifications are those of hubward.yaml, or of one Project.
type Notifications struct {
	All []v1alpha1.Notification
	// Elsewhere says that the Project has documents, and all of them in other repos than the control repo.
	Elsewhere bool
}

// NotificationsOf returns those of a Project, or for no project those of hubward.yaml. They are not known while that has a mistake.
func (r *Result) NotificationsOf(project string) (notifications Notifications, known bool) {
	if notifications, known = r.Notifications[project]; known || project == "" {
		return notifications, known
	}
	return notifications, !r.MapUnknown && !r.ProjectsUnknown && r.Projects[project] == nil
}

func (r *Result) noteNotifications(p *tenancy.Project) {
	if p.Team == nil {
		r.Notifications[p.Name] = Notifications{}
	} else if p.Err == nil {
		here := slices.ContainsFunc(p.Team.Documents, func(some tenancy.Documents) bool { return some.RepoURL == "" })
		r.Notifications[p.Name] = Notifications{All: p.Team.Notifications, Elsewhere: len(p.Team.Documents) > 0 && !here}
	}
}
