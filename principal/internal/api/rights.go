package api

import (
	"maps"
	"net/http"
	"slices"
	"sync"
	"weak"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hubward/hubward/internal/identity/access"
	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/internal/kube/apistatus"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/summary"
	"github.com/hubward/hubward/principal/internal/wanted"
)

// concurrentReviews bounds the access reviews of one request.
const concurrentReviews = 8

var (
	listClusters    = access.Permission{Verb: "list", Resource: "clusters"}
	getClusters     = access.Permission{Verb: "get", Resource: "clusters"}
	getProjects     = access.Permission{Verb: "get", Resource: "projects"}
	operateProjects = access.Permission{Verb: "create", Resource: "projects", Subresource: "operate"}
)

func named(permission access.Permission, name string) access.Permission {
	permission.Name = name
	return permission
}

// rights answers what a person may see and do in one view of the fleet, and asks only what it must.
type rights struct {
	server *Server
	call   *call
	view   summary.Fleet
	// holder is the person as they would be with a token for every cluster.
	holder   auth.Person
	mentions func() *access.Mentions
	// team is nil for a person who may get no project.
	team func() (*summary.Team, error)
	// asked has the answers that controls were offered by.
	asked map[access.Permission]bool
	// held has those that actions were allowed by.
	held map[access.Permission]bool
}

func (s *Server) rights(c *call) *rights {
	r := &rights{server: s, call: c, view: s.view(), holder: c.person, asked: map[access.Permission]bool{}, held: map[access.Permission]bool{}}
	r.holder.Only = nil
	r.view.Remarks = func() []v1alpha1.Problem { return s.Notifier.Warnings(c.Context()) }
	r.mentions = sync.OnceValue(func() *access.Mentions { return s.Bindings.Of(c.person.Hub) })
	r.team = sync.OnceValues(r.findTeam)
	return r
}

func (r *rights) authorize(permission access.Permission) error {
	return r.server.Authorize(r.call.Context(), r.holder, permission)
}

func (r *rights) findTeam() (*summary.Team, error) {
	names := r.server.projects.of(r.view)
	if mentions := r.mentions(); mentions != nil {
		// A team is let in before its project has an app.
		names = slices.AppendSeq(slices.Clip(names), maps.Keys(mentions.Projects))
	}
	projects, all, err := r.granted(getProjects, names)
	if err != nil || len(projects) == 0 && !all {
		return nil, err
	}
	team := &summary.Team{Projects: projects}
	if r.call.person.Only != nil {
		team.Reaches = r.call.person.Reaches
	}
	return team, nil
}

// granted returns the names for which the person has a permission, and whether they have it for any name.
func (r *rights) granted(permission access.Permission, names []string) (granted map[string]bool, all bool, err error) {
	if err := r.authorize(permission); err != nil && !apierrors.IsForbidden(err) {
		return nil, false, err
	} else if err == nil {
		all = true
	}
	var (
		mu      sync.Mutex
		reviews errgroup.Group
	)
	granted = map[string]bool{}
	reviews.SetLimit(concurrentReviews)
	for _, name := range names {
		switch {
		case name == "":
		case all:
			granted[name] = true
		default:
			reviews.Go(func() error {
				err := r.authorize(named(permission, name))
				if apierrors.IsForbidden(err) {
					return nil
				}
				mu.Lock()
				defer mu.Unlock()
				granted[name] = true
				return err
			})
		}
	}
	return granted, all, reviews.Wait()
}

// grantedClusters returns the clusters on which the person has a permission, and their team. One who has a team costs
// no review for each cluster of the fleet, but only for those that their roles or their request name.
func (r *rights) grantedClusters(permission access.Permission, asked []string) (map[string]bool, *summary.Team, error) {
	team, err := r.team()
	if err != nil {
		return nil, nil, err
	}
	names := slices.DeleteFunc(r.view.Names(), func(name string) bool { return !r.call.person.Reaches(name) })
	if team != nil && r.mentions() != nil && apierrors.IsForbidden(r.authorize(permission)) {
		names = slices.DeleteFunc(names, func(name string) bool { return !r.mentions().Clusters.Has(name) && !slices.Contains(asked, name) })
	}
	granted, _, err := r.granted(permission, names)
	return granted, team, err
}

// narrow confines a filter to what the person may see. A token for some clusters shows those, as far as its holder
// could see them with a token for all.
func (r *rights) narrow(filter *summary.Filter) error {
	person := r.call.person
	denied := r.authorize(listClusters)
	if !apierrors.IsForbidden(denied) {
		if person.Only != nil {
			filter.Visible = person.Reaches
		}
		return denied
	}
	visible, team, err := r.grantedClusters(getClusters, filter.Clusters)
	if err != nil {
		return err
	} else if len(visible) == 0 && team == nil {
		return denied
	}
	filter.Visible, filter.Team = func(cluster string) bool { return visible[cluster] }, team
	return nil
}

// cluster returns what the person sees of the cluster in a call's path, and their team if that is not the whole of it.
// The denial of the whole comes with the part, to refuse what that lacks in the same words as what does not exist.
func (r *rights) cluster() (cluster *summary.Cluster, team *summary.Team, denied error) {
	name := r.call.PathValue("cluster")
	denied = r.server.allow(r.call, "get", "clusters", "", name)
	switch {
	case denied == nil && !r.view.Has(name):
		return nil, nil, noCluster(name)
	case denied == nil:
		return r.view.Cluster(name, nil), nil, nil
	case !apierrors.IsForbidden(denied) || !r.call.person.Reaches(name):
		return nil, nil, denied
	}
	team, err := r.team()
	if err != nil {
		return nil, nil, err
	} else if team == nil {
		return nil, nil, denied
	}
	return r.view.ClusterFor(name, team), team, denied
}

func noCluster(name string) error {
	return apistatus.Errorf(http.StatusNotFound, "there is no cluster %q", name)
}

// actOnCluster returns the whole of the cluster in a call's path, to one who has a permission on it or who may operate
// the projects that concerned names. Any other is refused in words that tell nothing of the cluster.
func (r *rights) actOnCluster(subresource, lacking string, concerned func(*summary.Cluster) []string) (*summary.Cluster, error) {
	name := r.call.PathValue("cluster")
	denied := r.server.allow(r.call, "create", "clusters", subresource, name)
	if denied != nil && (!apierrors.IsForbidden(denied) || !r.call.person.Reaches(name)) {
		return nil, denied
	}
	if !r.view.Has(name) && denied == nil {
		return nil, noCluster(name)
	} else if !r.view.Has(name) {
		return nil, alsoLacking(denied, lacking)
	}
	cluster := r.view.Cluster(name, nil)
	if denied == nil {
		return cluster, nil
	}
	return cluster, r.operate(concerned(cluster), denied, lacking)
}

// operate returns nil if there are projects, and the person may operate each.
func (r *rights) operate(projects []string, denied error, lacking string) error {
	if len(projects) == 0 || slices.Contains(projects, "") {
		return alsoLacking(denied, lacking)
	}
	for _, project := range projects {
		if err := r.authorize(named(operateProjects, project)); apierrors.IsForbidden(err) {
			return alsoLacking(denied, lacking)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// alsoLacking adds to a denial why no project's grant will do.
func alsoLacking(denied error, lacking string) error {
	return apistatus.Errorf(http.StatusForbidden, "%v; and %s", denied, lacking)
}

// projectNames keeps the projects of the latest state, which take a pass over the fleet to find.
type projectNames struct {
	mu sync.Mutex
	// state is weak, or an idle principal would keep an earlier fleet in memory.
	state weak.Pointer[wanted.State]
	names []string
}

func (p *projectNames) of(view summary.Fleet) []string {
	if !view.State.Evaluated() {
		// They then come from the agents' reports, which change while the state does not.
		return view.Projects()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.state.Value() != view.State {
		p.state, p.names = weak.Make(view.State), view.Projects()
	}
	return p.names
}
